package template

import "reflect"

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

func (s *survey) note(entries reflect.Value) {
	if s.maps != nil && !entries.IsNil() {
		s.shared = s.shared || s.maps[entries.Pointer()]
		s.maps[entries.Pointer()] = true
	}
}

func (s *survey) addMap(entries reflect.Value, depth int) error {
	s.note(entries)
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
