package helm

import "mooring.dev/mooring/hub/render"

// HooksOf returns the hooks that a ReleaseStart milestone carries. Any other manifest has none.
func HooksOf(manifest *render.Manifest) (hooks []*render.Manifest, err error) {
	if !render.IsMilestone(manifest.Key) || manifest.Key.Kind != render.ReleaseStart {
		return nil, nil
	}
	body, err := readMilestone(manifest)
	if err != nil {
		return nil, err
	}
	record, err := body.record()
	if err != nil {
		return nil, err
	}
	for _, hook := range record.Hooks {
		// Rendering has let only a test through that is no valid object.
		if valid, err := manifestOf(hook); err == nil {
			hooks = append(hooks, valid)
		}
	}
	return hooks, nil
}
