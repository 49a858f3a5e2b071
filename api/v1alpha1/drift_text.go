package v1alpha1

import (
	"fmt"
	"strings"
)

// String says in one sentence who changed what, as events and the CLI show it.
func (d Drift) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s was %s", d.Object, strings.ToLower(string(d.Change)))
	if d.Manager != "" {
		fmt.Fprintf(&text, " by %s", d.Manager)
	}
	if len(d.Fields) > 0 {
		fmt.Fprintf(&text, " (%s)", strings.Join(d.Fields, ", "))
	}
	return text.String()
}
