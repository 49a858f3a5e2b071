package delivery

import (
	"context"
	"slices"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// The sorts of content that a check's featureID can name.
const (
	featureResources = "Resources"
	featureKustomize = "Kustomize"
	featureHelm      = "Helm"
)

func featureOf(part render.Part) string {
	switch {
	case part.Chart != nil:
		return featureHelm
	case part.Kustomized:
		return featureKustomize
	}
	return featureResources
}

// partsOf returns the inputs of one feature in a render, which may be nil.
func partsOf(r *render.Render, feature string) render.Inputs {
	if r == nil {
		return render.Inputs{}
	}
	return render.Inputs{Parts: slices.DeleteFunc(slices.Clone(r.Inputs.Parts), func(part render.Part) bool { return featureOf(part) != feature })}
}

// gating returns the checks that gate one feature or, given none, everything. A check
// that names a feature which the profile lacks is one of the latter, so that none is ignored.
func (list checkList) gating(feature string, spec *v1alpha1.ProfileSpec) checkList {
	has := map[string]bool{featureResources: len(spec.PolicyRefs) > 0, featureKustomize: len(spec.KustomizationRefs) > 0, featureHelm: len(spec.HelmCharts) > 0}
	some := checkList{name: list.name, feature: feature, invalid: list.invalid, emptyPasses: list.emptyPasses}
	for i, program := range list.programs {
		if named := list.specs[i].FeatureID; has[named] && named == feature || !has[named] && feature == "" {
			some.specs, some.programs = append(some.specs, list.specs[i]), append(some.programs, program)
		}
	}
	return some
}

// pastGate returns as much of a placed render as the checks let through, placed likewise, or nil.
// A feature whose checks do not pass stays as it is stored.
func (p *pass) pastGate(ctx context.Context, next *render.Render, gate checkList) *render.Render {
	if len(gate.programs) == 0 && gate.invalid == nil {
		return next
	}
	if !p.passes(ctx, gate.gating("", p.order.Spec)) {
		return nil
	}
	allowed, moves, waits := render.Inputs{Exclusions: next.Inputs.Exclusions}, false, false
	for _, feature := range []string{featureResources, featureKustomize, featureHelm} {
		have, want := partsOf(p.inventory.Stored().Render, feature), partsOf(next, feature)
		switch {
		case have.Revision() == want.Revision():
		case p.passes(ctx, gate.gating(feature, p.order.Spec)):
			moves = true
		default:
			want, waits = have, true
		}
		allowed.Parts = append(allowed.Parts, want.Parts...)
	}
	if !waits {
		return next
	}
	// Features that do not make sense apart wait together.
	if partial, err := render.Assemble(allowed); moves && err == nil && !p.losesOnTheWay(partial, next) {
		if _, err := p.placeCandidate(ctx, partial); err == nil {
			return partial
		}
	}
	return nil
}

// losesOnTheWay reports whether a partial render would prune an object that only moves between features.
func (p *pass) losesOnTheWay(partial, next *render.Render) bool {
	for key := range p.inventory.Entries() {
		if next.Find(key) != nil && partial.Find(key) == nil {
			return true
		}
	}
	return false
}
