package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

const (
	burstSize = 500
	// busySize makes a rollout that outlasts a good number of repairs.
	busySize = 2000
)

// touchSource changes one object in the first source of a profile.
func (f *fleet) touchSource(ctx context.Context, profile string) error {
	source := &corev1.ConfigMap{}
	if err := f.box.Management.Client.Get(ctx, client.ObjectKey{Namespace: hubNamespace, Name: profile + "-0"}, source); err != nil {
		return err
	}
	source.Data["objects.yaml"] = strings.Replace(source.Data["objects.yaml"], "\ndata:\n", fmt.Sprintf("\ndata:\n  touched-%s: eA==\n", source.ResourceVersion), 1)
	return f.box.Management.Client.Update(ctx, source)
}

func (f *fleet) measureChange(ctx context.Context) ([]row, error) {
	requests, err := f.count(ctx, func() error { return f.touchSource(ctx, f.delivered.name()) })
	progress("one object changed: %s", breakdown(requests))
	perCluster := float64(len(requests)) / float64(f.clusters)
	return []row{{name: "One object changes, requests a cluster", unit: decimal, figure: perCluster, floor: 1, targets: []target{atMost(12)}}}, err
}

// deliverTo rolls a new add-on out to one cluster.
func (f *fleet) deliverTo(ctx context.Context, m *member, name string, size int) (*v1alpha1.ClusterProfile, addon, error) {
	profile, a, err := f.prepareProfile(ctx, name, size)
	if err != nil {
		return nil, a, err
	}
	profile.Spec.ClusterSelector.MatchLabels, profile.Spec.StopMatchingBehavior = nil, v1alpha1.LeavePolicies
	profile.Spec.ClusterRefs = []v1alpha1.ClusterRef{{Namespace: hubNamespace, Name: m.Name}}
	return profile, a, f.box.Management.Client.Create(ctx, profile)
}

func (f *fleet) isReady(ctx context.Context, profile *v1alpha1.ClusterProfile) (bool, error) {
	err := f.box.Management.Client.Get(ctx, client.ObjectKeyFromObject(profile), profile)
	return isReady(profile, profile.Status.Conditions), err
}

func (f *fleet) awaitReady(ctx context.Context, profile *v1alpha1.ClusterProfile) error {
	return await(ctx, "profile "+profile.Name+" to be Ready", func(ctx context.Context) (bool, error) { return f.isReady(ctx, profile) })
}

// measureBurst has many objects of one cluster drift at once. Both times run from the first foreign write, as
// repairs overlap the writes: the floor is those writes, and then a plain client's applies.
func (f *fleet) measureBurst(ctx context.Context) ([]row, error) {
	m, size := f.members[0], 1+(burstSize/editablePerApp+1)*objectsPerApp
	bare, err := newAddon("bare-burst", size)
	if err == nil {
		err = bare.apply(ctx, m.plain, f.parallel)
	}
	if err != nil {
		return nil, err
	}
	profile, delivered, err := f.deliverTo(ctx, m, "burst", size)
	if err == nil {
		err = f.awaitReady(ctx, profile)
	}
	if err != nil {
		return nil, err
	}
	edits, floor, err := f.timeBurst(ctx, f.newRotation(bare).on(m).victims, func(ctx context.Context, v *victim) error { return v.apply(ctx, m.plain) })
	if err != nil {
		return nil, err
	}
	var took float64
	requests, err := f.count(ctx, func() (err error) {
		_, took, err = f.timeBurst(ctx, f.newRotation(delivered).on(m).victims, func(context.Context, *victim) error { return nil })
		return err
	})
	if err != nil {
		return nil, err
	}
	progress("burst: %s", breakdown(requests))
	return []row{
		{name: fmt.Sprintf("%d edits at once, until all are back", burstSize), unit: milliseconds, figure: took, floor: floor},
		{name: "The same, less the time of the edits alone", unit: milliseconds, figure: took - edits, floor: floor - edits, targets: []target{timesFloor(2)}},
	}, f.withdraw(ctx, profile)
}

// timeBurst returns the milliseconds until all victims are edited, and until they are all back.
func (f *fleet) timeBurst(ctx context.Context, victims []*victim, undo tampering) (edited, back float64, err error) {
	victims = victims[:burstSize]
	if err := f.settle(ctx); err != nil {
		return 0, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	returns, err := watchReturns(ctx, victims)
	if err != nil {
		return 0, 0, err
	}
	var times samples
	start := time.Now()
	for _, write := range []tampering{editField, undo} {
		writes, ctx := errgroup.WithContext(ctx)
		writes.SetLimit(f.parallel)
		for _, v := range victims {
			writes.Go(func() error { return write(ctx, v) })
		}
		if err := writes.Wait(); err != nil {
			return 0, 0, err
		}
		times.addTime(time.Since(start))
	}
	last, err := latest(returns...)
	times.addTime(last.Sub(start))
	return times[0], times[2], err
}

// watchReturns sights, for each kind, the last of the victims being as declared again after an edit.
func watchReturns(ctx context.Context, victims []*victim) (sightings []*sighting, err error) {
	byResource := map[schema.GroupVersionResource][]*victim{}
	for _, v := range victims {
		byResource[v.resource()] = append(byResource[v.resource()], v)
	}
	for resource, away := range byResource {
		w, err := watchFromNow(ctx, away[0].in(away[0].member.person), "")
		if err != nil {
			return nil, err
		}
		edited := map[*victim]bool{}
		sightings = append(sightings, sight("the return of all "+resource.Resource, w, func(event watch.Event) (bool, error) {
			object, _ := event.Object.(client.Object)
			away = slices.DeleteFunc(away, func(v *victim) bool {
				if v.GetName() != object.GetName() {
					return false
				}
				edited[v] = edited[v] || !v.isAsDeclared(event)
				return edited[v] && v.isAsDeclared(event)
			})
			return len(away) == 0, nil
		}))
	}
	return sightings, nil
}

// measureBusy times repairs on a cluster for as long as another profile is rolling out there.
func (f *fleet) measureBusy(ctx context.Context) ([]row, error) {
	m := f.members[0]
	bare, victims := f.newRotation(f.bare).on(m), f.victims.on(m)
	if err := sandbox.Pause(ctx, rest); err != nil {
		return nil, err
	}
	quiet, err := f.sample(ctx, f.drifts/4+1, func(int) (time.Duration, error) { return bare.next().timeBareWrite(ctx, editField) })
	if err != nil {
		return nil, err
	}
	profile, _, err := f.deliverTo(ctx, m, "busy", busySize)
	var floor, repairs samples
	for done := false; err == nil && !done && len(repairs) < len(victims.victims); {
		var oneFloor, oneRepair samples
		if oneFloor, oneRepair, err = f.sampleRepairs(ctx, 1, editField, bare, victims); err == nil {
			floor, repairs = append(floor, oneFloor...), append(repairs, oneRepair...)
			done, err = f.isReady(ctx, profile)
		}
	}
	if err == nil {
		err = f.awaitReady(ctx, profile)
	}
	if err != nil {
		return nil, err
	}
	progress("%d repairs beside a rollout", len(repairs))
	return []row{
		{name: "Edit to repaired beside a rollout, median", unit: milliseconds, figure: repairs.median(), floor: floor.median(), targets: []target{timesFloor(10)}},
		{name: "The same, beside a bare write on the quiet cluster", unit: milliseconds, figure: repairs.median(), floor: quiet.median()},
	}, f.withdraw(ctx, profile)
}
