package report_test

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/agent/report"
	"mooring.dev/mooring/agent/watch"
	"mooring.dev/mooring/api/v1alpha1"
)

// scene starts as an object that the hub wrote at version 20, and that both watches have delivered.
type scene struct {
	report.Input
	entry  v1alpha1.Entry
	object watch.Object
	view   watch.View
}

func build(edit func(*scene)) (v1alpha1.ResourceSummaryStatus, bool) {
	s := &scene{
		Input:  report.Input{Generation: 5, Previous: v1alpha1.ResourceSummaryStatus{ObservedGeneration: 4}, Now: time.Unix(100, 0)},
		entry:  v1alpha1.Entry{Resource: "things", UID: "u", ResourceVersion: "20", Generation: 2, Fingerprint: "new"},
		object: watch.Object{UID: "u", ResourceVersion: "20", Generation: 2, FirstGeneration: 1, Fingerprint: "new", Health: health.Fine()},
	}
	s.view = watch.View{Object: &s.object, SeenUpTo: "20"}
	edit(s)
	s.Entries, s.View = []v1alpha1.Entry{s.entry}, func(*v1alpha1.Entry) watch.View { return s.view }
	return report.Build(s.Input)
}

func (s *scene) standing(change v1alpha1.Change) {
	s.Previous.Drifted = []v1alpha1.DriftNotice{{Baseline: "20", Change: change}}
}

func TestDrift(t *testing.T) {
	const modified, deleted, recreated = v1alpha1.ChangeModified, v1alpha1.ChangeDeleted, v1alpha1.ChangeRecreated
	for name, c := range map[string]struct {
		edit   func(*scene)
		want   v1alpha1.Change
		behind bool
	}{
		"in step":                         {edit: func(*scene) {}},
		"the inventory arrives first":     {edit: func(s *scene) { s.view.SeenUpTo, s.object.Fingerprint = "10", "old" }, behind: true},
		"the inventory precedes creation": {edit: func(s *scene) { s.view = watch.View{SeenUpTo: "10"} }, behind: true},
		"the object arrives first":        {edit: func(s *scene) { s.entry.State, s.entry.Fingerprint = v1alpha1.EntryPending, "old" }},
		"the watch never catches up":      {edit: func(s *scene) { s.view.SeenUpTo, s.object.Fingerprint, s.Overdue = "10", "old", true }, want: modified},
		"an edit":                         {edit: func(s *scene) { s.object.Fingerprint = "other" }, want: modified},
		"an edit of what is not watched":  {edit: func(s *scene) { s.object.Fingerprint, s.entry.Watch = "other", v1alpha1.WatchExistence }},
		"an unexplained change":           {edit: func(s *scene) { s.object.UnexplainedAt = "100" }, want: modified},
		"the hub's unexplained write":     {edit: func(s *scene) { s.object.UnexplainedAt = "20" }},
		"a change before first sight":     {edit: func(s *scene) { s.object.FirstGeneration = 3 }, want: modified},
		"a controller's edit":             {edit: func(s *scene) { s.object.EditedAt = "21" }},
		"any edit while drift stands":     {edit: func(s *scene) { s.object.EditedAt, s.entry.Drift = "21", v1alpha1.DriftReported }, want: modified},
		"a deletion":                      {edit: func(s *scene) { s.object.Gone = true }, want: deleted},
		"a deletion that was missed":      {edit: func(s *scene) { s.view.Object = nil }, want: deleted},
		"a deletion that was accepted":    {edit: func(s *scene) { s.object.Gone, s.entry.State = true, v1alpha1.EntryAbsent }},
		"another object of that name":     {edit: func(s *scene) { s.object.UID = "v" }, want: recreated},
		"a repair precedes its entry":     {edit: func(s *scene) { s.standing(deleted); s.object.UID = "v" }, want: deleted},
		"a deletion follows an edit":      {edit: func(s *scene) { s.standing(modified); s.object.Gone = true }, want: deleted},
		"a return precedes the acceptance": {
			edit: func(s *scene) { s.standing(deleted); s.object.UID, s.entry.State = "v", v1alpha1.EntryAbsent }, want: recreated,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			status, behind := build(c.edit)
			g.Expect(behind).To(Equal(c.behind))
			acknowledged := status.ObservedGeneration == 5
			g.Expect(acknowledged).To(Equal(!c.behind))
			if c.want == "" {
				g.Expect(status.Drifted).To(BeEmpty())
			} else {
				g.Expect(status.Drifted).To(HaveExactElements(And(HaveField("Change", c.want), HaveField("Baseline", "20"))))
			}
		})
	}
}

func TestHealth(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*scene)
		want v1alpha1.HealthState
	}{
		"its own verdict":           {func(s *scene) { s.object.Health.State = v1alpha1.Failed }, v1alpha1.Failed},
		"gone":                      {func(s *scene) { s.object.Gone = true }, v1alpha1.Missing},
		"an earlier generation":     {func(s *scene) { s.object.Generation = 1 }, v1alpha1.Progressing},
		"a watch that is not there": {func(s *scene) { s.view.Err = errors.New("forbidden") }, v1alpha1.Progressing},
	} {
		status, _ := build(c.edit)
		NewWithT(t).Expect(status.Unhealthy).To(HaveExactElements(HaveField("State", c.want)), name)
	}
}

func TestAFailingWatchIsNamedAndIsNoDrift(t *testing.T) {
	status, _ := build(func(s *scene) { s.view, s.Overdue = watch.View{Err: errors.New("forbidden")}, true })
	NewWithT(t).Expect(status).To(And(HaveField("Unwatched", ConsistOf("things: forbidden")), HaveField("Drifted", BeEmpty())))
}

func TestANoticeNamesAVersionThatTheServersCacheHas(t *testing.T) {
	// A list's resourceVersion counts the writes of all kinds, and the cache of a quiet one never reaches it.
	status, _ := build(func(s *scene) { s.view.SeenUpTo, s.object.ResourceVersion, s.object.Fingerprint = "900", "21", "other" })

	NewWithT(t).Expect(status.Drifted).To(ConsistOf(HaveField("SeenAt", "21")))
}
