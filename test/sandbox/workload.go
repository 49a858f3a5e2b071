package sandbox

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type workloadKind string

const (
	deploymentKind  workloadKind = "Deployment"
	statefulSetKind workloadKind = "StatefulSet"
	daemonSetKind   workloadKind = "DaemonSet"
)

// Workload names an object whose status the sandbox can write.
type Workload struct {
	kind workloadKind
	name cache.ObjectName
}

// Deployment names a Deployment.
func Deployment(namespace, name string) Workload {
	return Workload{deploymentKind, cache.NewObjectName(namespace, name)}
}

// StatefulSet names a StatefulSet.
func StatefulSet(namespace, name string) Workload {
	return Workload{statefulSetKind, cache.NewObjectName(namespace, name)}
}

// DaemonSet names a DaemonSet.
func DaemonSet(namespace, name string) Workload {
	return Workload{daemonSetKind, cache.NewObjectName(namespace, name)}
}

func (w Workload) String() string { return fmt.Sprintf("%s %s", w.kind, w.name) }

func (c *Cluster) readWorkload(ctx context.Context, w Workload) (client.Object, error) {
	apps := c.standIn.client.AppsV1()
	switch w.kind {
	case statefulSetKind:
		return apps.StatefulSets(w.name.Namespace).Get(ctx, w.name.Name, metav1.GetOptions{})
	case daemonSetKind:
		return apps.DaemonSets(w.name.Namespace).Get(ctx, w.name.Name, metav1.GetOptions{})
	default:
		return apps.Deployments(w.name.Namespace).Get(ctx, w.name.Name, metav1.GetOptions{})
	}
}

// writeStatus writes the status that the controller-manager would, unless the workload has it.
func (c *Cluster) writeStatus(ctx context.Context, live client.Object, available bool) (err error) {
	apps := c.standIn.client.AppsV1()
	options := metav1.UpdateOptions{FieldManager: "kube-controller-manager"}
	switch w := live.DeepCopyObject().(type) {
	case *appsv1.Deployment:
		if replace(&w.Status, deploymentStatus(w, available)) {
			_, err = apps.Deployments(w.Namespace).UpdateStatus(ctx, w, options)
		}
	case *appsv1.StatefulSet:
		if replace(&w.Status, statefulSetStatus(w, available)) {
			_, err = apps.StatefulSets(w.Namespace).UpdateStatus(ctx, w, options)
		}
	case *appsv1.DaemonSet:
		if replace(&w.Status, daemonSetStatus(w, available)) {
			_, err = apps.DaemonSets(w.Namespace).UpdateStatus(ctx, w, options)
		}
	}
	return err
}

func replace[Status any](status *Status, wanted Status) (changed bool) {
	changed = !equality.Semantic.DeepEqual(*status, wanted)
	*status = wanted
	return changed
}

func readyPods(pods int32, available bool) int32 {
	if available {
		return pods
	}
	return 0
}

func deploymentStatus(d *appsv1.Deployment, available bool) appsv1.DeploymentStatus {
	pods := ptr.Deref(d.Spec.Replicas, 1)
	ready := readyPods(pods, available)
	availability := appsv1.DeploymentCondition{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable"}
	if !available {
		availability.Status, availability.Reason = corev1.ConditionFalse, "MinimumReplicasUnavailable"
	}
	return appsv1.DeploymentStatus{
		ObservedGeneration:  d.Generation,
		Replicas:            pods,
		UpdatedReplicas:     pods,
		ReadyReplicas:       ready,
		AvailableReplicas:   ready,
		UnavailableReplicas: pods - ready,
		Conditions: []appsv1.DeploymentCondition{
			availability,
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
}

func statefulSetStatus(s *appsv1.StatefulSet, available bool) appsv1.StatefulSetStatus {
	pods := ptr.Deref(s.Spec.Replicas, 1)
	ready := readyPods(pods, available)
	revision := fmt.Sprintf("%s-%d", s.Name, s.Generation)
	return appsv1.StatefulSetStatus{
		ObservedGeneration: s.Generation,
		Replicas:           pods,
		CurrentReplicas:    pods,
		UpdatedReplicas:    pods,
		ReadyReplicas:      ready,
		AvailableReplicas:  ready,
		CurrentRevision:    revision,
		UpdateRevision:     revision,
	}
}

func daemonSetStatus(d *appsv1.DaemonSet, available bool) appsv1.DaemonSetStatus {
	const nodes = 1
	ready := readyPods(nodes, available)
	return appsv1.DaemonSetStatus{
		ObservedGeneration:     d.Generation,
		DesiredNumberScheduled: nodes,
		CurrentNumberScheduled: nodes,
		UpdatedNumberScheduled: nodes,
		NumberReady:            ready,
		NumberAvailable:        ready,
		NumberUnavailable:      nodes - ready,
	}
}
