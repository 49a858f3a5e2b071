package fields

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultTools lists the field managers of the usual interactive tools.
// Browser-based dashboards appear under their browser's user agent.
const DefaultTools = "kubectl*,oc,k9s,lens*,openlens,freelens,node-fetch,headlamp*,dashboard*,kubernetes-dashboard*," +
	"octant,kubenav,aptakube,mozilla,curl,GoogleCloudConsole"

// Tools recognises the field managers through which people edit objects by hand.
// It is a comma-separated list of names, compared without regard to case, each
// of which may end in "*".
type Tools string

// Autoscales reports whether an entry stands for a controller's writes through /scale.
func (t Tools) Autoscales(entry *metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "scale" && !t.Match(entry.Manager)
}

// Match reports whether manager is one of the tools.
func (t Tools) Match(manager string) bool {
	for pattern := range strings.SplitSeq(string(t), ",") {
		prefix, open := strings.CutSuffix(strings.TrimSpace(pattern), "*")
		if prefix == "" || len(manager) < len(prefix) || !open && len(manager) != len(prefix) {
			continue
		}
		if strings.EqualFold(manager[:len(prefix)], prefix) {
			return true
		}
	}
	return false
}
