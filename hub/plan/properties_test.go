package plan_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/render"
)

// TestMain fixes the seed. -rapid.seed=0 picks a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type inventory = map[v1alpha1.ObjectKey]*v1alpha1.Entry

// declaration is one generated object.
type declaration struct {
	key       v1alpha1.ObjectKey
	value     int
	policy    v1alpha1.DeletePolicy
	dependsOn []v1alpha1.ObjectKey
}

func keyOf(number int) v1alpha1.ObjectKey {
	kinds := []v1alpha1.ObjectKey{
		{Kind: "Namespace"}, {Kind: "ServiceAccount", Namespace: "web"}, {Kind: "ConfigMap", Namespace: "web"},
		{Kind: "PersistentVolumeClaim", Namespace: "web"}, {Group: "apps", Kind: "Deployment", Namespace: "web"},
		{Group: "example.com", Kind: "Widget", Namespace: "web"}, {Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"},
	}
	key := kinds[number%len(kinds)]
	key.Name = fmt.Sprint("o", number)
	return key
}

// drawDeclarations draws objects that depend only on earlier ones, in a random order of kinds.
func drawDeclarations(t *rapid.T) []declaration {
	var all []declaration
	for _, number := range rapid.SliceOfNDistinct(rapid.IntRange(0, 20), 0, 16, rapid.ID).Draw(t, "objects") {
		d := declaration{
			key: keyOf(number), value: rapid.IntRange(0, 1).Draw(t, "value"),
			policy: rapid.SampledFrom([]v1alpha1.DeletePolicy{"", "", v1alpha1.DeleteNever, v1alpha1.DeleteAlways}).Draw(t, "policy"),
		}
		if len(all) > 0 {
			for _, earlier := range rapid.SliceOfN(rapid.IntRange(0, len(all)-1), 0, 2).Draw(t, "dependencies") {
				d.dependsOn = append(d.dependsOn, all[earlier].key)
			}
		}
		all = append(all, d)
	}
	return all
}

func renderOf(g Gomega, declarations []declaration) *render.Render {
	var documents []string
	for _, d := range declarations {
		var references []string
		for _, key := range d.dependsOn {
			references = append(references, strings.Replace(fmt.Sprintf("%s/namespaces/%s/%s/%s", key.Group, key.Namespace, key.Kind, key.Name), "/namespaces//", "/", 1))
		}
		documents = append(documents, fmt.Sprintf(`{apiVersion: %q, kind: %s, metadata: {name: %s, namespace: %q, annotations: {value: "%d", %s: %q, %s: %q}}}`,
			schema.GroupVersion{Group: d.key.Group, Version: "v1"}, d.key.Kind, d.key.Name, d.key.Namespace, d.value,
			v1alpha1.DeleteAnnotation, d.policy, v1alpha1.DependsOnAnnotation, strings.Join(references, ",")))
	}
	text := strings.Join(documents, "\n---\n")
	decoded, err := render.DecodeFiles(map[string][]byte{"all.yaml": []byte(text)})
	g.Expect(err).NotTo(HaveOccurred())
	output, err := render.NewOutput(render.Hash(text), decoded)
	g.Expect(err).NotTo(HaveOccurred())
	r, err := render.Assemble(render.Inputs{Parts: []render.Part{{Provenance: render.Provenance{Source: "source"}, Output: output}}})
	g.Expect(err).NotTo(HaveOccurred())
	return r
}

func servesAll(kind schema.GroupVersionKind) (resource string, namespaced bool) {
	return strings.ToLower(kind.Kind) + "s", kind.Kind != "Namespace" && kind.Kind != "ValidatingWebhookConfiguration"
}

// situationOf is a cluster that has had all of one render, and is given the next.
func situationOf(g Gomega, applied, next *render.Render) *plan.Situation {
	s := &plan.Situation{Entries: inventory{}, Body: func(entry *v1alpha1.Entry) *render.Object { return applied.Find(entry.ObjectKey) }}
	var err error
	if applied != nil {
		for _, step := range plan.Changes(situationOf(g, nil, applied)) {
			s.Entries[step.Key] = step.Achieved()
			s.Entries[step.Key].UID = "uid"
		}
	}
	s.Graph, err = plan.Place(next, servesAll)
	g.Expect(err).NotTo(HaveOccurred())
	return s
}

func TestChangesTouchExactlyWhatDiffers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		old := drawDeclarations(t)
		edited, want := slices.Clone(old), map[v1alpha1.ObjectKey]plan.Op{}
		kept := rapid.IntRange(0, len(old)).Draw(t, "kept")
		for i := range edited {
			edited[i].value = rapid.IntRange(0, 1).Draw(t, "new value")
			switch key := edited[i].key; {
			case i >= kept:
				want[key] = plan.Create
			case edited[i].value != old[i].value:
				want[key] = plan.Update
			default:
				want[key] = plan.None
			}
		}
		got := map[v1alpha1.ObjectKey]plan.Op{}
		for _, step := range plan.Changes(situationOf(g, renderOf(g, old[:kept]), renderOf(g, edited))) {
			got[step.Key] = step.Op
		}
		g.Expect(got).To(Equal(want))
	})
}

