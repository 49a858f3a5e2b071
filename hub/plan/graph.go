package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// Node is an object placed in a cluster and in the order of its profile.
type Node struct {
	Key v1alpha1.ObjectKey
	// Resource has no name while the cluster does not serve the kind.
	Resource schema.GroupVersionResource
	// Object is nil for an inventory entry whose declaration is lost.
	Object  *render.Object
	Content string

	// Chart is set for the objects and milestones of a Helm release.
	Chart *render.Chart

	// Nodes of one stage, phase and depth form a layer, which is applied in parallel.
	Stage int
	Phase Phase
	Depth int
	// After lists what must be healthy first or, for a removal, gone.
	After []*Node
	// Needs lists what must be applied first.
	Needs []*Node
	// Reads lists the profile's ConfigMaps and Secrets that a workload uses.
	Reads []*Node

	index   int
	configs string
}

// Served reports whether the cluster knows the node's kind.
func (n *Node) Served() bool { return n.Resource.Resource != "" }

// Graph is a render as one cluster takes it.
type Graph struct {
	// Nodes is in order: nothing depends on a later node.
	Nodes []*Node
	ByKey map[v1alpha1.ObjectKey]*Node
	// Complete is set if the cluster serves every kind, or the render defines it.
	Complete bool
}

// Resolver says how a cluster serves a kind; the resource is empty if it does not.
type Resolver func(schema.GroupVersionKind) (resource string, namespaced bool)

