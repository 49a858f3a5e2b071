// Package health says whether an object does its job. It follows kstatus, and
// adds rules where kstatus would call an object current too soon.
package health

import (
	"cmp"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
)

const maxMessageRunes = 200

// Verdict is an object's health, with the reason unless it is healthy.
type Verdict struct {
	State   v1alpha1.HealthState
	Message string
}

// Fine is the verdict on a healthy object.
func Fine() Verdict { return Verdict{State: v1alpha1.Healthy} }

// Gone is the verdict on an object that does not exist.
func Gone() Verdict { return Verdict{v1alpha1.Missing, "it does not exist"} }

// Healthy reports whether the object does its job.
func (v Verdict) Healthy() bool { return v.State == v1alpha1.Healthy }

// Readable reports whether objects of the key's kind have health to read.
// The others are healthy by existing, and are watched by their metadata alone.
func Readable(key v1alpha1.ObjectKey) bool {
	switch key.Group {
	case "":
		return !key.Is("ConfigMap", "Secret", "ServiceAccount", "Namespace", "LimitRange", "ResourceQuota",
			"Endpoints", "PodTemplate", "PersistentVolume")
	case "rbac.authorization.k8s.io", "admissionregistration.k8s.io", "scheduling.k8s.io", "storage.k8s.io",
		"node.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "flowcontrol.apiserver.k8s.io":
		return false
	case "networking.k8s.io":
		return key.Kind == "Ingress"
	default:
		return !key.Is("CronJob.batch")
	}
}

// Of judges a whole object.
func Of(object *unstructured.Unstructured) Verdict {
	if settled, ok := atRest(object); ok {
		return settled
	}
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return verdict(v1alpha1.Progressing, "its status cannot be read: "+err.Error())
	case result.Status == status.FailedStatus:
		return verdict(v1alpha1.Failed, cmp.Or(result.Message, "its conditions say that it has failed"))
	case result.Status != status.CurrentStatus:
		return verdict(v1alpha1.Progressing, cmp.Or(result.Message, "its conditions say that it is not ready"))
	}
	if missing := stillMissing(object); missing != "" {
		return verdict(v1alpha1.Progressing, missing)
	}
	return Fine()
}

// atRest judges the Jobs and Pods that no longer run. To kstatus a finished Job
// is terminating while its TTL removes it, a suspended one has yet to start,
// and a failed Pod is current.
func atRest(object *unstructured.Unstructured) (Verdict, bool) {
	switch object.GroupVersionKind().GroupKind().String() {
	case v1alpha1.KindJob:
		suspended, _, _ := unstructured.NestedBool(object.Object, "spec", "suspend")
		if hasCondition(object.Object, "Failed", "status", "conditions") {
			return verdict(v1alpha1.Failed, "the Job has failed"), true
		}
		return Fine(), suspended || hasCondition(object.Object, "Complete", "status", "conditions")
	case "Pod":
		phase, _, _ := unstructured.NestedString(object.Object, "status", "phase")
		return verdict(v1alpha1.Failed, "the Pod has failed"), phase == "Failed"
	}
	return Verdict{}, false
}

func verdict(state v1alpha1.HealthState, message string) Verdict {
	if runes := []rune(message); len(runes) > maxMessageRunes {
		message = string(runes[:maxMessageRunes]) + "…"
	}
	return Verdict{state, strings.TrimSpace(message)}
}

// stillMissing says what an object that kstatus calls current has yet to reach.
func stillMissing(object *unstructured.Unstructured) string {
	switch object.GroupVersionKind().GroupKind().String() {
	case v1alpha1.KindJob:
		return "the Job has not completed"
	case "APIService.apiregistration.k8s.io":
		if !hasCondition(object.Object, "Available", "status", "conditions") {
			return "the API is not available"
		}
	case "Ingress.networking.k8s.io":
		if len(items(object.Object, "status", "loadBalancer", "ingress")) == 0 {
			return "no ingress controller has given it an address"
		}
	case "Route.route.openshift.io":
		for _, router := range items(object.Object, "status", "ingress") {
			if hasCondition(router, "Admitted", "conditions") {
				return ""
			}
		}
		return "no router has admitted it"
	}
	return ""
}

func hasCondition(parent map[string]any, conditionType string, path ...string) bool {
	for _, condition := range items(parent, path...) {
		if condition["type"] == conditionType && condition["status"] == "True" {
			return true
		}
	}
	return false
}

func items(parent map[string]any, path ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(parent, path...)
	list, _ := value.([]any)
	var found []map[string]any
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			found = append(found, fields)
		}
	}
	return found
}
