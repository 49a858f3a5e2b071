package template_test

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/render/template"
	"mooring.dev/mooring/test/allocated"
)

const password = "hunter2-marker"

type object = map[string]any

// environment records what it is asked.
type environment struct {
	cluster   object
	resources map[string]object
	asked     map[string]bool
	// onServes is called from inside a running template.
	onServes func()
}

func newEnvironment() *environment {
	return &environment{
		asked:   map[string]bool{},
		cluster: object{"metadata": object{"name": "edge", "namespace": "fleet", "labels": object{"env": "prod"}}},
		resources: map[string]object{
			"settings": {
				"kind": "ConfigMap", "metadata": object{"name": "settings", "uid": "1"},
				"data": object{"account": "0999991", "code": "004", "on": "yes"},
			},
			"numbers": {"kind": "Sizes", "million": int64(1000000), "large": int64(1<<53 + 1), "float": 1e6},
			"login":   {"kind": "Secret", "data": object{"password": base64.StdEncoding.EncodeToString([]byte(password))}},
		},
	}
}

func (e *environment) Cluster() object           { e.asked["cluster"] = true; return e.cluster }
func (e *environment) Resource(id string) object { e.asked[id] = true; return e.resources[id] }
func (e *environment) KubeVersion() string       { e.asked["version"] = true; return "v1.34.3" }
func (e *environment) APIVersions() []string {
	e.asked["apis"] = true
	return []string{"v1", "apps/v1"}
}

func (e *environment) ResourceIDs() []string {
	e.asked["ids"] = true
	return slices.Collect(maps.Keys(e.resources))
}

func (e *environment) Serves(api string) bool {
	if e.asked[api] = true; e.onServes != nil {
		e.onServes()
	}
	return api == "apps/v1"
}

func TestReadsOnlyWhatRuns(t *testing.T) {
	const everything = "cluster ids settings numbers login version apis"
	for _, c := range []struct{ text, want, asked string }{
		{`plain`, "plain", ""},
		{"\ufeff{{ 1 }}", "1", ""},
		{`{{ .Cluster.metadata.name }}`, "edge", "cluster"},
		{`{{ if false }}{{ .Cluster }}{{ else if true }}no{{ end }}`, "no", ""},
		{`{{ .MgmtResources.settings.kind }}`, "ConfigMap", "settings"},
		{`{{ (index .MgmtResources "settings").kind }}`, "ConfigMap", "settings"},
		{`{{ hasKey .MgmtResources "absent" }} {{ if getResource "absent" }}x{{ end }}`, "false ", "absent"},
		{`{{ keys .MgmtResources }}`, "[login numbers settings]", "ids settings numbers login"},
		{`{{ $root := . }}{{ range list 1 }}{{ $root.Cluster.metadata.name }}{{ $.MgmtResources.numbers.kind }}{{ end }}`, "edgeSizes", "cluster numbers"},
		{`{{ define "n" }}{{ .Cluster.metadata.name }}{{ end }}{{ template "n" . }}`, "edge", "cluster"},
		{`{{ with dict "Cluster" 1 }}{{ .Cluster }}{{ end }}`, "1", ""},
		{`{{ (dict "root" .).root.Cluster.metadata.name }}`, "edge", everything},
		{`{{ range $key, $_ := . }}{{ $key }} {{ end }}`, "Capabilities Cluster MgmtResources ", everything},
		{`{{ .Capabilities.APIVersions.Has "apps/v1" }} {{ "x/v1" | .Capabilities.APIVersions.Has }}`, "true false", "apps/v1 x/v1"},
		{`{{ .Capabilities.APIVersions.Has "apps/v1" }} {{ join "," .Capabilities.APIVersions }}`, "true apps/v1,v1", "apps/v1 apis"},
		{`{{ with .Capabilities.KubeVersion }}{{ . }} {{ .Major }} {{ .Minor }} {{ semverCompare ">=1.30" .GitVersion }}{{ end }}`, "v1.34.3 1 34 true", "version"},
	} {
		t.Run(c.text, func(t *testing.T) {
			g, env := NewWithT(t), newEnvironment()
			g.Expect(template.Execute(t.Context(), "t", c.text, env)).To(Equal(template.Result{Text: c.want}))
			g.Expect(slices.Collect(maps.Keys(env.asked))).To(ConsistOf(strings.Fields(c.asked)))
		})
	}
}

