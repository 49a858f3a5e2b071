package delivery

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/check"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

type compiledChecks struct {
	preDeploy, validate, preDelete, postDelete checkList
}

// checkList is one of a profile's lists of checks.
type checkList struct {
	name string
	// feature is set for the part of a list that gates one feature.
	feature  string
	specs    []v1alpha1.Check
	programs []*check.Program
	invalid  error
	// emptyPasses is set for the delete checks.
	emptyPasses bool
}

func compileChecks(spec *v1alpha1.ProfileSpec) compiledChecks {
	return compiledChecks{
		preDeploy:  compileList("preDeployChecks", spec.PreDeployChecks, false),
		validate:   compileList("validateHealths", spec.ValidateHealths, false),
		preDelete:  compileList("preDeleteChecks", spec.PreDeleteChecks, true),
		postDelete: compileList("postDeleteChecks", spec.PostDeleteChecks, true),
	}
}

func compileList(name string, specs []v1alpha1.Check, emptyPasses bool) checkList {
	list := checkList{name: name, specs: specs, emptyPasses: emptyPasses}
	for _, spec := range specs {
		program, err := check.Compile(spec)
		if err != nil {
			list.invalid = problem.Stall(v1alpha1.ReasonCheckFailed, "%s: %v", name, err)
			break
		}
		list.programs = append(list.programs, program)
	}
	return list
}

func (c *compiledChecks) invalid() error {
	return cmp.Or(c.preDeploy.invalid, c.validate.invalid, c.preDelete.invalid, c.postDelete.invalid)
}

// validate runs validateHealths, unless they have passed for this revision already.
func (p *pass) validate(ctx context.Context, revision string) {
	if token := p.validationToken(revision); token != "" && p.order.Validated != token && p.passes(ctx, p.checks.validate) {
		p.order.Validated = token
	}
}

func (p *pass) validationToken(revision string) string {
	if len(p.checks.validate.specs) == 0 {
		return ""
	}
	specs, _ := json.Marshal(p.checks.validate.specs) // They are plain strings.
	return render.Hash(revision, string(p.site.Cluster.Identity.UID), string(specs))
}

// passes reports whether all checks of a list pass, and otherwise notes why not.
func (p *pass) passes(ctx context.Context, list checkList) bool {
	if list.invalid != nil {
		p.problems = append(p.problems, problem.From(list.invalid))
		return false
	}
	id := holdID{purpose: purpose(list.name + list.feature)}
	h := p.held(id)
	for i := 0; h == nil && i < len(list.specs); i++ {
		if await, err := p.evaluate(ctx, list, i); err != nil {
			name := strings.TrimSpace(fmt.Sprintf("%s %q %s", list.name, list.specs[i].Name, featureNote(list.specs[i])))
			h = p.fail(id, problem.From(fmt.Errorf("%s does not pass: %w", name, err)), await)
		}
	}
	if h != nil {
		p.problems = append(p.problems, h.problem)
	}
	return h == nil
}

func featureNote(spec v1alpha1.Check) string {
	if spec.FeatureID == "" {
		return ""
	}
	return "(" + spec.FeatureID + ")"
}

func (p *pass) evaluate(ctx context.Context, list checkList, index int) (*apply.Awaited, error) {
	spec, program := list.specs[index], list.programs[index]
	kind := schema.GroupVersionKind{Group: spec.Group, Version: spec.Version, Kind: spec.Kind}
	mappings, err := p.site.Cluster.Kinds.Resolve(ctx, kind)
	if err != nil {
		return nil, problem.Again(v1alpha1.ReasonCheckFailed, "%v", err)
	}
	mapping, served := mappings[kind]
	if !served {
		return apply.AnyCRD(), problem.Wait(v1alpha1.ReasonUnknownKind, "the cluster does not serve the kind %s in %s", kind.Kind, kind.GroupVersion())
	}
	selected := &apply.Awaited{Resource: kind.GroupVersion().WithResource(mapping.Resource), Labels: program.Selector().String()}
	if mapping.Namespaced {
		selected.Namespace = spec.Namespace
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return p.applier.Cluster.Dynamic.Resource(selected.Resource).Namespace(selected.Namespace).List(ctx, options)
	})
	var failure *problem.Problem
	found := false
	err = pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: selected.Labels}, func(item runtime.Object) error {
		object, _ := item.(*unstructured.Unstructured)
		found = true
		if err := program.Evaluate(ctx, object); err != nil {
			failure = problem.Wait(v1alpha1.ReasonCheckFailed, "%s: %s", render.KeyOf(object), p.mask(render.KeyOf(object), err.Error()))
			return failure
		}
		return nil
	})
	switch {
	case failure != nil:
		return selected, failure
	case err != nil:
		return nil, problem.Again(v1alpha1.ReasonCheckFailed, "cannot list %s: %v", mapping.Resource, err)
	case !found && !list.emptyPasses:
		return selected, problem.Wait(v1alpha1.ReasonCheckFailed, "it selects no %s", kind.Kind)
	}
	return selected, nil
}

// mask keeps what a Secret source put into an object out of a message about it.
func (p *pass) mask(key v1alpha1.ObjectKey, message string) string {
	if declared := p.inventory.Stored().Render.Find(key); declared != nil {
		return declared.Mask(message)
	}
	return message
}
