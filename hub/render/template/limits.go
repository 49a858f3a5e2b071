package template

import (
	"context"
	"reflect"
	"time"
)

const (
	// MaxBytes bounds what a template prints, and each value on the way.
	MaxBytes = 32 << 20
	// maxTotalBytes bounds all that the functions of one execution return.
	maxTotalBytes = 512 << 20
	timeLimit     = 10 * time.Second
	// maxDepth bounds the nesting of values, of blocks and of template calls.
	maxDepth   = 250
	maxActions = 100_000
	// itemBytes is what an item of a list or mapping occupies beside its content.
	itemBytes = 16
)

var (
	errTooLarge = plainf("a value would be larger than %d MiB", MaxBytes>>20)
	errTooDeep  = plainf("it is nested more than %d deep", maxDepth)
	errTooSlow  = plainError("its input is too large for it to finish in time")
)

// limits is the account of one execution.
type limits struct {
	ctx    context.Context
	spent  int
	calls  int
	editor editor
}

func newLimits(ctx context.Context) *limits {
	l := &limits{ctx: ctx}
	l.editor.limits = l
	return l
}

func (l *limits) spend(bytes int) error {
	if l.spent += bytes; l.spent > maxTotalBytes {
		return plainf("the template's values add up to more than %d MiB", maxTotalBytes>>20)
	}
	if l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	return nil
}

// guard returns a function of the same signature that keeps to the limits. It
// refuses by panicking, which text/template turns into the error of the call.
func (l *limits) guard(name string, function any, impure func()) any {
	original := reflect.ValueOf(function)
	call := original.Call
	if original.Type().IsVariadic() {
		call = original.CallSlice
	}
	var traits *traits
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		if traits == nil {
			traits = traitsOf(name)
		}
		if traits.impure {
			impure()
		}
		must(l.spend(0))
		switch {
		case traits.selects:
			return call(args)
		case traits.collects:
			must(l.collect(name, args, original.Type().IsVariadic()))
		default:
			must(admit(name, args))
		}
		results := call(args)
		must(l.charge(results[0].Interface(), traits.copies))
		if name == "dict" {
			l.editor.made(results[0].Interface().(map[string]any))
		}
		return results
	}).Interface()
}

type traits struct {
	impure bool
	// selects is set if the function returns a part of its arguments, collects if it
	// returns a new list or mapping of such parts, and copies if all that it returns is new.
	selects, collects, copies bool
}

func traitsOf(name string) *traits {
	return &traits{
		impure:   among(impureFunctions, name),
		selects:  among(selectingFunctions, name),
		collects: among(collectingFunctions, name),
		copies:   among("deepCopy mustDeepCopy fromYaml fromYamlArray fromJson mustFromJson fromJsonArray fromToml", name),
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func admit(name string, args []reflect.Value) error {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Interface()
	}
	if _, err := measure(values); err != nil {
		return err
	}
	return forecast(name, values)
}

// collect admits the arguments of a collecting function. What it only holds is measured where
// it is used, since templates pass their whole context to these functions all the time.
func (l *limits) collect(name string, args []reflect.Value, variadic bool) error {
	var values []any
	for i, arg := range args {
		if rest, spread := arg.Interface().([]any); spread && variadic && i == len(args)-1 {
			values = append(values, rest...)
		} else {
			values = append(values, arg.Interface())
		}
	}
	for i, value := range values {
		l.editor.hold(value)
		// Sprig prints a key that is no string, and an index that is no number.
		if name == "dict" && i%2 == 0 || (name == "slice" || name == "mustSlice") && i > 0 {
			if _, err := measure(value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *limits) charge(result any, deep bool) error {
	bytes := 0
	switch value := reflect.ValueOf(result); {
	case deep:
		var err error
		if bytes, err = measure(result); err != nil {
			return err
		}
	case value.Kind() == reflect.String:
		bytes = value.Len()
	case value.Kind() == reflect.Slice || value.Kind() == reflect.Map:
		bytes = value.Len() * itemBytes
	}
	if bytes > MaxBytes {
		return errTooLarge
	}
	return l.spend(bytes)
}
