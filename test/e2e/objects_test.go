//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

func newScheme() *runtime.Scheme {
	kinds := runtime.NewScheme()
	Expect(scheme.AddToScheme(kinds)).To(Succeed())
	Expect(v1alpha1.AddToScheme(kinds)).To(Succeed())
	return kinds
}

// read returns a function that gets an object, for Eventually.
func read[T any, P interface {
	*T
	client.Object
}](c *cluster, namespace, name string) func() (P, error) {
	return func() (P, error) {
		object := P(new(T))
		return object, c.client.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, object)
	}
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// pods leaves out those that are being deleted.
func (c *cluster) pods(namespace string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := c.client.List(context.Background(), &list, client.InNamespace(namespace))
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }), err
}

// greetings returns a function that asks each server in a namespace for its greeting.
func (c *cluster) greetings(namespace string) func() ([]string, error) {
	return func() (answers []string, err error) {
		pods, err := c.pods(namespace)
		if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			if pod.Labels["app"] == "" {
				continue
			}
			// A pod that has just ended leaves the request unanswered.
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
			answer, err := c.clientset.CoreV1().Pods(namespace).ProxyGet("http", pod.Name, "8080", "/", nil).DoRaw(ctx)
			if cancel(); err != nil {
				return nil, fmt.Errorf("pod %s in %s: %w", pod.Name, c.name, err)
			}
			answers = append(answers, string(answer))
		}
		return answers, nil
	}
}

func (c *cluster) logs(pod corev1.Pod) (string, error) {
	text, err := c.clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(context.Background())
	return string(text), err
}

func (c *cluster) awaitRollout(namespace, name string) {
	GinkgoHelper()
	Eventually(read[appsv1.Deployment](c, namespace, name)).Should(beRolledOut(), "%s/%s in %s", namespace, name, c.name)
}

// footprint changes if anyone recreates or changes what is in a namespace, or restarts a pod there.
// A status is no part of it, and a ConfigMap that was tampered with and repaired counts as unchanged.
func (c *cluster) footprint(namespace string) string {
	GinkgoHelper()
	return c.kubectl("-n", namespace, "get", "configmaps,deployments,jobs,pods", "--no-headers", "-o",
		"custom-columns=:.kind,:.metadata.name,:.metadata.uid,:.metadata.generation,:.data.GREETING,:.status.containerStatuses[*].restartCount") + "\n" +
		c.kubectl("-n", namespace, "get", "secrets,services", "--no-headers", "-o",
			"custom-columns=:.kind,:.metadata.name,:.metadata.resourceVersion")
}

func beRolledOut() types.GomegaMatcher {
	return WithTransform(func(d *appsv1.Deployment) string {
		want, s := *d.Spec.Replicas, d.Status
		if s.ObservedGeneration == d.Generation && s.Replicas == want && s.UpdatedReplicas == want && s.AvailableReplicas == want {
			return "rolled out"
		}
		return fmt.Sprintf("generation %d wants %d replicas, and has %+v", d.Generation, want, s)
	}, Equal("rolled out"))
}

func haveRestarted() types.GomegaMatcher {
	return HaveField("Status.ContainerStatuses", ContainElement(HaveField("RestartCount", BeNumerically(">", 0))))
}

// haveCondition matches one of our kinds by the start of "Status Reason: message" in a condition of its current generation.
func haveCondition(conditionType, start string) types.GomegaMatcher {
	return WithTransform(func(object client.Object) (string, error) {
		var view struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		if err := json.Unmarshal(must(json.Marshal(object)), &view); err != nil {
			return "", err
		}
		condition := meta.FindStatusCondition(view.Status.Conditions, conditionType)
		if condition == nil || condition.ObservedGeneration != object.GetGeneration() {
			return "no current " + conditionType + " condition", nil
		}
		return fmt.Sprintf("%s %s: %s", condition.Status, condition.Reason, condition.Message), nil
	}, HavePrefix(start))
}

func beReady() types.GomegaMatcher { return haveCondition(v1alpha1.ReadyCondition, "True") }
