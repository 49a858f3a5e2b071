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
	ctx   context.Context
	spent int
	calls int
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
		if !traits.selects {
			must(admit(name, args))
		}
		results := call(args)
		if !traits.selects {
			must(l.charge(results[0].Interface(), traits.copies))
		}
		return results
	}).Interface()
}

type traits struct {
	impure bool
	// selects is set if the function returns a part of its arguments, and copies if all that it returns is new.
	selects, copies bool
}

func traitsOf(name string) *traits {
	return &traits{
		impure:  among(impureFunctions, name),
		selects: name == "set" || among(selectingFunctions, name),
		copies:  among("deepCopy mustDeepCopy fromYaml fromYamlArray fromJson mustFromJson fromJsonArray fromToml", name),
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

// measure returns about how large a value is when written out, so a part that it holds twice counts twice.
func measure(value any) (int, error) {
	var s survey
	err := s.add(value, 0)
	return s.bytes, err
}

type survey struct {
	bytes int
	// maps, unless nil, collects the mappings, and shared says whether one came up twice.
	maps   map[uintptr]bool
	shared bool
}

func (s *survey) add(value any, depth int) error {
	text, isText := value.(string)
	// The depth stands for the indentation.
	if s.bytes += itemBytes + depth + len(text); s.bytes > MaxBytes {
		return errTooLarge
	}
	if depth > maxDepth {
		return errTooDeep
	}
	if isText {
		return nil
	}
	switch container := reflect.ValueOf(value); container.Kind() {
	case reflect.Map:
		return s.addMap(container, depth)
	case reflect.Slice:
		if container.Type().Elem().Kind() == reflect.Uint8 {
			s.bytes += container.Len()
			return nil
		}
		for i := range container.Len() {
			if err := s.add(container.Index(i).Interface(), depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *survey) addMap(entries reflect.Value, depth int) error {
	if s.maps != nil && !entries.IsNil() {
		s.shared = s.shared || s.maps[entries.Pointer()]
		s.maps[entries.Pointer()] = true
	}
	if plain, ok := entries.Interface().(map[string]any); ok { // The usual case, and several times faster.
		for key, value := range plain {
			s.bytes += len(key)
			if err := s.add(value, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	for key, value := range entries.Seq2() {
		s.bytes += len(key.String())
		if err := s.add(value.Interface(), depth+1); err != nil {
			return err
		}
	}
	return nil
}
