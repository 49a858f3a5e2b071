package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/test/sandbox"
)

// ready is a status that came to say Ready.
type ready struct {
	profile string
	// cluster is empty for the profile's own status, which speaks of all.
	cluster    string
	generation int64
	revision   string
	// at is the resourceVersion of the write. The API servers share one etcd, so it is a moment in the workload cluster too.
	at string
}

// readyWatch collects them.
type readyWatch struct {
	mu sync.Mutex
	// shown is by UID, and has no time in it.
	shown map[string]ready
	seen  []ready
	// since is the end of the last period. What arrives late from before it cannot be judged.
	since string
}

func watchReadies(ctx context.Context, management *sandbox.Cluster) (*readyWatch, error) {
	live, err := dynamic.NewForConfig(management.Config(sandbox.AdminUser))
	if err != nil {
		return nil, err
	}
	w := &readyWatch{shown: map[string]ready{}}
	for _, resource := range []string{"clusterprofiles", "clustersummaries"} {
		go follow.Run(ctx, live.Resource(v1alpha1.GroupVersion().WithResource(resource)), follow.Stream[*unstructured.Unstructured, struct{}]{
			Reduce: func(o *unstructured.Unstructured) struct{} { w.note(o); return struct{}{} },
			Listed: func([]struct{}, string) {}, Changed: func(struct{}) {}, Deleted: func(struct{}) {},
		})
	}
	return w, nil
}

// readyIn returns nothing unless the object says Ready.
func readyIn(o *unstructured.Unstructured) ready {
	var summary v1alpha1.ClusterSummary // It has all that is needed of a profile too.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &summary) != nil {
		return ready{}
	}
	condition := meta.FindStatusCondition(summary.Status.Conditions, v1alpha1.ReadyCondition)
	switch {
	case condition == nil || condition.Status != metav1.ConditionTrue || condition.Reason == v1alpha1.ReasonNoClusters:
		return ready{}
	case summary.Spec.Cluster == "":
		return ready{profile: o.GetName(), generation: condition.ObservedGeneration}
	}
	return ready{profile: summary.Spec.Profile, cluster: summary.Spec.Cluster, generation: summary.Status.ProfileGeneration, revision: summary.Status.Revision}
}

func (w *readyWatch) note(o *unstructured.Unstructured) {
	r, uid := readyIn(o), string(o.GetUID())
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shown[uid] == r {
		return
	}
	if w.shown[uid] = r; r.profile != "" {
		r.at = o.GetResourceVersion()
		w.seen = append(w.seen, r)
	}
}

// take returns those of the period that ends now.
func (w *readyWatch) take(now string) []ready {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := slices.DeleteFunc(w.seen, func(r ready) bool { return !follow.Newer(r.at, w.since) })
	w.seen, w.since = nil, now
	return taken
}

// judgeReadies reads the clusters as they were at each Ready.
func (f *fleet) judgeReadies(ctx context.Context) error {
	if f.readies == nil {
		return nil
	}
	var now v1alpha1.ClusterProfileList
	if err := f.management.Client.List(ctx, &now); err != nil {
		return err
	}
	var reads errgroup.Group
	for _, r := range f.readies.take(now.ResourceVersion) {
		var objects []object
		var kinds []string
		for o, profile := range f.ledger.steady {
			if profile == r.profile {
				objects, kinds = append(objects, o), append(kinds, o.kind)
			}
		}
		number, known := f.ledger.editionOf(r)
		if !known || len(objects) == 0 {
			continue
		}
		f.tally["Ready conditions judged"]++
		slices.Sort(kinds)
		kinds = slices.Compact(kinds)
		for _, m := range f.members {
			if r.cluster == "" || r.cluster == m.name {
				reads.Go(func() error {
					then, _, err := f.readAddOns(ctx, m.name, r.at, kinds...)
					if err != nil {
						return err
					}
					return r.belied(number, objects, then)
				})
			}
		}
	}
	return reads.Wait()
}

// belied objects if, at the time, one of the objects was missing, of an earlier edition or not rolled out.
func (r ready) belied(edition int, objects []object, then addOns) (err error) {
	for _, o := range objects {
		live := then[o]
		if live == nil || editionOn(live) < edition {
			err = errors.Join(err, fmt.Errorf("false Ready %+v: %s was not at edition %d", r, o, edition))
			continue
		}
		// A profile's status lags behind its summaries, one of which may have gone on to a new source.
		observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
		if o.kind == deployment && r.cluster != "" && observed != live.GetGeneration() {
			err = errors.Join(err, fmt.Errorf("false Ready %+v: %s was not rolled out", r, o))
		}
	}
	return err
}
