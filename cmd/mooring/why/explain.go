package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/status"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// Reasons that no condition has.
const (
	ReasonNotSelected = "NotSelected"
	ReasonSuspended   = "Suspended"
)

// Answer says how a profile stands on a cluster.
type Answer struct {
	Profile string `json:"profile"`
	Cluster string `json:"cluster"`
	// Ready is set if the present revision is applied and healthy.
	Ready bool `json:"ready"`
	// Revision is the one that is being enforced.
	Revision string    `json:"revision,omitempty"`
	Findings []Finding `json:"findings"`
}

// Finding is one thing that holds the profile up, or is worth knowing though nothing does.
type Finding struct {
	Reason string `json:"reason"`
	// Stalled is set if it lasts until a person acts.
	Stalled bool     `json:"stalled,omitempty"`
	Message string   `json:"message"`
	Details []string `json:"details,omitempty"`
	// Next is the next step.
	Next string `json:"next,omitempty"`
}

// Explain answers from the facts. Obstacles that lie on top of each other, such as two pauses, are all named.
func Explain(f Facts) Answer {
	answer := Answer{Profile: f.profileName(), Cluster: f.clusterName()}
	summary := f.summaryOf(f.Key)
	if absence := f.selection(summary); absence != nil {
		answer.Findings = []Finding{*absence}
		return answer
	}
	answer.Findings = f.obstacles()
	if summary == nil {
		answer.Findings = append(answer.Findings, f.unpaired())
		return answer
	}
	state := status.DeliveryState(summary, f.Profile)
	// A Ready that predates a pause or an outage is no answer.
	explained := len(answer.Findings) > 0 &&
		(state.Ready != metav1.ConditionFalse || state.Reason == v1alpha1.ReasonPaused || state.Reason == v1alpha1.ReasonClusterNotReady)
	if answer.Revision = summary.Status.Revision; !explained {
		answer.Ready = state.IsReady() && state.Reason != v1alpha1.ReasonPreviewed
		answer.Findings = append(answer.Findings, f.delivery(summary, state))
	}
	answer.Findings = append(answer.Findings, f.drift(summary)...)
	return answer
}

// obstacles are what stops every write, whatever the summary says.
func (f Facts) obstacles() (findings []Finding) {
	if f.Profile != nil && f.Profile.Spec.Paused {
		findings = append(findings, Finding{Reason: v1alpha1.ReasonPaused, Stalled: true,
			Message: "the profile is paused, so nothing is applied, repaired or withdrawn", Next: "Run `mooring resume profile " + f.profileName() + "`."})
	}
	switch state, mirror := f.clusterState(), v1alpha1.MirrorOf(f.Cluster); {
	case mirror != nil && mirror.Paused:
		findings = append(findings, Finding{Reason: v1alpha1.ReasonPaused, Stalled: true,
			Message: "Cluster API has paused the cluster, so nothing is applied, repaired or withdrawn", Next: "Unpause the Cluster " + f.clusterName() + "."})
	case f.Cluster.Spec.Paused:
		findings = append(findings, Finding{Reason: v1alpha1.ReasonPaused, Stalled: true,
			Message: "the cluster is paused, so nothing is applied, repaired or withdrawn", Next: "Run `mooring resume cluster " + f.clusterName() + "`."})
	case state.Ready == metav1.ConditionFalse:
		findings = append(findings, Finding{Reason: v1alpha1.ReasonClusterNotReady, Stalled: state.Stalled,
			Message: fmt.Sprintf("the cluster is not ready (%s): %s", state.Reason, state.Message), Next: f.nextForCluster(state.Reason)})
	}
	return findings
}

func (f Facts) unpaired() Finding {
	finding := Finding{Reason: v1alpha1.ReasonProgressing, Message: "the profile is meant for the cluster, and the hub has not made its ClusterSummary yet", Next: checkHub}
	if state := status.StateOf(f.Profile, f.Profile.Status.Conditions); state.Ready == metav1.ConditionFalse {
		finding.Details = []string{"the profile says: " + state.Message}
	}
	return finding
}

func (f Facts) delivery(summary *v1alpha1.ClusterSummary, state status.State) Finding {
	finding := Finding{Reason: state.Reason, Stalled: state.Stalled, Message: state.Message, Next: f.next(summary, state.Reason)}
	if state.Ready == metav1.ConditionUnknown {
		finding.Next = checkHub
		return finding
	}
	finding.Details = status.Obstacles(state.Message, summary.Status.Pending)
	if summary.Spec.Withdrawal != nil && summary.Spec.Withdrawal.Ordered {
		finding.Next = fmt.Sprintf("Clear what blocks the withdrawal, or leave the rest behind with `mooring abandon profile %s %s`.", f.profileName(), f.clusterName())
		return finding
	}
	switch state.Reason {
	case v1alpha1.ReasonWaitingForTurn:
		f.explainTurn(&finding)
	case v1alpha1.ReasonWaitingForProfile:
		f.explainDependencies(&finding)
	case v1alpha1.ReasonOutsideWindow, v1alpha1.ReasonInvalidWindow:
		finding.Details = append(finding.Details, describeWindow("cluster", f.Cluster.Spec.ActiveWindow)...)
		if f.Profile != nil {
			finding.Details = append(finding.Details, describeWindow("profile", f.Profile.Spec.ActiveWindow)...)
		}
	case v1alpha1.ReasonApplied:
		if f.Profile != nil && f.Profile.Spec.SyncMode == v1alpha1.SyncOneTime {
			finding.Details = append(finding.Details, "syncMode is OneTime, so later changes do not reach this cluster")
		}
	}
	if dependants := f.dependants(); len(dependants) > 0 {
		finding.Details = append(finding.Details, "the profile does not select the cluster itself, and is here as a dependency of "+strings.Join(dependants, ", "))
	}
	return finding
}

