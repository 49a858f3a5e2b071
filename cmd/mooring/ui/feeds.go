package ui

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
)

// The rows of the feed table.
const (
	clusterFeed        = "WorkloadClusters"
	clusterProfileFeed = "ClusterProfiles"
	profileFeed        = "Profiles"
	summaryFeed        = "ClusterSummaries"
	probeFeed          = "probe"
)

// probeInterval is both the time between two probes and what each may take.
const probeInterval = 5 * time.Second

type feedState string

const (
	feedLoading feedState = "loading"
	feedLive    feedState = "live"
	feedDenied  feedState = "denied"
	feedLost    feedState = "lost"
)

// feedRow says whether what the page shows of one kind is current.
type feedRow struct {
	State feedState `json:"state"`
	Error string    `json:"error,omitempty"`
}

// follow keeps the fleet current until ctx ends.
func (f *fleet) follow(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { runFeed(ctx, f, clusterFeed, &v1alpha1.WorkloadClusterList{}, f.setCluster) })
	running.Go(func() { runFeed(ctx, f, summaryFeed, &v1alpha1.ClusterSummaryList{}, f.setSummary) })
	running.Go(func() { runFeed(ctx, f, clusterProfileFeed, &v1alpha1.ClusterProfileList{}, f.setProfile) })
	running.Go(func() {
		runFeed(ctx, f, profileFeed, &v1alpha1.ProfileList{}, func(key string, p *v1alpha1.Profile) { f.setProfile(key, p.Any()) })
	})
	wait.NonSlidingUntilWithContext(ctx, f.probe, probeInterval)
	running.Wait()
}

// probe notices a link that has gone silent, which a watch cannot tell from a quiet fleet.
func (f *fleet) probe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, probeInterval)
	defer cancel()
	if err := peek(ctx, f.hub, f.namespace, &v1alpha1.WorkloadClusterList{}); err != nil {
		f.board.post(feedTable, probeFeed, feedRow{feedLost, err.Error()})
	} else {
		f.board.remove(feedTable, probeFeed)
	}
}

// runFeed passes every object of one kind to set, and nil for each that is gone.
func runFeed[Object client.Object](ctx context.Context, f *fleet, name string, empty client.ObjectList, set func(string, Object)) {
	var gone Object
	known := sets.New[string]()
	changed := func(object Object) {
		known.Insert(keyOf(object))
		set(keyOf(object), object)
	}
	replace := func(objects []Object, _ string) {
		before := known
		known = sets.New[string]()
		for _, object := range objects {
			changed(object)
		}
		for key := range before.Difference(known) {
			set(key, gone)
		}
	}
	follow.Run(ctx, feed{fleet: f, name: name, empty: empty, forget: func() { replace(nil, "") }}, follow.Stream[Object, Object]{
		Reduce: func(object Object) Object {
			object.SetManagedFields(nil)
			object.SetAnnotations(nil)
			return object
		},
		Listed:  replace,
		Changed: changed,
		Deleted: func(object Object) {
			known.Delete(keyOf(object))
			set(keyOf(object), gone)
		},
	})
}

// feed lists and watches one kind, and posts how that goes. A stream's own
// report would not do, as it tries a refused connection again in silence.
type feed struct {
	fleet  *fleet
	name   string
	empty  client.ObjectList
	forget func()
}

func (f feed) List(ctx context.Context, options metav1.ListOptions) (client.ObjectList, error) {
	list := f.empty.DeepCopyObject().(client.ObjectList)
	err := f.fleet.hub.List(ctx, list, client.InNamespace(f.fleet.namespace), client.Limit(options.Limit), client.Continue(options.Continue))
	switch {
	case apierrors.IsForbidden(err):
		f.forget()
		f.report(feedRow{feedDenied, err.Error()})
	case err != nil:
		f.report(feedRow{feedLost, err.Error()})
	}
	return list, err
}

func (f feed) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := f.fleet.hub.Watch(ctx, f.empty, &client.ListOptions{Namespace: f.fleet.namespace, Raw: &options})
	if err != nil {
		f.report(feedRow{feedLost, err.Error()})
		return nil, err
	}
	f.report(feedRow{State: feedLive})
	return events, nil
}

func (f feed) report(row feedRow) { f.fleet.board.post(feedTable, f.name, row) }
