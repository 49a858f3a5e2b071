package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"mooring.dev/mooring/api/v1alpha1"
)

// ClusterProgram is a compiled check of a cluster. It is safe for concurrent use.
type ClusterProgram struct {
	Selections []Selection
	condition  *lua.FunctionProto
}

// Selection is a compiled resource selector.
type Selection struct {
	v1alpha1.ResourceSelector
	// Labels joins the selector and the label filters.
	Labels labels.Selector

	rules  []rule
	script *lua.FunctionProto
}

// CompileCluster prepares a check of a cluster without running any of it.
func CompileCluster(spec v1alpha1.ClusterCheck) (*ClusterProgram, error) {
	condition, err := compileScript(spec.Condition)
	if err != nil {
		return nil, bounded(err)
	}
	if condition == nil {
		return nil, errors.New("the condition is blank")
	}
	program := &ClusterProgram{condition: condition}
	for i, selector := range spec.ResourceSelectors {
		selection, err := compileSelection(selector)
		if err != nil {
			return nil, bounded(fmt.Errorf("resourceSelectors[%d]: %w", i, err))
		}
		program.Selections = append(program.Selections, selection)
	}
	return program, nil
}

func compileSelection(spec v1alpha1.ResourceSelector) (Selection, error) {
	filters, filtersErr := compileFilters(spec.LabelFilters)
	selector, selectorErr := metav1.LabelSelectorAsSelector(spec.Selector)
	rules, rulesErr := compileRules(spec.EvaluateCEL)
	script, scriptErr := compileScript(spec.Evaluate)
	if err := errors.Join(filtersErr, selectorErr, rulesErr, scriptErr); err != nil {
		return Selection{}, err
	}
	requirements, _ := selector.Requirements() // There are none without a selector.
	return Selection{ResourceSelector: spec, Labels: filters.Add(requirements...), rules: rules, script: script}, nil
}

func (s Selection) secret() bool { return strings.EqualFold(s.Kind, v1alpha1.KindSecret) }

// Selects runs the selector's rules and script on an object.
func (s Selection) Selects(ctx context.Context, object map[string]any) (bool, error) {
	if selected, err := s.anyRule(ctx, object); !selected || s.script == nil {
		return selected, err
	}
	result, err := runScript(ctx, s.script, "obj", object, s.secret())
	if err != nil {
		return false, bounded(err)
	}
	matching, found := flagOf(result, "matching")
	if !found {
		return false, errors.New("evaluate() must return {matching=bool}")
	}
	return matching, nil
}

// anyRule is true on the first true rule, whatever those before it did.
func (s Selection) anyRule(ctx context.Context, object map[string]any) (selected bool, failure error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errTime)
	defer cancel()
	for _, r := range s.rules {
		if passed, err := r.evaluate(ctx, object, s.secret()); passed {
			return true, nil
		} else if err != nil && failure == nil {
			failure = bounded(fmt.Errorf("rule %q failed: %w", r.name, err))
		}
	}
	return len(s.rules) == 0, failure
}

// Evaluate returns nil if the condition holds for the selected objects, and otherwise says why not.
func (p *ClusterProgram) Evaluate(ctx context.Context, objects []any) error {
	secret := slices.ContainsFunc(p.Selections, Selection.secret)
	result, err := runScript(ctx, p.condition, "resources", objects, secret)
	if err != nil {
		return bounded(err)
	}
	passed, found := flagOf(result, "pass", "result")
	if !found {
		return errors.New("evaluate() must return {pass=bool, message=string}")
	}
	table, _ := result.(*lua.LTable)
	switch message := lua.LVAsString(table.RawGetString("message")); {
	case passed:
		return nil
	case secret:
		return errors.New(withheld)
	case strings.TrimSpace(message) == "":
		return errors.New("its condition is false")
	default:
		return bounded(errors.New(message))
	}
}

// flagOf returns the first of a table's fields that is a boolean.
func flagOf(result lua.LValue, fields ...string) (value, found bool) {
	if table, ok := result.(*lua.LTable); ok {
		for _, field := range fields {
			if flag, ok := table.RawGetString(field).(lua.LBool); ok {
				return bool(flag), true
			}
		}
	}
	return false, false
}
