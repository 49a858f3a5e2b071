package template

import (
	"reflect"
	"slices"

	"github.com/mitchellh/copystructure"
	"k8s.io/apimachinery/pkg/runtime"

	"mooring.dev/mooring/api/v1alpha1"
)

// The fields of the root that ClusterAPI is asked for.
const (
	FieldCluster        = "Cluster"
	FieldInfrastructure = "InfrastructureProvider"
	FieldControlPlane   = "KubeadmControlPlane"
)

// ClusterAPI is an Environment that also knows the Cluster API objects behind a cluster.
type ClusterAPI interface {
	// ClusterAPI returns the object for a field of the root, of which the template
	// reads what the path leads to. It returns nil if there is none, or if Cluster serves as well.
	ClusterAPI(field string, path []string) map[string]any
}

// The other fields of the root.
const (
	fieldClusterName      = "ClusterName"
	fieldClusterNamespace = "ClusterNamespace"
	fieldResources        = "MgmtResources"
	fieldCapabilities     = "Capabilities"
	fieldKubeVersion      = "KubeVersion"
	fieldAPIVersions      = "APIVersions"
)

// data is the root of one execution: plain maps, so that every function works
// on them, filled just before the first action that reads them.
type data struct {
	root map[string]any
	// loaders fill a field of the root, or the part of it that a path names.
	loaders map[string]func(path []string)
	// sensitive is set once a secret may have been read.
	sensitive bool

	env       Environment
	resources map[string]any
	asked     map[string]bool
	// fromClusterAPI holds the fields of the root that were filled from there.
	fromClusterAPI []string
}

func newNameData(env Environment) *data {
	d := &data{env: env, root: map[string]any{FieldCluster: nil}}
	identify := func([]string) {
		metadata, _ := env.Cluster()["metadata"].(map[string]any)
		d.root[fieldClusterName], d.root[fieldClusterNamespace] = metadata["name"], metadata["namespace"]
	}
	d.loaders = map[string]func([]string){FieldCluster: d.loadCluster, fieldClusterName: identify, fieldClusterNamespace: identify}
	return d
}

func newFullData(env Environment) *data {
	d := &data{env: env, resources: map[string]any{}, asked: map[string]bool{}}
	capabilities := map[string]any{}
	d.root = map[string]any{fieldResources: d.resources, fieldCapabilities: capabilities}
	d.loaders = map[string]func([]string){
		FieldCluster:      d.loadCluster,
		fieldResources:    d.loadResources,
		fieldCapabilities: func(path []string) { d.loadCapabilities(capabilities, path) },
	}
	if _, ok := env.(ClusterAPI); ok {
		for _, field := range []string{FieldInfrastructure, FieldControlPlane} {
			d.root[field] = map[string]any(nil)
			d.loaders[field] = func(path []string) { d.loadClusterAPI(field, path) }
		}
	}
	return d
}

// load fills what a path of fields leads to, if it starts at the root.
func (d *data) load(from any, path ...string) {
	if fields, ok := from.(map[string]any); !ok || identityOf(fields) != identityOf(d.root) {
		return
	}
	for field, load := range d.loaders {
		if len(path) == 0 {
			load(nil)
		} else if path[0] == field {
			load(path[1:])
		}
	}
}

func identityOf(fields any) uintptr { return reflect.ValueOf(fields).Pointer() }

func (d *data) loadCluster(path []string) {
	if d.root[FieldCluster] == nil {
		d.root[FieldCluster] = runtime.DeepCopyJSON(d.env.Cluster())
	}
	d.loadClusterAPI(FieldCluster, path)
}

// loadClusterAPI asks for every path, so that the environment learns all that is read.
func (d *data) loadClusterAPI(field string, path []string) {
	env, ok := d.env.(ClusterAPI)
	if !ok {
		return
	}
	if object := env.ClusterAPI(field, path); object != nil && !slices.Contains(d.fromClusterAPI, field) {
		d.root[field], d.fromClusterAPI = clone(object), append(d.fromClusterAPI, field)
	}
}

func (d *data) loadResources(path []string) {
	if len(path) > 0 {
		d.resource(path[0])
		return
	}
	for _, id := range d.env.ResourceIDs() {
		d.resource(id)
	}
}

// resource returns this execution's copy of an object, or nil.
func (d *data) resource(id string) map[string]any {
	if !d.asked[id] {
		d.asked[id] = true
		if object := d.env.Resource(id); object != nil {
			d.resources[id] = clone(object)
			// An object that is cut down to some of its fields may not say what it is.
			d.sensitive = d.sensitive || object["kind"] == v1alpha1.KindSecret || object["kind"] == nil
		}
	}
	object, _ := d.resources[id].(map[string]any)
	return object
}

func clone[Value any](value Value) Value {
	// Copying fails only for kinds of value that no template can hold.
	copied, _ := copystructure.Must(copystructure.Copy(value)).(Value)
	return copied
}

func (d *data) loadCapabilities(capabilities map[string]any, path []string) {
	if len(path) == 0 || path[0] == fieldKubeVersion {
		capabilities[fieldKubeVersion] = newKubeVersion(d.env.KubeVersion())
	}
	_, listed := capabilities[fieldAPIVersions].(APIList)
	switch {
	case listed:
	case slices.Equal(path, []string{fieldAPIVersions, "Has"}):
		capabilities[fieldAPIVersions] = APIQuery{d.env.Serves}
	case len(path) == 0 || path[0] == fieldAPIVersions:
		capabilities[fieldAPIVersions] = APIList(slices.Sorted(slices.Values(d.env.APIVersions())))
	}
}