func TestFunctions(t *testing.T) {
	for text, want := range map[string]string{
		`{{ toYaml .MgmtResources.settings.data }}`:                                                    "account: \"0999991\"\ncode: \"004\"\n\"on\": \"yes\"",
		`{{ with .MgmtResources.numbers }}{{ .million }} {{ .large }} {{ .float }}{{ end }}`:           "1000000 9007199254740993 1000000",
		`{{ (.MgmtResources.numbers | toYaml | fromYaml | toJson | fromJson).large }}`:                 "9007199254740993",
		`{{ (.MgmtResources.numbers | toToml | fromToml).large }}`:                                     "9007199254740993",
		`{{ fromYamlArray "[1000000, '004']" | toJson }} {{ fromJsonArray "[1000000]" }}`:              `[1000000,"004"] [1000000]`,
		`{{ getField "settings" "data.code" }}`:                                                        "004",
		`{{ $_ := removeField "settings" "data" }}{{ setField "settings" "a.b" 1 }}`:                   "a:\n  b: 1\nkind: ConfigMap\nmetadata:\n  name: settings",
		`{{ $_ := chainRemoveField (getResource "settings") "data" }}{{ copy "settings" }}`:            "kind: ConfigMap\nmetadata:\n  name: settings",
		`{{ chainSetField (dict) "a.b" "c" | toJson }}`:                                                `{"a":{"b":"c"}}`,
		`{{ $_ := set .Cluster.metadata.labels "env" "x" }}{{ .Cluster.metadata.labels.env }}`:         "x",
		`{{ merge .Cluster.metadata.labels (dict "a" 1) (dict "a" 2 "b" 3) | toJson }}`:                `{"a":1,"b":3,"env":"prod"}`,
		`{{ $a := dict }}{{ $_ := merge $a (dict "self" $a) }}{{ $a }}`:                                "map[self:map[]]",
		`{{ values (dict "b" 2 "a" 1 "c" 3) }} {{ printf "%03d %q" 7 "x" }} {{ seq 3 }}`:               `[1 2 3] 007 "x" 1 2 3`,
		`{{ index .Cluster.metadata.labels "zone" | default "none" }}`:                                 "none",
		`{{ eq (index .Cluster "absent") nil }} {{ "edge" | eq .Cluster.metadata.name }} {{ ne 1 2 }}`: "true true true",
		`{{ range $i := 5 }}{{ if eq $i 2 }}{{ break }}{{ end }}{{ $i }}{{ end }}`:                     "01",
		`{{ getField "login" "data.password" | b64dec }}`:                                              password,
	} {
		t.Run(text, func(t *testing.T) {
			g, env := NewWithT(t), newEnvironment()
			g.Expect(template.Execute(t.Context(), "t", text, env)).To(Equal(template.Result{Text: want}))
			g.Expect(env.cluster).To(Equal(newEnvironment().cluster), "what is shared stays as it was")
			g.Expect(env.resources).To(Equal(newEnvironment().resources), "what is shared stays as it was")
		})
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		`{{ env "HOME" }}`:                    `"env" not defined`,
		`{{ expandenv "$HOME" }}`:             `"expandenv" not defined`,
		`{{ getHostByName "localhost" }}`:     `"getHostByName" not defined`,
		`{{ _leave }}`:                        `"_leave" not defined`,
		`{{ if }}`:                            "missing value for if",
		`{{ .Cluster.metadata.labels.x }}`:    `at .Cluster.metadata.labels.x: map has no entry for key "x"`,
		`{{ eq .Cluster.x 1 }}`:               `at .Cluster.x: map has no entry`,
		`{{ eq .Cluster.metadata.name 1 }}`:   "incompatible types",
		`{{ index .Cluster "x" }}`:            "no value to print",
		`{{ copy "absent" }}`:                 "copy: there is no such object",
		`{{ getField "settings" "data.x" }}`:  "getField: the object has no such field",
		`{{ setField "settings" "kind.x" 1}}`: "not a mapping",
		`{{ fromYaml "a: [" }}`:               "fromYaml: ",
		`{{ fromJson "{" }}`:                  "fromJson: ",
		`{{ b64dec "?" }}`:                    "b64dec: ",
		`{{ div 1 0 }}`:                       "divide by zero",
		`{{ fail .Cluster.metadata.name }}`:   "fail: edge",

		`{{ $_ := copy "login" }}{{ fail "set a region" }}`: "fail: set a region",
		`{{ .MgmtResources.login.data.user }}`:              `no entry for key "user"`,
	} {
		t.Run(text, func(t *testing.T) {
			_, err := template.Execute(t.Context(), "app.yaml", "first\n"+text, newEnvironment())
			NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("app.yaml, line 2"), ContainSubstring(want), Not(ContainSubstring("_measure")))))
		})
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for _, use := range []string{
		`fail $p`, `fail (b64enc $p)`, `fail (upper $p)`, `fail (trunc 6 $p)`, `range $p }}{{ end`, `mustToDate "2006" $p`,
		`mustRegexMatch (print "(" $p) ""`, `fromToml $p`, `eq (list $p) (list $p)`, `fromYaml (printf "%s: 1\n%s: 2" $p $p)`,
		`urlParse (print ":" $p)`,
	} {
		t.Run(use, func(t *testing.T) {
			_, err := template.Execute(t.Context(), "t", `{{ $p := b64dec .MgmtResources.login.data.password }}{{ `+use+` }}`, newEnvironment())
			_, valuesErr := template.ExecuteValues(t.Context(), "t", `{{ $p := .P }}{{ `+use+` }}`, map[string]any{"P": password})
			NewWithT(t).Expect([]error{err, valuesErr}).To(HaveEach(MatchError(And(HavePrefix("t, line 1"), Not(MatchRegexp("(?i)hunter|aHVudGVy"))))))
		})
	}
}

