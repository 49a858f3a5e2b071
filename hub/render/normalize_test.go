package render_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/render"
)

func documentOf(g Gomega, text string) render.Document {
	documents, err := new(render.Decoder).Decode("f.yaml", []byte(text))
	g.Expect(documents, err).To(HaveLen(1))
	return documents[0]
}

func TestNormalize(t *testing.T) {
	const named, exported = "metadata: {name: a}\n", "metadata: {name: a, uid: u}\n"
	for _, c := range []struct {
		name, apiVersion, kind, text, want string
		warnings                           int
	}{
		{"the last variable and port win, and protocols stay apart", "v1", "Pod",
			named + "spec: {containers: [{env: [{name: A, value: x}, {name: A}], ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]}]}",
			"spec: {containers: [{env: [{name: A}], ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]}]}", 2},
		{"stringData overrides data", "v1", "Secret", named + "data: {a: eA==, b: eA==}\nstringData: {a: z, c: null}", "data: {a: eg==, b: eA==, c: ''}", 0},
		{"nulls go from built-in kinds", "apps/v1", "Deployment", named + "spec: {template: {metadata: {creationTimestamp: null}}}", "spec: {template: {metadata: {}}}", 0},
		{"nulls stay in custom kinds", "example.com/v1", "Widget", named + "spec: {a: null}", "spec: {a: null}", 0},
		{"an aggregated role has no rules", "rbac.authorization.k8s.io/v1", "ClusterRole", named + "aggregationRule: {}\nrules: []", "aggregationRule: {}", 0},
		{"an empty bundle is left to its injector", "apiregistration.k8s.io/v1", "APIService", named + "spec: {caBundle: Cg==}", "spec: {}", 0},
		{"an exported address goes", "v1", "Service", exported + "spec: {clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9]}", "spec: {}", 0},
		{"a chosen address stays", "v1", "Service", named + "spec: {clusterIP: 10.0.0.9}", "spec: {clusterIP: 10.0.0.9}", 0},
		{"a headless Service stays so", "v1", "Service", exported + "spec: {clusterIP: None}", "spec: {clusterIP: None}", 0},
		{"an exported Job loses its selector", "batch/v1", "Job", exported + "spec: {selector: {}, template: {metadata: {labels: {controller-uid: u}}}}", "spec: {template: {metadata: {labels: {}}}}", 0},
		{"an exported claim is unbound", "v1", "PersistentVolumeClaim",
			"metadata: {name: a, uid: u, annotations: {pv.kubernetes.io/bind-completed: 'yes', pv.kubernetes.io/bound-by-controller: 'yes'}}\nspec: {volumeName: v}", "spec: {}", 0},
		{"a chosen volume stays", "v1", "PersistentVolumeClaim", exported + "spec: {volumeName: v}", "spec: {volumeName: v}", 0},
		{"an exported volume awaits its claim by name", "v1", "PersistentVolume", exported + "spec: {claimRef: {name: c, uid: u}}", "spec: {claimRef: {name: c}}", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, head := NewWithT(t), "apiVersion: "+c.apiVersion+"\nkind: "+c.kind+"\n"
			manifest, warnings, err := render.NewManifest(documentOf(g, head+c.text))
			g.Expect(warnings, err).To(HaveLen(c.warnings))
			g.Expect(manifest.Unstructured().Object).To(Equal(documentOf(g, head+named+c.want).Content))
		})
	}
}

func TestMask(t *testing.T) {
	g := NewWithT(t)
	secrets := []string{"pass\"<word>", "first line\nsecond line", "ab", "word>s"}
	for message, want := range map[string]string{
		`bad pass"<word>`:                `bad ***`,
		`bad "pass\"<word>"`:             `bad "***"`,
		`bad pass\"\u003cword\u003e`:     `bad ***`,
		`bad cGFzcyI8d29yZD4=`:           `bad ***`,
		`near second line`:               `near ***`,
		`label "ab" is not a valid name`: `label "***" is not a valid name`,
	} {
		g.Expect(render.Mask(message, secrets)).To(Equal(want))
	}

	manifest, _, err := render.NewManifest(documentOf(g, "{apiVersion: v1, kind: Secret, metadata: {name: login, labels: {team: blue}}, stringData: {a: marker}}"))
	g.Expect(err).NotTo(HaveOccurred())
	object := &render.Object{Manifest: manifest}
	g.Expect(object.Mask("login blue marker bWFya2Vy")).To(Equal("login blue *** ***"))
	object.Sensitive = true
	g.Expect(object.Mask("login blue marker")).To(Equal("login *** ***"))
}
