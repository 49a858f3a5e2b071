package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// sighting is the moment at which a watch will show something.
type sighting struct {
	done chan struct{}
	at   time.Time
	err  error
}

// sight reads a watch in the background, so that the time is taken as the event arrives.
func sight(what string, w watch.Interface, seen func(watch.Event) (bool, error)) *sighting {
	s := &sighting{done: make(chan struct{})}
	go func() {
		defer close(s.done)
		defer w.Stop()
		for event := range w.ResultChan() {
			s.at = time.Now()
			if event.Type == watch.Error {
				s.err = fmt.Errorf("watching for %s: %w", what, apierrors.FromObject(event.Object))
				return
			}
			var found bool
			if found, s.err = seen(event); found || s.err != nil {
				return
			}
		}
		s.err = fmt.Errorf("gave up watching for %s", what)
	}()
	return s
}

// latest waits for all the sightings and returns the time of the last.
func latest(sightings ...*sighting) (last time.Time, err error) {
	for _, s := range sightings {
		if <-s.done; s.err != nil {
			return time.Time{}, s.err
		}
		if s.at.After(last) {
			last = s.at
		}
	}
	return last, nil
}

// listWatcher is what the dynamic and the metadata client have in common.
type listWatcher[List metav1.ListInterface] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// watchFromNow starts at the version of the server's cache, which needs no support from etcd.
func watchFromNow[List metav1.ListInterface](ctx context.Context, c listWatcher[List], fieldSelector string) (watch.Interface, error) {
	list, err := c.List(ctx, metav1.ListOptions{FieldSelector: fieldSelector, ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	// The first is opened here, before anything is timed. A busy server closes watches that fall behind.
	opened, err := c.Watch(ctx, metav1.ListOptions{FieldSelector: fieldSelector, ResourceVersion: list.GetResourceVersion()})
	if err != nil {
		return nil, err
	}
	return watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if first := opened; first != nil {
				opened = nil
				return first, nil
			}
			options.FieldSelector = fieldSelector
			return c.Watch(ctx, options)
		},
	})
}

// watchArrivals sights, for each cluster and kind, the creation of the add-on's last object.
func (f *fleet) watchArrivals(ctx context.Context, a addon) ([]*sighting, error) {
	expected := map[schema.GroupVersionResource]int{}
	for _, o := range a.contents {
		expected[o.resource()]++
	}
	var sightings []*sighting
	for _, m := range f.members {
		for resource, missing := range expected {
			w, err := watchFromNow(ctx, m.observer.Resource(resource).Namespace(a.name()), "")
			if err != nil {
				return nil, err
			}
			sightings = append(sightings, sight("all "+resource.Resource+" on "+m.Name, w, func(event watch.Event) (bool, error) {
				if added, ok := event.Object.(metav1.Object); ok && event.Type == watch.Added && strings.HasPrefix(added.GetName(), "app-") {
					missing--
				}
				return missing == 0, nil
			}))
		}
	}
	return sightings, nil
}

// watchReadiness sights a profile being Ready on the whole fleet.
func (f *fleet) watchReadiness(ctx context.Context, name string) (*sighting, error) {
	hub := f.box.Management.Client
	var profiles v1alpha1.ClusterProfileList
	if err := hub.List(ctx, &profiles); err != nil {
		return nil, err
	}
	w, err := hub.Watch(ctx, &profiles, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: profiles.ResourceVersion}})
	if err != nil {
		return nil, err
	}
	return sight("profile "+name+" to be Ready", w, func(event watch.Event) (bool, error) {
		return f.readyEverywhere(event.Object, name)
	}), nil
}

func (f *fleet) readyEverywhere(object runtime.Object, name string) (bool, error) {
	profile, ok := object.(*v1alpha1.ClusterProfile)
	if !ok || profile.Name != name {
		return false, nil
	}
	if stalled := meta.FindStatusCondition(profile.Status.Conditions, v1alpha1.StalledCondition); stalled != nil && stalled.Status == metav1.ConditionTrue {
		return false, fmt.Errorf("profile %s is stalled: %s", name, stalled.Message)
	}
	return isReady(profile, profile.Status.Conditions) && int(profile.Status.Clusters.Ready) == f.clusters, nil
}
