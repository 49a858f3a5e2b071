package rollout_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"mooring.dev/mooring/api/v1alpha1"
)

// history is what really happened to a cluster, whatever the rollout has heard of it.
type history struct {
	// proven holds the versions on which it has finished its soak.
	proven map[int]bool
	// excused is set once it has been offline, which lets the rollout pass it over.
	excused  bool
	inFlight bool
}

func TestLimitsAndOrderHoldThroughLagCrashesOutagesAndNewInput(t *testing.T) {
	moves := 0
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 3).Draw(t, "maxUpdate")
		rules := &v1alpha1.Rollout{AutoRollback: rapid.Bool().Draw(t, "autoRollback")}
		for index := range 2 {
			stage := stageNamed(index)
			stage.SoakTime = &metav1.Duration{Duration: rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "soak")}
			rules.Stages = append(rules.Stages, stage)
		}
		f := newFleet(v1alpha1.ProfileSpec{MaxUpdate: new(intstr.FromInt(limit)), Rollout: rules},
			rapid.SliceOfN(rapid.IntRange(0, 2), 1, 7).Draw(t, "stages")...)
		past := map[*cluster]*history{}
		for _, c := range f.clusters {
			past[c] = &history{proven: map[int]bool{0: true}}
		}
		f.taking = func(taker *cluster) {
			moves++
			past[taker].inFlight = true
			inFlight := 0
			for c, h := range past {
				if c.stage < taker.stage && !h.proven[taker.read] && !h.excused {
					t.Fatalf("%s takes version %d before %s has proven it", taker.Name, taker.read, c.Name)
				}
				// An outdated failure in a later stage must not keep its fix from the first.
				if h.inFlight && !h.excused && (c.stage == taker.stage || c.inForce == c.revision(f.version) && taker.read == f.version) {
					inFlight++
				}
			}
			if inFlight > limit {
				t.Fatalf("with %s, %d clusters are in flight", taker.Name, inFlight)
			}
		}
		pass := func(c *cluster) {
			f.pass(c)
			phase := c.summary.Status.Progress.Phase
			past[c].proven[c.read] = past[c].proven[c.read] || phase == v1alpha1.PhaseHealthy
			if phase == v1alpha1.PhaseHealthy || phase == v1alpha1.PhaseSoaking || c.summary.Spec.Rejected != "" {
				past[c].inFlight = false
			}
		}
		f.publish(1)
		for range rapid.IntRange(20, 200).Draw(t, "steps") {
			c := rapid.SampledFrom(f.clusters).Draw(t, "cluster")
			switch roll := rapid.Uint32().Draw(t, "event") * 2654435761 % 41; {
			case roll < 12:
				pass(c)
				c.cached = *c.summary.DeepCopy()
			case roll < 15:
				pass(c)
			case roll < 24:
				f.decide(func() bool { return rapid.IntRange(0, 5).Draw(t, "crash") < 5 })
			case roll < 29:
				c.health = v1alpha1.PhaseHealthy
			case roll < 34:
				c.read = f.version
			case roll < 36:
				f.now = f.now.Add(3 * time.Minute)
			case roll < 37:
				c.health = rapid.SampledFrom([]v1alpha1.Phase{v1alpha1.PhaseMoving, v1alpha1.PhaseFailed}).Draw(t, "health")
			case roll < 38:
				c.offline, past[c].excused = !c.offline, true
			case roll < 39:
				f.version++
			case roll < 40:
				f.orderRollback()
			default:
				c.cached = *c.summary.DeepCopy()
			}
		}

		// Whatever has happened, good input reaches every cluster.
		f.taking = func(*cluster) {}
		f.publish(f.version + 1)
		for _, c := range f.clusters {
			c.offline = false
		}
		f.settle()
		for _, c := range f.clusters {
			if c.inForce != c.revision(f.version) {
				t.Fatalf("%s is stuck on %s: %+v", c.Name, c.inForce, f.profile.Status.Rollout)
			}
		}
		if updates := f.decide(func() bool { return true }).Update; len(updates) > 0 {
			t.Fatalf("a settled rollout still writes %+v", updates[0].Spec)
		}
	})
	if moves < 1000 {
		t.Fatalf("only %d clusters moved, which shows too little", moves)
	}
}
