package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// action is the Helm command that a revision stands for.
type action string

const (
	install  action = "install"
	upgrade  action = "upgrade"
	rollback action = "rollback"
)

func actionOf(record *release.Release) action { return action(record.Labels[actionLabel]) }

func (a action) pending() common.Status  { return common.Status("pending-" + a) }
func (a action) pre() release.HookEvent  { return release.HookEvent("pre-" + a) }
func (a action) post() release.HookEvent { return release.HookEvent("post-" + a) }

// start makes sure that the milestone's revision is recorded and its pre hooks have run.
func (o *operation) start(ctx context.Context, body milestone) error {
	if err := cmp.Or(o.checkTitle(), o.awaitOthers()); err != nil {
		return err
	}
	// It comes first, as the new record may push the earlier ones out of the history.
	if err := o.inheritAll(ctx); err != nil {
		return err
	}
	record, err := o.recordFor(ctx, body)
	if err != nil || o.Applier.DryRun {
		return err
	}
	pre := actionOf(record).pre()
	if event := record.Labels[eventLabel]; record.Info.Status == common.StatusDeployed || event != "" && event != string(pre) {
		return nil
	}
	return o.runHooks(ctx, record, pre)
}

func (o *operation) recordFor(ctx context.Context, body milestone) (*release.Release, error) {
	wanted, err := body.record()
	if err != nil {
		return nil, err
	}
	latest := o.history.latest()
	unchanged := latest != nil && latest.Info.Status == common.StatusDeployed && sameResult(latest, wanted)
	if o.current(body) != nil || unchanged {
		if !o.label(latest, body) || o.Applier.DryRun {
			return latest, nil
		}
		return latest, o.save(latest)
	}
	what, err := o.choose()
	if err != nil {
		return nil, err
	}
	o.result.Preview = apply.Preview{Op: plan.Update, Detail: o.describe(wanted, what)}
	if what == install {
		o.result.Preview.Op = plan.Create
	}
	if o.Applier.DryRun {
		return wanted, nil
	}
	return wanted, o.create(ctx, wanted, body, what)
}

func (o *operation) choose() (action, error) {
	latest := o.history.latest()
	switch {
	case latest != nil && latest.Info.Status == common.StatusUninstalled && !ptr.Deref(o.options.InstallOptions.Replace, true):
		o.result.Await = o.records()
		return "", problem.Stall(v1alpha1.ReasonConflict, "an uninstalled release of that name has kept its history; set installOptions.replace, or delete the history")
	case o.history.deployed() == nil:
		return install, nil
	case o.RollingBack(o.step.Object.Source):
		return rollback, nil
	}
	return upgrade, nil
}

func (o *operation) describe(wanted *release.Release, what action) string {
	text := fmt.Sprintf("%s as revision %d", what, o.history.nextVersion())
	for _, event := range []release.HookEvent{what.pre(), what.post()} {
		for _, hook := range o.hooksFor(wanted, event) {
			text += fmt.Sprintf("\n%s hook: %s %s", event, hook.Kind, hook.Name)
		}
	}
	return text
}

// label marks a record as this milestone's, and reports whether that is news.
func (o *operation) label(record *release.Release, body milestone) (changed bool) {
	before := record.Labels
	record.Labels = map[string]string{}
	maps.Copy(record.Labels, before)
	for key, value := range o.options.Labels {
		if !slices.Contains(driver.GetSystemLabels(), key) {
			record.Labels[key] = value
		}
	}
	maps.Copy(record.Labels, map[string]string{
		ownerLabel: o.Applier.Claimant.Profile, registrationLabel: o.Applier.Claimant.Agent,
		versionLabel: strconv.Itoa(record.Version), tokenLabel: body.Token, basisLabel: body.Basis,
	})
	return !maps.Equal(before, record.Labels)
}

