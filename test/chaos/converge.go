package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

const pollInterval = 200 * time.Millisecond

// await waits until check finds nothing wrong.
func (f *fleet) await(ctx context.Context, failure string, check func() error) error {
	for deadline := time.Now().Add(f.patience); ; {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s after %s: %w", failure, f.patience, err)
		}
		if err := errors.Join(sandbox.Pause(ctx, pollInterval), f.reviveHub()); err != nil {
			return err
		}
	}
}

// converge waits until status, add-ons and records are all as in a state. It returns the add-ons by cluster.
func (f *fleet) converge(ctx context.Context, d declared) (map[string]addOns, error) {
	found := map[string]addOns{}
	return found, f.await(ctx, "not converged", func() error {
		if err := f.allReady(ctx, d); err != nil {
			return err
		}
		for _, m := range f.members {
			live, releases, err := f.readAddOns(ctx, m.name, "", allKinds()...)
			if err != nil {
				return err
			}
			if err := errors.Join(differences(d, live, f.ledger.foreign[m.name]), releaseFaults(d, releases)); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			if err := f.recordFaults(ctx, m, d); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			found[m.name] = live
		}
		return nil
	})
}

// checkpoint waits for the declared state, judges the way there, and makes it the new baseline.
func (f *fleet) checkpoint(ctx context.Context) error {
	found, err := f.converge(ctx, f.declared)
	if err != nil {
		return err
	}
	f.note("converged")
	f.tally["checkpoints"]++
	for cluster, live := range found {
		err = errors.Join(err, f.ledger.losses(cluster, live))
	}
	err = errors.Join(err, f.judgeReadies(ctx))
	f.ledger.baseline = found
	f.ledger.begin(f.declared)
	return err
}

func (f *fleet) allReady(ctx context.Context, d declared) error {
	var profiles v1alpha1.ClusterProfileList
	if err := f.management.Client.List(ctx, &profiles); err != nil {
		return err
	}
	for _, profile := range profiles.Items {
		status := profile.Status
		if d[profile.Name] == nil || status.ObservedGeneration != profile.Generation || int(status.Clusters.Ready) != len(f.members) ||
			!meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ReadyCondition) || !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.DriftedCondition) {
			return fmt.Errorf("profile %s, at generation %d, has %+v", profile.Name, profile.Generation, status.Conditions)
		}
	}
	var summaries v1alpha1.ClusterSummaryList
	var clusters v1alpha1.WorkloadClusterList
	for _, list := range []client.ObjectList{&summaries, &clusters} {
		if err := f.management.Client.List(ctx, list, client.InNamespace(f.name)); err != nil {
			return err
		}
	}
	if len(profiles.Items) != len(d) || len(summaries.Items) != len(d)*len(f.members) {
		return fmt.Errorf("there are %d profiles and %d ClusterSummaries for %d declared", len(profiles.Items), len(summaries.Items), len(d))
	}
	for _, cluster := range clusters.Items {
		if !meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ReadyCondition) {
			return fmt.Errorf("cluster %s has %+v", cluster.Name, cluster.Status.Conditions)
		}
	}
	return nil
}

// differences names what is missing from a cluster, is not as declared, or has leaked.
func differences(d declared, live, foreign addOns) (err error) {
	for profile, declaration := range d {
		for o, value := range declaration.values {
			if live[o] == nil {
				err = errors.Join(err, fmt.Errorf("%s is missing", o))
			} else if has, wants := describe(live[o]), fmt.Sprintf("%s of %s, edition %d", value, profile, declaration.edition); has != wants {
				err = errors.Join(err, fmt.Errorf("%s is %s and not %s", o, has, wants))
			}
		}
	}
	for o := range live {
		if d.owner(o) == "" && !o.kept() && foreign[o] == nil {
			err = errors.Join(err, fmt.Errorf("%s has leaked", o))
		}
	}
	return err
}

func describe(live *unstructured.Unstructured) string {
	annotations := live.GetAnnotations()
	return fmt.Sprintf("%s of %s, edition %d", annotations[valueAnnotation], annotations[v1alpha1.OwnerAnnotation], editionOn(live))
}

func editionOn(live *unstructured.Unstructured) int {
	number, _ := strconv.Atoi(live.GetLabels()[editionLabel]) // None is below every edition.
	return number
}

// awaitSilence waits for a quiet spell on every link. Open watches do not break it.
func (f *fleet) awaitSilence(ctx context.Context) error {
	return f.await(ctx, "not silent", func() error {
		for _, l := range f.links {
			if request, at := l.lastRequest(); time.Since(at) < f.quiet {
				return errors.New(request)
			}
		}
		return nil
	})
}
