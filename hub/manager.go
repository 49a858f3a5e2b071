package hub

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/metrics"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/hub/source"
)

// newManager returns a manager with the cache, the Lease and the probes of the process's role.
func newManager(ctx context.Context, config *rest.Config, options Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	caching := cache.Options{DefaultTransform: source.Slim, ReaderFailOnMissingInformer: true}
	if !options.Role.Coordinates() {
		own := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{shard.ServedByLabel: options.Role.Shard})}
		caching.ByObject = map[client.Object]cache.ByObject{&v1alpha1.WorkloadCluster{}: own, &v1alpha1.ClusterSummary{}: own}
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme: scheme, Logger: logr.FromContextOrDiscard(ctx), Cache: caching,
		Client:  client.Options{FieldOwner: v1alpha1.FieldManager},
		Metrics: metrics.Server(options.MetricsAddress, options.MetricsSecure), HealthProbeBindAddress: options.ProbeAddress,
		LeaderElection: options.LeaderElect, LeaderElectionID: shard.Name(options.Role.Shard),
		LeaderElectionNamespace: options.Namespace, LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	caches := &warmth{}
	return mgr, errors.Join(mgr.Add(caches), mgr.AddHealthzCheck("running", healthz.Ping), mgr.AddReadyzCheck("caches", caches.check))
}

// warmth makes a leader or a standby ready. The manager starts it once the caches are filled.
type warmth struct{ filled atomic.Bool }

func (w *warmth) Start(context.Context) error {
	w.filled.Store(true)
	return nil
}

func (*warmth) NeedLeaderElection() bool { return false }

func (w *warmth) check(*http.Request) error {
	if !w.filled.Load() {
		return errors.New("the caches are being filled")
	}
	return nil
}
