package integration

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// upheaval is one thing that happens to a cluster with two profiles.
type upheaval struct {
	Kind    string
	Profile string
	// Declared maps the names of objects to their values, and Object names one.
	Declared map[string]int
	Object   string
	Tier     int32
}

// Profiles may declare every one of these, but the last is someone else's.
func upheavalObjects() []string {
	return []string{"cm-0", "cm-1", "cm-2", "app-0", "app-1", "cm-foreign"}
}

func upheavals() *rapid.Generator[[]upheaval] {
	kinds := []string{"declare", "declare", "tamper", "erase", "declare", "retier", "restart", "settle", "delete", "declare"}
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) upheaval {
		// Rapid favours small values, and every kind should be as likely as its share.
		evenly := func(n int) int { return rapid.IntRange(0, 1<<20).Draw(t, "choice") % n }
		u := upheaval{
			Kind: kinds[evenly(len(kinds))], Profile: []string{"a", "b"}[evenly(2)],
			Object: upheavalObjects()[evenly(5)], Tier: rapid.Int32Range(99, 101).Draw(t, "tier"), Declared: map[string]int{},
		}
		for _, name := range upheavalObjects() {
			if rapid.Bool().Draw(t, "declared") {
				u.Declared[name] = rapid.IntRange(0, 2).Draw(t, "value")
			}
		}
		return u
	}), 30, 30)
}

// contender is a profile and what it was last told.
type contender struct {
	*profile
	declared map[string]int
	tier     int32
	deleted  bool
}

// contest is the model against which the cluster is compared.
type contest struct {
	*world
	contenders map[string]*contender
}

// contestedDocument has its value in an annotation, so that every kind is read alike.
func contestedDocument(name, value string) string {
	document := configMap(name, value)
	if strings.HasPrefix(name, "app") {
		document = deployment(name, "app:"+value)
	}
	return annotated(document, "value", value)
}

func (c *contest) undergo(ctx context.Context, u upheaval) {
	object, p := c.live(contestedDocument(u.Object, "")), c.contenders[u.Profile]
	switch exists := p != nil && !p.deleted; {
	case u.Kind == "tamper":
		patch := client.RawPatch("application/merge-patch+json", []byte(`{"metadata": {"annotations": {"value": "edited"}}}`))
		Expect(client.IgnoreNotFound(c.cluster.Client.Patch(ctx, object.declared, patch, client.FieldOwner("kubectl-edit")))).To(Succeed())
	case u.Kind == "erase":
		Expect(client.IgnoreNotFound(c.cluster.Client.Delete(ctx, object.declared))).To(Succeed())
	case u.Kind == "restart":
		restartHub()
	case u.Kind == "settle":
		Eventually(ctx, c.expectDeclaredState).Should(Succeed())
	case u.Kind == "retier" && exists:
		p.tier = u.Tier
		p.edit(ctx, atTier(u.Tier))
	case u.Kind == "delete" && exists:
		p.deleted = true
		p.delete(ctx)
	default:
		c.declare(ctx, u)
	}
}

func (c *contest) declare(ctx context.Context, u upheaval) {
	var documents []string
	for _, name := range slices.Sorted(maps.Keys(u.Declared)) {
		documents = append(documents, contestedDocument(name, fmt.Sprint(u.Profile, u.Declared[name])))
	}
	p := c.contenders[u.Profile]
	if p != nil && !p.deleted {
		p.declared = u.Declared
		p.redeclare(ctx, documents...)
		return
	}
	if p != nil {
		p.awaitGone(ctx)
	}
	c.contenders[u.Profile] = &contender{declared: u.Declared, tier: u.Tier, profile: c.deliver(ctx, u.Profile, documents, atTier(u.Tier),
		func(spec *v1alpha1.ProfileSpec) { spec.ContinueOnConflict, spec.PolicyRefs[0].AllowEmpty = true, true })}
}

// expectDeclaredState also expects each profile to be Ready exactly if it has all that it declares.
func (c *contest) expectDeclaredState(g Gomega, ctx context.Context) { //nolint:revive // Gomega passes itself first.
	holdings := map[string]int{}
	for _, name := range upheavalObjects()[:5] {
		object, err := c.live(contestedDocument(name, "")).get(ctx)
		var entitled []types.GomegaMatcher
		for _, p := range c.lowestDeclaring(name) {
			entitled = append(entitled, And(beDeliveredBy(p.profile), haveAt(fmt.Sprint(p.source, p.declared[name]), "metadata", "annotations", "value")))
		}
		if len(entitled) == 0 {
			g.Expect(err).To(beNotFound(), name)
			continue
		}
		g.Expect(object, err).To(Or(entitled...), name)
		holdings[object.GetAnnotations()[v1alpha1.OwnerAnnotation]]++
	}
	for _, p := range c.contenders {
		switch object, err := p.get(ctx); {
		case p.deleted:
			g.Expect(err).To(beNotFound(), p.source)
		case holdings[p.fullName] == len(p.declared):
			g.Expect(object, err).To(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue), p.source)
		default:
			g.Expect(object, err).To(beStalled(v1alpha1.ReasonConflict), p.source)
		}
	}
}

func (c *contest) lowestDeclaring(name string) (lowest []*contender) {
	for _, p := range c.contenders {
		switch _, declares := p.declared[name]; {
		case !declares || p.deleted:
		case len(lowest) == 0 || p.tier < lowest[0].tier:
			lowest = []*contender{p}
		case p.tier == lowest[0].tier:
			lowest = append(lowest, p)
		}
	}
	return lowest
}

// convergenceSeeds returns the usual seeds, or the range in MOORING_SEEDS, such as 100-150.
func convergenceSeeds() (entries []TableEntry) {
	first, last := 1, 4
	if seeds := os.Getenv("MOORING_SEEDS"); seeds != "" {
		if _, err := fmt.Sscanf(seeds, "%d-%d", &first, &last); err != nil {
			panic("MOORING_SEEDS is not a range: " + err.Error())
		}
	}
	for seed := first; seed <= last; seed++ {
		entries = append(entries, Entry(fmt.Sprint("with seed ", seed), seed))
	}
	return entries
}

var _ = DescribeTable("Any sequence of edits and restarts converges, spares what is foreign and goes silent", func(ctx context.Context, seed int) {
	c := &contest{world: oneCluster(ctx), contenders: map[string]*contender{}}
	foreign := c.live(contestedDocument("cm-foreign", "theirs"))
	original := foreign.create(ctx, "someone")

	for i, u := range upheavals().Example(seed) {
		By(fmt.Sprintf("%+v", u))
		c.undergo(ctx, u)
		// Not a wait for anything: it lets the next upheaval strike at varying depths of a pass.
		time.Sleep(time.Duration((seed+i)*37%100) * time.Millisecond)
	}

	Eventually(ctx, c.expectDeclaredState).Should(Succeed())
	c.expectHubAtRest(ctx)
	c.expectDeclaredState(Default, ctx)
	Expect(foreign.get(ctx)).To(haveAt(original.GetResourceVersion(), "metadata", "resourceVersion"))
}, convergenceSeeds())
