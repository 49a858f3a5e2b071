package ui

import (
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
)

// fleet holds what the watches have seen, by keyOf, and keeps the board in step with it.
type fleet struct {
	hub       client.WithWatch
	namespace string
	board     *board

	mu        sync.Mutex
	clusters  map[string]*v1alpha1.WorkloadCluster
	profiles  map[string]*v1alpha1.AnyProfile
	summaries map[string]*v1alpha1.ClusterSummary
	// summariesOf holds the keys of the summaries, by that of their profile.
	summariesOf map[string]sets.Set[string]
}

func newFleet(options Options) *fleet {
	f := &fleet{
		hub: options.Hub, namespace: options.Namespace, board: newBoard(),
		clusters:    map[string]*v1alpha1.WorkloadCluster{},
		profiles:    map[string]*v1alpha1.AnyProfile{},
		summaries:   map[string]*v1alpha1.ClusterSummary{},
		summariesOf: map[string]sets.Set[string]{},
	}
	f.board.post(sessionTable, "title", options.Title)
	f.board.post(sessionTable, "namespace", options.Namespace)
	// Before any page connects, so that none takes a fleet that is not read yet for an empty one.
	for _, name := range []string{clusterFeed, clusterProfileFeed, profileFeed, summaryFeed} {
		f.board.post(feedTable, name, feedRow{State: feedLoading})
	}
	return f
}

func keyOf(object client.Object) string { return find.Name(client.ObjectKeyFromObject(object)) }

// setCluster records a cluster, or with nil that it is gone. So do the next two.
func (f *fleet) setCluster(key string, cluster *v1alpha1.WorkloadCluster) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if cluster == nil {
		delete(f.clusters, key)
		f.board.remove(clusterTable, key)
		return
	}
	f.clusters[key] = cluster
	f.board.post(clusterTable, key, newClusterRow(cluster))
}

func (f *fleet) setProfile(key string, profile *v1alpha1.AnyProfile) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.generation(key)
	if profile == nil {
		delete(f.profiles, key)
		f.board.remove(profileTable, key)
	} else {
		f.profiles[key] = profile
		f.board.post(profileTable, key, newProfileRow(profile))
	}
	if f.generation(key) == before {
		return
	}
	// A verdict on an earlier spec no longer counts.
	for summaryKey := range f.summariesOf[key] {
		f.postDelivery(summaryKey, f.summaries[summaryKey])
	}
}

func (f *fleet) setSummary(key string, summary *v1alpha1.ClusterSummary) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.forgetSummary(key)
	if summary == nil {
		f.board.remove(deliveryTable, key)
	} else {
		f.keepSummary(key, summary)
		f.postDelivery(key, summary)
	}
	if summary == nil || len(summary.Status.RecentDrift) == 0 {
		f.board.remove(driftTable, key)
	} else {
		f.board.post(driftTable, key, summary.Status.RecentDrift)
	}
}

func (f *fleet) keepSummary(key string, summary *v1alpha1.ClusterSummary) {
	profile := find.Name(summary.ProfileKey())
	if f.summariesOf[profile] == nil {
		f.summariesOf[profile] = sets.New[string]()
	}
	f.summariesOf[profile].Insert(key)
	f.summaries[key] = summary
}

func (f *fleet) forgetSummary(key string) {
	if summary := f.summaries[key]; summary != nil {
		profile := find.Name(summary.ProfileKey())
		if f.summariesOf[profile].Delete(key).Len() == 0 {
			delete(f.summariesOf, profile)
		}
		delete(f.summaries, key)
	}
}

func (f *fleet) postDelivery(key string, summary *v1alpha1.ClusterSummary) {
	f.board.post(deliveryTable, key, newDeliveryRow(summary, f.profiles[find.Name(summary.ProfileKey())]))
}

// generation is zero for a profile that the user cannot read.
func (f *fleet) generation(profileKey string) int64 {
	if profile := f.profiles[profileKey]; profile != nil {
		return profile.Generation
	}
	return 0
}

// selected returns the keys of the clusters that a selector matches.
func (f *fleet) selected(selector labels.Selector) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	keys := []string{}
	for key, cluster := range f.clusters {
		if selector.Matches(labels.Set(cluster.Labels)) {
			keys = append(keys, key)
		}
	}
	return keys
}

// delivery returns a summary and its cluster, which is nil if that is no longer registered.
func (f *fleet) delivery(summaryKey string) (*v1alpha1.ClusterSummary, *v1alpha1.WorkloadCluster, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	summary := f.summaries[summaryKey]
	if summary == nil {
		return nil, nil, errors.New("the profile is no longer on this cluster")
	}
	return summary, f.clusters[summary.ClusterKey().String()], nil
}
