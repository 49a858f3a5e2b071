package rollout_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/rollout"
)

// TestMain fixes the seed. -rapid.seed=0 picks a random one.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// fleet plays the API server, the clusters and their shards, for a profile with one source.
type fleet struct {
	profile  v1alpha1.ClusterProfile
	clusters []*cluster
	now      time.Time
	// version is the source's. Each cluster renders it to a revision of its own.
	version int
	// inSpec is set if the spec holds the version, and not the source. noise counts the source's edits that alter no render.
	inSpec bool
	noise  int
	// taking is called before a cluster takes up a version, other than by a rollback.
	taking func(*cluster)
}

type cluster struct {
	v1alpha1.WorkloadCluster
	stage int
	// summary is the API server's, and cached what the rollout has seen of it.
	summary, cached v1alpha1.ClusterSummary

	read    int
	inForce string
	health  v1alpha1.Phase
	offline bool
	// closed is set outside its window, and unwatched while its agent is silent.
	closed, unwatched, wasUnwatched bool
}

func stageNamed(index int) v1alpha1.Stage {
	name := fmt.Sprint("s", index)
	return v1alpha1.Stage{Name: name, ClusterSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"stage": name}}}
}

// newFleet returns a fleet whose clusters, in the given stages, have all settled on version 0.
func newFleet(spec v1alpha1.ProfileSpec, stages ...int) *fleet {
	f := &fleet{now: time.Unix(1e9, 0), taking: func(*cluster) {}}
	f.profile.Name, f.profile.Generation = "app", 1
	for _, stage := range stages {
		f.join(stage)
	}
	f.settle()
	f.profile.Spec = spec
	return f
}

func (f *fleet) join(stage int) {
	c := &cluster{stage: stage, read: f.version}
	c.Namespace, c.Name, c.Labels = "fleet", fmt.Sprint("c", len(f.clusters)), stageNamed(stage).ClusterSelector.MatchLabels
	c.summary.Name, c.summary.ResourceVersion = c.Name, "0"
	f.clusters = append(f.clusters, c)
}

func (c *cluster) revision(version int) string { return fmt.Sprintf("v%d-%s", version, c.Name) }

func (c *cluster) write() {
	version, _ := strconv.Atoi(c.summary.ResourceVersion)
	c.summary.ResourceVersion = strconv.Itoa(version + 1)
}

func (f *fleet) policy() rollout.Policy {
	policy, err := rollout.PolicyOf(&f.profile.Spec)
	if err != nil {
		panic(err)
	}
	return policy
}

// pass does what a shard does for one cluster.
func (f *fleet) pass(c *cluster) {
	f.now = f.now.Add(time.Millisecond)
	spec, status, wanted := c.summary.Spec, &c.summary.Status, c.revision(c.read)
	seen := rollout.Observation{
		Wanted: wanted, Inputs: []string{rollout.SpecInput(f.profile.Generation), fmt.Sprint("source=", c.read, f.noise)},
		Timing: f.policy().TimingOf(c.Labels), Unwatched: c.unwatched, WasUnwatched: c.wasUnwatched,
	}
	if c.wasUnwatched = c.unwatched; f.inSpec {
		seen.Inputs = seen.Inputs[:1]
	}
	switch {
	case c.offline:
		seen = rollout.Observation{Phase: v1alpha1.PhaseOffline}
	case spec.Rejected == wanted:
		if back := rollout.WayBack(status.Progress, wanted); back != "" {
			c.inForce, c.health = back, v1alpha1.PhaseHealthy
		}
		seen.Phase = v1alpha1.PhaseRolledBack
	case c.inForce == wanted:
		seen.Phase = c.health
	case c.closed:
		seen.Phase = v1alpha1.PhaseBlocked
	case f.policy().TakesTurns(&f.profile) && spec.Admitted != wanted:
		seen.Phase = v1alpha1.PhaseWaiting
	default:
		f.taking(c)
		c.inForce, c.health, seen.Phase = wanted, v1alpha1.PhaseMoving, v1alpha1.PhaseMoving
	}
	status.Revision, status.ProfileGeneration = c.inForce, f.profile.Generation
	status.Progress, _ = rollout.Advance(status.Progress, seen, f.now)
	c.write()
}

// decide works from the cache. Each update is sent if send says so, and then cached, as the hub awaits.
func (f *fleet) decide(send func() bool) rollout.Decision {
	var pairs []match.Pair
	for _, c := range f.clusters {
		pair := match.Pair{Cluster: &c.WorkloadCluster}
		if c.cached.Name != "" {
			pair.Summary = &c.cached
		}
		pairs = append(pairs, pair)
	}
	decision, whole := rollout.Decide(&f.profile, f.policy(), pairs, f.now), true
	for _, update := range decision.Update {
		c := f.clusters[slices.IndexFunc(f.clusters, func(c *cluster) bool { return c.Name == update.Name })]
		if !send() || update.ResourceVersion != c.summary.ResourceVersion {
			whole = false
		} else {
			c.summary.Spec = update.Spec
			c.write()
		}
		c.cached = *c.summary.DeepCopy()
	}
	if f.profile.Status.Rollout = decision.Status; whole {
		delete(f.profile.Annotations, v1alpha1.RollbackAnnotation)
	}
	return decision
}

// run lets every cluster report and the rollout decide, a few times over. It makes nothing healthy.
func (f *fleet) run() {
	for range 3 {
		for _, c := range f.clusters {
			f.pass(c)
			c.cached = *c.summary.DeepCopy()
		}
		f.decide(func() bool { return true })
	}
}

// settle runs while time passes and every revision turns out healthy.
func (f *fleet) settle() {
	for range 3*len(f.clusters) + 3 {
		for _, c := range f.clusters {
			c.health = v1alpha1.PhaseHealthy
		}
		f.run()
		f.now = f.now.Add(2 * time.Minute)
	}
}

// publish changes the source, and has every cluster read it.
func (f *fleet) publish(version int) {
	if f.version = version; f.inSpec {
		f.profile.Generation++
	}
	for _, c := range f.clusters {
		c.read = version
	}
}

func (f *fleet) annotate(key, value string) {
	metav1.SetMetaDataAnnotation(&f.profile.ObjectMeta, key, value)
}

func (f *fleet) orderRollback() {
	f.annotate(v1alpha1.RollbackAnnotation, f.profile.Status.Rollout.ChangedAt.Format(metav1.RFC3339Micro))
}

// versions spells out the version in force on each cluster, with a dash for none.
func (f *fleet) versions() (digits string) {
	for _, c := range f.clusters {
		digits += (c.inForce + "--")[1:2]
	}
	return digits
}

func (f *fleet) stage(index int) v1alpha1.StageStatus { return f.profile.Status.Rollout.Stages[index] }
