package credential

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// originSuffix makes the key that says which original a renewed kubeconfig came from.
const originSuffix = ".from"

// Secret is a cluster's kubeconfig Secret, as it was read.
type Secret struct {
	client.ObjectKey
	Ref     v1alpha1.KubeconfigRef
	Renewal *v1alpha1.TokenRenewal
	Data    map[string][]byte
}

// Kubeconfig returns the renewed kubeconfig, unless that has expired or its original has changed.
func (s Secret) Kubeconfig(now time.Time) string {
	if s.renewsApart() && string(s.Data[s.Renewal.KubeconfigKeyName+originSuffix]) == s.origin() {
		if renewed := parse(string(s.Data[s.Renewal.KubeconfigKeyName])); now.Before(renewed.claims.end()) {
			return renewed.text
		}
	}
	return string(s.Data[s.Ref.Key])
}

func (s Secret) renewsApart() bool {
	return s.Renewal != nil && s.Renewal.KubeconfigKeyName != s.Ref.Key
}

func (s Secret) origin() string { return s.Ref.Key + " " + render.Hash(s.Data[s.Ref.Key]) }

// store writes a renewed kubeconfig, unless someone has replaced the original meanwhile.
func (s Secret) store(ctx context.Context, hub client.Writer, renewed string) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value []byte `json:"value"`
	}
	key := s.Renewal.KubeconfigKeyName
	operations := []operation{{"test", "/data/" + s.Ref.Key, s.Data[s.Ref.Key]}, {"add", "/data/" + key, []byte(renewed)}}
	if s.renewsApart() {
		if other, _, taken := strings.Cut(string(s.Data[key+originSuffix]), " "); taken && other != s.Ref.Key && s.Data[other] != nil {
			return fmt.Errorf("the key %s of Secret %s takes the renewals of its key %s; set another kubeconfigKeyName", key, s.ObjectKey, other)
		}
		operations = append(operations, operation{"add", "/data/" + key + originSuffix, []byte(s.origin())})
	}
	patch, _ := json.Marshal(operations) // They are strings and bytes.
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name}}
	if err := hub.Patch(ctx, secret, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return fmt.Errorf("cannot write Secret %s: %w", s.ObjectKey, err)
	}
	return nil
}
