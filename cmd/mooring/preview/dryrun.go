package preview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/preview/report"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/diff"
	"mooring.dev/mooring/hub/inventory"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/tenant"
)

// outcome is what was found out about a pairing.
type outcome struct {
	unreachable error
	changes     []report.Change
	warnings    []string
	// approvals lists the revisions whose deletions would wait for a person.
	approvals []string
	// final is set if a OneTime profile has had its turn.
	final bool
}

// trial is the dry run of a pairing's content for one site.
type trial struct {
	*pairing
	site   *delivery.Site
	id     string
	stored inventory.Stored
	// wanted is nil if there is nothing to try.
	wanted *render.Render
}

func (c *comparison) tryCluster(ctx context.Context, name key, pairings []*pairing) {
	pairings = slices.DeleteFunc(slices.Clone(pairings), (*pairing).leavesAll)
	if len(pairings) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	v, err := c.visit(ctx, c.after.clusters[name], func(id string) (int32, bool) { return c.rank(v1alpha1.ProfileKeyOf(id, name.Namespace), name) })
	if err != nil {
		for _, p := range pairings {
			p.unreachable = err
		}
		return
	}
	var trials []*trial
	for _, p := range pairings {
		if compose.HasLocal(&p.profile.Spec) || p.summary != nil && p.summary.Status.LocalRevision != "" {
			if site, err := c.localSite(); err != nil {
				p.fail(err, true)
			} else {
				trials = append(trials, c.prepare(ctx, v, &trial{pairing: p, site: site, id: match.LocalID(p.name, name)}))
			}
		}
		trials = append(trials, c.prepare(ctx, v, &trial{pairing: p, site: v.site, id: v1alpha1.ProfileID(p.name)}))
	}
	// Each profile meets the others as they would be, so that an object can move from one to another.
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t.wanted == nil })
	for _, t := range trials {
		t.supposeDelivered()
	}
	for _, t := range trials {
		t.site.Book.Inventory(t.id).Suppose(t.stored)
		t.run(ctx)
		t.supposeDelivered()
	}
}

// leavesAll reports whether the profile goes and deletes nothing.
func (p *pairing) leavesAll() bool {
	return p.leaving && (p.profile.Spec.StopMatchingBehavior == v1alpha1.LeavePolicies || p.profile.Spec.SyncMode == v1alpha1.SyncDryRun)
}

func (p *pairing) fail(err error, local bool) {
	p.changes = append(p.changes, report.Change{Operation: report.Fail, Detail: err.Error(), Local: local})
}

// prepare renders what the trial is to deliver.
func (c *comparison) prepare(ctx context.Context, v *visit, t *trial) *trial {
	t.stored = *t.site.Stored(t.id)
	var err error
	switch {
	case t.leaving:
		t.wanted, err = render.Assemble(render.Inputs{})
	case t.profile.Spec.SyncMode == v1alpha1.SyncOneTime && t.stored.Final:
		t.final = true
	case t.site.Local:
		t.wanted, err = v.compose(ctx, t.profile, v1alpha1.DeployLocal, t.stored.Render)
	default:
		t.wanted, err = v.compose(ctx, t.profile, v1alpha1.DeployRemote, t.stored.Render)
	}
	if err != nil {
		t.fail(err, t.site.Local) // If only charts have failed, the rest is still tried, as the hub would deliver it.
	}
	if c.showValues {
		t.wanted, t.stored.Render = withValuesShown(t.wanted), withValuesShown(t.stored.Render)
	}
	return t
}

// withValuesShown returns a copy that no longer masks its charts' values. What a Secret went into stays masked.
func withValuesShown(masked *render.Render) *render.Render {
	if masked == nil {
		return nil
	}
	inputs := masked.Inputs
	inputs.Parts = slices.Clone(inputs.Parts)
	for i, part := range inputs.Parts {
		if !part.Sensitive && !part.Output.Sensitive {
			output := *part.Output
			output.Secrets, inputs.Parts[i].Output = nil, &output
		}
	}
	shown, _ := render.Assemble(inputs) // They have been assembled before.
	return cmp.Or(shown, masked)
}

func (t *trial) supposeDelivered() {
	if t.profile.Spec.SyncMode != v1alpha1.SyncDryRun {
		t.site.Book.Inventory(t.id).Suppose(inventory.Stored{Render: t.wanted})
	}
}

// run makes the pass that the hub makes for syncMode DryRun.
func (t *trial) run(ctx context.Context) {
	spec := t.profile.Spec
	if spec.SyncMode = v1alpha1.SyncDryRun; t.leaving {
		spec.PreDeployChecks, spec.ValidateHealths, spec.PreDeleteChecks, spec.PostDeleteChecks = nil, nil, nil, nil
	}
	approved := func(revision string) bool { return match.Approved(t.profile, revision) }
	result, complete := t.site.Sync(ctx, delivery.Order{
		Profile: t.name.Name, ID: t.id, Account: tenant.AccountOf(t.profile), Generation: t.profile.Generation + 1,
		Spec: &spec, Goal: delivery.Deliver, Wanted: t.wanted, Approved: approved,
	})
	switch {
	case !complete:
		t.unreachable = fmt.Errorf("the dry run did not end within --timeout: %w", ctx.Err())
		return
	case result.Preview == nil:
		t.fail(result.Problem, t.site.Local)
		return
	}
	t.warnings = append(t.warnings, result.Warnings...)
	entries := t.site.Book.Inventory(t.id).Entries()
	heldSources := plan.HeldSources(entries, t.stored.Render, t.wanted, t.stored.Held)
	for _, found := range result.Preview.Changes {
		change := report.Change{Operation: found.Operation, Object: found.Object, Detail: found.Detail, Local: t.site.Local}
		switch entry := entries[found.Object]; {
		case entry == nil:
		case found.Operation == report.Recreate:
			change.Detail = describeEdit(t.stored.Body(entry), t.wanted.Find(found.Object))
		case found.Operation == report.Delete:
			if _, held := heldSources[entry.Source]; held && !approved(t.wanted.Revision) {
				change.Held, change.Detail, t.approvals = true, "", append(t.approvals, t.wanted.Revision)
			}
			change.Held = change.Held || t.heldFor != ""
		}
		t.changes = append(t.changes, change)
	}
}

// describeEdit compares two declarations, for an object whose update no server would show.
func describeEdit(earlier, next *render.Object) string {
	if earlier == nil || next == nil {
		return ""
	}
	return diff.Describe(diff.Objects(earlier.Manifest.Unstructured().Object, next.Manifest.Unstructured().Object), earlier, next)
}

// remarks says what would keep the hub from making the changes at once.
func (p *pairing) remarks(cluster *v1alpha1.WorkloadCluster) (remarks []report.Change) {
	add := func(when bool, operation, text string) {
		if when {
			remarks = append(remarks, report.Change{Operation: operation, Detail: text})
		}
	}
	approve := "mooring approve " + find.Name(p.name) + " "
	add(p.heldFor != "", report.Hold, "the profile would leave most of its clusters, which waits for `"+approve+p.heldFor+"`")
	for _, revision := range slices.Compact(p.approvals) {
		add(true, report.Hold, "a source would lose all or most of its objects, which waits for `"+approve+revision+"`")
	}
	spec, changes := &p.profile.Spec, len(p.changes) > 0
	add(p.leavesAll(), report.Note, "the objects stay, and are no longer managed")
	add(p.final, report.Note, "syncMode is OneTime and the profile has been applied, so it takes up no change")
	add(changes && spec.SyncMode == v1alpha1.SyncDryRun, report.Note, "syncMode is DryRun, so the hub would only report the changes")
	add(changes && spec.Paused, report.Note, "the profile is paused, so the changes wait")
	add(changes && cluster.Spec.Paused, report.Note, "the cluster is paused, so the changes wait")
	for _, warning := range p.warnings {
		add(true, report.Note, warning)
	}
	return remarks
}
