package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

const (
	renderPrefix = "mooring-render-"
	renderKey    = "render.json.gz"
	// garbage is what a corrupted record holds. It is valid base64.
	garbage = "Z2FyYmFnZSEh"
)

func allKinds() []string { return []string{configMap, secret, deployment, claim} }

func (o object) in(namespace string) *unstructured.Unstructured {
	stub := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersionOf(o.kind), "kind": o.kind}}
	stub.SetNamespace(namespace)
	stub.SetName(o.name)
	return stub
}

// plantForeign makes look-alikes: one with all of Mooring's marks, and two with a declared name and another kind.
func (f *fleet) plantForeign(ctx context.Context) error {
	f.ledger.foreign = map[string]addOns{}
	for _, m := range f.members {
		if err := f.workload.EnsureNamespace(ctx, m.name); err != nil {
			return err
		}
		f.ledger.foreign[m.name] = addOns{}
		for _, o := range []object{{configMap, "copy"}, {secret, "one"}, {configMap, "password"}} {
			planted := o.in(m.name)
			planted.SetLabels(map[string]string{v1alpha1.AgentLabel: m.agentNamespace()})
			planted.SetAnnotations(map[string]string{v1alpha1.OwnerAnnotation: left})
			if err := f.workload.Client.Create(ctx, planted); err != nil {
				return err
			}
			f.ledger.foreign[m.name][o] = planted
		}
	}
	return nil
}

// readAddOns lists a namespace now, or as it was at a resourceVersion. Helm's records come apart, as their statuses.
func (f *fleet) readAddOns(ctx context.Context, namespace, at string, kinds ...string) (live addOns, releases []string, err error) {
	live = addOns{}
	for _, kind := range kinds {
		options := &client.ListOptions{Namespace: namespace}
		if at != "" {
			options.Raw = &metav1.ListOptions{ResourceVersion: at, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
		}
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersionOf(kind), "kind": kind + "List"}}
		if err := f.workload.Client.List(ctx, list, options); err != nil {
			return nil, nil, err
		}
		for _, item := range list.Items {
			if labels := item.GetLabels(); labels["owner"] == "helm" {
				releases = append(releases, labels["status"])
			} else {
				live[object{kind, item.GetName()}] = &item
			}
		}
	}
	return live, releases, nil
}

// releaseFaults objects unless a declared chart has one deployed revision and no open one, and any other has none.
func releaseFaults(d declared, statuses []string) error {
	current := slices.DeleteFunc(slices.Clone(statuses), func(status string) bool { return status == "superseded" || status == "failed" })
	if d[charted] == nil && len(statuses) == 0 || d[charted] != nil && slices.Equal(current, []string{"deployed"}) {
		return nil
	}
	return fmt.Errorf("the release's records are %v", statuses)
}

// recordFaults objects unless each profile, and nothing else, has a stored render and a true inventory.
func (f *fleet) recordFaults(ctx context.Context, m *member, d declared) error {
	renders, _, err := f.readAddOns(ctx, m.agentNamespace(), "", secret)
	if err != nil {
		return err
	}
	var inventories v1alpha1.ResourceSummaryList
	if err := f.workload.Client.List(ctx, &inventories, client.InNamespace(m.agentNamespace())); err != nil {
		return err
	}
	if len(renders) != len(d) || len(inventories.Items) != len(d) {
		return fmt.Errorf("%d profiles have %d stored renders and %d inventories", len(d), len(renders), len(inventories.Items))
	}
	for o, stored := range renders {
		if data, _, _ := unstructured.NestedString(stored.Object, "data", renderKey); data == garbage || d[strings.TrimPrefix(o.name, renderPrefix)] == nil {
			return fmt.Errorf("%s is corrupt or has leaked", o)
		}
	}
	for _, inventory := range inventories.Items {
		err = errors.Join(err, inventoryFaults(&inventory, d[inventory.Spec.Profile]))
	}
	return err
}

func inventoryFaults(inventory *v1alpha1.ResourceSummary, d *declaration) error {
	if status := inventory.Status; d == nil || status.ObservedGeneration != inventory.Generation || len(status.Unwatched) > 0 {
		return fmt.Errorf("inventory %s has leaked, or its agent is behind: %+v", inventory.Name, status)
	}
	listed := map[object]bool{}
	for _, line := range inventory.Spec.Objects {
		entry, err := v1alpha1.ParseEntry(line)
		if err != nil || entry.State == v1alpha1.EntryPending {
			return errors.Join(err, fmt.Errorf("inventory %s has the line %s", inventory.Name, line))
		}
		if slices.Contains(allKinds(), entry.Kind) {
			listed[object{entry.Kind, entry.Name}] = true
		}
	}
	if objects := slices.SortedFunc(maps.Keys(listed), object.compare); !slices.Equal(objects, d.objects()) {
		return fmt.Errorf("inventory %s lists %v and not %v", inventory.Name, objects, d.objects())
	}
	return nil
}

func gone(ctx context.Context, cluster *sandbox.Cluster, o client.Object) error {
	if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
		return client.IgnoreNotFound(err)
	}
	return fmt.Errorf("%T %s is still there", o, o.GetName())
}

func (f *fleet) agentRemoved(ctx context.Context, m *member) error {
	named := metav1.ObjectMeta{Namespace: m.agentNamespace(), Name: v1alpha1.AgentName}
	rights := metav1.ObjectMeta{Name: v1alpha1.AgentName + ":" + m.agentNamespace()}
	var err error
	for _, o := range []client.Object{
		&appsv1.Deployment{ObjectMeta: named}, &corev1.ServiceAccount{ObjectMeta: named},
		&rbacv1.ClusterRole{ObjectMeta: rights}, &rbacv1.ClusterRoleBinding{ObjectMeta: rights},
	} {
		err = errors.Join(err, gone(ctx, f.workload, o))
	}
	return err
}

// tamper edits an object in every cluster that has it, or deletes it.
func (f *fleet) tamper(ctx context.Context, o object, remove bool) (err error) {
	f.note("tampering with %s (deletion: %t)", o, remove)
	delete(f.ledger.steady, o)
	f.ledger.deleted[o] = f.ledger.deleted[o] || remove
	for _, m := range f.members {
		if remove {
			err = f.workload.Client.Delete(ctx, o.in(m.name))
		} else {
			err = f.workload.Client.Patch(ctx, o.in(m.name), mergePatch(`{"metadata": {"annotations": {%q: "tampered"}}}`, valueAnnotation), client.FieldOwner("intruder"))
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
