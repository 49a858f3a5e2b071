package template

import (
	"reflect"
	"slices"
	"text/template"
)

// maxUnheld is how many of the latest mappings an editor remembers.
const maxUnheld = 16

// editor supplies the functions that write into a mapping, for one execution. They
// never make a cycle, as printing one overflows the stack, which ends the process.
//
// Ruling a cycle out takes a walk over all that is written, which in a loop is often the whole
// context each time. The walk is spared for a new mapping that nothing holds, as no value leads to it.
type editor struct {
	limits *limits
	unheld []map[string]any
}

func (e *editor) functions() template.FuncMap {
	functions := template.FuncMap{"set": e.set}
	for name, mustName := range map[string]string{"merge": "mustMerge", "mergeOverwrite": "mustMergeOverwrite"} {
		merge := e.merging(sprigFunctions()[mustName].(mergeFunction))
		functions[mustName] = merge
		functions[name] = func(into map[string]any, sources ...map[string]any) any {
			merged, err := merge(into, sources...)
			must(err)
			return merged
		}
	}
	return functions
}

// made notes a mapping that dict has just returned.
func (e *editor) made(entries map[string]any) {
	if len(e.unheld) == maxUnheld {
		e.unheld = slices.Delete(e.unheld, 0, 1)
	}
	e.unheld = append(e.unheld, entries)
}

// hold must be told of each value that is put into a list or mapping.
func (e *editor) hold(value any) {
	if at := e.find(value); at >= 0 {
		e.unheld = slices.Delete(e.unheld, at, at+1)
	}
}

func (e *editor) find(value any) int {
	if reflect.ValueOf(value).Kind() != reflect.Map {
		return -1
	}
	return slices.IndexFunc(e.unheld, func(entries map[string]any) bool { return identityOf(entries) == identityOf(value) })
}

func (e *editor) set(entries map[string]any, key string, value any) map[string]any {
	must(e.limits.spend(0))
	if e.hold(value); e.find(entries) < 0 {
		reached := survey{maps: map[uintptr]bool{}}
		must(reached.add(value, 0))
		if reached.maps[identityOf(entries)] {
			panic(plainError("a mapping cannot be put inside itself"))
		}
	}
	entries[key] = value
	return entries
}

type mergeFunction = func(into map[string]any, sources ...map[string]any) (any, error)

func (e *editor) merging(merge mergeFunction) mergeFunction {
	return func(into map[string]any, sources ...map[string]any) (any, error) {
		for _, source := range sources {
			source, err := e.apart(into, source)
			if err != nil {
				return nil, err
			}
			merged, err := merge(into, source)
			if err != nil {
				return nil, err
			}
			into, _ = merged.(map[string]any)
		}
		return into, nil
	}
}

// apart returns the source of a merge, or a copy of it where the original could make a cycle.
func (e *editor) apart(into, source map[string]any) (map[string]any, error) {
	written := survey{maps: map[uintptr]bool{}}
	if err := written.addWritten(reflect.ValueOf(into), reflect.ValueOf(source), 0); err != nil {
		return nil, err
	}
	if err := e.limits.spend(written.bytes); err != nil || len(written.maps) == 1 && e.find(into) >= 0 {
		return source, err
	}
	reached := survey{maps: map[uintptr]bool{}}
	if err := reached.add(source, 0); err != nil {
		return nil, err
	}
	// What goes into a mapping that is written twice is written to in its turn.
	risky := written.shared
	for target := range written.maps {
		risky = risky || reached.maps[target]
	}
	if !risky {
		return source, nil
	}
	return clone(source), e.limits.spend(reached.bytes)
}

// addWritten collects the mappings that a merge writes to: into, and those in it where the source has one too.
func (s *survey) addWritten(into, source reflect.Value, depth int) error {
	if s.bytes += itemBytes * source.Len(); s.bytes > MaxBytes {
		return errTooLarge
	}
	if depth > maxDepth {
		return errTooDeep
	}
	s.note(into)
	for key, theirs := range source.Seq2() {
		ours := into.MapIndex(key)
		if !ours.IsValid() {
			continue
		}
		if ours, theirs = reflect.ValueOf(ours.Interface()), reflect.ValueOf(theirs.Interface()); ours.Kind() == reflect.Map && theirs.Kind() == reflect.Map {
			if err := s.addWritten(ours, theirs, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
