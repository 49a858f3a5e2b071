package manifests

import "strings"

const (
	// HubName names the hub's image, Deployment and ServiceAccount.
	HubName = "mooring-hub"
	// NoRegistry stands in the names of images that are loaded into nodes. Nobody else can publish under it.
	NoRegistry = "localhost"
)

// Image returns the name of one of our images.
func Image(registry, name, version string) string {
	// A version may hold a plus sign, which a tag may not.
	return strings.TrimSuffix(registry, "/") + "/" + name + ":" + strings.ReplaceAll(version, "+", "_")
}
