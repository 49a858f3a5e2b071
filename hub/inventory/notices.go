package inventory

import "mooring.dev/mooring/api/v1alpha1"

// ReportsDrift reports whether the agent has a notice of drift for a profile. It may be called during a pass.
func (b *Book) ReportsDrift(profile string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, s := range b.summaries {
		if len(s.drifted) == 0 {
			continue
		}
		if of, _, _ := parseSummaryName(name); of == profile {
			return true
		}
	}
	return false
}

// Notice takes drift notices ahead of the report that will hold them.
func (b *Book) Notice(name string, notices []v1alpha1.DriftNotice) {
	b.mu.Lock()
	if known := b.summaries[name]; known.exists() {
		noticed := *known
		noticed.drifted, b.summaries[name] = notices, &noticed
	}
	b.mu.Unlock()
	if profile, _, ok := parseSummaryName(name); ok {
		b.changed(profile)
	}
}
