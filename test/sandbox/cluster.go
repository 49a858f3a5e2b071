package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox/audit"
	"mooring.dev/mooring/test/sandbox/process"
	"mooring.dev/mooring/test/sandbox/proxy"
)

// Cluster is one API server and what stands in for the rest of its cluster.
type Cluster struct {
	Name string
	// Client acts as AdminUser, uncached. It knows the built-in kinds, CRDs and Mooring's kinds.
	Client client.WithWatch
	// Audit is readable if Options.Audit was set.
	Audit audit.Log
	// Log is the API server's output.
	Log process.Log

	sandbox *Sandbox
	dir     string
	port    int
	tokens  map[string]string
	standIn *standIn
	marker  marker

	serverMu sync.Mutex
	server   *process.Process

	agentsMu sync.Mutex
	agents   map[string]*Agent
}

func (s *Sandbox) startCluster(ctx context.Context, name string) (*Cluster, error) {
	c := &Cluster{Name: name, sandbox: s, dir: filepath.Join(s.dir, name), agents: map[string]*Agent{}}
	c.Audit = audit.Log(c.path("audit.log"))
	c.Log = process.Log(c.path("kube-apiserver.log"))
	if err := c.prepare(); err != nil {
		return nil, fmt.Errorf("cannot prepare cluster %s: %w", name, err)
	}
	s.onClose(c.Close)
	if err := c.Start(ctx); err != nil {
		return nil, err
	}
	err := c.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: HubBinding},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: HubUser}},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot give the hub its rights in cluster %s: %w", name, err)
	}
	return c, nil
}

func (c *Cluster) prepare() (err error) {
	if err := os.Mkdir(c.dir, 0o700); err != nil {
		return err
	}
	if c.port, err = c.sandbox.ports.take(); err != nil {
		return err
	}
	if err := c.writeCredentials(); err != nil {
		return err
	}
	if err := os.WriteFile(c.path(auditPolicyFile), []byte(audit.Policy), 0o600); err != nil {
		return err
	}

	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	if c.Client, err = client.NewWithWatch(c.Config(AdminUser), client.Options{Scheme: scheme}); err != nil {
		return err
	}
	c.standIn, err = newStandIn(c.Config(StandInUser))
	return err
}

// Address returns the API server's host:port.
func (c *Cluster) Address() string { return loopback(c.port) }

// NewProxy starts a proxy to the API server, for Registration.Via. It closes with the sandbox.
func (c *Cluster) NewProxy() (*proxy.Proxy, error) {
	p, err := proxy.Start(c.Address())
	if err != nil {
		return nil, err
	}
	c.sandbox.onClose(p.Close)
	return p, nil
}

// EnsureNamespace creates a namespace unless it exists.
func (c *Cluster) EnsureNamespace(ctx context.Context, name string) error {
	return client.IgnoreAlreadyExists(c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// Close ends the cluster and its agents for good.
func (c *Cluster) Close() {
	c.standIn.close()
	c.Stop()
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }
