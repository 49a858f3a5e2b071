package render_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"mooring.dev/mooring/hub/render"
)

// bodiesOf returns what would be applied, as JSON.
func bodiesOf(text string) (bodies []string, err error) {
	documents, err := new(render.Decoder).Decode("f.yaml", []byte(text))
	for _, document := range documents {
		manifest, _, err := render.NewManifest(document)
		if err != nil {
			return nil, err
		}
		bodies = append(bodies, string(manifest.Body))
	}
	return bodies, err
}

func configMapText(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  pem: |\n    ---\n    -----BEGIN é\n"
}

func configMapJSON(name string) string {
	return `{"apiVersion":"v1","data":{"pem":"---\n-----BEGIN é\n"},"kind":"ConfigMap","metadata":{"name":"` + name + `"}}`
}

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func savedForms() map[string]string {
	a, b, jsonA, jsonB := configMapText("a"), configMapText("b"), configMapJSON("a"), configMapJSON("b")
	clean := a + "---\n" + b
	return map[string]string{
		"clean":             clean,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":               "\ufeff" + clean,
		"joined with BOMs":  "\ufeff" + a + "---\n\ufeff" + b,
		"UTF-16LE":          utf16(clean, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":          utf16(clean, unicode.BigEndian, unicode.UseBOM),
		"separators":        "--- \t\n" + a + "...\n--- # second\r\n" + b + "---",
		"comments alone":    "# Source: off.yaml\n---\n" + a + "---\n# Source: off.yaml\n---\n\n---\n" + b,
		"concatenated JSON": jsonA + jsonB,
		"JSON lines":        "\ufeff" + jsonA + "\r\n\ufeff" + jsonB + "\r\n",
		"JSON and YAML":     jsonA + "\n---\n" + b,
		"nested Lists":      "kind: List\nitems:\n- " + jsonA + "\n- {kind: List, items: [" + jsonB + "]}\n- {kind: SecretList, items: null}",
		"typed List":        "apiVersion: v1\nkind: ConfigMapList\nitems:\n- {metadata: {name: a}, data: &d {pem: \"---\\n-----BEGIN é\\n\"}}\n- {metadata: {name: b}, data: *d}",
		"merge keys":        "kind: List\nitems:\n- &a " + jsonA + "\n- {metadata: {name: b}, <<: [*a, {kind: Secret}]}",
		"exported": strings.Replace(clean, "  name: a\n", "  name: a\n  uid: u\n  resourceVersion: '7'\n  creationTimestamp: 2024-01-02T03:04:05Z\n"+
			"  ownerReferences: [{uid: o}]\n  managedFields: [{manager: m}]\n  annotations: {kubectl.kubernetes.io/last-applied-configuration: x}\nstatus: {}\n", 1),
	}
}

func TestSavedFormsGiveTheSameObjects(t *testing.T) {
	for name, text := range savedForms() {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(bodiesOf(text)).To(Equal([]string{configMapJSON("a"), configMapJSON("b")}))
		})
	}
}

func TestScalarsKeepTypeAndDigits(t *testing.T) {
	g := NewWithT(t)
	const head = `"apiVersion": "example.com/v1", "kind": "AllowList", "metadata": {"name": "a"}, `
	want := ConsistOf(ContainSubstring(`"items":["0999991","004","yes",true,1000000,9007199254740993,"2024-01-02",420,null]`))
	g.Expect(bodiesOf(`{` + head + `items: ["0999991", '004', !!str yes, yes, 1000000, 9007199254740993, 2024-01-02, 0644, ~]}`)).To(want)
	g.Expect(bodiesOf(`{` + head + `"items": ["0999991", "004", "yes", true, 1e6, 9007199254740993, "2024-01-02", 420, null]}`)).To(want)
}

func TestFaultsNameThePlaceAndNoValue(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	bomb := "a0: &a0 [x, x, x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{"a: caf\xe9", "save it as UTF-8"},
		{utf16(secret, unicode.LittleEndian, unicode.IgnoreBOM), "save it as UTF-8"},
		{secret + "---\na: [marker", "document 2"},
		{secret + "data:\n\ta: marker", "not tabs"},
		{secret + secret, `line 4: the key "apiVersion" is repeated`},
		{secret + "stringData: {a: *marker}", "quote it"},
		{secret + "stringData: {a: !!int marker}", "line 4"},
		{secret + "stringData: {a: [marker]}", "stringData.a must be a string"},
		{secret + "data: {a: marker!}", "data.a is not base64"},
		{secret + "data: {a: {{ .marker }}}", "mooring.dev/template"},
		{"<html>marker</html>", "not a Kubernetes object"},
		{configMapJSON("a") + `{"kind": "marker`, "document"},
		{"{kind: List, items: [marker]}", "item 1"},
		{"{apiVersion: v1, kind: Pod, metadata: {generateName: a}}", "give the object a name"},
		{bomb, "too large"},
		{"a: &a [*a]", "too large"},
		{strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300), "too large"},
	} {
		_, err := bodiesOf(c.text)
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("f.yaml"), ContainSubstring(c.want), Not(ContainSubstring("marker")))), c.text)
	}
}

func FuzzDecode(f *testing.F) {
	for _, text := range savedForms() {
		f.Add(text)
	}
	f.Add("{apiVersion: v1, kind: Pod, metadata: {name: a, uid: u}, spec: {containers: [{env: [{name: a}, {name: a}], ports: [null]}]}}")
	f.Fuzz(func(t *testing.T, text string) {
		bodies, _ := bodiesOf(text)
		for _, body := range bodies {
			// A stored render is read again after a restart.
			NewWithT(t).Expect(new(render.Manifest).UnmarshalJSON([]byte(`{"body":` + body + `}`))).To(Succeed())
		}
	})
}
