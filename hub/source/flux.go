package source

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source/remote"
)

const (
	fluxGroup = "source.toolkit.fluxcd.io"
	// fluxPoke changes whenever somebody asks Flux to look again.
	fluxPoke = "reconcile.fluxcd.io/requestedAt"
)

// flux returns the artifact of one of Flux's sources, with that object's annotations and revision.
func (r *Reading) flux(ctx context.Context, ref Ref) (*Content, error) {
	object, err := r.fluxObject(ctx, ref)
	if err != nil {
		return nil, err
	}
	field := func(name string) string {
		value, _, _ := unstructured.NestedString(object.Object, "status", "artifact", name)
		return value
	}
	k := downloadKey{sort: "flux", address: field("url"), version: field("digest")}
	if k.address == "" {
		return nil, about(ref.String(), whyNoArtifact(object))
	}
	artifact, err := r.download(k, func(ctx context.Context, _ string) (remote.Result, error) {
		address, err := remote.ParseURL(k.address)
		if err != nil {
			return remote.Result{}, err
		}
		return remote.With(remote.Access{Fence: r.fence()}, address, func(client *remote.Client) (remote.Result, error) {
			return client.Archive(ctx, address, k.version)
		})
	})
	if err != nil {
		return nil, about(ref.String(), err)
	}
	annotations, revision := object.GetAnnotations(), field("revision")
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, fluxPoke)
	return derive(artifact, view{"flux", fmt.Sprintf("%q %q", revision, annotations)}, func() (*Content, error) {
		return &Content{Files: artifact.Files, Digest: artifact.Digest, Annotations: annotations, Version: revision}, nil
	})
}

// fluxObject also reads the API version in which older releases of Flux serve OCIRepository and Bucket.
func (r *Reading) fluxObject(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	kind := schema.GroupKind{Group: fluxGroup, Kind: ref.Kind}
	object, err := r.Object(ctx, kind.WithVersion("v1"), ref.Namespace, ref.Name)
	if !unserved(err) {
		return object, err
	}
	object, olderErr := r.Object(ctx, kind.WithVersion("v1beta2"), ref.Namespace, ref.Name)
	if errors.Is(olderErr, errNoKind) {
		return nil, err
	}
	return object, olderErr
}

func whyNoArtifact(object *unstructured.Unstructured) error {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == "Ready" && condition["status"] == "False" {
			reason, _ := condition["reason"].(string)
			// Flux's message is left out, as it may quote an address with its credentials.
			return unavailable("Flux has no artifact (%s); see that object's status", problem.Clip(reason, 100))
		}
	}
	return ErrPending
}
