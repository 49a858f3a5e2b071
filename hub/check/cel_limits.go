package check

import (
	"errors"
	"regexp/syntax"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

const (
	costLimit     = 1_000_000
	maxRange      = 10_000
	maxValueSize  = 16 << 20
	elementSize   = 16
	maxMatchSteps = 64 << 20
)

var (
	errCost      = errors.New("exceeded the cost limit")
	errValueSize = errors.New("exceeded the size limit of one value")
)

// sizeCosts prices + by size. CEL takes it as constant for lists and for
// dynamically typed strings, which would make doubling them free.
type sizeCosts struct{}

func (sizeCosts) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	if function != operators.Add {
		return nil
	}
	if _, ok := result.(traits.Lister); ok {
		// Not the result's size: map and filter append one element at a time.
		return new(uint64(1 + length(args[1])))
	}
	return new(uint64(1 + length(result)/10))
}

// guardFunctions checks, before the call, those functions that can do far more
// work than their arguments took to build. CEL counts cost only afterwards.
func guardFunctions(env *cel.Env) (*cel.Env, error) {
	first := func(args []ref.Val) int { return weight(args[0]) }
	last := func(args []ref.Val) int { return weight(args[len(args)-1]) }
	pairs := func(args []ref.Val) int { return length(args[0]) * last(args) / elementSize }
	search := func(args []ref.Val) int { return length(args[0]) * length(args[1]) / elementSize }
	estimates := map[string]func([]ref.Val) int{
		"replace": func(args []ref.Val) int { return length(args[0]) + occurrences(args[0], args[1])*length(args[2]) },
		"split":   func(args []ref.Val) int { return occurrences(args[0], args[1]) * elementSize },
		"indexOf": search, "lastIndexOf": search,
		"join": func(args []ref.Val) int {
			if len(args) == 1 {
				return first(args)
			}
			return first(args) + length(args[0])*length(args[1])
		},
		"format": last, "flatten": first,
		"distinct": pairs, "sets.contains": pairs, "sets.equivalent": pairs, "sets.intersects": pairs,
	}
	declared := env.Functions()
	var options []cel.EnvOption
	for name, estimate := range estimates {
		bindings, err := declared[name].Bindings()
		if err != nil {
			return nil, err
		}
		for _, overload := range declared[name].OverloadDecls() {
			declare := cel.Overload
			if overload.IsMemberFunction() {
				declare = cel.MemberOverload
			}
			for _, binding := range bindings {
				if binding.Operator == overload.ID() {
					options = append(options, cel.Function(name,
						declare(overload.ID(), overload.ArgTypes(), overload.ResultType(), guarded(binding, estimate))))
				}
			}
		}
	}
	return env.Extend(options...)
}

func guarded(original *functions.Overload, estimate func([]ref.Val) int) cel.OverloadOpt {
	return cel.FunctionBinding(func(args ...ref.Val) ref.Val {
		switch {
		case estimate(args) > maxValueSize:
			return types.WrapErr(errValueSize)
		case len(args) == 1 && original.Unary != nil:
			return original.Unary(args[0])
		case len(args) == 2 && original.Binary != nil:
			return original.Binary(args[0], args[1])
		}
		return original.Function(args...)
	})
}

// guardMatches refuses a match that could not end in time, as each byte of the
// text may pass through every instruction of the pattern. CEL lets no overload replace its own.
func guardMatches(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok || call.Function() != overloads.Matches {
		return step, nil
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		text, isText := args[0].(types.String)
		pattern, isPattern := args[1].(types.String)
		switch {
		case !isText || !isPattern:
			return types.NoSuchOverloadErr()
		case len(pattern) > maxPattern || len(text)*instructions(string(pattern)) > maxMatchSteps:
			return types.WrapErr(errValueSize)
		}
		return text.Match(pattern)
	}), nil
}

// instructions is 0 for a malformed pattern, which the match reports.
func instructions(pattern string) int {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0
	}
	return len(program.Inst)
}

// guardLiterals bounds list and map literals. Nesting [x, x] doubles a value at
// constant cost, and a comparison of the result could not be interrupted.
func guardLiterals(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if literal, ok := step.(interpreter.InterpretableConstructor); ok && len(literal.InitVals()) > 0 {
		return guardedLiteral{literal}, nil
	}
	return step, nil
}

type guardedLiteral struct {
	interpreter.InterpretableConstructor
}

func (g guardedLiteral) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return withinSize(g.InterpretableConstructor.Exec(frame))
}

func (g guardedLiteral) Eval(activation interpreter.Activation) ref.Val {
	return withinSize(g.InterpretableConstructor.Eval(activation))
}

func withinSize(value ref.Val) ref.Val {
	if weight(value) > maxValueSize {
		return types.WrapErr(errValueSize)
	}
	return value
}

// weight is about a value's size in bytes if nothing in it were shared. It
// stops counting past the limit.
func weight(value ref.Val) int {
	if optional, ok := value.(*types.Optional); ok && optional.HasValue() {
		return weight(optional.GetValue())
	}
	collection, ok := value.(traits.Iterable)
	if !ok {
		return elementSize + length(value)
	}
	total := elementSize
	for it := collection.Iterator(); total <= maxValueSize && it.HasNext() == types.True; {
		element := it.Next()
		total += weight(element)
		if mapping, ok := value.(traits.Mapper); ok {
			total += weight(mapping.Get(element))
		}
	}
	return total
}

func length(value ref.Val) int {
	switch value := value.(type) {
	case types.String:
		return len(value)
	case traits.Sizer:
		size, _ := value.Size().(types.Int)
		return int(size)
	}
	return 0
}

func occurrences(text, part ref.Val) int {
	s, _ := text.(types.String)
	sub, _ := part.(types.String)
	return strings.Count(string(s), string(sub))
}
