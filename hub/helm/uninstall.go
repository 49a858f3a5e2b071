package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// leave undoes a milestone. Removal runs in reverse, so ReleaseEnd comes before the objects go, and ReleaseStart after.
func (o *operation) leave(ctx context.Context) error {
	record, claimant := o.history.latest(), o.Applier.Claimant
	if o.step.Key.Kind == render.ReleaseAbsence || record == nil || record.Info.Status == common.StatusUninstalled ||
		record.Labels[registrationLabel] != claimant.Agent || claimant.HasHeir(o.step.Key, o.Applier.Rivals(o.step.Key)) {
		return nil
	}
	if owner := record.Labels[ownerLabel]; claimant.Defers(owner) || claimant.Overrides(owner) {
		return nil
	}
	// The label may name a profile that has since handed the release back; but not one that we never got it from.
	if record.Labels[ownerLabel] != claimant.Profile && o.step.Entry.Content == "" {
		return nil
	}
	if o.step.Key.Kind == render.ReleaseEnd {
		o.result.Preview = apply.Preview{Op: plan.Delete}
	}
	if o.Applier.DryRun {
		return nil
	}
	if err := o.awaitOthers(); err != nil {
		return err
	}
	if o.step.Key.Kind == render.ReleaseEnd {
		return o.beginUninstall(ctx, record)
	}
	if record.Info.Status != common.StatusUninstalling {
		return o.forget(record) // It never got as far as its objects.
	}
	if err := o.runHooks(ctx, record, release.HookPostDelete); err != nil {
		return err
	}
	return o.forget(record)
}

// tenantHasNoRecords lets a tenant that may no longer look give up a release that is gone, as with its namespace.
func (o *operation) tenantHasNoRecords(ctx context.Context) bool {
	if !o.Applier.Cluster.Account.IsTenant() {
		return false
	}
	records := o.records()
	found, err := o.Applier.Cluster.Hub().Metadata.Resource(records.Resource).Namespace(records.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: records.Labels + "," + ownerLabel + "=" + o.Applier.Claimant.Profile})
	return err == nil && len(found.Items) == 0
}

func (o *operation) beginUninstall(ctx context.Context, record *release.Release) error {
	if record.Info.Status != common.StatusUninstalling {
		record.SetStatus(common.StatusUninstalling, "The uninstall is under way")
		record.Info.Deleted = time.Now()
		if err := o.save(record); err != nil {
			return err
		}
	}
	if record.Labels[eventLabel] == string(release.HookPostDelete) {
		return nil
	}
	return o.runHooks(ctx, record, release.HookPreDelete)
}

func (o *operation) forget(latest *release.Release) error {
	if !o.options.UninstallOptions.KeepHistory {
		for _, record := range o.history {
			if err := o.purge(record); err != nil {
				return err
			}
		}
		return nil
	}
	latest.SetStatus(common.StatusUninstalled, "Uninstallation complete")
	return o.save(latest)
}

func (o *operation) purge(record *release.Release) error {
	_, err := recordsIn(o.Applier.Cluster, record.Namespace).Delete(record.Name, record.Version)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot delete revision %d: %w", record.Version, err)
	}
	return nil
}

// ensureAbsent serves the action Uninstall. A release that is not in the
// inventory is taken into it, from where the plan removes it like any other.
func (o *operation) ensureAbsent(ctx context.Context) error {
	record := o.history.latest()
	end := render.MilestoneOf(o.step.Key, render.ReleaseEnd)
	if record == nil || record.Info.Status == common.StatusUninstalled || o.Known(end) {
		return nil
	}
	if rivals := o.Applier.Rivals(end); plan.Wanted(rivals) {
		o.result.Await = o.records()
		return problem.Stall(v1alpha1.ReasonConflict, "profile %s installs it; remove it from there", rivals[0].Profile)
	}
	if err := cmp.Or(o.checkTitle(), o.awaitOthers()); err != nil {
		return err
	}
	if o.result.Preview = (apply.Preview{Op: plan.Delete}); o.Applier.DryRun {
		return nil
	}
	if err := o.inheritAll(ctx); err != nil {
		return err
	}
	for _, kind := range []string{render.ReleaseStart, render.ReleaseEnd} {
		entry := o.step.Achieved()
		entry.Kind, entry.State = kind, v1alpha1.EntryExternal
		o.result.Inherited = append(o.result.Inherited, entry)
	}
	o.label(record, milestone{})
	return o.save(record)
}

// inheritAll inherits from the running revision and from those that have been tried since.
func (o *operation) inheritAll(ctx context.Context) error {
	running := o.history.deployed()
	for _, record := range slices.Backward(o.history) {
		if record.Info.Status == common.StatusUninstalled || o.Applier.DryRun {
			break
		}
		// Uninstall also takes a release that a profile has left behind.
		if !ours(record) || o.step.Key.Kind == render.ReleaseAbsence {
			if err := o.inherit(ctx, record); err != nil {
				return err
			}
		}
		if record == running {
			break
		}
	}
	return nil
}

// inherit gives entries to the objects of someone else's revision that the profile does not declare, so that they are pruned.
func (o *operation) inherit(ctx context.Context, record *release.Release) error {
	documents, err := decodeManifest(record.Manifest)
	if err != nil {
		return problem.Stall(v1alpha1.ReasonReleaseFailed, "cannot read the manifest of revision %d: %v", record.Version, err)
	}
	for _, document := range slices.Backward(documents) {
		defaultNamespace(document, record.Namespace)
		declared := &unstructured.Unstructured{Object: document.Content}
		objects, mapping, err := clientFor(ctx, o.Applier.Cluster, declared.GroupVersionKind(), declared.GetNamespace())
		if err != nil {
			return err
		}
		key := render.KeyOf(declared)
		if !mapping.Namespaced {
			key.Namespace = ""
		}
		if objects == nil || key.Name == "" || o.Render.Find(key) != nil || o.Known(key) {
			continue
		}
		live, err := objects.Get(ctx, key.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return fmt.Errorf("cannot read %s: %w", key, err)
		case live.GetAnnotations()[render.ReleaseNameAnnotation] == record.Name && live.GetAnnotations()[render.ReleaseNamespaceAnnotation] == record.Namespace:
			o.result.Inherited = append(o.result.Inherited, &v1alpha1.Entry{
				ObjectKey: key, Version: declared.GroupVersionKind().Version, Resource: mapping.Resource,
				State: v1alpha1.EntryPending, Source: o.step.Object.Source, UID: live.GetUID(),
			})
		}
	}
	return nil
}
