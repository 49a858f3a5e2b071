package install

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/manifests"
)

const (
	helmRelease = "meta.helm.sh/release-name"
	// definitionTimeout is for the CRDs, which are awaited even if the hub is not.
	definitionTimeout = time.Minute
)

// Request is an installation or an upgrade.
type Request struct {
	// Registry holds both images. Empty keeps that of the installed hub, if there is one.
	Registry string
	// Version is the tag of both images.
	Version string
	// Timeout bounds the wait for the hub's pods. Zero is for no wait.
	Timeout time.Duration
	// Progress hears of each step.
	Progress func(line string)
}

// Hub applies the namespace, the CRDs and the hub, and waits for it to run.
func Hub(ctx context.Context, c client.Client, r Request) error {
	if err := manifests.CheckImage(r.Registry, r.Version); err != nil {
		return err
	}
	installed, err := installedRegistry(ctx, c)
	if err != nil {
		return err
	}
	r.Registry = cmp.Or(r.Registry, installed, manifests.NoRegistry)
	r.Progress("Installing " + manifests.Image(r.Registry, manifests.HubName, r.Version))
	if r.Registry == manifests.NoRegistry {
		r.Progress("No registry is named, so the images must be loaded into the nodes; see --registry")
	}

	if _, err := r.apply(ctx, c, manifests.Hub, "namespace.yaml"); err != nil {
		return err
	}
	definitions, err := r.apply(ctx, c, manifests.CRDs, "crds/*.yaml")
	if err != nil {
		return err
	}
	for _, definition := range definitions {
		if err := await(ctx, c, definition, definitionTimeout, func(string) {}); err != nil {
			return err
		}
	}
	objects, err := r.apply(ctx, c, manifests.Hub, "hub.yaml")
	if err != nil || r.Timeout == 0 {
		return err
	}
	for _, object := range objects {
		if object.GetKind() == "Deployment" {
			if err := await(ctx, c, object, r.Timeout, r.Progress); err != nil {
				return err
			}
		}
	}
	r.Progress("The hub is ready. Add a cluster with `mooring register`.")
	return nil
}

// installedRegistry also refuses to write over a hub that is not this command's to upgrade.
func installedRegistry(ctx context.Context, c client.Client) (string, error) {
	var hubs appsv1.DeploymentList
	if err := c.List(ctx, &hubs, client.MatchingFields{"metadata.name": manifests.HubName}); err != nil {
		return "", fmt.Errorf("cannot look for an installed hub: %w", err)
	}
	var registry string
	for _, hub := range hubs.Items {
		if release := hub.Annotations[helmRelease]; release != "" {
			return "", fmt.Errorf("the hub belongs to the Helm release %s in the namespace %s; upgrade it with Helm", release, hub.Namespace)
		}
		if hub.Namespace != v1alpha1.DefaultNamespace {
			return "", fmt.Errorf("there is a hub in the namespace %s, and a cluster can have only one; upgrade it as it was installed", hub.Namespace)
		}
		if before, _, found := strings.Cut(hub.Spec.Template.Spec.Containers[0].Image, "/"+manifests.HubName+":"); found {
			registry = before
		}
	}
	return registry, nil
}

func (r Request) apply(ctx context.Context, c client.Client, files fs.FS, pattern string) ([]*unstructured.Unstructured, error) {
	objects, err := r.load(files, pattern)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.ForceOwnership); err != nil {
			return nil, fmt.Errorf("cannot apply %s: %w", describe(object), err)
		}
		r.Progress("Applied " + describe(object))
	}
	return objects, nil
}

func describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetName()
}
