package compose

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/shard"
)

// The questions that a template or a chart can ask. The last three are followed by what they are about.
const (
	askCluster     = "cluster"
	askKubeVersion = "kubeVersion"
	askAllAPIs     = "apis"
	askResourceIDs = "resources"
	askAPI         = "api:"
	askResource    = "resource:"
	askClusterAPI  = "clusterAPI:"
)

// facts answers those questions, each with a short text that changes when the answer does.
type facts struct {
	request     *Request
	resources   map[string]*resource
	lastAsked   map[string]string
	clusterHash func() (string, error)
	// clusterAPI holds the Cluster API objects that were asked for, by the field under which templates see them.
	clusterAPI map[string]map[string]any
}

func newFacts(request *Request) *facts {
	f := &facts{request: request, resources: map[string]*resource{}}
	f.clusterHash = sync.OnceValues(f.hashCluster)
	return f
}

func (f *facts) hashCluster() (string, error) {
	// A returning hub registers the cluster anew, and that alone must not replace generated passwords.
	cluster := f.cluster()
	cluster.UID, cluster.CreationTimestamp = "", metav1.Time{}
	encoded, err := json.Marshal(cluster)
	if v1alpha1.MirrorOf(f.request.Cluster) != nil {
		return render.Hash(encoded, []byte(v1alpha1.MirrorAnnotation)), err
	}
	return render.Hash(encoded), err
}

func (f *facts) answer(ctx context.Context, question string) (string, error) {
	if api, ok := strings.CutPrefix(question, askAPI); ok {
		served, err := f.request.Capabilities.Serves(ctx, api)
		return strconv.FormatBool(served), err
	}
	if id, ok := strings.CutPrefix(question, askResource); ok && f.resources[id] != nil {
		return f.resources[id].hash, nil
	}
	if path, ok := strings.CutPrefix(question, askClusterAPI); ok {
		return f.answerClusterAPI(ctx, path)
	}
	switch question {
	case askCluster:
		return f.clusterHash()
	case askKubeVersion:
		return f.request.Connection.Identity.Version, nil
	case askAllAPIs:
		all, err := f.request.Capabilities.All(ctx)
		return render.Hash(all...), err
	case askResourceIDs:
		return render.Hash(f.resourceIDs()...), nil
	}
	return "", nil
}

// confirm reports whether questions that were asked before still have the same answers.
func (f *facts) confirm(ctx context.Context, asked map[string]string) (bool, error) {
	for question, then := range asked {
		if now, err := f.answer(ctx, question); err != nil {
			return false, unanswered(err)
		} else if now != then {
			return false, nil
		}
	}
	return true, nil
}

// unanswered blames the workload cluster, unless the error is about an object on the hub.
func unanswered(err error) error {
	if _, sorted := errors.AsType[*problem.Problem](err); sorted {
		return err
	}
	return problem.Again(v1alpha1.ReasonClusterNotReady, "%v", err)
}

// cluster returns the WorkloadCluster without what changes by itself, and without how the hub goes about serving it.
func (f *facts) cluster() *v1alpha1.WorkloadCluster {
	whole := f.request.Cluster
	cluster := &v1alpha1.WorkloadCluster{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion().String(), Kind: "WorkloadCluster"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: whole.Namespace, Name: whole.Name, UID: whole.UID, CreationTimestamp: whole.CreationTimestamp,
			Labels: shard.Unmarked(whole.Labels), Annotations: shard.Unmarked(whole.Annotations),
		},
		Spec: v1alpha1.WorkloadClusterSpec{KubeconfigRef: whole.Spec.KubeconfigRef, Data: whole.Spec.Data, Agent: whole.Spec.Agent},
	}
	delete(cluster.Annotations, corev1.LastAppliedConfigAnnotation)
	delete(cluster.Annotations, v1alpha1.MirrorAnnotation)
	return cluster
}

func (f *facts) clusterFields() map[string]any {
	cluster, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(f.cluster()) // Our own types always convert.
	delete(cluster, "status")
	return cluster
}

func (f *facts) resourceIDs() []string { return slices.Sorted(maps.Keys(f.resources)) }

// asking serves one render as its environment, and notes what it is asked.
type asking struct {
	*facts
	answerNow func(question string) (string, error)
	allAPIs   func() ([]string, error)
	heldUp    func()

	// A chart that has run out of time may still be asking.
	mu    sync.Mutex
	asked map[string]string
	err   error
}

func (f *facts) ask(ctx context.Context) *asking {
	return &asking{
		facts: f, asked: map[string]string{}, heldUp: func() {},
		answerNow: func(question string) (string, error) { return f.answer(ctx, question) },
		allAPIs:   func() ([]string, error) { return f.request.Capabilities.All(ctx) },
	}
}

// timed is deferred, and its result called, around whatever may wait for the cluster.
func (a *asking) timed() (stop func() bool) {
	const slowAnswer = 500 * time.Millisecond
	return time.AfterFunc(slowAnswer, a.heldUp).Stop
}

func (a *asking) note(question string) string {
	defer a.timed()()
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, known := a.asked[question]; !known && a.err == nil {
		a.asked[question], a.err = a.answerNow(question)
	}
	return a.asked[question]
}

// done returns what was asked. If a question went unanswered, the render is worthless.
func (a *asking) done() (map[string]string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err != nil {
		return nil, unanswered(a.err)
	}
	// A source's templates mostly ask the same, and a map for each would be the bulk of a large fleet's memory.
	if a.lastAsked == nil || !maps.Equal(a.lastAsked, a.asked) {
		a.lastAsked = maps.Clone(a.asked)
	}
	return a.lastAsked, nil
}

func (a *asking) Cluster() map[string]any {
	a.note(askCluster)
	return a.clusterFields()
}

func (a *asking) Resource(id string) map[string]any {
	if a.note(askResource+id) == "" {
		return nil
	}
	return a.resources[id].content
}

func (a *asking) ResourceIDs() []string {
	a.note(askResourceIDs)
	return a.resourceIDs()
}

func (a *asking) Serves(api string) bool { return a.note(askAPI+api) == "true" }

func (a *asking) KubeVersion() string { return a.note(askKubeVersion) }

func (a *asking) APIVersions() []string {
	a.note(askAllAPIs)
	all, err := a.allAPIs()
	if err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.err = err
	}
	return all
}
