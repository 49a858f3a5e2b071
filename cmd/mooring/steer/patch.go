package steer

import (
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const pollInterval = 100 * time.Millisecond

// annotate sets an annotation, or removes it if value is nil. A namesake that has replaced the object refuses the patch.
func annotate(ctx context.Context, c client.Client, object client.Object, key string, value *string) error {
	type metadata struct {
		UID         types.UID          `json:"uid"`
		Annotations map[string]*string `json:"annotations"`
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {object.GetUID(), map[string]*string{key: value}}})
	if err != nil {
		return err
	}
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}
