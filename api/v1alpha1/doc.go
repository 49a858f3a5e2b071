// Package v1alpha1 holds Mooring's kinds, conditions and marker keys. It
// imports nothing else of Mooring's, so that hub, agent and CLI can all use it.
//
// +kubebuilder:object:generate=true
// +groupName=mooring.dev
package v1alpha1
