package report

import (
	"slices"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
)

const (
	// intentDelay holds back news of health during a rollout, which soon ends in a new generation anyway.
	// It is shorter than the hub's patience for an acknowledgement.
	intentDelay = 1500 * time.Millisecond
	// repairDelay does the same after a notice.
	repairDelay = 100 * time.Millisecond
	// While the hub is busy with notices, further ones are gathered: for burstDelay for each of those, up to progressDelay.
	burstDelay = 20 * time.Millisecond
	// progressDelay folds the steps by which objects become healthy into fewer writes. The last step is never delayed.
	progressDelay = 300 * time.Millisecond
)

// Pace is what decides when a changed status is worth a write.
type Pace struct {
	Previous v1alpha1.ResourceSummaryStatus
	// HasIntent is set while the hub is about to write some of the objects.
	HasIntent bool
	// Direct is set if the hub hears of notices without the status.
	Direct bool
	// Arrived is when this generation did, and Written when its status last was.
	Arrived, Written time.Time
	// Noticed is since when there have been unwritten notices, without a break.
	Noticed time.Time
}

// Unwritten returns the notices that the previous status lacks.
func (p *Pace) Unwritten(status *v1alpha1.ResourceSummaryStatus) []v1alpha1.DriftNotice {
	return slices.DeleteFunc(slices.Clone(status.Drifted), func(notice v1alpha1.DriftNotice) bool { return slices.Contains(p.Previous.Drifted, notice) })
}

// Due returns when to write a status. A time in the past means now.
func (p *Pace) Due(status *v1alpha1.ResourceSummaryStatus) time.Time {
	acknowledges := status.ObservedGeneration != p.Previous.ObservedGeneration
	gathering := min(time.Duration(len(p.Previous.Drifted))*burstDelay, progressDelay)
	switch unwritten := p.Unwritten(status); {
	case len(unwritten) > 0 && p.Direct:
		return p.Noticed.Add(repairDelay) // Most are repaired by then, and never written.
	case len(unwritten) > 0 && len(p.Previous.Drifted) > 0:
		return p.Written.Add(gathering)
	case len(unwritten) > 0:
		return p.Arrived
	case !acknowledges && p.regresses(status):
		return p.Arrived
	case p.HasIntent:
		return p.Arrived.Add(intentDelay)
	case !acknowledges && len(status.Drifted) > 0:
		return p.Written.Add(max(gathering, repairDelay))
	case len(status.Unhealthy) == 0:
		return p.Arrived
	case acknowledges:
		return p.Arrived.Add(progressDelay)
	}
	return p.Written.Add(progressDelay)
}

// regresses reports whether an object that the hub takes for healthy is not.
func (p *Pace) regresses(status *v1alpha1.ResourceSummaryStatus) bool {
	return slices.ContainsFunc(status.Unhealthy, func(now v1alpha1.HealthNotice) bool {
		return !slices.ContainsFunc(p.Previous.Unhealthy, func(then v1alpha1.HealthNotice) bool { return then.Object == now.Object }) &&
			!slices.ContainsFunc(status.Drifted, func(notice v1alpha1.DriftNotice) bool { return notice.Object == now.Object })
	})
}
