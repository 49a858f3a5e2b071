package vitals

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/check"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// maxSelected bounds the memory that one check takes.
const maxSelected = 5000

// checkList is one of a cluster's lists of checks.
type checkList struct {
	field    string
	specs    []v1alpha1.ClusterCheck
	programs []*check.ClusterProgram
	invalid  *problem.Problem
}

func compile(field string, specs []v1alpha1.ClusterCheck) checkList {
	list := checkList{field: field, specs: specs}
	for _, spec := range specs {
		program, err := check.CompileCluster(spec)
		if err != nil {
			list.invalid = problem.Stall(v1alpha1.ReasonCheckFailed, "%s %q is invalid: %v", field, spec.Name, err)
			break
		}
		list.programs = append(list.programs, program)
	}
	return list
}

// scope is the objects that a selector makes the API server list.
type scope struct {
	resource                schema.GroupVersionResource
	namespace, name, labels string
}

// run returns the first failure. It tells reading of each scope before it is listed.
func (l checkList) run(ctx context.Context, cluster *connect.Connection, reading func(scope)) *problem.Problem {
	if l.invalid != nil {
		return l.invalid
	}
	for i, program := range l.programs {
		if err := evaluate(ctx, cluster, program, reading); err != nil {
			return problem.Again(v1alpha1.ReasonCheckFailed, "%s %q does not pass: %v", l.field, l.specs[i].Name, err)
		}
	}
	return nil
}

func evaluate(ctx context.Context, cluster *connect.Connection, program *check.ClusterProgram, reading func(scope)) error {
	var selected []any
	for _, selection := range program.Selections {
		within, err := scopeOf(ctx, cluster, selection)
		if err != nil {
			return err
		}
		reading(within)
		err = within.each(ctx, cluster, func(object *unstructured.Unstructured) error {
			object.SetManagedFields(nil)
			switch selects, err := selection.Selects(ctx, object.Object); {
			case err != nil:
				return fmt.Errorf("%s: %w", render.KeyOf(object), err)
			case selects && len(selected) == maxSelected:
				return fmt.Errorf("it selects more than %d objects; narrow its resourceSelectors", maxSelected)
			case selects:
				selected = append(selected, object.Object)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return program.Evaluate(ctx, selected)
}

func scopeOf(ctx context.Context, cluster *connect.Connection, selection check.Selection) (scope, error) {
	kind := schema.GroupVersionKind{Group: selection.Group, Version: selection.Version, Kind: selection.Kind}
	mappings, err := cluster.Kinds.Resolve(ctx, kind)
	if err != nil {
		return scope{}, err
	}
	mapping, served := mappings[kind]
	if !served {
		return scope{}, fmt.Errorf("the cluster does not serve the kind %s in %s", kind.Kind, kind.GroupVersion())
	}
	within := scope{resource: kind.GroupVersion().WithResource(mapping.Resource), name: selection.Name, labels: selection.Labels.String()}
	if mapping.Namespaced {
		within.namespace = selection.Namespace
	}
	return within, nil
}

func (s scope) each(ctx context.Context, cluster *connect.Connection, visit func(*unstructured.Unstructured) error) error {
	options := metav1.ListOptions{LabelSelector: s.labels}
	if s.name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, s.name).String()
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return cluster.Dynamic.Resource(s.resource).Namespace(s.namespace).List(ctx, options)
	})
	return pages.EachListItem(ctx, options, func(item runtime.Object) error {
		object, _ := item.(*unstructured.Unstructured)
		return visit(object)
	})
}