// ForeignKinds lists the kinds in a render that none of its CRDs defines.
func ForeignKinds(r *render.Render) []schema.GroupVersionKind {
	defined := definitions(r)
	var kinds []schema.GroupVersionKind
	for _, object := range r.Objects {
		if kind := object.Manifest.GroupVersionKind(); defined[kind] == nil && kind.Group != render.MilestoneGroup && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func definitions(r *render.Render) map[schema.GroupVersionKind]*render.Definition {
	defined := map[schema.GroupVersionKind]*render.Definition{}
	for _, object := range r.Objects {
		if definition := object.Manifest.Facts.Defines; definition != nil {
			for _, version := range definition.Versions {
				defined[definition.Kind.WithVersion(version)] = definition
			}
		}
	}
	return defined
}

// Place settles each object's identity and order. It fails on bad input only.
func Place(r *render.Render, resolve Resolver) (*Graph, error) {
	graph := &Graph{ByKey: make(map[v1alpha1.ObjectKey]*Node, len(r.Objects)), Complete: true}
	defined := definitions(r)
	for _, object := range r.Objects {
		node := placeObject(r, object, defined, resolve)
		if twin := graph.ByKey[node.Key]; twin != nil {
			return nil, render.DeclaredTwice(twin.Object, object)
		}
		graph.ByKey[node.Key] = node
		graph.Nodes = append(graph.Nodes, node)
		graph.Complete = graph.Complete && node.Served()
	}
	for _, node := range graph.Nodes {
		if err := graph.link(node); err != nil {
			return nil, fmt.Errorf("%s: %s %w", node.Object.Origin(), node.Key, err)
		}
	}
	graph.linkReleases()
	if cycle := arrange(graph.Nodes); cycle != nil {
		var path []string
		for _, node := range cycle {
			path = append(path, node.Key.String())
		}
		return nil, fmt.Errorf("%s: depends-on forms a cycle: %s", cycle[0].Object.Origin(), strings.Join(path, " -> "))
	}
	return graph, nil
}

func placeObject(r *render.Render, object *render.Object, defined map[schema.GroupVersionKind]*render.Definition, resolve Resolver) *Node {
	kind := object.Manifest.GroupVersionKind()
	resource, namespaced := resolve(kind)
	if definition := defined[kind]; definition != nil {
		resource, namespaced = definition.Resource, definition.Namespaced
	}
	if kind.Group == render.MilestoneGroup {
		resource, namespaced = milestoneResource, true
	}
	node := &Node{
		Chart: object.Chart, Key: object.Manifest.Key, Resource: kind.GroupVersion().WithResource(resource),
		Object: object, Content: object.Content(), Phase: PhaseOf(object.Manifest.Key),
	}
	switch {
	case namespaced:
		node.Key.Namespace = cmp.Or(node.Key.Namespace, metav1.NamespaceDefault)
	case node.Served():
		node.Key.Namespace = "" // As kubectl does; many charts put a namespace on everything.
	}
	if node.Phase == PhaseCustom && r.Find(apiServiceOf(node)) != nil {
		node.Phase = PhaseAggregated
	}
	node.placeAmongCharts()
	return node
}

func apiServiceOf(node *Node) v1alpha1.ObjectKey {
	return v1alpha1.ObjectKey{Group: "apiregistration.k8s.io", Kind: "APIService", Name: node.Resource.Version + "." + node.Resource.Group}
}

func (g *Graph) link(node *Node) error {
	for _, key := range node.Object.Manifest.Policy.DependsOn {
		dependency := g.ByKey[key]
		if dependency == nil {
			return g.describeMissing(key)
		}
		node.After = append(node.After, dependency)
	}
	for _, key := range node.Object.Manifest.Facts.Uses {
		key.Namespace = node.Key.Namespace
		if config := g.ByKey[key]; config != nil && enforced(config.Object) {
			node.Reads = append(node.Reads, config)
		}
	}
	node.configs = configsOf(node.Reads)
	return nil
}

func enforced(object *render.Object) bool {
	strategy := object.Manifest.Policy.Apply
	return strategy != v1alpha1.ApplyCreateOnly && strategy != v1alpha1.ApplyExists
}

func (g *Graph) describeMissing(key v1alpha1.ObjectKey) error {
	for _, node := range g.Nodes {
		switch {
		case node.Key.GroupKind() != key.GroupKind() || node.Key.Name != key.Name:
		case node.Key.Namespace == "":
			return fmt.Errorf("depends on %s, which has the wrong scope: the kind is cluster-scoped, so write %s/%s/%s",
				key, key.Group, key.Kind, key.Name)
		case key.Namespace == "":
			return fmt.Errorf("depends on %s, which has the wrong scope: the kind is namespaced, so write %s/namespaces/%s/%s/%s",
				key, key.Group, node.Key.Namespace, key.Kind, key.Name)
		}
	}
	return fmt.Errorf("depends on %s, which this profile does not declare; to wait for someone else's object, declare it with %s: %s",
		key, v1alpha1.ApplyAnnotation, v1alpha1.ApplyExists)
}

// arrange sorts nodes into layers, or returns a cycle. A node that depends on
// one of a later phase joins that phase: depends-on overrides the default order.
func arrange(nodes []*Node) (cycle []*Node) {
	done, onPath := make(map[*Node]bool, len(nodes)), map[*Node]bool{}
	var path []*Node
	var visit func(*Node) []*Node
	visit = func(node *Node) []*Node {
		if done[node] {
			return nil
		}
		if onPath[node] {
			return append(path[slices.Index(path, node):], node)
		}
		path, onPath[node] = append(path, node), true
		for _, dependency := range slices.Concat(node.After, node.Needs) {
			if cycle := visit(dependency); cycle != nil {
				return cycle
			}
			if compareLayers(dependency, node) >= 0 {
				node.Stage, node.Phase, node.Depth = dependency.Stage, dependency.Phase, dependency.Depth+1
			}
		}
		path, done[node] = path[:len(path)-1], true
		return nil
	}
	for _, node := range nodes {
		if cycle := visit(node); cycle != nil {
			return cycle
		}
	}
	slices.SortStableFunc(nodes, compareLayers)
	number(nodes)
	return nil
}

func number(nodes []*Node) {
	for i, node := range nodes {
		node.index = i
	}
}

func compareLayers(a, b *Node) int {
	return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.Depth, b.Depth))
}
