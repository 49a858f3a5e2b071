package patch

import (
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// maxObjectBytes is checked after each operation, since each copy can double an object.
const maxObjectBytes = 8 << 20

// compileOperations compiles a JSON 6902 patch.
func compileOperations(list []any) (func(map[string]any) (map[string]any, error), error) {
	operations := make([]jsonpatch.Patch, len(list))
	for i, item := range list {
		encoded, _ := json.Marshal([]any{item}) // The decoder gives only what JSON can hold.
		var err error
		if operations[i], err = jsonpatch.DecodePatch(encoded); err != nil {
			return nil, fmt.Errorf("operation %d needs op (add, remove, replace, move, copy or test), path, and value or from", i+1)
		}
		if path, _ := operations[i][0].Path(); path != "" && path[0] != '/' {
			return nil, fmt.Errorf(`operation %d: its path must begin with "/"`, i+1)
		}
	}
	return func(object map[string]any) (map[string]any, error) { return applyOperations(operations, object) }, nil
}

func applyOperations(operations []jsonpatch.Patch, object map[string]any) (map[string]any, error) {
	encoded, err := json.Marshal(object)
	if err != nil {
		return nil, errors.New("the object is not valid JSON")
	}
	options := jsonpatch.NewApplyOptions()
	options.AllowMissingPathOnRemove = true
	for i, operation := range operations {
		var reason string
		switch encoded, err = operation.ApplyWithOptions(encoded, options); {
		case errors.Is(err, jsonpatch.ErrTestFailed):
			reason = "the value differs"
		case err != nil:
			reason = "the object has no such path"
		case len(encoded) > maxObjectBytes:
			reason = fmt.Sprintf("the object grows beyond %d MiB", maxObjectBytes>>20)
		default:
			continue
		}
		path, _ := operation[0].Path()
		return nil, fmt.Errorf("operation %d (%s %.200s): %s", i+1, operation[0].Kind(), path, reason)
	}
	var patched map[string]any
	if utiljson.Unmarshal(encoded, &patched) != nil || patched == nil {
		return nil, errors.New("the result is not an object")
	}
	return patched, nil
}
