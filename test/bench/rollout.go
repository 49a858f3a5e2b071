package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
)

// objectsPerSource keeps each source far below a ConfigMap's size limit.
const objectsPerSource = 500

// rollout is how long a profile took.
type rollout struct {
	exists, ready time.Duration
}

func (f *fleet) measureRollout(ctx context.Context) ([]row, error) {
	return f.measureRollouts(ctx, "addon", "Rollout", 1.4)
}

func (f *fleet) measureRollouts(ctx context.Context, name, title string, ratio float64) ([]row, error) {
	// An API server's first apply of a kind is slow, for whoever makes it.
	if _, err := f.rollOutBare(ctx, "warm-up-"+name, 1+objectsPerApp); err != nil {
		return nil, err
	}
	var floor, exists, ready, requests samples
	for round := 1; round <= f.rounds; round++ {
		bare, err := f.rollOutBare(ctx, fmt.Sprintf("bare-%s-%d", name, round), f.objects)
		if err != nil {
			return nil, err
		}
		profile, delivered, err := f.prepareProfile(ctx, fmt.Sprintf("%s-%d", name, round), f.objects)
		if err != nil {
			return nil, err
		}
		f.delivered, f.victims = delivered, f.newRotation(delivered)
		var took rollout
		made, err := f.count(ctx, func() (err error) {
			took, err = f.rollOut(ctx, profile)
			return err
		})
		if err != nil {
			return nil, err
		}
		progress("rollout %d: floor %d ms, delivered %d ms, Ready %d ms; %s",
			round, bare.Milliseconds(), took.exists.Milliseconds(), took.ready.Milliseconds(), breakdown(made))
		floor.addTime(bare)
		exists.addTime(took.exists)
		ready.addTime(took.ready)
		requests = append(requests, float64(len(made))/float64(f.objects*f.clusters))

		if round < f.rounds {
			if err := f.withdraw(ctx, profile); err != nil {
				return nil, err
			}
		}
	}
	return []row{
		{name: title + ", until all objects exist", unit: milliseconds, figure: exists.median(), floor: floor.median(), targets: []target{timesFloor(ratio)}},
		{name: title + ", until Ready", unit: milliseconds, figure: ready.median(), floor: floor.median()},
		{name: title + ", requests an object", unit: decimal, figure: requests.median(), floor: 1, targets: []target{atMost(1.3)}},
	}, nil
}

// rollOutBare times the floor, under the same watches as a real rollout.
func (f *fleet) rollOutBare(ctx context.Context, name string, size int) (took time.Duration, err error) {
	if f.bare, err = newAddon(name, size); err != nil {
		return 0, err
	}
	if err := f.settle(ctx); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	arrivals, err := f.watchArrivals(ctx, f.bare)
	if err != nil {
		return 0, err
	}

	start := time.Now()
	if err := f.onEach(ctx, func(ctx context.Context, m *member) error { return f.bare.apply(ctx, m.plain, f.parallel) }); err != nil {
		return 0, err
	}
	last, err := latest(arrivals...)
	return last.Sub(start), err
}

// prepareProfile stores a new add-on's sources, and returns a profile for them that is yet to be created.
func (f *fleet) prepareProfile(ctx context.Context, name string, size int) (profile *v1alpha1.ClusterProfile, a addon, err error) {
	if a, err = newAddon(name, size); err != nil {
		return nil, a, err
	}
	profile = newProfile(name)
	for objects := range slices.Chunk(a.all(), objectsPerSource) {
		var documents []string
		for _, o := range objects {
			document, err := yaml.Marshal(o.Object)
			if err != nil {
				return nil, a, err
			}
			documents = append(documents, string(document))
		}
		source := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: hubNamespace, Name: fmt.Sprintf("%s-%d", name, len(profile.Spec.PolicyRefs))},
			Data:       map[string]string{"objects.yaml": strings.Join(documents, "---\n")},
		}
		if err := f.box.Management.Client.Create(ctx, source); err != nil {
			return nil, a, err
		}
		profile.Spec.PolicyRefs = append(profile.Spec.PolicyRefs, v1alpha1.PolicyRef{SourceRef: v1alpha1.SourceRef{Kind: "ConfigMap", Namespace: source.Namespace, Name: source.Name}})
	}
	return profile, a, nil
}

func (f *fleet) rollOut(ctx context.Context, profile *v1alpha1.ClusterProfile) (rollout, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	arrivals, err := f.watchArrivals(ctx, f.delivered)
	if err != nil {
		return rollout{}, err
	}
	readiness, err := f.watchReadiness(ctx, profile.Name)
	if err != nil {
		return rollout{}, err
	}

	start := time.Now()
	if err := f.box.Management.Client.Create(ctx, profile); err != nil {
		return rollout{}, err
	}
	readyAt, err := latest(readiness)
	if err != nil {
		return rollout{}, err
	}
	existsAt, err := latest(arrivals...)
	if err != nil {
		return rollout{}, err
	}
	// Not timed, but the agents' part of the requests must be in the count.
	err = f.onEach(ctx, func(ctx context.Context, m *member) error { return m.AwaitAgent(ctx, v1alpha1.DefaultNamespace) })
	return rollout{exists: existsAt.Sub(start), ready: readyAt.Sub(start)}, err
}

// withdraw removes a round's profile, so that every round starts with an empty inventory.
func (f *fleet) withdraw(ctx context.Context, profile *v1alpha1.ClusterProfile) error {
	if err := f.box.Management.Client.Delete(ctx, profile); err != nil {
		return err
	}
	return await(ctx, "profile "+profile.Name+" to be withdrawn", func(ctx context.Context) (bool, error) {
		err := f.box.Management.Client.Get(ctx, client.ObjectKeyFromObject(profile), profile)
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
}
