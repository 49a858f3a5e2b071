package integration

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/test/sandbox"
)

func configMap(name, value string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: $NS}, data: {key: %q}}`, name, value)
}

func secret(name, value string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: $NS}, stringData: {key: %q}}`, name, value)
}

func namespace(name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name)
}

func service(name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: $NS}, spec: {ports: [{name: http, port: 80}]}}`, name)
}

func deployment(name, image string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: $NS}
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - {name: main, image: %[2]q, env: [{name: A, value: a}, {name: B, value: b}]}`, name, image)
}

// widgetCRD defines a schemaless, namespaced kind in the world's own group.
const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`

func widget(name string, size int) string {
	return fmt.Sprintf(`{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: %s, namespace: $NS}, spec: {size: %d}}`, name, size)
}

func decode(document string) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(document), object)).To(Succeed())
	return object
}

// with returns a document in which the field at the path has the given value.
func with(document string, value any, path ...string) string {
	GinkgoHelper()
	object := decode(document)
	Expect(unstructured.SetNestedField(object.Object, value, path...)).To(Succeed())
	encoded, err := yaml.Marshal(object)
	Expect(err).NotTo(HaveOccurred())
	return string(encoded)
}

func annotated(document, key, value string) string {
	GinkgoHelper()
	return with(document, value, "metadata", "annotations", key)
}

// live is a handle on the object that a document declares.
type live struct {
	cluster  *sandbox.Cluster
	declared *unstructured.Unstructured
}

func (w *world) live(document string) live { return w.liveOn(w.cluster, document) }

func (w *world) liveOn(cluster *sandbox.Cluster, document string) live {
	GinkgoHelper()
	return live{cluster, decode(w.expand(document))}
}

func (l live) get(ctx context.Context) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(l.declared.GroupVersionKind())
	return object, l.cluster.Client.Get(ctx, client.ObjectKeyFromObject(l.declared), object)
}

func (l live) mustGet(ctx context.Context) *unstructured.Unstructured {
	GinkgoHelper()
	object, err := l.get(ctx)
	Expect(err).NotTo(HaveOccurred())
	return object
}

// lookUp is for matching with Succeed or beNotFound.
func (l live) lookUp(ctx context.Context) error {
	_, err := l.get(ctx)
	return err
}

// create makes the object as someone other than Mooring.
func (l live) create(ctx context.Context, manager string) *unstructured.Unstructured {
	GinkgoHelper()
	if l.declared.GetNamespace() != "" {
		Expect(l.cluster.EnsureNamespace(ctx, l.declared.GetNamespace())).To(Succeed())
	}
	object := l.declared.DeepCopy()
	Expect(l.cluster.Client.Create(ctx, object, client.FieldOwner(manager))).To(Succeed())
	return object
}

// patch sends a patch, written as YAML: a JSON patch if it is a list, and a merge patch otherwise.
func (l live) patch(ctx context.Context, manager, patch string) {
	GinkgoHelper()
	encoded, err := yaml.YAMLToJSON([]byte(patch))
	Expect(err).NotTo(HaveOccurred())
	patchType := types.MergePatchType
	if encoded[0] == '[' {
		patchType = types.JSONPatchType
	}
	Expect(l.cluster.Client.Patch(ctx, l.declared.DeepCopy(), client.RawPatch(patchType, encoded), client.FieldOwner(manager))).To(Succeed())
}

func (l live) delete(ctx context.Context) {
	GinkgoHelper()
	Expect(l.cluster.Client.Delete(ctx, l.declared.DeepCopy(), client.PropagationPolicy("Background"))).To(Succeed())
}
