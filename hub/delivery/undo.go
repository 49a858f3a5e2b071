package delivery

import (
	"cmp"
	"maps"
	"slices"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/inventory"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// undoes reports whether a part is of a chart whose failed upgrades are rolled back.
func undoes(part render.Part) bool {
	return part.Chart != nil && (part.Chart.Options.Atomic || part.Chart.Options.UpgradeOptions.CleanupOnFail)
}

func tokenOf(part render.Part) string {
	return render.Inputs{Parts: []render.Part{part}}.Revision()
}

// reject has the next pass undo a failed release, if its options ask for that and there is a way back.
func (p *pass) reject(milestone *plan.Step, cause string) {
	stored := p.inventory.Stored()
	part, _ := stored.Render.Part(milestone.Object.Source)
	if _, rejected := p.rejected[part.Source]; rejected || !undoes(part) {
		return
	}
	if stored.Fallbacks[part.Source] == nil {
		// Without an earlier output the way back is to uninstall, which an adopted release must be spared.
		deployed, err := p.lifecycle(stored.Render).EverDeployed(milestone)
		if deployed || err != nil || !part.Chart.Options.Atomic {
			return
		}
	}
	p.rejected[part.Source] = inventory.Rejection{Token: tokenOf(part), Cause: problem.Clip(cause, 700)}
	p.againAt(p.now)
}

// withoutRejected replaces the outputs that have failed and been undone. The
// render is nil if there is no new one, and trusted if no part of it is a stand-in.
func (p *pass) withoutRejected(next *render.Render, trusted bool) (*render.Render, error) {
	stored := p.inventory.Stored()
	base := cmp.Or(next, stored.Render)
	if len(p.rejected) == 0 || base == nil {
		return next, nil
	}
	inputs, standing := base.Inputs, map[string]bool{}
	inputs.Parts = slices.Clone(inputs.Parts)
	for i, part := range inputs.Parts {
		rejection, rejected := p.rejected[part.Source]
		if standing[part.Source] = rejected && (!trusted || rejection.Token == tokenOf(part)); !standing[part.Source] {
			continue
		}
		p.problems = append(p.problems, problem.Stall(v1alpha1.ReasonReleaseFailed,
			"%s failed and is undone, until its chart, values or options change: %s", part.Source, rejection.Cause))
		if rejection.Token != tokenOf(part) {
			continue
		}
		inputs.Parts[i].Output = cmp.Or(stored.Fallbacks[part.Source], &render.Output{Revision: "undone"})
		if undone, _ := stored.Render.Part(part.Source); stored.Rejected[part.Source] == rejection {
			inputs.Parts[i].Output = undone.Output
		}
	}
	maps.DeleteFunc(p.rejected, func(source string, _ inventory.Rejection) bool { return !standing[source] })
	if inputs.Revision() == stored.Render.Revision {
		return stored.Render, nil
	}
	return render.Assemble(inputs)
}

// fallbacksFor returns, for each chart that may have to be undone, the last output that was deployed.
func (p *pass) fallbacksFor(next *render.Render) map[string]*render.Output {
	stored, fallbacks := p.inventory.Stored(), map[string]*render.Output{}
	for _, part := range next.Inputs.Parts {
		fallback := stored.Fallbacks[part.Source]
		if current, found := stored.Render.Part(part.Source); found && p.deployed(current.Output) {
			fallback = current.Output
		}
		if undoes(part) && fallback != nil && fallback.Revision != part.Output.Revision {
			fallbacks[part.Source] = fallback
		}
	}
	return fallbacks
}

func (p *pass) deployed(output *render.Output) bool {
	return slices.ContainsFunc(output.Manifests, func(manifest *render.Manifest) bool {
		entry := p.inventory.Entries()[manifest.Key]
		return render.IsMilestone(manifest.Key) && manifest.Key.Kind == render.ReleaseEnd && entry != nil && entry.Content == manifest.Hash
	})
}
