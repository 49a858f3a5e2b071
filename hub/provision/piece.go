package provision

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/manifests"
)

// contentAnnotation shows that an object was pushed by a hub that wanted something else, such as one field more.
const contentAnnotation = "mooring.dev/content"

// address says where a pushed object lives.
type address struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// piece is one pushed object.
type piece struct {
	address
	// body is nil for an object that must not exist.
	body    *unstructured.Unstructured
	content string
	// createOnly spares a namespace that exists already, such as the hub's own.
	createOnly bool
}

func newPiece(resource schema.GroupVersionResource, body map[string]any) piece {
	object := &unstructured.Unstructured{Object: body}
	encoded, _ := json.Marshal(body) // It holds nothing but JSON's own types.
	content := render.Hash(encoded)
	_ = unstructured.SetNestedField(body, content, "metadata", "annotations", contentAnnotation)
	return piece{address: address{resource, object.GetNamespace(), object.GetName()}, body: object, content: content}
}

func typedPiece(resource schema.GroupVersionResource, configuration runtime.ApplyConfiguration) piece {
	body, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(configuration) // Apply configurations always convert.
	return newPiece(resource, body)
}

// Definitions holds the CRDs that every workload cluster gets.
type Definitions struct{ pieces []piece }

// LoadDefinitions parses the embedded CRDs.
func LoadDefinitions() (Definitions, error) {
	var definitions Definitions
	for _, resource := range []string{"resourcesummaries", "debuggingconfigurations"} {
		name := fmt.Sprintf("crds/%s_%s.yaml", v1alpha1.Group, resource)
		data, err := manifests.CRDs.ReadFile(name)
		if err != nil {
			return definitions, err
		}
		documents, err := new(render.Decoder).Decode(name, data)
		if err != nil {
			return definitions, err
		}
		crd := newPiece(connect.CRDs(), documents[0].Content)
		// The hub's own cluster has these from the installation, which knows nothing of our annotation.
		unstructured.RemoveNestedField(crd.body.Object, "metadata", "annotations", contentAnnotation)
		definitions.pieces = append(definitions.pieces, crd)
	}
	return definitions, nil
}

func (a Agent) foundation(definitions Definitions) []piece {
	namespace := typedPiece(corev1.SchemeGroupVersion.WithResource("namespaces"), a.namespace())
	namespace.createOnly = true
	return append([]piece{namespace}, definitions.pieces...)
}

// stages returns the agent's account and rights, and then its Deployment. For placement Hub they are to be absent.
func (a Agent) stages(watched []metav1.GroupResource) [][]piece {
	rbac := rbacv1.SchemeGroupVersion.WithResource
	stages := [][]piece{
		{
			typedPiece(corev1.SchemeGroupVersion.WithResource("serviceaccounts"), a.serviceAccount()),
			typedPiece(rbac("roles"), a.role()),
			typedPiece(rbac("clusterroles"), a.clusterRole(watched)),
		},
		{typedPiece(rbac("rolebindings"), a.roleBinding()), typedPiece(rbac("clusterrolebindings"), a.clusterRoleBinding())},
		{typedPiece(appsv1.SchemeGroupVersion.WithResource("deployments"), a.deployment())},
	}
	if a.Placement != v1alpha1.PlacementHub {
		return stages
	}
	for _, stage := range stages {
		for i := range stage {
			stage[i].body, stage[i].content = nil, "absent"
		}
	}
	return [][]piece{stages[2], stages[1], stages[0]}
}

// ensure makes the cluster match the piece, and returns the live object, if any.
func (p piece) ensure(ctx context.Context, cluster *connect.Connection, look bool) (live *unstructured.Unstructured, err error) {
	objects := cluster.Dynamic.Resource(p.resource).Namespace(p.namespace)
	if look {
		if live, err = objects.Get(ctx, p.name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			live = nil
		} else if err != nil {
			return nil, err
		}
	}
	switch {
	case p.body == nil && live != nil && live.GetAnnotations()[contentAnnotation] != "":
		options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(live.GetUID()))}
		return nil, client.IgnoreNotFound(objects.Delete(ctx, p.name, options))
	case p.body == nil, live != nil && (p.createOnly || upToDate(live, p.body)):
		return live, nil
	case p.createOnly:
		// Not an apply, whose fields would be dropped by the first apply of a profile that declares the same object.
		return objects.Create(ctx, p.body, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
	}
	body, err := json.Marshal(p.body.Object)
	if err != nil {
		return nil, err
	}
	return objects.Patch(ctx, p.name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager, Force: ptr.To(true)})
}
