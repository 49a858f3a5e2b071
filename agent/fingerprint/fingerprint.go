// Package fingerprint condenses what must not change about a delivered object.
//
// When anyone changes or removes a field that the hub applied, the API server
// takes that field out of the hub's managedFields entry. A hash of that entry
// therefore shows drift without any desired state or Secret content, and is
// unmoved by defaulting, admission and other controllers' fields.
package fingerprint

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
)

// Of returns an object's fingerprint. Besides our own entry it covers what
// else the hub must hear of: additions by hand, a pending deletion, a
// suspension, and an autoscaler's loss of the replicas that were yielded to it.
// The generation is left out, as other managers move it too.
func Of(key v1alpha1.ObjectKey, object metav1.Object, tools fields.Tools) string {
	entries := object.GetManagedFields()
	text := fmt.Appendf(nil, "%s %t %q\n",
		object.GetUID(), object.GetDeletionTimestamp() != nil, object.GetAnnotations()[v1alpha1.SuspendAnnotation])
	for i := range entries {
		entry := &entries[i]
		if tools.Autoscales(entry) {
			text = append(text, "autoscaled\n"...)
		}
		if !fields.IsOurs(entry) && !appliesStringData(key, entry) {
			continue
		}
		if entry.Time != nil {
			text = fmt.Appendf(text, "%d\n", entry.Time.Unix())
		}
		// Clients order the raw set differently; encoding a parsed one cannot fail.
		set, _ := fields.SetOf(entry).ToJSON()
		text = append(text, set...)
	}
	added, _ := tools.Additions(key, entries).All().ToJSON()
	sum := sha256.Sum256(append(text, added...))
	return hex.EncodeToString(sum[:8])
}

// appliesStringData picks the one write that changes a field of ours without taking it.
func appliesStringData(key v1alpha1.ObjectKey, entry *metav1.ManagedFieldsEntry) bool {
	return key.Is(v1alpha1.KindSecret) && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:stringData"`))
}
