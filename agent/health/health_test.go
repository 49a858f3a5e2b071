package health_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
)

func TestOf(t *testing.T) {
	const (
		healthy, progressing, failed = v1alpha1.Healthy, v1alpha1.Progressing, v1alpha1.Failed

		oneReady    = `replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, currentReplicas: 1, fullyLabeledReplicas: 1`
		terminating = `metadata: {deletionTimestamp: "2020-01-01T00:00:00Z"}, `
	)
	is := func(condition string) string { return `conditions: [{type: ` + condition + `, status: "True"}]` }
	for _, c := range []struct {
		apiVersion, kind, rest string
		want                   v1alpha1.HealthState
	}{
		{"apps/v1", "Deployment", `status: {` + oneReady + `, ` + is("Available") + `}`, healthy},
		{"apps/v1", "Deployment", `metadata: {generation: 2}, status: {observedGeneration: 1, ` + oneReady + `, ` + is("Available") + `}`, progressing},
		{"apps/v1", "Deployment", `spec: {replicas: 0}, status: {` + is("Available") + `}`, healthy},
		{"apps/v1", "Deployment", `status: {conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, failed},
		{"apps/v1", "StatefulSet", `status: {` + oneReady + `}`, healthy},
		{"apps/v1", "StatefulSet", `status: {` + oneReady + `, currentRevision: a, updateRevision: b}`, progressing},
		{"apps/v1", "ReplicaSet", `status: {` + oneReady + `}`, healthy},
		{"apps/v1", "ReplicaSet", `status: {}`, progressing},
		{"apps/v1", "DaemonSet", `metadata: {generation: 1}, status: {observedGeneration: 1, desiredNumberScheduled: 0}`, healthy},
		{"apps/v1", "DaemonSet", `metadata: {generation: 1}, status: {observedGeneration: 1, desiredNumberScheduled: 2}`, progressing},
		{"v1", "Pod", `status: {phase: Running, ` + is("Ready") + `}`, healthy},
		{"v1", "Pod", `status: {phase: Succeeded}`, healthy},
		{"v1", "Pod", `status: {phase: Pending}`, progressing},
		{"v1", "Pod", `status: {phase: Failed}`, failed},
		{"v1", "Pod", `status: {phase: Running, containerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}}]}`, failed},
		{"v1", "PersistentVolumeClaim", `status: {phase: Bound}`, healthy},
		{"v1", "PersistentVolumeClaim", `status: {phase: Pending}`, progressing},
		{"v1", "Service", `spec: {type: ClusterIP}`, healthy},
		{"v1", "Service", `spec: {type: LoadBalancer}`, progressing},
		{"v1", "ConfigMap", `data: {}`, healthy},
		{"v1", "Secret", `data: {}`, healthy},
		{"policy/v1", "PodDisruptionBudget", `metadata: {generation: 1}, status: {observedGeneration: 1}`, healthy},
		{"policy/v1", "PodDisruptionBudget", `metadata: {generation: 2}, status: {observedGeneration: 1}`, progressing},
		{"batch/v1", "CronJob", `spec: {}`, healthy},
		{"batch/v1", "Job", `status: {` + is("Complete") + `}`, healthy},
		{"batch/v1", "Job", terminating + `status: {` + is("Complete") + `}`, healthy},
		{"batch/v1", "Job", `status: {startTime: "2020-01-01T00:00:00Z", active: 1}`, progressing},
		{"batch/v1", "Job", `spec: {suspend: true}, status: {` + is("Suspended") + `}`, healthy},
		{"batch/v1", "Job", `status: {` + is("Failed") + `}`, failed},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", `status: {` + is("Established") + `}`, healthy},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", `status: {}`, progressing},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", `status: {conditions: [{type: NamesAccepted, status: "False"}]}`, failed},
		{"apiregistration.k8s.io/v1", "APIService", `status: {` + is("Available") + `}`, healthy},
		{"apiregistration.k8s.io/v1", "APIService", `status: {conditions: [{type: Available, status: "False"}]}`, progressing},
		{"networking.k8s.io/v1", "Ingress", `status: {loadBalancer: {ingress: [{hostname: example.com}]}}`, healthy},
		{"networking.k8s.io/v1", "Ingress", `status: {loadBalancer: {}}`, progressing},
		{"route.openshift.io/v1", "Route", `status: {ingress: [{}, {` + is("Admitted") + `}]}`, healthy},
		{"route.openshift.io/v1", "Route", `status: {ingress: [{conditions: [{type: Admitted, status: "False"}]}]}`, progressing},
		{"example.com/v1", "Widget", `spec: {}`, healthy},
		{"example.com/v1", "Widget", terminating + `spec: {}`, progressing},
		{"example.com/v1", "Widget", `status: {conditions: [{type: Ready, status: "False"}]}`, progressing},
		{"example.com/v1", "Widget", `status: {` + is("Stalled") + `}`, failed},
		{"example.com/v1", "Widget", `status: {conditions: nonsense}`, progressing},
	} {
		t.Run(c.kind, func(t *testing.T) {
			g := NewWithT(t)
			object := &unstructured.Unstructured{}
			g.Expect(yaml.Unmarshal([]byte(`{apiVersion: `+c.apiVersion+`, kind: `+c.kind+`, `+c.rest+`}`), object)).To(Succeed())

			verdict := health.Of(object)

			g.Expect(verdict.State).To(Equal(c.want), "%s: %s", c.rest, verdict.Message)
			if c.want != healthy {
				g.Expect(verdict.Message).NotTo(BeEmpty(), c.rest)
				g.Expect(health.Readable(v1alpha1.ObjectKey{Group: object.GroupVersionKind().Group, Kind: c.kind})).To(BeTrue())
			}
		})
	}
}

func TestSecretsAreNeverRead(t *testing.T) {
	NewWithT(t).Expect(health.Readable(v1alpha1.ObjectKey{Kind: "Secret"})).To(BeFalse())
}
