package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/follow"
)

// addOns is what one cluster holds.
type addOns map[object]*unstructured.Unstructured

// ledger knows what the hub has had cause to do since the fleet last converged.
type ledger struct {
	// foreign and baseline are by cluster.
	foreign, baseline map[string]addOns
	// undeclared objects were in no profile at some time, and deleted ones were deleted as drift.
	undeclared, deleted map[object]bool
	// steady gives the profile of each object that has been in that one alone throughout, and has not drifted.
	steady   map[object]string
	editions []edition
}

// edition is what a generation of a profile asks for, from a resourceVersion on.
type edition struct {
	profile, since string
	generation     int64
	number         int
}

// begin opens a new period.
func (l *ledger) begin(d declared) {
	l.undeclared, l.deleted, l.steady = map[object]bool{}, map[object]bool{}, map[object]string{}
	for profile, declaration := range d {
		for o := range declaration.values {
			l.steady[o] = profile
		}
	}
}

func (l *ledger) declare(d declared) {
	for _, held := range l.baseline {
		for o := range held {
			l.undeclared[o] = l.undeclared[o] || d.owner(o) == ""
		}
	}
	for profile, declaration := range d {
		maps.DeleteFunc(l.steady, func(o object, owner string) bool {
			_, declares := declaration.values[o]
			return declares != (owner == profile)
		})
	}
}

func (l *ledger) withdraw(d *declaration) {
	for o := range d.values {
		l.undeclared[o] = true
		delete(l.steady, o)
	}
}

func (l *ledger) noteEdition(profile client.Object, number int) {
	l.editions = append(l.editions, edition{profile.GetName(), profile.GetResourceVersion(), profile.GetGeneration(), number})
}

// editionOf goes by the time too, as a profile that is made again starts its generations again.
func (l *ledger) editionOf(r ready) (int, bool) {
	for _, e := range slices.Backward(l.editions) {
		if e.profile == r.profile && e.generation == r.generation && !follow.Newer(e.since, r.at) {
			return e.number, true
		}
	}
	return 0, false
}

// losses says what in a cluster was touched, deleted or replaced without cause.
func (l *ledger) losses(cluster string, live addOns) (err error) {
	for o, planted := range l.foreign[cluster] {
		if live[o] == nil || live[o].GetResourceVersion() != planted.GetResourceVersion() {
			err = errors.Join(err, fmt.Errorf("%s: the foreign %s was changed or deleted", cluster, o))
		}
	}
	for o, before := range l.baseline[cluster] {
		switch {
		case live[o] != nil && live[o].GetUID() == before.GetUID(), l.deleted[o], l.foreign[cluster][o] != nil:
		case o.kept():
			err = errors.Join(err, fmt.Errorf("%s: the kept %s was deleted", cluster, o))
		case !l.undeclared[o]:
			err = errors.Join(err, fmt.Errorf("%s: %s has a new UID, though it was declared throughout", cluster, o))
		}
	}
	return err
}
