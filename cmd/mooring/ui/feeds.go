package ui

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/feed"
	"mooring.dev/mooring/cmd/mooring/find"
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

// runFeed passes every object of one kind to set, and nil for each that is gone. It posts how that goes.
func runFeed[Object client.Object](ctx context.Context, f *fleet, name string, empty client.ObjectList, set func(string, Object)) {
	feed.Feed{
		Empty: empty, Namespace: f.namespace,
		Changed: func(changes feed.Changes) {
			for key, changed := range changes {
				object, _ := changed.(Object)
				set(find.Name(key), object)
			}
		},
		Tried: func(err error) {
			row := feedRow{State: feedLive}
			if err != nil {
				row = feedRow{feedLost, err.Error()}
			}
			f.board.post(feedTable, name, row)
		},
		Denied: func(err error) { f.board.post(feedTable, name, feedRow{feedDenied, err.Error()}) },
	}.Run(ctx, f.hub)
}
