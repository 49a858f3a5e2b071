package match

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// LocalID names what a profile delivers to the management cluster on behalf of one cluster.
func LocalID(profile, cluster types.NamespacedName) string {
	id := v1alpha1.ProfileID(profile)
	return strings.TrimRight(fmt.Sprintf("%.46s", id), "-.") + "." + render.Hash(id, cluster.Namespace, cluster.Name)
}
