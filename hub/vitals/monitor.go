package vitals

import (
	"context"
	"reflect"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/flowcontrol"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/problem"
)

const (
	firstRerun = 2 * time.Second
	slowRerun  = 30 * time.Second
	// These bound the lists that objects which keep changing cause.
	runsPerSecond, runBurst = 0.1, 5
)

// Verdict is what is known of a cluster. Until enough is, its fields are empty.
type Verdict struct {
	Connection v1alpha1.ConnectionStatus
	// Live is set while the liveness checks pass, and Failure once they have failed often enough.
	Live    bool
	Failure string
}

// Monitor judges one cluster. It is the connect.Vitals of that cluster's link.
type Monitor struct {
	changed func()

	mu                  sync.Mutex
	readiness, liveness checkList
	// replaced is closed when the liveness checks are.
	replaced chan struct{}
	// admitted is the ID of the cluster that has been connected before.
	admitted            string
	threshold, failures int
	verdict             Verdict
}

// NewMonitor returns a monitor that calls changed when it has a new verdict.
func NewMonitor(changed func()) *Monitor {
	return &Monitor{changed: changed, replaced: make(chan struct{})}
}

// Configure takes a cluster's settings.
func (m *Monitor) Configure(cluster *v1alpha1.WorkloadCluster) {
	m.mu.Lock()
	defer m.mu.Unlock()
	spec := &cluster.Spec
	m.admitted, m.threshold = cluster.Status.ClusterID, int(spec.ConsecutiveFailureThreshold)
	if m.failures > 0 && m.failures >= m.threshold {
		m.verdict.Connection = v1alpha1.ConnectionDown
	}
	if !reflect.DeepEqual(m.readiness.specs, spec.ReadinessChecks) {
		m.readiness = compile("readinessChecks", spec.ReadinessChecks)
	}
	if !reflect.DeepEqual(m.liveness.specs, spec.LivenessChecks) {
		m.liveness = compile("livenessChecks", spec.LivenessChecks)
		m.failures, m.verdict = 0, Verdict{}
		close(m.replaced)
		m.replaced = make(chan struct{})
	}
}

// Verdict returns what is known.
func (m *Monitor) Verdict() Verdict {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.verdict
}

// Admit implements connect.Vitals. A cluster that was connected before is not held back again, which would stop its repair.
func (m *Monitor) Admit(ctx context.Context, cluster *connect.Connection) error {
	m.mu.Lock()
	readiness, known := m.readiness, m.admitted == string(cluster.Identity.UID)
	if len(m.liveness.specs) == 0 {
		m.failures, m.verdict = 0, Verdict{Connection: v1alpha1.ConnectionHealthy}
	}
	m.mu.Unlock()
	if !known {
		if failure := readiness.run(ctx, cluster, func(scope) {}); failure != nil {
			return failure
		}
	}
	return nil
}

// Lost implements connect.Vitals.
func (m *Monitor) Lost() {
	m.judge(func() {
		m.verdict.Live, m.verdict.Failure = false, ""
		if m.failures++; m.failures >= m.threshold {
			m.verdict.Connection = v1alpha1.ConnectionDown
		}
	})
}

func (m *Monitor) judge(edit func()) {
	m.mu.Lock()
	before := m.verdict
	edit()
	differs := before != m.verdict
	m.mu.Unlock()
	if differs {
		m.changed()
	}
}

// Attend implements connect.Vitals.
func (m *Monitor) Attend(ctx context.Context, cluster *connect.Connection) {
	for ctx.Err() == nil {
		m.mu.Lock()
		checks, replaced := m.liveness, m.replaced
		m.mu.Unlock()
		current, stop := context.WithCancel(ctx)
		go m.keepChecking(current, cluster, checks, replaced)
		select {
		case <-ctx.Done():
		case <-replaced:
		}
		stop()
	}
}

func (m *Monitor) keepChecking(ctx context.Context, cluster *connect.Connection, checks checkList, replaced chan struct{}) {
	touched, watched := make(chan struct{}, 1), map[scope]bool{}
	pace := flowcontrol.NewTokenBucketRateLimiter(runsPerSecond, runBurst)
	for pace.Wait(ctx) == nil {
		failure := checks.run(ctx, cluster, func(within scope) {
			if !watched[within] {
				watched[within] = true
				go within.watch(ctx, cluster, touched)
			}
		})
		var rerun <-chan time.Time
		news := touched
		m.judge(func() {
			switch {
			case ctx.Err() != nil || m.replaced != replaced:
			case failure == nil:
				m.failures, m.verdict = 0, Verdict{Connection: v1alpha1.ConnectionHealthy, Live: true}
			default:
				m.failures++
				rerun = time.After(problem.Backoff(m.failures, firstRerun, slowRerun))
				if m.failures >= m.threshold || failure.Sort == problem.Stalled {
					m.verdict = Verdict{Connection: v1alpha1.ConnectionDown, Failure: failure.Message}
				} else {
					news = nil // A burst of changes must not use up the threshold.
				}
			}
		})
		select {
		case <-ctx.Done():
		case <-news:
		case <-rerun:
		}
	}
}

func (s scope) watch(ctx context.Context, cluster *connect.Connection, touched chan<- struct{}) {
	touch := func(event struct{}) {
		select {
		case touched <- event:
		default:
		}
	}
	follow.Run(ctx, cluster.Metadata.Resource(s.resource).Namespace(s.namespace), follow.Stream[*metav1.PartialObjectMetadata, struct{}]{
		Name: s.name, Labels: s.labels,
		Reduce:  func(*metav1.PartialObjectMetadata) struct{} { return struct{}{} },
		Listed:  func([]struct{}, string) { touch(struct{}{}) },
		Changed: touch,
		Deleted: touch,
	})
}
