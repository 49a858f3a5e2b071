package inventory

import (
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// The files in testdata/format1 stand for records in clusters that an earlier
// release wrote. Never edit them: a new format gets a folder of its own.
func fixture(g Gomega, name string) string {
	text, err := os.ReadFile("testdata/format1/" + name) //nolint:gosec // The names are constants.
	g.Expect(err).NotTo(HaveOccurred())
	return strings.TrimSpace(string(text))
}

func pack(g Gomega, text string) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	_, err := compressor.Write([]byte(text))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(compressor.Close()).To(Succeed())
	return packed.Bytes()
}

// openAndReopen returns a stored render as it was written, and after this release has written it again.
func openAndReopen(g Gomega, name string) []Stored {
	opened, err := decodeStored(pack(g, fixture(g, name)))
	g.Expect(err).NotTo(HaveOccurred())
	packed, err := opened.encode()
	g.Expect(err).NotTo(HaveOccurred())
	reopened, err := decodeStored(packed)
	g.Expect(err).NotTo(HaveOccurred())
	return []Stored{opened, reopened}
}

func fixtureEntries(g Gomega) []v1alpha1.Entry {
	var entries []v1alpha1.Entry
	for line := range strings.SplitSeq(fixture(g, "inventory.txt"), "\n") {
		entry, err := v1alpha1.ParseEntry(line)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(entry.Line()).To(Equal(line), "another spelling makes an upgraded hub rewrite every inventory")
		entries = append(entries, entry)
	}
	return entries
}

func TestFormat1InventoryOpens(t *testing.T) {
	g := NewWithT(t)
	g.Expect(fixtureEntries(g)).To(Equal([]v1alpha1.Entry{
		{
			ObjectKey: v1alpha1.ObjectKey{Kind: "ConfigMap", Namespace: "web", Name: "settings"}, Version: "v1", Resource: "configmaps",
			State: v1alpha1.EntryPending, Source: "ConfigMap fleet/app", Content: "fd8b6212d9c1f50e",
		},
		{
			ObjectKey: v1alpha1.ObjectKey{Group: "apps", Kind: "Deployment", Namespace: "web", Name: "web"}, Version: "v1", Resource: "deployments",
			Source: "ConfigMap fleet/app", Content: "36a808ff4cf278d2",
			UID: "5d1c", ResourceVersion: "812", Generation: 3, Fingerprint: "f1f2", Configs: "c0ffee", Restart: "beef",
			Drift: v1alpha1.DriftSuspended, Manager: "kubectl-edit", Fields: "spec.paused, spec.replicas", Until: 1800000000,
		},
		{
			ObjectKey: v1alpha1.ObjectKey{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "web:view all"}, Version: "v1", Resource: "clusterroles",
			State: v1alpha1.EntryAbsent, Watch: v1alpha1.WatchExistence, Source: "Secret fleet/roles", Content: "04d451468b00b25e", UID: "9e2a", ResourceVersion: "77",
		},
	}))
}

func TestFormat1RenderOpens(t *testing.T) {
	g := NewWithT(t)
	for _, stored := range openAndReopen(g, "render.json") {
		g.Expect(stored.Render.Revision).To(Equal("fc841af362de3d94"), "another revision makes an upgraded hub roll out again")
		g.Expect(stored.Render.Warnings).To(ConsistOf("ConfigMap fleet/app, a warning"))
		g.Expect(stored).To(And(HaveField("Final", true), HaveField("Held", Equal(map[string]int{"ConfigMap fleet/app": 12}))))
		entries := fixtureEntries(g)
		for _, entry := range entries {
			g.Expect(stored.Body(&entry).Content()).To(Equal(entry.Content), "another hash makes an upgraded hub apply %s again", entry.ObjectKey)
		}
		g.Expect(stored.Body(&entries[1])).To(And(
			HaveField("Origin()", "ConfigMap fleet/app, app.yaml, document 2, line 8"), HaveField("Options.SkipNamespaceCreation", true)))
		g.Expect(stored.Body(&entries[2])).To(And(HaveField("Sensitive", true), HaveField("Manifest.Policy.Delete", v1alpha1.DeleteNever)))
	}
}

func TestFormat1ChartOpens(t *testing.T) {
	const source = "Helm release web/app"
	g := NewWithT(t)
	for _, stored := range openAndReopen(g, "chart.json") {
		g.Expect(stored.Render.Revision).To(Equal("de98c56bff3e24de"), "another revision makes an upgraded hub roll out again")
		g.Expect(stored.Render.Objects).To(HaveExactElements(
			And(HaveField("Content()", "db55c15960ced348"), HaveField("FromCRDsFolder()", true)), HaveField("Content()", "ecdcd792f60ee168"),
			HaveField("Content()", "0d1ec824ac60e5e8"), HaveField("Content()", "3d782ea47e56c240")))
		g.Expect(stored.Render.Objects[1].MaskValues("it is green")).To(Equal("it is ***"))
		part, _ := stored.Render.Part(source)
		g.Expect(part).To(And(
			HaveField("Chart.Place", 1), HaveField("Chart.Options.Atomic", true), HaveField("Chart.Options.UninstallOptions.KeepHistory", true),
			HaveField("Output.Basis", "ba5e02"), HaveField("Output.Private", true), HaveField("Output.Asked", HaveKeyWithValue("api:apps/v1", "true"))))
		g.Expect(stored.Fallbacks).To(HaveKeyWithValue(source, And(HaveField("Revision", "0e01"), HaveField("Manifests", HaveLen(4)))))
		g.Expect(stored.Rejected).To(Equal(map[string]Rejection{"Helm release web/other": {Token: "70ce", Cause: "a hook has failed"}}))
	}
}

func TestFormat1WayBackOpens(t *testing.T) {
	const healthy = "c5caf60cdfdf3d02"
	g := NewWithT(t)
	for _, stored := range openAndReopen(g, "previous.json") {
		g.Expect(stored.Previous.Revision()).To(Equal(healthy), "with another revision, an upgraded hub finds no way back")
		restored, err := render.Assemble(*stored.Find(healthy))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(restored.Objects).To(HaveExactElements(
			HaveField("Manifest.Body", ContainSubstring(`"old"`)), HaveField("Manifest.Body", ContainSubstring(`"same"`))))
	}
}

func TestDamagedRendersAreRefusedWithoutAQuote(t *testing.T) {
	g := NewWithT(t)
	whole := pack(g, fixture(g, "render.json"))
	for name, packed := range map[string][]byte{
		"not compressed":         []byte("hunter2 hunter2"),
		"cut short":              whole[:len(whole)/2],
		"of a later format":      pack(g, `{"format": 2}`),
		"of another shape":       pack(g, `{"format": "hunter2"}`),
		"with an empty part":     pack(g, `{"format": 1, "inputs": {"parts": [{}]}}`),
		"with a null manifest":   pack(g, `{"format": 1, "inputs": {"parts": [{"output": {"manifests": [null]}}]}}`),
		"with a nameless body":   pack(g, `{"format": 1, "inputs": {"parts": [{"output": {"manifests": [{"body": {"data": "hunter2"}}]}}]}}`),
		"with a bodiless object": pack(g, `{"format": 1, "retained": [{"object": {}}]}`),
	} {
		_, err := decodeStored(packed)
		g.Expect(err).To(MatchError(Not(ContainSubstring("hunter2"))), name)
	}
}
