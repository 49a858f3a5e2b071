package sveltos

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/api/v1alpha1"
)

func summaryOnEast(profile, status string) string {
	return fmt.Sprintf(`{apiVersion: config.projectsveltos.io/v1beta1, kind: ClusterSummary, spec: {clusterName: %[2]s}, status: {%[3]s},
		metadata: {name: %[1]s-sveltos-%[2]s, namespace: fleet, labels: {projectsveltos.io/cluster-profile-name: %[1]s}}}`, profile, "east", status)
}

func ours(name, metadata, spec string) string {
	return strings.Replace(clusterProfile(name, metadata, spec), "config.projectsveltos.io/v1beta1", "mooring.dev/v1alpha1", 1)
}

func planFor(t *testing.T, choice Choice, documents ...string) (*Plan, string) {
	t.Helper()
	live := &Live{summaries: map[types.NamespacedName][]*unstructured.Unstructured{}, profiles: map[types.NamespacedName]*unstructured.Unstructured{}}
	for _, object := range objectsIn(t, documents...) {
		switch {
		case object.GetKind() == kindSummary:
			live.summaries[ownerOf(object)] = append(live.summaries[ownerOf(object)], object)
		case object.GroupVersionKind().Group == v1alpha1.Group:
			live.profiles[keyOf(object)] = object
		default:
			live.Objects = append(live.Objects, object)
		}
	}
	selected, err := choice.Select(convertAll(t, live.Objects), live)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	plan := NewPlan(live, selected, choice)
	var text strings.Builder
	plan.Write(&text)
	return plan, text.String()
}

func TestWhatStaysWithSveltos(t *testing.T) {
	a, b := withSpec(""), clusterProfile("b", "", "setRefs: [s]")
	onEast := summaryOnEast("a", "")
	for reason, documents := range map[string][]string{
		"it cannot be converted":                         {withSpec("setRefs: [s]")},
		"some of it would be lost":                       {withSpec("colour: red")},
		"its owner would make it again":                  {clusterProfile("a", "ownerReferences: [{kind: EventTrigger, name: e}]", "")},
		"it is being deleted":                            {clusterProfile("a", "deletionTimestamp: '2030-01-01T00:00:00Z'", "")},
		"Mooring has a profile of that name":             {a, ours("a", "", "syncMode: DryRun")},
		"Sveltos does not let go of a paused profile":    {clusterProfile("a", "annotations: {profile.projectsveltos.io/paused: ''}", "")},
		"Sveltos does not let go of a profile in DryRun": {withSpec("syncMode: DryRun")},
		"the cluster fleet/east is paused":               {a, onEast, sveltosCluster("east", "", "paused: true")},
		"the cluster fleet/east cannot be carried":       {a, onEast, sveltosCluster("east", "", "pullMode: true")},
		"the Cluster API cluster fleet/east has no":      {a, strings.Replace(onEast, "spec: {", "spec: {clusterType: Capi, ", 1)},
		"it depends on ClusterProfile b, which stays":    {withSpec("dependsOn: [b]"), b},
		"ClusterProfile b, which stays, depends on it":   {a, clusterProfile("b", "", "setRefs: [s], dependsOn: [a]")},
		"ClusterProfile b, which stays, is in conflict":  {a, b, onEast, sveltosCluster("east", "", ""), summaryOnEast("b", "helmReleaseSummaries: [{conflictMessage: ClusterSummary a-sveltos-east managing it}]")},
		"it depends on ClusterProfile c, which stays":    {withSpec("dependsOn: [c]"), clusterProfile("c", "", "dependsOn: [b]"), b},
	} {
		t.Run(reason, func(t *testing.T) {
			g := NewWithT(t)
			plan, text := planFor(t, Choice{}, documents...)
			g.Expect(text).To(ContainSubstring("ClusterProfile a stays with Sveltos: " + reason))
			g.Expect(plan.waves).To(BeEmpty())
			g.Expect(plan.Complete()).To(BeFalse())
		})
	}
}

func TestAcceptingLosses(t *testing.T) {
	plan, _ := planFor(t, Choice{AcceptLosses: true}, withSpec("colour: red"), clusterProfile("b", "", "setRefs: [s]"))
	NewWithT(t).Expect(namesOf(plan.pending())).To(ConsistOf("ClusterProfile a"))
}

func TestWaves(t *testing.T) {
	plan, _ := planFor(t, Choice{}, clusterProfile("base", "", "tier: 200"), clusterProfile("override", "", "tier: 50, dependsOn: [base]"),
		withSpec(""), clusterProfile("tied", "", ""), sveltosCluster("east", "", ""),
		summaryOnEast("tied", "featureSummaries: [{failureMessage: 'A conflict was detected. ClusterProfile a;'}]"))
	var waves [][]string
	for _, wave := range plan.waves {
		waves = append(waves, namesOf(wave))
	}
	NewWithT(t).Expect(waves).To(Equal([][]string{{"ClusterProfile base", "ClusterProfile override"}, {"ClusterProfile a"}, {"ClusterProfile tied"}}))
}

func TestNamingProfiles(t *testing.T) {
	g := NewWithT(t)
	plan, text := planFor(t, Choice{Profiles: []string{"a"}}, withSpec(""), clusterProfile("b", "", "setRefs: [s]"),
		summaryOnEast("a", ""), sveltosCluster("east", "", ""), sveltosCluster("west", "", ""))
	g.Expect(text).To(And(ContainSubstring("1. Register: fleet/east\n"), Not(ContainSubstring("ClusterProfile b"))))
	g.Expect(plan.Complete()).To(BeTrue())
	g.Expect(Choice{Profiles: []string{"c"}}.Select(nil, &Live{})).Error().To(MatchError(ContainSubstring("there is no profile c")))
}

func TestAProfileThatWasDeletedAfterAFailedDryRunIsNotStarted(t *testing.T) {
	_, text := planFor(t, Choice{}, ours("a", "annotations: {"+modeAnnotation+": Continuous}", "syncMode: DryRun"))
	NewWithT(t).Expect(text).To(ContainSubstring("Nothing to do."))
}

func TestRealChanges(t *testing.T) {
	NewWithT(t).Expect(realChanges(`
Update Deployment web/a
  + metadata.labels.mooring.dev/agent: "x"
  - metadata.annotations.projectsveltos.io/hash: "y"

Update Deployment web/b
  ~ metadata.annotations.example.com/balancer: "a" -> "b"
  + spec.template.metadata.labels.mooring.dev/agent: "x"

Create ConfigMap web/c
  not validated

3 more changes do not fit.
`)).To(Equal([]string{
		`Update Deployment web/b: ~ metadata.annotations.example.com/balancer: "a" -> "b"`,
		`Update Deployment web/b: + spec.template.metadata.labels.mooring.dev/agent: "x"`,
		"Create ConfigMap web/c", "3 more changes do not fit.",
	}))
}
