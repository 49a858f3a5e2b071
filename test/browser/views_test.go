//go:build browser

package browser

import (
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

// seeded is a rig whose tests decide what status says, with a dashboard of its namespace fleet.
type seeded struct {
	rig
	address string
}

func TestSeededFleet(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.seed(t, 24)
	s := seeded{r, r.serve(t, r.admin(), "--namespace", "fleet").Address}

	t.Run("the matrix names every state, worst first", s.testMatrix)
	t.Run("filters narrow it and live in the address", s.testFilters)
	t.Run("the keyboard reaches a detail and returns", s.testKeyboard)
	t.Run("it follows the system's theme unless told, and fits a narrow window", s.testThemes)
	t.Run("rollouts show each stage", s.testRollouts)
	t.Run("the timeline says who changed what", s.testDrift)
	t.Run("changes arrive without a reload", s.testLive)
	t.Run("what a cluster wrote stays text", s.testText)
	t.Run("a tenant sees one namespace", s.testTenant)
	t.Run("a stored kubeconfig runs no command", s.testKubeconfig)
	t.Run("a lost hub is announced, and caught up with", s.testLostHub)
	t.Run("another origin, or no token, gets nothing", s.testOutsiders)
}

func (s seeded) testMatrix(t *testing.T) {
	p := s.open(t, s.address)
	p.sees(headline, "213 of 240 ready", "10 profiles on 24 clusters")
	p.seesAll(".cause h3", HaveExactElements("Conflict", "Approval required", "Cluster not ready", "Drifted"))
	p.seesAll(".rows .row:nth-child(-n+6) strong", HaveExactElements("ap-south-4", "eu-west-10", "eu-west-6", "ap-south-8", "ap-south-12", "ap-south-16"))
	p.sees(cell("fleet", "ap-south-4", "kyverno"), "Failed")
	p.sees(cell("fleet", "ap-south-4", "dns"), "Ready")
	p.sees(cell("fleet", "eu-west-10", "storage"), "Approval")
	p.sees(cell("fleet", "eu-west-6", "dns"), "Offline")
	p.sees(cell("fleet", "ap-south-8", "dns"), "Drifted")
	p.sees(cell("fleet", "ap-south-12", "ingress"), "Progressing")
	p.sees(cell("fleet", "ap-south-16", "ingress"), "Waiting")

	p.click(cell("fleet", "ap-south-4", "kyverno"))
	p.sees("#detail", "kyverno on fleet/ap-south-4", "Errors and waits", "set takeOwnership", "Stalled", "Only the hub's summary is shown")
	p.click(`#detail h2 a:last-child`)
	p.sees("#detail", "v1.34.1", "region=ap-south")
	p.click(".corner")
	p.seesAll(".rows .row:nth-child(-n+3) strong", HaveExactElements("ap-south-4", "ap-south-8", "ap-south-12"))
}

func (s seeded) testFilters(t *testing.T) {
	p := s.open(t, s.address)
	p.fill("#labels", "env=canary,region in (ap-south, eu-west)")
	p.seesAll(rowNames, ConsistOf("eu-west-2", "ap-south-4", "eu-west-6", "ap-south-8", "eu-west-10"))
	p.click(".chip.failed")
	p.click(".chip.drifted")
	p.seesAll(rowNames, ConsistOf("ap-south-4", "ap-south-8"))
	p.fill("#text", "TAKEOWNERSHIP kyverno")
	p.seesAll(rowNames, ConsistOf("ap-south-4"))

	address, err := p.eval(`() => location.href`)
	p.Expect(err).NotTo(HaveOccurred())
	p.visit(address.(string))
	p.seesAll(rowNames, ConsistOf("ap-south-4"))
	p.await(Equal("TAKEOWNERSHIP kyverno"), `() => document.getElementById("text").value`)

	p.click(".clear")
	p.seesAll(rowNames, HaveLen(24))
	p.Expect(p.page.NavigateBack()).To(Succeed())
	p.seesAll(rowNames, ConsistOf("ap-south-4"))

	p.fill("#labels", "region in (")
	p.sees("#selector-error", "The label selector is ignored")
	p.fill("#labels", "region=moon")
	p.sees("#view", "No cluster matches")
}

func (s seeded) testKeyboard(t *testing.T) {
	p := s.open(t, s.address)
	p.sees(headline, "24 clusters")
	p.press(input.Slash)
	p.hasFocusOn("text")
	p.Eventually(func() (any, error) {
		p.press(input.Tab)
		return p.eval(`() => document.activeElement.id`)
	}).Should(Equal("matrix"))

	p.press(input.ArrowDown, input.End, input.ArrowLeft)
	p.await(Equal("Approval"), `() => document.getElementById(document.activeElement.getAttribute("aria-activedescendant")).textContent`)
	p.press(input.Enter)
	p.sees("#detail", "storage on fleet/eu-west-10")
	p.hasFocusOn("detail")
	p.press(input.Escape)
	p.hasFocusOn("matrix")
	p.press(input.ArrowUp, input.ArrowUp, input.Enter)
	p.sees("#detail", "ClusterProfile", "storage", "22 ready", "1 needs approval")
}

func (s seeded) testThemes(t *testing.T) {
	const background, light, dark = `() => getComputedStyle(document.body).backgroundColor`, "rgb(244, 246, 249)", "rgb(11, 17, 26)"
	p := s.open(t, s.address)
	p.sees(headline, "24 clusters")
	for _, system := range [][2]string{{"light", light}, {"dark", dark}} {
		scheme := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: system[0]}}
		p.Expect(proto.EmulationSetEmulatedMedia{Features: scheme}.Call(p.page)).To(Succeed())
		p.await(Equal(system[1]), background)
		p.screenshot("fleet-" + system[0])
	}
	p.click(`[aria-label="Switch to the light theme"]`)
	p.await(Equal(light), background)

	p.resize(420, 860)
	p.await(BeTrue(), `() => document.documentElement.scrollWidth <= innerWidth`)
	p.screenshot("fleet-narrow")
}

