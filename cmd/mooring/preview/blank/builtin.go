package blank

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
)

// builtIn lists what a version of Kubernetes serves by default. It reads that off client-go's
// interfaces, such as Pods(namespace) and Nodes(), which unlike its scheme also tell the scope.
func builtIn(at *utilversion.Version) map[schema.GroupVersion][]metav1.APIResource {
	readable := metav1.Verbs{"get", "list", "watch"}
	all := map[schema.GroupVersion][]metav1.APIResource{
		{Group: "apiextensions.k8s.io", Version: "v1"}:   {{Name: "customresourcedefinitions", Kind: "CustomResourceDefinition", Verbs: readable}},
		{Group: "apiregistration.k8s.io", Version: "v1"}: {{Name: "apiservices", Kind: "APIService", Verbs: readable}},
	}
	for group := range reflect.TypeFor[kubernetes.Interface]().Methods() {
		for getter := range group.Type.Out(0).Methods() {
			if object, kind := objectOf(getter); object != nil && servedAt(at, object, kind.Version) {
				all[kind.GroupVersion()] = append(all[kind.GroupVersion()], metav1.APIResource{
					Name: strings.ToLower(getter.Name), Kind: kind.Kind, Namespaced: getter.Type.NumIn() == 1, Verbs: readable,
				})
			}
		}
	}
	return all
}

// objectOf returns an empty object of the kind that a method such as Pods gives a client for, or nil.
func objectOf(getter reflect.Method) (object runtime.Object, kind schema.GroupVersionKind) {
	if getter.Type.NumOut() != 1 {
		return nil, kind
	}
	get, found := getter.Type.Out(0).MethodByName("Get")
	if !found || !get.Type.Out(0).Implements(reflect.TypeFor[runtime.Object]()) {
		return nil, kind
	}
	object = reflect.New(get.Type.Out(0).Elem()).Interface().(runtime.Object)
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return nil, kind
	}
	return object, kinds[0]
}

func servedAt(at *utilversion.Version, object runtime.Object, apiVersion string) bool {
	// Beta APIs that came with this release or later are off by default.
	const betasOffFrom = 24
	introduced, removed := 0, int(at.Minor())+1
	if dated, is := object.(interface{ APILifecycleIntroduced() (int, int) }); is {
		_, introduced = dated.APILifecycleIntroduced()
	}
	if dated, is := object.(interface{ APILifecycleRemoved() (int, int) }); is {
		_, removed = dated.APILifecycleRemoved()
	}
	off := strings.Contains(apiVersion, "alpha") || strings.Contains(apiVersion, "beta") && introduced >= betasOffFrom
	return !off && introduced <= int(at.Minor()) && int(at.Minor()) < removed
}
