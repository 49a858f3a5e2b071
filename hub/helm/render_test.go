package helm

import (
	"context"
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	release "helm.sh/helm/v4/pkg/release/v1"

	"mooring.dev/mooring/hub/render"
)

func inputOf(text string, values map[string]any) *Input {
	return &Input{Name: "app", Namespace: "web", Values: values, Cluster: bareCluster{}, Files: map[string][]byte{
		"Chart.yaml":          []byte("{apiVersion: v2, name: app, version: 1.0.0}"),
		"templates/NOTES.txt": []byte(text),
	}}
}

type bareCluster struct{}

func (bareCluster) Serves(string) bool    { return false }
func (bareCluster) APIVersions() []string { return nil }
func (bareCluster) KubeVersion() string   { return "v1.34.0" }

func recordOf(g Gomega, output *render.Output) *release.Release {
	body, err := readMilestone(output.Manifests[len(output.Manifests)-2])
	g.Expect(err).NotTo(HaveOccurred())
	record, err := body.record()
	g.Expect(err).NotTo(HaveOccurred())
	return record
}

func TestGuardedTemplatesKeepTheirResultAndTheirText(t *testing.T) {
	for _, text := range []string{
		`{{ tpl .Values.text . }}`,
		`{{- tpl $.Values.text $ -}}`,
		`{{ . | tpl .Values.text}}`,
		`{{ tpl (print "{{/* ) \" */}}" (tpl "{{ .Values.text }}" .)) . | trim }}`,
		"{{ tpl\n`{{ tpl .Values.text . }}` . }}",
		`{{ tpl (dict "tpl" .Values.text).tpl . }}`,
		`{{ define "a" }}{{ range list 1 }}{{ if false }}tpl x{{ else }}{{ with tpl $.Values.text $ }}{{ . }}{{ end }}{{ end }}{{ end }}{{ end }}{{ template "a" . }}`,
	} {
		g := NewWithT(t)
		output, err := Render(t.Context(), inputOf(text, map[string]any{"text": "{{ range list 1 2 }}{{ $.Release.Name }}{{ end }}"}))
		g.Expect(err).NotTo(HaveOccurred(), text)
		record := recordOf(g, output)
		g.Expect(record.Info.Notes).To(Equal("appapp"), text)
		g.Expect(string(record.Chart.Templates[0].Data)).To(Equal(text))
	}
}

func TestEndlessChartsStop(t *testing.T) {
	const loop = `{{ $_ := lookup "v1" "Pod" "" "" }}{{ range 1000000000000 }}{{ end }}`
	for _, text := range []string{loop, `{{ tpl .Values.loop . }}`} {
		g := NewWithT(t)
		ctx, cancel := context.WithCancel(t.Context())
		input := inputOf(text, map[string]any{"loop": loop})
		input.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) {
			cancel()
			return map[string]any{}, nil
		}
		_, err := Render(ctx, input)
		g.Expect(err).To(HaveOccurred())
		g.Eventually(func() string {
			stacks := make([]byte, 1<<20)
			return string(stacks[:runtime.Stack(stacks, true)])
		}).WithContext(t.Context()).WithTimeout(renderTimeout).ShouldNot(ContainSubstring("text/template"))
	}
}

func TestAValueThatRefersToItselfIsAnError(t *testing.T) {
	_, err := Render(t.Context(), inputOf(`{{ tpl .Values.text . }}`, map[string]any{"text": "hunter2 {{ tpl .Values.text . }}"}))
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("nested too deeply"), Not(ContainSubstring("hunter2")))))
	NewWithT(t).Expect(strings.Count(err.Error(), "tpl")).To(BeNumerically("<", 10))
}

func TestFormat1RecordOpens(t *testing.T) {
	g := NewWithT(t)
	text, err := os.ReadFile("../inventory/testdata/format1/chart.json")
	g.Expect(err).NotTo(HaveOccurred())
	var stored struct{ Inputs render.Inputs }
	g.Expect(json.Unmarshal(text, &stored)).To(Succeed())
	g.Expect(recordOf(g, stored.Inputs.Parts[0].Output)).To(And(
		HaveField("Config", HaveKeyWithValue("colour", "green")), HaveField("Manifest", ContainSubstring("key: 'green'")),
		HaveField("Chart.Metadata.Version", "1.0.0"), HaveField("Hooks", ConsistOf(HaveField("Events", ConsistOf(release.HookPreInstall))))))
}

func TestAnErrorOfTplHoldsNoValue(t *testing.T) {
	for _, value := range []string{`{{ range 1 }}{{ .A.b }}{{ end }} hunter2`, `{{ toYaml .A.b }} hunter2`} {
		_, err := Render(t.Context(), inputOf(`{{ tpl .Values.text . }}`, map[string]any{"text": value}))
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("during tpl function"), Not(ContainSubstring("hunter2")))))
	}
}
