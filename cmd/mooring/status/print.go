package status

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// maxDrifts keeps a large fleet's history from pushing the rest off the screen.
const maxDrifts = 20

type section struct {
	title string
	table *terminal.Table
	// none is said in place of an empty table. Without it the section is left out.
	none string
}

// Print writes the fleet's state for a person to read.
func (f *Fleet) Print(out io.Writer, now time.Time) error {
	sections := []section{
		{"Clusters", f.clusterTable(), "None. Add one with `mooring register`."},
		{"Profiles", f.profileTable(), "None."},
	}
	if f.scope.Profile != "" {
		sections = []section{
			{"Profile", f.profileTable(), ""},
			{"Clusters", f.deliveryTable(), "None."},
		}
	}
	sections = append(sections, section{"Not ready", f.failureTable(), ""},
		section{"Waiting for `mooring approve`", f.holdTable(), ""}, section{"Recent drift", f.driftTable(now), ""})

	separator := ""
	for _, s := range sections {
		if s.table.Empty() && s.none == "" {
			continue
		}
		fmt.Fprintf(out, "%s%s:\n", separator, s.title)
		separator = "\n"
		if s.table.Empty() {
			fmt.Fprintln(out, s.none)
		} else if err := s.table.Write(out); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) clusterTable() *terminal.Table {
	table := terminal.NewTable("CLUSTER", "READY", "VERSION", "PLACEMENT", "AGENT", "STATUS")
	for _, c := range f.clusters {
		ready := readiness(&c, c.Status.Conditions)
		table.Add(c.Namespace+"/"+c.Name, string(ready.Status), c.Status.Version, string(c.Spec.Agent.Placement),
			condition(c.Status.Conditions, v1alpha1.AgentReportingCondition).Reason, ready.Message)
	}
	return table
}

func (f *Fleet) profileTable() *terminal.Table {
	table := terminal.NewTable("PROFILE", "READY", "CLUSTERS", "STALLED", "DRIFTED", "STATUS")
	for _, p := range f.profiles {
		ready, counts := readiness(&p, p.Status.Conditions), p.Status.Clusters
		table.Add(p.Name, string(ready.Status), fraction(counts.Ready, counts.Matched), count(counts.Stalled), count(counts.Drifted), ready.Message)
	}
	return table
}

func (f *Fleet) deliveryTable() *terminal.Table {
	table := terminal.NewTable("CLUSTER", "READY", "REVISION", "APPLIED", "HEALTHY", "DRIFTED")
	for _, s := range f.summaries {
		objects := s.Status.Objects
		drifted := count(objects.Drifted)
		if condition(s.Status.Conditions, v1alpha1.DriftedCondition).Status == metav1.ConditionUnknown {
			drifted = string(metav1.ConditionUnknown) // With no agent reporting, zero would be a guess.
		}
		table.Add(clusterOf(&s), string(f.deliveryReadiness(&s).Status), s.Status.Revision,
			fraction(objects.Applied, objects.Desired), fraction(objects.Healthy, objects.Desired), drifted)
	}
	return table
}

func (f *Fleet) failureTable() *terminal.Table {
	table := terminal.NewTable("PROFILE", "CLUSTER", "REASON", "MESSAGE")
	for _, s := range f.summaries {
		ready := f.deliveryReadiness(&s)
		if ready.Status == metav1.ConditionTrue {
			continue
		}
		table.Add(s.Spec.Profile, clusterOf(&s), ready.Reason, ready.Message)
		if f.scope.Profile == "" {
			continue
		}
		for _, problem := range s.Status.Pending {
			table.Add(s.Spec.Profile, clusterOf(&s), problem.Reason, problem.Object.String()+": "+problem.Message)
		}
	}
	return table
}

func (f *Fleet) driftTable(now time.Time) *terminal.Table {
	type placed struct {
		v1alpha1.Drift
		profile, cluster string
	}
	var drifts []placed
	for _, s := range f.summaries {
		for _, d := range s.Status.RecentDrift {
			drifts = append(drifts, placed{d, s.Spec.Profile, clusterOf(&s)})
		}
	}
	slices.SortStableFunc(drifts, func(a, b placed) int { return b.DetectedAt.Compare(a.DetectedAt.Time) })

	table := terminal.NewTable("AGE", "PROFILE", "CLUSTER", "OUTCOME", "CHANGE")
	for _, d := range drifts[:min(len(drifts), maxDrifts)] {
		table.Add(duration.HumanDuration(max(0, now.Sub(d.DetectedAt.Time))), d.profile, d.cluster, outcome(d.Drift), d.String())
	}
	return table
}

func outcome(d v1alpha1.Drift) string {
	// The two times come from the agent's clock and the hub's, which may disagree.
	if d.RepairedAt == nil || d.RepairedAt.Time.Before(d.DetectedAt.Time) {
		return string(d.Outcome)
	}
	return fmt.Sprintf("%s in %s", d.Outcome, d.RepairedAt.Sub(d.DetectedAt.Time).Round(100*time.Microsecond))
}

// deliveryReadiness also discounts a verdict on an earlier spec of the profile.
func (f *Fleet) deliveryReadiness(s *v1alpha1.ClusterSummary) metav1.Condition {
	ready := readiness(s, s.Status.Conditions)
	outdated := slices.ContainsFunc(f.profiles, func(p v1alpha1.ClusterProfile) bool {
		return p.Name == s.Spec.Profile && p.Generation > s.Status.ProfileGeneration
	})
	if outdated && ready.Status == metav1.ConditionTrue {
		return unobserved()
	}
	return ready
}

// readiness returns the Ready condition, unless it is about an earlier spec.
func readiness(object metav1.Object, conditions []metav1.Condition) metav1.Condition {
	ready := condition(conditions, v1alpha1.ReadyCondition)
	if ready.ObservedGeneration < object.GetGeneration() {
		return unobserved()
	}
	return ready
}

func unobserved() metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonProgressing, Message: "the hub has not yet acted on the latest change"}
}

func condition(conditions []metav1.Condition, kind string) metav1.Condition {
	if found := meta.FindStatusCondition(conditions, kind); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func clusterOf(s *v1alpha1.ClusterSummary) string { return s.Namespace + "/" + s.Spec.Cluster }

func count(n int32) string { return strconv.Itoa(int(n)) }

func fraction(part, whole int32) string { return count(part) + "/" + count(whole) }
