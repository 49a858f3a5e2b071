package sveltos

import (
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"mooring.dev/mooring/api/v1alpha1"
)

// disarmed returns the fields of a spec that Sveltos can be told to delete; nil stands for an absent one.
// Sveltos runs the delete checks even when it deletes nothing, and they would never pass.
func disarmed() map[string]any {
	return map[string]any{"stopMatchingBehavior": string(v1alpha1.LeavePolicies), "preDeleteChecks": nil, "postDeleteChecks": nil}
}

func isDisarmed(spec map[string]any) bool {
	for name, value := range disarmed() {
		if !reflect.DeepEqual(spec[name], value) {
			return false
		}
	}
	return true
}

// disarmSpec changes the spec at a path, and returns what the fields were.
func disarmSpec(object *unstructured.Unstructured, path ...string) (earlier map[string]any) {
	fill(object.Object, map[string]any{}, path...)
	spec, earlier := mappingAt(object.Object, path...), map[string]any{}
	for name, value := range disarmed() {
		earlier[name] = spec[name]
		put(spec, name, value)
	}
	return earlier
}

// disarmProfile also keeps, on the profile, what a later run needs to convert it as it was.
func disarmProfile(profile *unstructured.Unstructured) error {
	if err := rearm(mappingAt(profile.Object, "spec"), profile.GetAnnotations()[earlierAnnotation]); err != nil {
		return err
	}
	earlier, err := json.Marshal(disarmSpec(profile, "spec"))
	annotate(profile, earlierAnnotation, string(earlier))
	return err
}

// rearm undoes disarmProfile, but for the fields that someone has set since.
func rearm(spec map[string]any, recorded string) error {
	if recorded == "" {
		return nil
	}
	var earlier map[string]any
	if err := utiljson.Unmarshal([]byte(recorded), &earlier); err != nil {
		return fmt.Errorf("it is damaged; put stopMatchingBehavior and the delete checks back, and remove it: %w", err)
	}
	for name, value := range disarmed() {
		if reflect.DeepEqual(spec[name], value) {
			put(spec, name, earlier[name])
		}
	}
	return nil
}

func put(spec map[string]any, name string, value any) {
	if delete(spec, name); value != nil && spec != nil {
		spec[name] = value
	}
}