func TestImpureFunctions(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{`{{ randAlphaNum 8 }}`, `{{ now }}`, `{{ uuidv4 }}`, `{{ genPrivateKey "ed25519" }}`, `{{ date "2006" "" }}`, `{{ shuffle "ab" }}`} {
		g.Expect(template.Execute(t.Context(), "t", text, newEnvironment())).To(HaveField("Impure", true), text)
		g.Expect(template.ExecuteName(t.Context(), text, newEnvironment())).Error().To(MatchError(ContainSubstring("the same each time")), text)
	}
	g.Expect(template.Execute(t.Context(), "t", `{{ if false }}{{ now }}{{ end }}`, newEnvironment())).To(HaveField("Impure", false))
}

func TestNames(t *testing.T) {
	g := NewWithT(t)
	g.Expect(template.ExecuteName(t.Context(), "{{ .ClusterNamespace }}+{{ .ClusterName }}-{{ .Cluster.metadata.labels.env }}\n", newEnvironment())).To(Equal("fleet+edge-prod"))
	g.Expect(template.ExecuteName(t.Context(), `{{ copy "login" }}`, newEnvironment())).Error().To(MatchError(ContainSubstring("not defined")))
	g.Expect(template.ExecuteName(t.Context(), `{{ .MgmtResources }}`, newEnvironment())).Error().To(MatchError(ContainSubstring("no entry")))
}

