package rollout_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"mooring.dev/mooring/api/v1alpha1"
)

// staged returns a spec with the stages s0 and s1.
func staged(edit func(rules *v1alpha1.Rollout)) v1alpha1.ProfileSpec {
	rules := &v1alpha1.Rollout{Stages: []v1alpha1.Stage{stageNamed(0), stageNamed(1)}}
	edit(rules)
	return v1alpha1.ProfileSpec{Rollout: rules}
}

func plainly(*v1alpha1.Rollout) {}

func withAutoRollback(rules *v1alpha1.Rollout) { rules.AutoRollback = true }

func (f *fleet) turn(index int, health v1alpha1.Phase) {
	f.clusters[index].health = health
	f.run()
}

func (f *fleet) wait(duration time.Duration) {
	f.now = f.now.Add(duration)
	f.run()
}

func (f *fleet) change() {
	f.publish(f.version + 1)
	f.run()
}

func TestPercentagesRoundUpAndAStageOverridesTheProfile(t *testing.T) {
	g, spec := NewWithT(t), staged(func(rules *v1alpha1.Rollout) { rules.Stages[0].MaxUpdate = new(intstr.FromString("34%")) })
	spec.MaxUpdate = new(intstr.FromInt(1))
	f := newFleet(spec, 0, 0, 0, 1, 1)
	f.change()
	g.Expect(f.versions()).To(Equal("11000"))
	for index := range 3 {
		f.turn(index, v1alpha1.PhaseHealthy)
	}
	g.Expect(f.versions()).To(Equal("11110"))
}

func TestHealthOnAnEarlierVersionDoesNotCount(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(plainly), 0, 1)
	f.clusters[1].read = 1
	f.settle()
	g.Expect(f.versions()).To(Equal("00"))
	g.Expect(f.stage(1).Message).To(ContainSubstring("have not read the same version"))
}

func TestLossOfHealthHaltsAndRestartsTheSoak(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(func(rules *v1alpha1.Rollout) { rules.Stages[0].SoakTime = &metav1.Duration{Duration: time.Hour} }), 0, 1)
	f.change()
	f.turn(0, v1alpha1.PhaseHealthy)
	f.wait(59 * time.Minute)
	g.Expect(f.stage(0).State).To(Equal(v1alpha1.StageSoaking))
	f.turn(0, v1alpha1.PhaseMoving)
	g.Expect(f.stage(0).State).To(Equal(v1alpha1.StageHalted))
	f.turn(0, v1alpha1.PhaseHealthy)
	f.wait(59 * time.Minute)
	g.Expect(f.versions()).To(Equal("10"))
	f.wait(time.Minute)
	g.Expect(f.versions()).To(Equal("11"))
}

func TestAClusterThatTheChangeTakesOfflineHaltsUntilItIsPaused(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(plainly), 0, 1)
	f.change()
	f.clusters[0].offline = true
	f.settle()
	g.Expect(f.versions()).To(Equal("10"))
	g.Expect(f.stage(0).Message).To(ContainSubstring("went offline after taking the change"))
	f.clusters[0].Spec.Paused = true
	f.settle()
	g.Expect(f.versions()).To(Equal("11"))
}

func TestOneApprovalAlsoCoversLatecomersButNoLaterChange(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(func(rules *v1alpha1.Rollout) { rules.Stages[1].RequireApproval = true }), 0, 1, 1)
	f.clusters[2].offline = true
	f.publish(1)
	f.settle()
	g.Expect(f.versions()).To(Equal("100"))
	g.Expect(f.stage(1).State).To(Equal(v1alpha1.StageAwaitingApproval))
	f.annotate(v1alpha1.ApproveAnnotation, f.stage(1).Approval)
	f.settle()
	g.Expect(f.versions()).To(Equal("110"))

	f.clusters[2].offline = false
	f.join(1)
	f.settle()
	g.Expect(f.versions()).To(Equal("1111"))
	f.publish(2)
	f.settle()
	g.Expect(f.versions()).To(Equal("2111"))
}

func TestAFailureInALaterStageRollsBackTheEarlierOnesToo(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(withAutoRollback), 0, 1, 2)
	f.change()
	f.turn(0, v1alpha1.PhaseHealthy)
	f.wait(9 * time.Minute)
	g.Expect(f.versions()).To(Equal("110"))
	f.wait(time.Minute)
	f.settle()
	g.Expect(f.versions()).To(Equal("000"))

	f.annotate(v1alpha1.RollbackAnnotation, v1alpha1.RollbackUndo)
	f.run()
	g.Expect(f.versions()).To(Equal("100"), "an undone rollback starts at the first stage")
}

func TestTroubleAfterACompleteRolloutRollsNothingBackAndHoldsNobodyUp(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(withAutoRollback), 0, 1, 1)
	f.clusters[2].offline = true
	f.publish(1)
	f.settle()
	f.turn(0, v1alpha1.PhaseFailed)
	f.join(1)
	f.run()
	g.Expect(f.versions()).To(Equal("1101"))

	f.clusters[2].offline = false
	f.run()
	f.turn(2, v1alpha1.PhaseFailed)
	g.Expect(f.versions()).To(Equal("1101"), "a latecomer's failure rolls back only itself")
	g.Expect(f.profile.Status.Rollout.RolledBack).To(BeNumerically(">", 0))
}

