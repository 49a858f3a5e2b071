package preview_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/cmd/mooring/command"
)

const (
	paris      = "{apiVersion: mooring.dev/v1alpha1, kind: WorkloadCluster, metadata: {name: paris, labels: {env: prod}}, spec: {kubeconfigRef: {name: paris}}}\n---\n"
	fromSource = "policyRefs: [{kind: ConfigMap, name: web}]"
	fromChart  = "helmCharts: [{repositoryURL: 'https://charts.invalid', chartName: web, chartVersion: 1.0.0, releaseName: web, releaseNamespace: apps}]"
	fromGit    = "policyRefs: [{git: {url: 'https://git.invalid/addons.git', ref: main}}]"
)

type files = map[string]string

func profile(spec string) string {
	return "{apiVersion: mooring.dev/v1alpha1, kind: ClusterProfile, metadata: {name: web}, spec: {clusterSelector: {matchLabels: {env: prod}}, " + spec + "}}\n---\n"
}

func source(kind, text string) string {
	field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: web, annotations: {mooring.dev/template: 'true'}}, %s: {a.yaml: %q}}\n---\n", kind, field, text)
}

func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: '%s'}}\n---\n", name, value)
}

// enter makes a folder of the files the working one.
func enter(t *testing.T, all files) {
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", "absent")
	for name, text := range all {
		NewWithT(t).Expect(os.MkdirAll(filepath.Dir(name), 0o700)).To(Succeed())
		NewWithT(t).Expect(os.WriteFile(name, []byte(text), 0o600)).To(Succeed())
	}
}

func renderOffline(t *testing.T, args string) (code int, stdout, stderr string) {
	var out, err strings.Builder
	code = command.Run(t.Context(), append([]string{"render", "--offline", "-f", "fleet.yaml"}, strings.Fields(args)...), &out, &err)
	return code, out.String(), err.String()
}

func TestRenderPrintsFinalObjectsInOrder(t *testing.T) {
	enter(t, files{"fleet.yaml": paris + profile(fromSource+", extraLabels: {team: a}") +
		source("ConfigMap", configMap("page", "{{ .Cluster.metadata.name }} {{ .Cluster.spec.agent.namespace }}")+"{apiVersion: v1, kind: Namespace, metadata: {name: web, namespace: x}}")})
	code, stdout, stderr := renderOffline(t, "")
	NewWithT(t).Expect(fmt.Sprint(code, stderr, "\n", stdout)).To(Equal(`0
---
# Source: ClusterProfile web, ConfigMap default/web, a.yaml, document 2, line 3
apiVersion: v1
kind: Namespace
metadata:
  labels:
    team: a
  name: web
---
# Source: ClusterProfile web, ConfigMap default/web, a.yaml, document 1, line 1
apiVersion: v1
data:
  key: paris mooring-system
kind: ConfigMap
metadata:
  labels:
    team: a
  name: page
  namespace: default
`))
}

func TestRenderOffline(t *testing.T) {
	chart := files{
		"fleet.yaml":       paris + profile(fromChart),
		"chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
		"chart/templates/a.yaml": configMap("facts", `{{ .Capabilities.KubeVersion.Version }} {{ lookup "v1" "Secret" "apps" "x" | len }}`+
			`{{ range list "example.com/v1" "example.com/v1/Widget" "policy/v1beta1" "apps/v1/Deployment" }} {{ $.Capabilities.APIVersions.Has . }}{{ end }}`),
		"chart/templates/hook.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}}",
	}
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {key: hunter2}}"
	sensitive := files{"fleet.yaml": paris + profile("policyRefs: [{kind: Secret, name: web}]") + source("Secret", configMap("page", "hunter2"))}
	namesakes := files{"fleet.yaml": paris + profile(fromSource) + strings.Replace(profile(fromSource), "ClusterProfile", "Profile", 1) + source("ConfigMap", configMap("page", "1"))}
	for name, c := range map[string]struct {
		files        files
		args         string
		want, unwant string
	}{
		"a chart's capabilities":     {files: chart, args: "--source Chart/web=chart --kube-version 1.31 --api-versions example.com/v1/Widget", want: "v1.31.0 0 true true false true"},
		"an older cluster":           {files: chart, args: "--source Chart/web=chart --kube-version v1.24.3 --api-versions example.com/v1", want: "v1.24.3 0 true false true true"},
		"a chart's hooks":            {files: chart, args: "--source Chart/web=chart", want: "name: hook", unwant: "ReleaseStart"},
		"a Secret's values":          {files: files{"fleet.yaml": paris + profile(fromSource) + source("ConfigMap", secret)}, want: "key: Kioq", unwant: "aHVudGVyMg"},
		"what came of a Secret":      {files: sensitive, want: "# Left out, as a Secret went into it: ConfigMap default/page", unwant: "hunter2"},
		"that, when asked for":       {files: sensitive, args: "--show-secrets", want: "key: hunter2"},
		"a Profile by its full name": {files: namesakes, args: "paris default/web", want: "Source: Profile default/web", unwant: "ClusterProfile"},
		"its namesake":               {files: namesakes, args: "paris clusterprofile/web", want: "Source: ClusterProfile web", unwant: "Source: Profile"},
		"control characters": {want: `key: "a\x7Fb\Nc\e"`, files: files{"fleet.yaml": paris + profile(fromSource) +
			source("ConfigMap", `{apiVersion: v1, kind: ConfigMap, metadata: {name: page}, data: {key: "a\x7fb\u0085c\e"}}`)}},
		"an object for templates": {want: "key: blue", files: files{"fleet.yaml": paris + "{apiVersion: example.com/v1, kind: Paint, metadata: {name: p}, colour: blue}\n---\n" +
			profile(fromSource+", templateResourceRefs: [{identifier: p, resource: {apiVersion: example.com/v1, kind: Paint, name: p}}]") +
			source("ConfigMap", configMap("page", `{{ (getResource "p").colour }}`))}},
		"a Kustomize tree for a ConfigMap": {args: "--source ConfigMap/web=k", want: "name: prod-page", files: files{
			"fleet.yaml":                paris + profile("kustomizationRefs: [{kind: ConfigMap, name: web, path: prod}]"),
			"k/prod/kustomization.yaml": "{resources: [a.yaml], namePrefix: prod-}", "k/prod/a.yaml": configMap("page", "1"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			enter(t, c.files)
			code, stdout, stderr := renderOffline(t, c.args)
			g.Expect(code).To(BeZero(), stderr)
			if g.Expect(stdout).To(ContainSubstring(c.want)); c.unwant != "" {
				g.Expect(stdout + stderr).NotTo(ContainSubstring(c.unwant))
			}
		})
	}
}

