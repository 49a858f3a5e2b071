package rollout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"mooring.dev/mooring/api/v1alpha1"
)

// These are the API's defaults, for a profile that has maxUpdate and no rollout.
const (
	defaultDeadline = 10 * time.Minute
	defaultPatience = 5 * time.Minute
)

// Policy is a profile's rules for a rollout.
type Policy struct {
	// Governed is set if clusters wait for their turn.
	Governed bool

	// stages ends with one that takes every cluster.
	stages             []stagePolicy
	deadline, patience time.Duration
	autoRollback       bool
}

type stagePolicy struct {
	v1alpha1.Stage
	selector labels.Selector
}

// PolicyOf compiles a profile's rules. With an error, it returns rules under which no cluster has a turn.
func PolicyOf(spec *v1alpha1.ProfileSpec) (Policy, error) {
	rules := cmp.Or(spec.Rollout, &v1alpha1.Rollout{})
	policy := Policy{
		Governed: spec.SyncMode != v1alpha1.SyncDryRun && (spec.Rollout != nil || limitOf(spec.MaxUpdate, 100) != math.MaxInt),
		deadline: durationOr(rules.ProgressDeadline, defaultDeadline), patience: durationOr(rules.SkipOfflineAfter, defaultPatience),
		autoRollback: rules.AutoRollback,
	}
	for _, stage := range append(slices.Clone(rules.Stages), v1alpha1.Stage{}) {
		selector, err := selectorOf(stage.ClusterSelector)
		if err != nil {
			policy.stages = nil
			return policy, fmt.Errorf("the clusterSelector of stage %s: %w", stage.Name, err)
		}
		policy.stages = append(policy.stages, stagePolicy{stage, selector})
	}
	return policy, nil
}

// TakesTurns reports whether a cluster needs admission for a change. Even without rules it does while a
// change is rolled back, or one that joins or returns would apply that change before it could be rejected.
func (p Policy) TakesTurns(profile *v1alpha1.AnyProfile) bool {
	return p.Governed || profile.Status.Rollout.RolledBack > 0
}

func selectorOf(selector *metav1.LabelSelector) (labels.Selector, error) {
	switch {
	case selector == nil:
		return labels.Everything(), nil
	case len(selector.MatchLabels)+len(selector.MatchExpressions) == 0:
		return labels.Nothing(), nil
	}
	return metav1.LabelSelectorAsSelector(selector)
}

func durationOr(given *metav1.Duration, otherwise time.Duration) time.Duration {
	if given == nil {
		return otherwise
	}
	return given.Duration
}

func limitOf(maxUpdate *intstr.IntOrString, clusters int) int {
	limit, err := intstr.GetScaledValueFromIntOrPercent(maxUpdate, clusters, true)
	if err != nil || limit <= 0 {
		return math.MaxInt // It is unset or 0; the CRD admits no other error.
	}
	return limit
}

func (p Policy) stageOf(cluster labels.Set) int {
	return slices.IndexFunc(p.stages, func(stage stagePolicy) bool { return stage.selector.Matches(cluster) })
}

// StageOf returns the name of the stage for a cluster with those labels, which is empty if none selects it.
func (p Policy) StageOf(cluster labels.Set) string {
	if at := p.stageOf(cluster); at >= 0 {
		return p.stages[at].Name
	}
	return ""
}

// Timing is how long one cluster may take to become healthy, and must then stay so. Zero is no limit, and no soak.
type Timing struct {
	Deadline, Soak time.Duration
}

// TimingOf returns the timing for a cluster with those labels.
func (p Policy) TimingOf(cluster labels.Set) Timing {
	stage := p.stageOf(cluster)
	if !p.Governed || stage < 0 {
		return Timing{}
	}
	return Timing{Deadline: p.deadline, Soak: durationOr(p.stages[stage].SoakTime, 0)}
}