func describeWindow(owner string, window *v1alpha1.ActiveWindow) []string {
	if window == nil {
		return nil
	}
	return []string{fmt.Sprintf("the %s's activeWindow opens at %q and closes at %q, in %s", owner, window.From, window.To, window.TimeZone)}
}

func (f Facts) explainDependencies(finding *Finding) {
	if f.Profile == nil {
		return
	}
	var steps []string
	for _, name := range f.Profile.Spec.DependsOn {
		key := f.Key
		key.Name = name
		detail, step := "has not reached the cluster", fmt.Sprintf("Run `mooring why %s %s`.", terminal.Word(find.Name(key)), f.clusterName())
		switch peer, summary := f.peer(name), f.summaryOf(key); {
		case peer == nil && len(f.Peers) > 0:
			detail, step = "does not exist", fmt.Sprintf("Create the %s %s, or take it out of dependsOn.", v1alpha1.ProfileKind(key), find.Name(key))
		case summary != nil:
			state := status.DeliveryState(summary, peer)
			if state.IsReady() && state.Reason != v1alpha1.ReasonPreviewed {
				continue
			}
			detail = fmt.Sprintf("is not ready here (%s): %s", state.Reason, state.Message)
		}
		finding.Details, steps = append(finding.Details, "the dependency "+find.Name(key)+" "+detail), append(steps, step)
	}
	if len(steps) > 0 {
		finding.Next = steps[0]
	}
}

func (f Facts) drift(summary *v1alpha1.ClusterSummary) (findings []Finding) {
	switch drifted := status.Condition(summary.Status.Conditions, v1alpha1.DriftedCondition); {
	case drifted.Status == metav1.ConditionTrue:
		findings = append(findings, Finding{Reason: drifted.Reason, Message: drifted.Message,
			Next: fmt.Sprintf("Run `mooring drift %s --on %s` to see who changed what.", f.profileName(), f.clusterName())})
	case drifted.Status == metav1.ConditionUnknown && drifted.Reason == v1alpha1.ReasonAgentNotReporting:
		findings = append(findings, Finding{Reason: drifted.Reason, Message: "drift may go unseen: " + drifted.Message,
			Next: "Look at the Deployment " + v1alpha1.AgentName + " in the cluster's namespace " + f.Cluster.Spec.Agent.Namespace + "."})
	}
	for _, s := range summary.Status.Suspended {
		words := []string{"mooring suspend", terminal.Word(strings.ToLower(s.Object.GroupKind().String()) + "/" + s.Object.Name), "--end"}
		if s.Object.Namespace != "" {
			words = slices.Insert(words, 2, "-n", terminal.Word(s.Object.Namespace))
		}
		findings = append(findings, Finding{Reason: ReasonSuspended, Message: fmt.Sprintf("%s is not repaired until %s", s.Object, s.Until.UTC().Format(time.RFC3339)),
			Next: "To end that sooner, run `" + strings.Join(words, " ") + "` against the workload cluster."})
	}
	return findings
}

// Text writes the answer for a person to read.
func (a Answer) Text(palette terminal.Palette) string {
	var text strings.Builder
	verdict := "not ready"
	if a.Ready {
		verdict = "ready"
	}
	fmt.Fprintln(&text, palette.Paint(terminal.Bold, fmt.Sprintf("Profile %s is %s on cluster %s.", a.Profile, verdict, a.Cluster)))
	for _, finding := range a.Findings {
		state := status.State{Reason: finding.Reason, Stalled: finding.Stalled}
		if finding.Reason == v1alpha1.ReasonApplied {
			state.Ready = metav1.ConditionTrue
		}
		fmt.Fprintf(&text, "\n%s: %s\n", status.Headline(state, palette), terminal.Safe(finding.Message))
		for _, detail := range finding.Details {
			fmt.Fprintf(&text, "  - %s\n", terminal.Safe(detail))
		}
		if finding.Next != "" {
			fmt.Fprintf(&text, "  %s %s\n", palette.Paint(terminal.Bold, "Next:"), terminal.Safe(finding.Next))
		}
	}
	return text.String()
}
