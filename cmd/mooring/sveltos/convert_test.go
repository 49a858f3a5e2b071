package sveltos

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func objectsIn(t *testing.T, documents ...string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := ReadFiles([]string{"-"}, strings.NewReader(strings.Join(documents, "\n---\n")))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return objects
}

func convertAll(t *testing.T, objects []*unstructured.Unstructured) []*Conversion {
	t.Helper()
	conversions, err := Convert(&Live{Objects: objects}, Options{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return conversions
}

func clusterProfile(name, metadata, spec string) string {
	return fmt.Sprintf(`{apiVersion: config.projectsveltos.io/v1beta1, kind: ClusterProfile, metadata: {name: %s, %s}, spec: {%s}}`, name, metadata, spec)
}

func withSpec(spec string) string { return clusterProfile("a", "", spec) }

func tenantProfile(metadata, spec string) string {
	return strings.Replace(clusterProfile("a", "namespace: team, "+metadata, spec), "ClusterProfile", "Profile", 1)
}

func sveltosCluster(name, metadata, spec string) string {
	return fmt.Sprintf(`{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: %s, namespace: fleet, %s}, spec: {%s}}`, name, metadata, spec)
}

func chart(more string) string {
	return `helmCharts: [{repositoryURL: "https://c.example", releaseName: r, releaseNamespace: ns, ` + more + `}]`
}

func account(namespace string) string {
	return `labels: {projectsveltos.io/serviceaccount-name: bot, projectsveltos.io/serviceaccount-namespace: ` + namespace + `}`
}

func TestEveryFieldIsCarried(t *testing.T) {
	g := NewWithT(t)
	objects, err := ReadFiles([]string{"testdata/every-field.yaml"}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	conversions := convertAll(t, objects)
	g.Expect(conversions).To(HaveLen(4))

	for _, c := range conversions {
		g.Expect(c.Worst()).To(Equal(Note), "%s: %v", describe(c.Source), c.Findings)
		for name, value := range mappingAt(c.Source.Object, "spec") {
			if !strings.HasPrefix(name, "kubeconfig") {
				g.Expect(c.Object.Object["spec"]).To(HaveKeyWithValue(name, value), describe(c.Source))
			}
		}
	}
	g.Expect(conversions[0].Object.Object["metadata"]).To(Equal(objects[0].Object["metadata"]))
	g.Expect(mappingAt(conversions[0].Object.Object, "spec", "kubeconfigRef")).To(Equal(map[string]any{"name": "east-access", "key": "config"}))
}

func TestWhatIsWritten(t *testing.T) {
	const defaults = "syncMode: Continuous, takeOwnership: true, "
	const earlier = "annotations: {" + earlierAnnotation + `: '{"preDeleteChecks": [{"name": "old", "version": "v1", "kind": "Pod"}]}'}`
	const secret = "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: a-sveltos-kubeconfig, namespace: fleet}, data: {only: eA==}}"
	for _, c := range []struct{ reason, source, spec string }{
		{"Sveltos' defaults are spelt out.", withSpec(chart("")), defaults + chart("options: {upgradeOptions: {upgradeCRDs: false}}")},
		{"No history means one revision, not all.", withSpec(chart("options: {upgradeOptions: {maxHistory: 0, upgradeCRDs: true}}")),
			defaults + chart("options: {upgradeOptions: {maxHistory: 1, upgradeCRDs: true}}")},
		{"Any string is a percentage.", withSpec(`maxUpdate: "3"`), defaults + "maxUpdate: 3%"},
		{"A number is a number.", withSpec(`maxUpdate: 3`), defaults + "maxUpdate: 3"},
		{"Empty fields are absent ones.", withSpec(`syncMode: "", patches: null, policyRefs: [{kind: "", name: "", remoteURL: {url: "https://u"}}]`),
			defaults + `policyRefs: [{remoteURL: {url: "https://u"}}]`},
		{"The old form of a selector is read.", withSpec(`clusterSelector: env=prod`), defaults + "clusterSelector: {matchLabels: {env: prod}}"},
		{"A pause holds, whatever its value.", clusterProfile("a", `annotations: {cluster.x-k8s.io/paused: "false"}`, ""), defaults + "paused: true"},
		{"A handover's own edit is seen through.", clusterProfile("a", earlier, "stopMatchingBehavior: LeavePolicies"),
			defaults + "preDeleteChecks: [{name: old, version: v1, kind: Pod}]"},
		{"An edit since then counts.", clusterProfile("a", earlier, "preDeleteChecks: [{name: new, version: v1, kind: Pod}]"),
			defaults + "preDeleteChecks: [{name: new, version: v1, kind: Pod}]"},
		{"A tenant keeps its account.", tenantProfile(account("team"), ""), defaults + "serviceAccountName: bot"},
		{"A Profile's own namespace overrides.", tenantProfile("", "policyRefs: [{kind: Secret, name: s, namespace: other}], clusterRefs: [{name: c}]"),
			defaults + "policyRefs: [{kind: Secret, name: s}], clusterRefs: [{name: c, namespace: team}]"},
		{"The kubeconfig's key is looked up.", sveltosCluster("a", "", "pullMode: false") + secret, "kubeconfigRef: {name: a-sveltos-kubeconfig, key: only}"},
		{"A closed window is no pause.", sveltosCluster("a", "", "kubeconfigName: k, paused: true, activeWindow: {from: f, to: t}"),
			"kubeconfigRef: {name: k, key: kubeconfig}, activeWindow: {from: f, to: t}"},
		{"A duration of zero was left out.", sveltosCluster("a", "", "kubeconfigName: k, tokenRequestRenewalOption: {renewTokenRequestInterval: 1h, tokenDuration: 0s}"),
			"kubeconfigRef: {name: k, key: kubeconfig}, tokenRequestRenewalOption: {renewTokenRequestInterval: 1h}"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			g, got := NewWithT(t), convertAll(t, objectsIn(t, c.source))[0]
			g.Expect(got.Worst()).To(Equal(Note), "%v", got.Findings)
			g.Expect(yaml.Marshal(got.Object.Object["spec"])).To(MatchYAML("{" + c.spec + "}"))
		})
	}
}

func TestWhatIsFound(t *testing.T) {
	const check = "{name: c, featureID: Helm, version: v1, kind: Node, "
	for _, c := range []struct {
		source   string
		severity Severity
		field    string
	}{
		{withSpec("colour: red"), Lost, "spec.colour"},
		{withSpec("colour: false"), Note, "spec.colour"},
		{withSpec(chart("options: {upgradeOptions: {novel: 1}}")), Lost, "spec.helmCharts[0].options.upgradeOptions.novel"},
		{withSpec("setRefs: [s]"), Refused, "spec.setRefs"},
		{withSpec("clusterSelector: {matchLabels: {a: b}, matchExpression: [{key: k}]}"), Refused, "spec.clusterSelector.matchExpression"},
		{withSpec(chart("signatureVerification: {provider: Keyless}")), Refused, "spec.helmCharts[0].signatureVerification"},
		{withSpec(chart("novelVerification: {a: b}")), Refused, "spec.helmCharts[0].novelVerification"},
		{withSpec("validateHealths: [" + check + "jobCheck: {timeout: 1m}}]"), Refused, "spec.validateHealths[0].jobCheck"},
		{withSpec("preDeleteChecks: [" + check + "metricQueries: [{name: q}]}]"), Refused, "spec.preDeleteChecks[0].metricQueries"},
		{withSpec("validateHealths: [" + check + "novel: 1}]"), Refused, "spec.validateHealths[0].novel"},
		{withSpec("validateHealths: [" + check + "script: 'if'}]"), Refused, "spec.validateHealths[0]"},
		{withSpec("syncMode: Sometimes"), Refused, "spec.syncMode"},
		{withSpec("policyRefs: [{kind: Secret}]"), Refused, "spec.policyRefs[0]"},
		{withSpec("helmCharts: [7]"), Refused, "spec.helmCharts[0]"},
		{withSpec(chart("chartVersion: 1.10")), Refused, "spec.helmCharts[0].chartVersion"},
		{withSpec(chart(`values: '{{ env "HOME" }}'`)), Refused, "spec.helmCharts[0].values"},
		{withSpec(chart(`values: '{{ .Cluster.kind }}'`)), Lost, "spec.helmCharts[0].values"},
		{withSpec(chart(`values: '{{ "{{ .Release.Name }}" }}'`)), Lost, "spec.helmCharts[0].values"},
		{withSpec("policyRefs: [{kind: ConfigMap, name: s}]") + "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: s, annotations: {projectsveltos.io/lua: ok}}}", Refused, "spec.policyRefs[0]"},
		{strings.Replace(withSpec(""), "spec:", "validateHealths: [], spec:", 1), Refused, "validateHealths"},
		{clusterProfile(strings.Repeat("a", 64), "", ""), Refused, ""},
		{clusterProfile("a", "labels: {version: 1}", ""), Refused, "metadata"},
		{clusterProfile("a", "lables: {a: b}", ""), Refused, "metadata"},
		{clusterProfile("a", account("team"), ""), Refused, "metadata.labels[projectsveltos.io/serviceaccount-name]"},
		{clusterProfile("a", "annotations: {projectsveltos.io/novel: x}", ""), Lost, "metadata.annotations[projectsveltos.io/novel]"},
		{clusterProfile("a", "annotations: {argocd.argoproj.io/tracking-id: x}", ""), Note, "metadata.annotations[argocd.argoproj.io/tracking-id]"},
		{clusterProfile("a", "ownerReferences: [{kind: EventTrigger, name: e}]", ""), Lost, "metadata.ownerReferences"},
		{tenantProfile(account("other"), ""), Refused, "metadata.labels[projectsveltos.io/serviceaccount-name]"},
		{tenantProfile("", "patchesFrom: [{kind: Secret, name: s, namespace: other}]"), Refused, "spec.patchesFrom[0].namespace"},
		{sveltosCluster("a", "", "pullMode: true"), Refused, "spec.pullMode"},
		{sveltosCluster("a", "", "workloadIdentity: {provider: GCP}"), Refused, "spec.workloadIdentity"},
		{sveltosCluster("a", "annotations: {driftdetection.projectsveltos.io/config-override-ref: x}", ""), Lost, "metadata.annotations[driftdetection.projectsveltos.io/config-override-ref]"},
		{sveltosCluster("a", "", "kubeconfigName: k") + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: k, namespace: fleet}, data: {a: '', b: ''}}", Refused, "spec.kubeconfigKeyName"},
		{"{apiVersion: lib.projectsveltos.io/v1beta1, kind: EventTrigger, metadata: {name: e}}", Refused, ""},
	} {
		t.Run(c.field, func(t *testing.T) {
			g, got := NewWithT(t), convertAll(t, objectsIn(t, c.source))[0]
			g.Expect(got.Findings).To(ContainElement(And(HaveField("Severity", c.severity), HaveField("Field", c.field))), c.source)
			g.Expect(got.Worst()).To(Equal(c.severity), "%v", got.Findings)
			g.Expect(got.Object == nil).To(Equal(c.severity == Refused))
		})
	}
}

func TestTwoOfOneName(t *testing.T) {
	g := NewWithT(t)
	g.Expect(convertAll(t, objectsIn(t, withSpec("tier: 1"), withSpec("tier: 1")))).To(HaveLen(1))
	g.Expect(Convert(&Live{Objects: objectsIn(t, withSpec("tier: 1"), withSpec("tier: 2"))}, Options{})).Error().To(MatchError(ContainSubstring("ClusterProfile a is given twice")))
}

func TestFindingsStayText(t *testing.T) {
	var out strings.Builder
	WriteFindings(&out, convertAll(t, objectsIn(t, withSpec(`"\e[2J\nnote": 1`), clusterProfile("b", "", `"\e[2J\nnote": 1`))))
	NewWithT(t).Expect(out.String()).To(Equal("lost: ClusterProfile a, ClusterProfile b\n  spec.\\x1b[2J\\nnote: Mooring has no such field\nConverted 2 of 2 objects.\n"))
}

func TestReadingFolders(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	for name, text := range map[string]string{"a.yaml": withSpec(""), "deep/b.YML": clusterProfile("b", "", ""), "notes.txt": "{", ".git/c.yaml": "{"} {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	g.Expect(ReadFiles([]string{dir}, nil)).To(HaveExactElements(HaveField("GetName()", "a"), HaveField("GetName()", "b")))
	g.Expect(ReadFiles([]string{filepath.Join(dir, "notes.txt")}, nil)).Error().To(MatchError(ContainSubstring("notes.txt, document 1")))
	g.Expect(ReadFiles([]string{"-"}, strings.NewReader("kind: ClusterProfile"))).Error().To(MatchError(ContainSubstring("lacks a valid apiVersion")))
}
