package inventory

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