// oversized lists calls that Execute and Guards both refuse, with a piece of the reason.
func oversized() map[string]string {
	const large, slow = "larger than 32 MiB", "finish in time"
	return map[string]string{
		`{{ until 2000000000 }}`:                                                                large,
		`{{ seq -2000000000 }}`:                                                                 large,
		`{{ repeat 9999999999 "x" }}`:                                                           large,
		`{{ nindent 9999999999 "x" }}`:                                                          large,
		`{{ randBytes 9999999999 }}`:                                                            large,
		`{{ randAlpha 99999999 }}`:                                                              slow,
		`{{ uniq (until 100000) }}`:                                                             slow,
		`{{ untilStep 1 9223372036854775807 9223372036854775805 }}`:                             large,
		`{{ printf "%999999d" (until 9999) }}`:                                                  large,
		`{{ printf (repeat 9999 "%[1]s") (repeat 999999 "x") }}`:                                large,
		`{{ $s := repeat 99999 "x" }}{{ replace "x" $s $s }}`:                                   large,
		`{{ $s := repeat 99999 "x" }}{{ regexReplaceAll "x" $s $s }}`:                           large,
		`{{ $s := repeat 99999 "x" }}{{ wrapWith 1 $s $s }}`:                                    large,
		`{{ join (repeat 99999 "x") (until 99999) }}`:                                           large,
		`{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`:                          large,
		`{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}`:                      large,
		`{{ $l := 1 }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ quote $l }}`:               large,
		`{{ $l := 1 }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ dict $l 1 }}`:              large,
		`{{ $d := dict }}{{ range 99 }}{{ $d = dict "a" $d "b" $d }}{{ end }}{{ merge $d $d }}`: large,
		`{{ range 999 }}{{ $_ := repeat 9999999 "x" }}{{ end }}`:                                "add up to",
		`{{ $d := dict }}{{ $_ := set $d "self" (list $d) }}`:                                   "inside itself",
	}
}

func TestLimits(t *testing.T) {
	cases := oversized()
	cases[`{{ range 99999999 }}`+strings.Repeat("x", 100)+`{{ end }}`] = "prints more than"
	cases[`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`] = "nested more than"
	cases[strings.Repeat("{{ 1 }}", 100_001)] = "100000"
	cases[strings.Repeat("{{ if 1 }}", 251)+strings.Repeat("{{ end }}", 251)] = "nested more than"
	cases["{{ 1 }}"+strings.Repeat("x", template.MaxBytes)] = "32 MiB"
	cases[`{{ $l := 1 }}{{ range 251 }}{{ $l = list $l }}{{ end }}{{ $l }}`] = "nested more than"
	cases[`{{ $l := 1 }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ slice (list 1) $l }}`] = "32 MiB"
	cases[`{{ fromJson (print "[" (repeat 9999999 "{},") "1]") }}`] = "32 MiB"
	cases[`{{ fromToml (print "a = " (repeat 999999 "[")) }}`] = "32 MiB"
	for text, want := range cases {
		t.Run(text[:min(len(text), 100)], func(t *testing.T) {
			var err error
			used := allocated.MiB(func() { _, err = template.Execute(t.Context(), "t", text, newEnvironment()) })
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
			NewWithT(t).Expect(used).To(BeNumerically("<", 640))
		})
	}
}

func TestATemplateHasTenSeconds(t *testing.T) {
	for takes, outcome := range map[time.Duration]OmegaMatcher{9 * time.Second: Succeed(), 11 * time.Second: MatchError(ContainSubstring("more than 10s"))} {
		synctest.Test(t, func(t *testing.T) {
			env := newEnvironment()
			env.onServes = func() { <-time.After(takes) }
			_, err := template.Execute(t.Context(), "t", `{{ .Capabilities.APIVersions.Has "v1" | quote }}`, env)
			NewWithT(t).Expect(err).To(outcome)
		})
	}
}

// endless lists templates that print nothing, and call stop once they are under way.
func endless(stop string) []string {
	return []string{
		stop + `{{ range 9999999999999 }}{{ end }}`,
		`{{ range 9999999999999 }}` + stop + `{{ continue }}{{ end }}`,
		`{{ define "a" }}{{ template "a" }}{{ template "a" }}{{ end }}` + stop + `{{ template "a" }}`,
	}
}

func TestEndsWithItsContext(t *testing.T) {
	for _, text := range endless(`{{ $_ := $.Capabilities.APIVersions.Has "v1" }}`) {
		ctx, cancel := context.WithCancel(t.Context())
		env := newEnvironment()
		env.onServes = cancel
		_, err := template.Execute(ctx, "t", text, env)
		NewWithT(t).Expect(err).To(MatchError(context.Canceled), text)
	}
}
