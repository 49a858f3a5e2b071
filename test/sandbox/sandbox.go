package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Options say what Start starts.
type Options struct {
	// Clusters is the number of workload clusters.
	Clusters int
	// Audit makes every API server keep an audit log.
	Audit bool
	// AutoAvailable calls AutoAvailable on every workload cluster.
	AutoAvailable bool
	// NoAgents starts no process for an agent's Deployment.
	NoAgents bool
}

// Sandbox is a running fleet.
type Sandbox struct {
	// Management is the hub's cluster, with Mooring's CRDs installed.
	Management *Cluster
	// Clusters are the workload clusters that Options asked for: workload-1, workload-2 and so on.
	Clusters []*Cluster

	options  Options
	dir      string
	binaries *binaries
	serving  servingCert
	ports    ports
	etcdURL  string

	mu       sync.Mutex
	cleanups []func()
}

// Start starts etcd and the API servers, and returns once all are ready. The
// context bounds only the start: the sandbox runs until Close.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	dir, err := os.MkdirTemp("", "mooring-sandbox-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{options: options, dir: dir, Clusters: make([]*Cluster, options.Clusters)}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context) (err error) {
	if s.binaries, err = findBinaries(s.dir); err != nil {
		return err
	}
	if s.serving, err = newServingCert(s.dir); err != nil {
		return err
	}
	if err := s.startEtcd(ctx); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if s.Management, err = s.startCluster(ctx, "management"); err != nil {
			return err
		}
		return s.InstallCRDs(ctx, s.Management)
	})
	for i := range s.Clusters {
		group.Go(func() (err error) {
			s.Clusters[i], err = s.AddCluster(ctx, fmt.Sprintf("workload-%d", i+1))
			return err
		})
	}
	return group.Wait()
}

// AddCluster starts a further, empty workload cluster under a name not used
// before. It is not added to Clusters. Close it to free its memory early.
func (s *Sandbox) AddCluster(ctx context.Context, name string) (*Cluster, error) {
	c, err := s.startCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	if !s.options.NoAgents {
		if err := c.runAgents(); err != nil {
			return nil, err
		}
	}
	if s.options.AutoAvailable {
		if err := c.AutoAvailable(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Dir returns the folder of the sandbox's logs, kubeconfigs and data. Close removes it.
func (s *Sandbox) Dir() string { return s.dir }

// Close ends every process and removes every file of the sandbox.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	cleanups := s.cleanups
	s.cleanups = nil
	s.mu.Unlock()

	for i := len(cleanups) - 1; i >= 0; i-- {
		cleanups[i]()
	}
	return os.RemoveAll(s.dir)
}

func (s *Sandbox) onClose(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}
