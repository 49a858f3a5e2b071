package compose

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/patch"
)

// finisher applies a profile's patches and extra metadata, which cover all three sorts of content.
type finisher struct {
	spec *v1alpha1.ProfileSpec
	// identity is empty if there is nothing to do.
	identity                   string
	patched, sensitive, impure bool
	compile                    func() (*patch.Set, error)
}

func (s *session) newFinisher(ctx context.Context) (*finisher, error) {
	f := &finisher{spec: s.Spec}
	inline := make(texts, len(s.Spec.Patches))
	targets := make([]*v1alpha1.Target, len(s.Spec.Patches))
	for i, one := range s.Spec.Patches {
		var err error
		if inline[i], err = s.inline(ctx, fmt.Sprintf("patches[%d]", i), one.Patch); err != nil {
			return nil, invalid("patches", err)
		}
		targets[i] = one.Target
	}
	plain, templated, err := s.valuesFrom(ctx, s.Spec.PatchesFrom)
	if err != nil {
		return nil, invalid("patchesFrom", err)
	}
	all := slices.Concat(inline, templated, plain)
	f.patched, f.sensitive, f.impure = len(all) > 0, all.sensitive(), all.impure()
	if f.patched || len(s.Spec.ExtraLabels)+len(s.Spec.ExtraAnnotations) > 0 {
		rest, _ := json.Marshal([]any{targets, s.Spec.ExtraLabels, s.Spec.ExtraAnnotations}) // They are plain strings.
		f.identity = render.Hash(all.identity(), string(rest))
	}
	f.compile = sync.OnceValues(func() (_ *patch.Set, err error) {
		patches := make([]v1alpha1.Patch, len(all))
		for i, one := range all {
			if i < len(inline) {
				patches[i] = v1alpha1.Patch{Patch: one.value, Target: targets[i]}
			} else if patches[i], err = patch.Parse([]byte(one.value)); err != nil {
				return nil, fmt.Errorf("patchesFrom %s: %w", one.name, err)
			}
		}
		return patch.Compile(patches)
	})
	return f, nil
}

func (f *finisher) finish(documents []render.Document, defaultNamespace string) ([]render.Document, error) {
	if f.patched {
		patches, err := f.compile()
		if err == nil {
			documents, err = patches.Apply(documents, defaultNamespace)
		}
		if err != nil {
			return nil, err
		}
	}
	patch.Stamp(documents, f.spec.ExtraLabels, f.spec.ExtraAnnotations)
	return documents, nil
}
