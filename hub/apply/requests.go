package apply

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
)

// absentOnly is a resourceVersion that no live object has. An apply that
// carries it creates a missing object and gets 409 on an existing one.
const absentOnly = "1"

func (t *task) whole() dynamic.ResourceInterface {
	return t.Cluster.Dynamic.Resource(t.resource).Namespace(t.Key.Namespace)
}

func (t *task) metadata() metadata.ResourceInterface {
	return t.Cluster.Metadata.Resource(t.resource).Namespace(t.Key.Namespace)
}

// get returns nil for a missing object. NotFound remains an error for a missing resource.
func (t *task) get(ctx context.Context) (*unstructured.Unstructured, error) {
	return t.getSince(ctx, "")
}

// getSince lets the API server answer from its cache, if that has reached the given resourceVersion.
func (t *task) getSince(ctx context.Context, version string) (*unstructured.Unstructured, error) {
	live, err := t.whole().Get(ctx, t.Key.Name, metav1.GetOptions{ResourceVersion: version})
	if objectMissing(err) {
		return nil, nil //nolint:nilnil // Absence is an ordinary answer.
	}
	if err == nil {
		t.seen = live
	}
	return live, err
}

func objectMissing(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && statusDetails(err).Name != ""
}

// NamespaceMissing reports whether a write failed for want of its namespace.
func NamespaceMissing(err error) bool {
	return objectMissing(err) && statusDetails(err).Kind == "namespaces"
}

func statusDetails(err error) metav1.StatusDetails {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && refusal.ErrStatus.Details != nil {
		return *refusal.ErrStatus.Details
	}
	return metav1.StatusDetails{}
}

// body returns the declared object with our markers.
func (t *task) body() *unstructured.Unstructured {
	body := t.Object.Manifest.Unstructured()
	body.SetNamespace(t.Key.Namespace)
	t.mark(body)
	return body
}

func (t *task) mark(body *unstructured.Unstructured) {
	// Rendering has made sure that these parents are maps or absent.
	_ = unstructured.SetNestedField(body.Object, t.Claimant.Agent, "metadata", "labels", v1alpha1.AgentLabel)
	_ = unstructured.SetNestedField(body.Object, t.Owner, "metadata", "annotations", v1alpha1.OwnerAnnotation)
	if t.Restart != "" {
		_ = unstructured.SetNestedField(body.Object, t.Restart, restartPath()...)
	}
}

func restartPath() []string {
	return []string{"spec", "template", "metadata", "annotations", v1alpha1.RestartAnnotation}
}

func applyOptions(force, dryRun bool) metav1.PatchOptions {
	options := metav1.PatchOptions{FieldManager: v1alpha1.FieldManager, Force: ptr.To(force)}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return options
}

// applyBlind applies without force, and has only the metadata answered.
func (t *task) applyBlind(ctx context.Context, body *unstructured.Unstructured) (*metav1.PartialObjectMetadata, error) {
	encoded, err := json.Marshal(body.Object)
	if err != nil {
		return nil, err
	}
	return t.metadata().Patch(ctx, t.Key.Name, types.ApplyPatchType, encoded, applyOptions(false, t.DryRun))
}

// applyOver applies with force to that very object and, if a version is given, that very state of it.
func (t *task) applyOver(ctx context.Context, body *unstructured.Unstructured, uid types.UID, version string, dryRun bool) (*unstructured.Unstructured, error) {
	body.SetUID(uid)
	body.SetResourceVersion(version)
	encoded, err := json.Marshal(body.Object)
	if err != nil {
		return nil, err
	}
	return t.whole().Patch(ctx, t.Key.Name, types.ApplyPatchType, encoded, applyOptions(true, dryRun || t.DryRun))
}

// metadataPatch is a merge patch of the metadata fields that are set.
type metadataPatch struct {
	UID             types.UID                   `json:"uid,omitempty"`
	ResourceVersion string                      `json:"resourceVersion,omitempty"`
	Labels          map[string]string           `json:"labels,omitempty"`
	Annotations     map[string]string           `json:"annotations,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

func (t *task) patchMetadata(ctx context.Context, patch metadataPatch) (*unstructured.Unstructured, error) {
	encoded, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err != nil {
		return nil, err
	}
	options := applyOptions(false, t.DryRun)
	options.Force = nil
	return t.whole().Patch(ctx, t.Key.Name, types.MergePatchType, encoded, options)
}

// setOwners rewrites managedFields, provided that the object is still as it was read.
func (t *task) setOwners(ctx context.Context, live *unstructured.Unstructured, owners fields.Owners) error {
	entries, err := owners.Entries()
	if err != nil {
		return err
	}
	_, err = t.patchMetadata(ctx, metadataPatch{ResourceVersion: live.GetResourceVersion(), ManagedFields: entries})
	return err
}
