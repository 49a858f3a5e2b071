package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"

	"mooring.dev/mooring/api/v1alpha1"
)

type rule struct {
	name    string
	program cel.Program
}

func compileRules(specs []v1alpha1.CELRule) ([]rule, error) {
	if len(specs) == 0 {
		return nil, nil
	}
	env, err := newEnv()
	if err != nil {
		return nil, fmt.Errorf("cannot set up CEL: %w", err)
	}
	rules := make([]rule, len(specs))
	for i, spec := range specs {
		program, err := compileRule(env, spec.Rule)
		if err != nil {
			return nil, fmt.Errorf("rule %q: %w", spec.Name, err)
		}
		rules[i] = rule{name: spec.Name, program: program}
	}
	return rules, nil
}

func newEnv() (*cel.Env, error) {
	env, err := cel.NewEnv(
		cel.Variable("resource", cel.DynType),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(),
		ext.Lists(ext.ListsMaxRangeSize(maxRange)),
		ext.Sets(),
		ext.Encoders(),
	)
	if err != nil {
		return nil, err
	}
	return guardFunctions(env)
}

func compileRule(env *cel.Env, source string) (cel.Program, error) {
	tree, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("line %d: %s", max(first.Location.Line(), 1), first.Message)
	}
	if yields := tree.OutputType(); !yields.IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("line 1: yields %s, not bool", yields)
	}
	return env.Program(tree,
		cel.CostTracking(sizeCosts{}),
		cel.CostLimit(costLimit),
		cel.InterruptCheckFrequency(1),
		cel.CustomDecoratorV2(guardLiterals),
		cel.CustomDecoratorV2(guardMatches),
	)
}

// evaluateRules passes on the first true rule, whatever those before it did.
func evaluateRules(ctx context.Context, rules []rule, object map[string]any, secret bool) error {
	if len(rules) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errTime)
	defer cancel()

	var failed, untrue []string
	for _, r := range rules {
		passed, err := r.evaluate(ctx, object, secret)
		switch {
		case err != nil:
			failed = append(failed, fmt.Sprintf("rule %q failed: %v", r.name, err))
		case passed:
			return nil
		default:
			untrue = append(untrue, fmt.Sprintf("rule %q is false", r.name))
		}
		if ctx.Err() != nil {
			break
		}
	}
	// Errors come first, so that they survive when the message is cut.
	return errors.New(strings.Join(slices.Concat(failed, untrue), "; "))
}

func (r rule) evaluate(ctx context.Context, object map[string]any, secret bool) (bool, error) {
	value, _, err := r.program.ContextEval(ctx, map[string]any{"resource": object})
	var cancelled interpreter.EvalCancelledError
	switch {
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case errors.As(err, &cancelled) && cancelled.Cause == interpreter.CostLimitExceeded:
		return false, errCost
	case err != nil && secret:
		return false, errors.New(withheld)
	case err != nil:
		return false, err
	}
	passed, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("yields %s, not bool", value.Type().TypeName())
	}
	return bool(passed), nil
}
