package metrics

import (
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/version"
)

const (
	// maxKinds bounds the label kind, as workload clusters can define any number of them.
	maxKinds  = 100
	otherKind = "other"
)

// Meters counts what happens to deliveries.
type Meters struct {
	drift           *prometheus.CounterVec
	repairs         prometheus.Histogram
	rolloutsStarted prometheus.Counter
	rollouts        prometheus.Histogram

	mu    sync.Mutex
	kinds map[string]bool
}

// Install adds the hub's metrics to those that the manager serves. It can be called once in a process.
func Install(mgr manager.Manager, role shard.Role) (*Meters, error) {
	registry := ctrlmetrics.Registry
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "mooring_build_info", Help: "The hub's version.", ConstLabels: prometheus.Labels{"version": version.String()},
	})
	build.Set(1)
	return NewMeters(registry), errors.Join(
		registry.Register(build),
		registry.Register(newCensus(mgr.GetCache(), mgr.Elected(), role)),
		countRequests(registry, mgr.GetConfig()),
	)
}

// NewMeters returns meters that stand at zero.
func NewMeters(registry prometheus.Registerer) *Meters {
	add := promauto.With(registry)
	m := &Meters{
		kinds: map[string]bool{},
		drift: add.NewCounterVec(prometheus.CounterOpts{
			Name: "mooring_drift_total", Help: "Drift that was found, by the object's kind and what came of it.",
		}, []string{"kind", "outcome"}),
		repairs: add.NewHistogram(prometheus.HistogramOpts{
			Name: "mooring_repair_duration_seconds", Help: "Time from the detection of drift to its repair.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60},
		}),
		rolloutsStarted: add.NewCounter(prometheus.CounterOpts{
			Name: "mooring_rollouts_started_total", Help: "Revisions that the hub began to apply to a cluster.",
		}),
		rollouts: add.NewHistogram(prometheus.HistogramOpts{
			Name: "mooring_rollout_duration_seconds", Help: "Time from the start of a rollout on a cluster until it was applied and healthy.",
			Buckets: []float64{.1, .5, 1, 5, 15, 30, 60, 120, 300, 900, 3600},
		}),
	}
	m.drift.WithLabelValues(otherKind, string(v1alpha1.DriftRepaired)) // Shows "no drift" as zero rather than as no data.
	return m
}

// Drifted counts the drift that one pass has found.
func (m *Meters) Drifted(found []v1alpha1.Drift) {
	for _, drift := range found {
		m.drift.WithLabelValues(m.kindLabel(drift.Object.Kind), string(drift.Outcome)).Inc()
		if drift.RepairedAt != nil {
			// The first time is by the agent's clock, which may be ahead.
			m.repairs.Observe(max(0, drift.RepairedAt.Sub(drift.DetectedAt.Time).Seconds()))
		}
	}
}

func (m *Meters) kindLabel(kind string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.kinds[kind] && len(m.kinds) >= maxKinds {
		return otherKind
	}
	m.kinds[kind] = true
	return kind
}

// Rollout times the rollout of one profile on one cluster. In its zero value none is under way.
type Rollout struct {
	revision string
	began    time.Time
}

// RolloutStarted counts a revision once, however many passes it takes.
func (m *Meters) RolloutStarted(rollout *Rollout, revision string) {
	if rollout.revision != revision {
		*rollout = Rollout{revision, time.Now()}
		m.rolloutsStarted.Inc()
	}
}

// RolloutReady ends the rollout of a revision, if one is under way.
func (m *Meters) RolloutReady(rollout *Rollout, revision string) {
	if !rollout.began.IsZero() && rollout.revision == revision {
		m.rollouts.Observe(time.Since(rollout.began).Seconds())
	}
	*rollout = Rollout{}
}
