package main

import (
	"maps"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/api/v1alpha1"
)

func delivered(o object, profile, value string, edition int) *unstructured.Unstructured {
	live := o.in("cluster")
	live.SetUID(types.UID(value))
	live.SetResourceVersion(value)
	live.SetLabels(map[string]string{editionLabel: strconv.Itoa(edition)})
	live.SetAnnotations(map[string]string{valueAnnotation: value, v1alpha1.OwnerAnnotation: profile})
	return live
}

func TestPlantedViolationsAreFound(t *testing.T) {
	plain, web, data, foreign, stray := object{configMap, "one"}, object{deployment, "web"}, object{claim, "data"}, object{secret, "one"}, object{secret, "stray"}
	d := declared{left: {values: map[object]string{plain: "1", web: "1"}, edition: 2}}
	sound := addOns{plain: delivered(plain, left, "1", 2), web: delivered(web, left, "1", 2), data: delivered(data, left, "1", 1), foreign: delivered(foreign, "", "1", 0)}
	l := ledger{foreign: map[string]addOns{"cluster": {foreign: sound[foreign]}}, baseline: map[string]addOns{"cluster": sound}}
	l.begin(d)
	l.declare(d)
	converged := func(live addOns) error { return differences(d, live, l.foreign["cluster"]) }
	losses := func(live addOns) error { return l.losses("cluster", live) }
	truthful := func(live addOns) error { return ready{cluster: "cluster"}.belied(2, d[left].objects(), live) }
	rolling := sound[web].DeepCopy()
	rolling.SetGeneration(2)

	for _, planted := range []struct {
		check    func(addOns) error
		object   object
		as       *unstructured.Unstructured
		expected string
	}{
		{converged, plain, nil, "is missing"},
		{converged, plain, delivered(plain, left, "tampered", 2), "is tampered of left"},
		{converged, plain, delivered(plain, right, "1", 2), "is 1 of right"},
		{converged, stray, delivered(stray, left, "1", 2), "has leaked"},
		{losses, foreign, nil, "the foreign"},
		{losses, foreign, delivered(foreign, "", "2", 0), "the foreign"},
		{losses, data, nil, "the kept"},
		{losses, plain, delivered(plain, left, "2", 2), "a new UID"},
		{truthful, plain, nil, "not at edition 2"},
		{truthful, plain, delivered(plain, left, "1", 1), "not at edition 2"},
		{truthful, web, rolling, "not rolled out"},
	} {
		g, live := NewWithT(t), maps.Clone(sound)
		g.Expect(planted.check(live)).To(Succeed())
		if live[planted.object] = planted.as; planted.as == nil {
			delete(live, planted.object)
		}
		g.Expect(planted.check(live)).To(MatchError(ContainSubstring(planted.expected)))
	}
}

func TestOpenAndLeakedReleasesAreFound(t *testing.T) {
	g := NewWithT(t)
	g.Expect(releaseFaults(firstDeclared(), []string{"superseded", "deployed"})).To(Succeed())
	g.Expect(releaseFaults(firstDeclared(), []string{"deployed", "pending-upgrade"})).NotTo(Succeed())
	g.Expect(releaseFaults(declared{}, []string{"superseded"})).NotTo(Succeed())
}

func TestGrowthIsToldFromWarmingUp(t *testing.T) {
	g := NewWithT(t)
	g.Expect((&gauge{slack: 1, samples: []float64{1, 5, 9, 9, 10, 9, 9, 9.5}}).growth()).To(Succeed())
	g.Expect((&gauge{slack: 1, samples: []float64{1, 2, 3, 4, 5, 6, 7, 8}}).growth()).To(MatchError(ContainSubstring("grew")))
}

func TestASeedFixesItsPlan(t *testing.T) {
	g, first := NewWithT(t), drawPlan(7).String()
	g.Expect(drawPlan(7).String()).To(Equal(first))
	g.Expect(drawPlan(8).String()).NotTo(Equal(first))
}
