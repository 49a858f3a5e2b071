package manifests

import (
	"fmt"
	"regexp"
	"strings"
)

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

var (
	registryPattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9.-]*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*/?$`)
	versionPattern  = regexp.MustCompile(`^\w[\w.+-]{0,127}$`)
)

// CheckImage says why a registry, which may be empty, or a version cannot go into an image's name.
func CheckImage(registry, version string) error {
	if registry != "" && !registryPattern.MatchString(registry) {
		return fmt.Errorf("%q is not a registry; give a host and any path, such as registry.example.com/platform", registry)
	}
	if !versionPattern.MatchString(version) {
		return fmt.Errorf("%q is not an image tag", version)
	}
	return nil
}
