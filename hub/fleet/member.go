package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"mooring.dev/mooring/agent"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/inventory"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/provision"
)

// member is one registration of a cluster.
type member struct {
	fleet        *Fleet
	key          Key
	registration Registration
	vetted       *rest.Config
	stop         context.CancelFunc
	running      sync.WaitGroup

	mu          sync.Mutex
	site        *delivery.Site
	provisioner *provision.Provisioner
	problem     *problem.Problem
	departure   *Departure
}

// up builds everything that lives on a connection.
func (m *member) up(ctx context.Context, cluster *connect.Connection) error {
	config, spec := &m.fleet.config, m.registration.Agent
	if err := m.sit(ctx, seat{cluster.Identity.UID, spec.Namespace}); errors.Is(err, errDuplicate) {
		return problem.Stall(v1alpha1.ReasonConflict, "%v", err)
	} else if err != nil {
		return err
	}
	provisioner := provision.New(cluster, provision.Agent{AgentSpec: spec, Defaults: config.AgentPod, Tools: config.Tools}, config.Definitions)
	book, err := m.open(ctx, cluster, provisioner)
	if err != nil {
		return problem.Again(v1alpha1.ReasonProvisionFailed, "%v", err)
	}
	site := delivery.NewSite(ctx, delivery.SiteConfig{
		Cluster: cluster, Book: book, Namespace: spec.Namespace, Tools: config.Tools, HandoverGrace: config.HandoverGrace,
		Local:        m.key == LocalKey(),
		Wake:         func(profile string) { config.Wake(m.key, profile) },
		Rank:         func(profile string) (int32, bool) { return config.Rank(m.key, profile) },
		KindsChanged: provisioner.Kick,
		AgentDown:    func() string { return provisioner.Status().Unavailable },
	})
	if !site.Local {
		m.running.Go(func() { provisioner.Run(ctx, book.Resources, m.announce) })
	}
	if spec.Placement == v1alpha1.PlacementHub {
		embedded := agent.New(agent.Config{
			REST: cluster.Core.RESTClient(), Dynamic: cluster.Dynamic, Metadata: cluster.Metadata,
			Namespace: spec.Namespace, Tools: config.Tools, Noticed: book.Notice,
		})
		m.running.Go(func() { embedded.Run(ctx) })
	}
	logr.FromContextOrDiscard(ctx).Info("Connected", "version", cluster.Identity.Version)
	m.set(site, provisioner, nil)
	return nil
}

func (m *member) open(ctx context.Context, cluster *connect.Connection, provisioner *provision.Provisioner) (book *inventory.Book, err error) {
	if err := provisioner.Found(ctx); err != nil {
		return nil, err
	}
	// A new CRD is served a moment after it is accepted; in a highly available cluster, five seconds.
	err = retry.OnError(wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.5, Steps: 16}, apierrors.IsNotFound, func() error {
		book, err = inventory.Open(ctx, cluster, m.registration.Agent.Namespace, func(profile string) {
			m.fleet.config.Wake(m.key, profile)
			m.fleet.config.ClusterChanged(m.key)
		})
		return err
	})
	return book, err
}

func (m *member) down(err error) {
	if errors.Is(err, connect.ErrChanged) {
		m.set(nil, nil, nil)
		return
	}
	failure, sorted := errors.AsType[*problem.Problem](err)
	if !sorted {
		failure = problem.Again(v1alpha1.ReasonUnreachable, "cannot connect: %s", problem.Clip(err.Error(), 500))
	}
	m.mu.Lock()
	// Errors differ in their port numbers, and each new text would be a write for every profile.
	known := m.problem != nil && m.problem.Reason == failure.Reason && withoutDigits(m.problem.Message) == withoutDigits(failure.Message)
	m.mu.Unlock()
	if !known {
		logr.FromContextOrDiscard(m.fleet.life).Info("Not connected", "cluster", m.key.String(), "problem", failure.Message)
		m.set(nil, nil, failure)
	}
}

func withoutDigits(text string) string {
	kept := make([]rune, 0, len(text))
	for _, r := range text {
		if r < '0' || r > '9' {
			kept = append(kept, r)
		}
	}
	return string(kept)
}

// state may be asked of a nil member.
func (m *member) state() (*delivery.Site, *problem.Problem) {
	if m == nil {
		return nil, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.site, m.problem
}

func (m *member) set(site *delivery.Site, provisioner *provision.Provisioner, failure *problem.Problem) {
	m.mu.Lock()
	m.site, m.provisioner, m.problem = site, provisioner, failure
	m.mu.Unlock()
	m.announce()
}

func (m *member) announce() {
	m.fleet.config.ClusterChanged(m.key)
	m.fleet.config.WakeAll(m.key)
}