func TestRenderNotesWhatLooksLikeASlip(t *testing.T) {
	for text, note := range map[string]string{
		"{apiVersion: v1, kind: Configmap, metadata: {name: a}}":                       "note: The cluster does not serve Configmap in v1.\n",
		"{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}": "note: The cluster does not serve PodDisruptionBudget in policy/v1beta1.\n",
		"{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}":              "",
		"": "note: The profiles render to no objects.\n",
	} {
		enter(t, files{"fleet.yaml": paris + profile(fromSource) + source("ConfigMap", text)})
		_, _, stderr := renderOffline(t, "--kube-version 1.34")
		NewWithT(t).Expect(stderr).To(Equal(note))
	}
}

func TestCheckoutStandsInWithoutItsIgnoredFiles(t *testing.T) {
	g := NewWithT(t)
	enter(t, files{"fleet.yaml": paris + profile(fromGit), "repo/a.yaml": configMap("kept", "1"), "repo/out/b.yaml": configMap("ignored", "1"), "repo/.gitignore": "out/"})
	g.Expect(exec.CommandContext(t.Context(), "git", "init", "repo").Run()).To(Succeed())
	_, stdout, stderr := renderOffline(t, "--source https://git.invalid/addons=repo")
	g.Expect(stdout).To(And(ContainSubstring("name: kept"), Not(ContainSubstring("ignored"))), stderr)

	g.Expect(os.Symlink("../fleet.yaml", "repo/link.yaml")).To(Succeed())
	_, _, stderr = renderOffline(t, "--source https://git.invalid/addons=repo")
	g.Expect(stderr).To(ContainSubstring("leads outside the source"))
}

func TestBadInputIsNamedAndPrintsNothing(t *testing.T) {
	good := paris + profile(fromSource) + source("ConfigMap", configMap("page", "1"))
	twoRefs := paris + profile(strings.Replace(fromGit, "}}]", "}}, {git: {url: 'https://git.invalid/addons', ref: v1}}]", 1))
	for name, c := range map[string]struct{ text, args, want string }{
		"an unknown field":  {text: paris + profile("policyRef: []"), want: `fleet.yaml, document 2, line 3: ClusterProfile web: unknown field "spec.policyRef"`},
		"a wrong value":     {text: profile("syncMode: Always"), want: "spec.syncMode: Unsupported value"},
		"a broken rule":     {text: profile("serviceAccountName: x"), want: "only a Profile has a serviceAccountName"},
		"a bare number":     {text: strings.Replace(paris, "prod", "1", 1), want: "quote it"},
		"a misspelt kind":   {text: strings.Replace(good, "ClusterProfile", "Clusterprofile", 1), want: "no such kind"},
		"a misspelt source": {text: strings.Replace(good, "v1, kind: ConfigMap", "v1, kind: Configmap", 1), want: "Configmap web: v1 has no such kind"},
		"another group":     {text: strings.ReplaceAll(good, "mooring.dev/v1alpha1", "config.projectsveltos.io/v1beta1"), want: "apiVersion must be mooring.dev/v1alpha1"},
		"two declarations":  {text: good + profile(fromGit), want: "also declared, differently"},
		"a circle":          {text: paris + profile("dependsOn: [web]"), want: "web -> web"},
		"an empty file":     {text: "# nothing", want: "hold no objects"},
		"a missing source":  {text: paris + profile(fromSource), want: "ConfigMap default/web does not exist"},
		"Flux's new source": {text: paris + profile("policyRefs: [{kind: GitRepository, name: web}]") +
			"{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: web}}", want: "give a folder for it with --source"},
		"no cluster":          {text: profile(fromSource), want: "there is no WorkloadCluster"},
		"another profile":     {text: good, args: "paris db", want: "no profile named db"},
		"a version":           {text: good, args: "--kube-version new", want: "is not a version"},
		"a folder for no one": {text: good, args: "--source ConfigMap/wbe=.", want: "no profile reads ConfigMap default/wbe"},
		"a folder for two":    {text: twoRefs, args: "--source https://git.invalid/addons=.", want: `at the refs "main" and "v1"`},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, files{"fleet.yaml": c.text})
			code, stdout, stderr := renderOffline(t, c.args)
			NewWithT(t).Expect(fmt.Sprint(code, stdout, "|", stderr)).To(And(HavePrefix("1|"), ContainSubstring(c.want)))
		})
	}
}
