// Package health says whether an object does its job. It follows kstatus, and
// adds rules where kstatus would call an object current too soon.
package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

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
		reached := progressOf(object).Conditions
		if reached.hold("Failed") {
			return verdict(v1alpha1.Failed, "the Job has failed"), true
		}
		return Fine(), suspended || reached.hold("Complete")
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
		if !progressOf(object).Conditions.hold("Available") {
			return "the API is not available"
		}
	case "Ingress.networking.k8s.io":
		if len(progressOf(object).LoadBalancer.Ingress) == 0 {
			return "no ingress controller has given it an address"
		}
	case "Route.route.openshift.io":
		for _, router := range progressOf(object).Routers {
			if router.Conditions.hold("Admitted") {
				return ""
			}
		}
		return "no router has admitted it"
	}
	return ""
}

// progress is what the rules above read of a status.
type progress struct {
	Conditions   conditions `json:"conditions"`
	LoadBalancer struct {
		Ingress []struct{} `json:"ingress"`
	} `json:"loadBalancer"`
	Routers []struct {
		Conditions conditions `json:"conditions"`
	} `json:"ingress"`
}

type conditions []status.BasicCondition

func (all conditions) hold(conditionType string) bool {
	return slices.ContainsFunc(all, func(c status.BasicCondition) bool { return c.Type == conditionType && c.Status == "True" })
}

func progressOf(object *unstructured.Unstructured) (read progress) {
	fields, _ := object.Object["status"].(map[string]any)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &read) // What is malformed has not been reached.
	return read
}