func (s seeded) testRollouts(t *testing.T) {
	p := s.open(t, s.address)
	p.click(`#tabs a[href*=rollouts]`)
	p.sees(".rollout h2", "ingress")
	p.sees(".stage:nth-child(1)", "canary", "9 of 10", "Complete", "1 skipped")
	p.sees(".stage:nth-child(2)", "early", "0 of 5", "3 moving", "2 to go", "us-east-11 is taking the change")
	p.sees(".stage:nth-child(3)", "The rest", "Pending")
	p.click(".rollout h2 a")
	p.sees("#detail", "Stages", "Continuous with drift detection")
	p.screenshot("rollouts")
	p.click(".chip.failed")
	p.seesAll(".rollout h2", ConsistOf("kyverno"))
}

func (s seeded) testDrift(t *testing.T) {
	p := s.open(t, s.address+"?view=drift")
	p.sees(".histogram", "4 recent drifts", "3 repaired", "1 not repaired")
	p.seesAll(".timeline .place strong", HaveExactElements("fleet/us-east-7", "fleet/ap-south-8", "fleet/eu-north-21", "fleet/eu-west-14"))
	p.sees(".timeline li", "Deployment metrics/controller modified by kubectl-edit", "spec.replicas", "Repaired in 9 ms")
	p.screenshot("drift")
	p.fill("#text", "kubectl-set")
	p.seesAll(".timeline .badge", ConsistOf("Reported"))
}

// ownNamespace creates a namespace with the cluster east, and cilium on it.
func (s seeded) ownNamespace(t *testing.T, name string) *v1alpha1.ClusterSummary {
	g := NewWithT(t)
	summary := newSummary(name, "east", "cilium")
	g.Expect(s.Management.EnsureNamespace(t.Context(), name)).To(Succeed())
	g.Expect(s.create(t.Context(), newCluster(name, "east", map[string]string{"env": "prod"}))).To(Succeed())
	g.Expect(s.create(t.Context(), summary)).To(Succeed())
	return summary
}

func (s seeded) testLive(t *testing.T) {
	ctx, hub := t.Context(), s.Management.Client
	summary := s.ownNamespace(t, "live")
	p := s.open(t, s.serve(t, s.admin(), "-n", "live").Address+"?labels=env%3Dprod&cluster=live%2Feast&profile=cilium")
	p.sees("#detail", "Ready", "3f9c1e7ab204")

	summary.Status.Conditions, summary.Status.Revision = stalled(v1alpha1.ReasonForbidden, "no right"), "0123456789ab"
	p.Expect(hub.Status().Update(ctx, summary)).To(Succeed())
	p.sees(cell("live", "east", "cilium"), "Failed")
	p.sees("#detail", "no right", "0123456789ab")

	profile := &v1alpha1.Profile{}
	profile.Namespace, profile.Name = "live", "apps"
	p.Expect(hub.Create(ctx, profile)).To(Succeed())
	p.Expect(s.create(ctx, newCluster("live", "west", map[string]string{"env": "prod"}))).To(Succeed())
	p.Expect(s.create(ctx, newSummary("live", "west", "tenant.apps"))).To(Succeed())
	p.sees(cell("live", "west", "tenant.apps"), "Ready")
	p.Expect(hub.Patch(ctx, profile, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"syncMode":"OneTime"}}`)))).To(Succeed())
	p.sees(cell("live", "west", "tenant.apps"), "Progressing")

	p.Expect(hub.Delete(ctx, summary)).To(Succeed())
	p.seesAll(columnNames, ConsistOf("apps"))
	p.sees("#detail", "no longer")
}

func (s seeded) testText(t *testing.T) {
	const markup = `<b id="made">bold</b><img src="x">`
	const written, shown = markup + "\u202e\x1b", markup + `\u202e\u001b`
	summary := s.ownNamespace(t, "text")
	object := v1alpha1.ObjectKey{Kind: written, Name: written}
	summary.Status.Conditions, summary.Status.Warnings = stalled(v1alpha1.ReasonApplyFailed, written), []string{written}
	summary.Status.Pending = []v1alpha1.ObjectProblem{{Object: object, Reason: written, Message: written}}
	summary.Status.RecentDrift = seededSummary(8, "east", "dns").Status.RecentDrift
	drift := &summary.Status.RecentDrift[0]
	drift.Object, drift.Manager, drift.Fields, drift.Outcome = object, written, []string{written}, "constructor"
	NewWithT(t).Expect(s.Management.Client.Status().Update(t.Context(), summary)).To(Succeed())

	p := s.open(t, s.serve(t, s.admin(), "-n", "text").Address+"?cluster=text%2Feast&profile=cilium")
	p.sees(".cause", shown)
	p.sees("#detail .change", shown+" "+shown+" modified by "+shown)
	p.click(`#tabs a[href*=drift]`)
	p.sees(".timeline", shown)
	p.seesAll("#made, main img, aside img", BeEmpty())

	_, err := p.eval(`() => { document.createElement("p").innerHTML = "text"; }`)
	p.Expect(err).To(MatchError(ContainSubstring("TrustedHTML")), "the browser refuses markup even from the page's own code")
	p.await(ConsistOf("require-trusted-types-for"), `() => faults.splice(0)`)
}