func (o *operation) create(ctx context.Context, record *release.Release, body milestone, what action) error {
	now, latest := time.Now(), o.history.latest()
	record.Namespace, record.Name, record.Version = o.step.Key.Namespace, o.step.Key.Name, o.history.nextVersion()
	record.Info.FirstDeployed, record.Info.LastDeployed = now, now
	if what != install {
		record.Info.FirstDeployed = latest.Info.FirstDeployed
	}
	record.SetStatus(what.pending(), fmt.Sprintf("The %s is under way", what))
	o.label(record, body)
	record.Labels[actionLabel] = string(what)

	switch {
	case latest == nil && o.seesNoNamespace(ctx):
		if err := o.createNamespace(ctx); err != nil {
			return err
		}
	case latest != nil && latest.Info.Status.IsPending():
		latest.SetStatus(common.StatusFailed, "Interrupted, and overtaken by the next revision")
		if err := o.save(latest); err != nil {
			return err
		}
	}
	records := recordsIn(o.Applier.Cluster, record.Namespace)
	err := records.Create(record)
	if apply.NamespaceMissing(err) {
		if err := o.createNamespace(ctx); err != nil {
			return err
		}
		err = records.Create(record)
	}
	if err != nil {
		return fmt.Errorf("cannot record revision %d: %w", record.Version, err)
	}
	o.history = append(o.history, record)
	return o.trim()
}

// seesNoNamespace spares the hub a slow refusal. A tenant needs no right to look: its first write finds out.
func (o *operation) seesNoNamespace(ctx context.Context) bool {
	if o.Applier.Cluster.Account.IsTenant() {
		return false
	}
	_, err := o.Applier.Cluster.Core.Namespaces().Get(ctx, o.step.Key.Namespace, metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}

func (o *operation) createNamespace(ctx context.Context) error {
	name, namespaces := o.step.Key.Namespace, o.Applier.Cluster.Core.Namespaces()
	if !ptr.Deref(o.options.InstallOptions.CreateNamespace, true) {
		o.result.Await = &apply.Awaited{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: name}
		return problem.Wait(v1alpha1.ReasonWaitingForObject, "its namespace does not exist, and createNamespace is off; create the namespace")
	}
	_, err := namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("cannot create its namespace: %w", err)
	}
	return nil
}

// trim deletes the oldest records beyond maxHistory, but never the latest or the running one.
func (o *operation) trim() error {
	limit := int(ptr.Deref(o.options.UpgradeOptions.MaxHistory, 0))
	for i := 0; limit > 0 && len(o.history) > limit && i < len(o.history)-1; {
		if o.history[i] == o.history.deployed() {
			i++
			continue
		}
		if err := o.purge(o.history[i]); err != nil {
			return err
		}
		o.history = slices.Delete(o.history, i, i+1)
	}
	return nil
}

// end runs the post hooks and the tests, and marks the revision as deployed.
func (o *operation) end(ctx context.Context, body milestone) error {
	record := o.current(body)
	if record == nil {
		// Someone has uninstalled or upgraded the release since it was started.
		start := o.Render.Find(render.MilestoneOf(o.step.Key, render.ReleaseStart))
		whole, err := readMilestone(start.Manifest)
		if err == nil {
			err = o.start(ctx, whole)
		}
		if record = o.current(body); err != nil || record == nil {
			return cmp.Or(err, error(problem.Again(v1alpha1.ReasonReleaseBusy, "its records keep changing")))
		}
	}
	if record.Info.Status != common.StatusDeployed {
		if err := o.complete(ctx, record); err != nil {
			return err
		}
	}
	for _, earlier := range o.history {
		if earlier != record && earlier.Info.Status == common.StatusDeployed {
			earlier.Info.Status = common.StatusSuperseded
			if err := o.save(earlier); err != nil {
				return err
			}
		}
	}
	return o.trim()
}

func (o *operation) complete(ctx context.Context, record *release.Release) error {
	what := actionOf(record)
	if record.Labels[eventLabel] != string(release.HookTest) {
		if err := o.runHooks(ctx, record, what.post()); err != nil {
			return err
		}
	}
	if err := o.runHooks(ctx, record, release.HookTest); err != nil {
		return err
	}
	description := cmp.Or(o.options.Description, map[action]string{install: "Install complete", upgrade: "Upgrade complete"}[what])
	if last := o.history.deployed(); what == rollback && last != nil {
		description, record.Info.RollbackRevision = fmt.Sprintf("Rollback to %d", last.Version), last.Version
	}
	record.SetStatus(common.StatusDeployed, description)
	maps.DeleteFunc(record.Labels, func(key, _ string) bool { return key == eventLabel || key == failuresLabel })
	return o.save(record)
}