func TestWalkRunsAStepOnlyAfterAllItDependsOn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		declarations := drawDeclarations(t)
		steps := plan.Changes(situationOf(g, nil, renderOf(g, declarations)))
		standings, needs := map[v1alpha1.ObjectKey]plan.Standing{}, map[v1alpha1.ObjectKey][]v1alpha1.ObjectKey{}
		for _, d := range declarations {
			standings[d.key] = rapid.SampledFrom([]plan.Standing{plan.Due, plan.Due, plan.Settled, plan.Applied}).Draw(t, "standing")
			for _, key := range d.dependsOn {
				needs[d.key] = slices.Concat(needs[d.key], needs[key], []v1alpha1.ObjectKey{key})
			}
		}
		outcomes := rapid.SampledFrom([]plan.Standing{plan.Settled, plan.Settled, plan.Applied, plan.Excused, plan.Stuck})

		plan.Walk(steps, func(step *plan.Step) plan.Standing { return standings[step.Key] }, func(free []*plan.Step) {
			for _, step := range free {
				g.Expect(standings[step.Key]).To(Equal(plan.Due))
				for _, key := range needs[step.Key] {
					g.Expect(standings[key]).To(Equal(plan.Settled), "%s ran before %s", step.Key, key)
				}
				for _, other := range steps {
					g.Expect(other.Phase < step.Phase && standings[other.Key] == plan.Stuck).To(BeFalse(), "%s ran past %s", step.Key, other.Key)
				}
			}
			for _, step := range free {
				standings[step.Key] = outcomes.Draw(t, "outcome")
			}
		})
		for _, step := range steps {
			if standings[step.Key] == plan.Due {
				g.Expect(step.BlockedBy).NotTo(BeNil(), "%s was left out for no reason", step.Key)
				g.Expect(standings[step.BlockedBy.Key]).NotTo(Equal(plan.Settled))
			}
		}
	})
}

func TestPlaceReportsACycleWithItsPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		declarations := drawDeclarations(t)
		ring := make([]declaration, rapid.IntRange(1, 5).Draw(t, "length"))
		for i := range ring {
			ring[i] = declaration{key: keyOf(100 + i), dependsOn: []v1alpha1.ObjectKey{keyOf(100 + (i+1)%len(ring))}}
		}
		_, err := plan.Place(renderOf(g, rapid.Permutation(append(declarations, ring...)).Draw(t, "order")), servesAll)
		for _, d := range ring {
			g.Expect(err).To(MatchError(ContainSubstring("%s -> %s", d.key, d.dependsOn[0])))
		}
	})
}

func TestRemovalsDeleteOnlyWhatIsFreeToGoAndInReverse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		old := drawDeclarations(t)
		kept := rapid.IntRange(0, len(old)).Draw(t, "kept")
		before, next := renderOf(g, old), renderOf(g, old[:kept])
		s := situationOf(g, before, next)
		s.Rivals = map[v1alpha1.ObjectKey][]plan.Rival{}
		for _, d := range old {
			if rapid.IntRange(0, 3).Draw(t, "rival") == 3 {
				s.Rivals[d.key] = []plan.Rival{{Profile: "rival", Active: true}}
			}
		}

		removals := plan.Removals(s, plan.Leftovers(s.Entries, next), plan.HeldSources(s.Entries, before, next, nil))

		g.Expect(removals).To(HaveLen(len(old) - kept))
		position := func(key v1alpha1.ObjectKey) int {
			return slices.IndexFunc(removals, func(step plan.Step) bool { return step.Key == key })
		}
		massive := kept == 0 || len(old) >= 10 && kept*2 < len(old)
		for _, d := range old[kept:] {
			step := removals[position(d.key)]
			holdsData := d.key.Kind == "Namespace" || d.key.Kind == "PersistentVolumeClaim"
			free := s.Rivals[d.key] == nil && (d.policy == v1alpha1.DeleteAlways || d.policy == "" && !holdsData)
			g.Expect(step.Op).To(Equal(map[bool]plan.Op{true: plan.Delete, false: plan.Release}[free]), "%s", d.key)
			if free {
				g.Expect(step.Held).To(Equal(massive), "%s", d.key)
			}
			for _, key := range d.dependsOn {
				g.Expect(position(key)).To(Or(Equal(-1), BeNumerically(">", position(d.key))), "%s goes before %s", key, d.key)
			}
		}
	})
}

func TestAggregatedObjectsGoBeforeTheirAPIService(t *testing.T) {
	g := NewWithT(t)
	widget := keyOf(5)
	service := v1alpha1.ObjectKey{Group: "apiregistration.k8s.io", Kind: "APIService", Name: "v1.example.com"}
	s := &plan.Situation{
		Entries: inventory{widget: {ObjectKey: widget, Version: "v1"}, service: {ObjectKey: service, Version: "v1"}},
		Body:    func(*v1alpha1.Entry) *render.Object { return nil },
	}
	g.Expect(plan.Removals(s, plan.Leftovers(s.Entries, nil), nil)).To(HaveExactElements(HaveField("Node.Key", widget), HaveField("Node.Key", service)))
}

func TestAnExpiredJobRunsAgainOnlyForANewManifest(t *testing.T) {
	g := NewWithT(t)
	job := declaration{key: v1alpha1.ObjectKey{Group: "batch", Kind: "Job", Namespace: "web", Name: "once"}}
	ran := renderOf(g, []declaration{job})
	excluding, err := render.Assemble(render.Inputs{Parts: ran.Inputs.Parts, Exclusions: []v1alpha1.DriftExclusion{{Paths: []string{"/spec/replicas"}}}})
	g.Expect(err).NotTo(HaveOccurred())
	job.value++

	for next, want := range map[*render.Render]plan.Op{excluding: plan.None, renderOf(g, []declaration{job}): plan.Update} {
		s := situationOf(g, ran, next)
		s.Entries[job.key].State = v1alpha1.EntryFinished
		g.Expect(plan.Changes(s)).To(HaveExactElements(HaveField("Op", want)))
	}
}