func TestAnOrderRollsBackACompleteChangeUnlessItIsOvertaken(t *testing.T) {
	g, f := NewWithT(t), newFleet(v1alpha1.ProfileSpec{}, 0, 0)
	f.publish(1)
	f.settle()
	f.orderRollback()
	f.settle()
	g.Expect(f.versions()).To(Equal("00"))

	f.orderRollback()
	f.publish(2)
	for _, c := range f.clusters {
		f.pass(c)
		c.cached = c.summary
	}
	g.Expect(f.decide(func() bool { return true }).Overtaken).To(BeTrue())
	f.settle()
	g.Expect(f.versions()).To(Equal("22"))
}

func TestALostCanaryHaltsThroughEditsThatAlterNoRender(t *testing.T) {
	for _, inSpec := range []bool{false, true} {
		g, f := NewWithT(t), newFleet(staged(plainly), 0, 1)
		f.inSpec = inSpec
		f.change()
		f.clusters[0].offline = true
		f.run()
		f.profile.Generation++
		f.noise++
		f.join(1)
		f.settle()
		g.Expect(f.versions()).To(Equal("10-"))

		f.publish(2)
		f.settle()
		g.Expect(f.versions()).To(Equal("122"), "a new change goes on without it")
	}
}

func TestALostCanaryRollsTheOthersBackThroughSuchEditsToo(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(withAutoRollback), 0, 0)
	f.change()
	f.clusters[0].offline = true
	f.profile.Generation++
	f.settle()
	g.Expect(f.versions()).To(Equal("10"))
}

func TestAClusterWhoseWindowHasClosedGivesItsTurnBack(t *testing.T) {
	g, f := NewWithT(t), newFleet(v1alpha1.ProfileSpec{MaxUpdate: new(intstr.FromInt(1))}, 0, 0, 0)
	f.change()
	f.clusters[0].health = v1alpha1.PhaseHealthy
	f.pass(f.clusters[0])
	f.clusters[0].cached = f.clusters[0].summary
	f.decide(func() bool { return true })
	g.Expect(f.clusters[1].summary.Spec.Admitted).NotTo(BeEmpty())
	f.clusters[1].closed = true
	f.settle()
	g.Expect(f.versions()).To(Equal("101"))
	f.clusters[1].closed = false
	f.settle()
	g.Expect(f.versions()).To(Equal("111"))
}

func TestAFailureThatWasUndoneStillHaltsOutsideTheWindow(t *testing.T) {
	g, f := NewWithT(t), newFleet(v1alpha1.ProfileSpec{MaxUpdate: new(intstr.FromInt(1))}, 0, 0)
	f.change()
	f.turn(0, v1alpha1.PhaseFailed)
	f.clusters[0].inForce, f.clusters[0].closed = f.clusters[0].revision(0), true
	f.run()
	g.Expect(f.stage(0).State).To(Equal(v1alpha1.StageHalted))
	g.Expect(f.versions()).To(Equal("00"))
}

func TestALapseOfTheAgentRestartsTheSoak(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(func(rules *v1alpha1.Rollout) { rules.Stages[0].SoakTime = &metav1.Duration{Duration: time.Hour} }), 0, 1)
	f.change()
	f.turn(0, v1alpha1.PhaseHealthy)
	f.clusters[0].unwatched = true
	f.wait(2 * time.Hour)
	f.clusters[0].unwatched = false
	f.run()
	f.wait(59 * time.Minute)
	g.Expect(f.versions()).To(Equal("10"))
	f.wait(time.Minute)
	g.Expect(f.versions()).To(Equal("11"))
}

func TestAChangeThatIsRolledBackReachesNoClusterThatJoinsOrReturns(t *testing.T) {
	for _, inSpec := range []bool{false, true} {
		g, f := NewWithT(t), newFleet(v1alpha1.ProfileSpec{}, 0, 0)
		f.inSpec, f.clusters[1].offline = inSpec, true
		f.publish(1)
		f.settle()
		f.orderRollback()
		f.run()
		f.profile.Generation++

		f.taking = func(c *cluster) { t.Errorf("%s takes version %d", c.Name, c.read) }
		f.clusters[1].offline = false
		f.join(0)
		f.settle()
		g.Expect(f.versions()).To(Equal("00-"))

		f.taking = func(*cluster) {}
		f.publish(2)
		f.settle()
		g.Expect(f.versions()).To(Equal("222"))
		g.Expect(f.clusters[0].summary.Spec.Admitted).To(BeEmpty())
	}
}

func TestANewClusterDoesNotTakeAChangeAheadOfItsApproval(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(func(rules *v1alpha1.Rollout) { rules.Stages[1].RequireApproval = true }), 0, 1)
	f.publish(1)
	f.clusters[1].read = 0
	f.join(1)
	f.settle()
	g.Expect(f.versions()).To(Equal("10-"))
}

func TestAStageThatSelectsNothingSaysSo(t *testing.T) {
	g, f := NewWithT(t), newFleet(staged(plainly), 1)
	f.change()
	g.Expect(f.stage(0)).To(And(HaveField("State", v1alpha1.StageComplete), HaveField("Message", "it selects no cluster")))
}

func TestATurnIsKeptForAWhileForTheClusterThatComesFirst(t *testing.T) {
	g, f := NewWithT(t), newFleet(v1alpha1.ProfileSpec{MaxUpdate: new(intstr.FromInt(1))}, 0, 0)
	f.clusters[1].read = 1
	f.run()
	g.Expect(f.versions()).To(Equal("00"))
	f.now = f.decide(func() bool { return true }).Again
	f.run()
	g.Expect(f.versions()).To(Equal("01"))
}
