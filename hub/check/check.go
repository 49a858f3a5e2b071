package check

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"mooring.dev/mooring/api/v1alpha1"
)

const (
	timeLimit  = time.Second
	maxMessage = 1024
	withheld   = "details are withheld for a Secret"
)

var errTime = errors.New("exceeded the time limit of " + timeLimit.String())

// Program is a compiled check. It is safe for concurrent use.
type Program struct {
	kind     string
	selector labels.Selector
	rules    []rule
	script   *lua.FunctionProto
}

// Compile prepares a check without running any of it.
func Compile(spec v1alpha1.Check) (*Program, error) {
	selector, selectorErr := compileFilters(spec.LabelFilters)
	rules, rulesErr := compileRules(spec.EvaluateCEL)
	script, scriptErr := compileScript(spec.Script)
	if err := errors.Join(selectorErr, rulesErr, scriptErr); err != nil {
		return nil, bounded(fmt.Errorf("check %q: %w", spec.Name, err))
	}
	return &Program{kind: spec.Kind, selector: selector, rules: rules, script: script}, nil
}

// Selector matches the objects that the label filters select.
func (p *Program) Selector() labels.Selector {
	return p.selector
}

// Evaluate returns nil if the object passes, and otherwise says why not. The
// error names neither the check nor the object. If ctx ended, it is ctx's error.
func (p *Program) Evaluate(ctx context.Context, object *unstructured.Unstructured) error {
	secret := strings.EqualFold(p.kind, "Secret") || object.GetKind() == "Secret"
	err := evaluateRules(ctx, p.rules, object.Object, secret)
	if err == nil && p.script != nil {
		err = evaluateScript(ctx, p.script, object.Object, secret)
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return bounded(err)
}

func compileFilters(filters []v1alpha1.LabelFilter) (labels.Selector, error) {
	selector := labels.NewSelector()
	for _, filter := range filters {
		var operator selection.Operator
		var values []string
		switch filter.Operation {
		case v1alpha1.LabelEqual:
			operator, values = selection.Equals, []string{filter.Value}
		case v1alpha1.LabelDifferent:
			operator, values = selection.NotEquals, []string{filter.Value}
		case v1alpha1.LabelHas:
			operator = selection.Exists
		case v1alpha1.LabelDoesNotHave:
			operator = selection.DoesNotExist
		default:
			return nil, fmt.Errorf("label filter %q: unknown operation %q", filter.Key, filter.Operation)
		}
		requirement, err := labels.NewRequirement(filter.Key, operator, values)
		if err != nil {
			return nil, fmt.Errorf("label filter %q: %w", filter.Key, err)
		}
		selector = selector.Add(*requirement)
	}
	return selector, nil
}

// bounded makes an error fit for status: one short line of valid UTF-8.
func bounded(err error) error {
	text := err.Error()
	if len(text) > maxMessage {
		text = text[:maxMessage-len("...")] + "..."
	}
	return errors.New(strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " "))
}
