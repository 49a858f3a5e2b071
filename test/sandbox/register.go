package sandbox

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox/proxy"
)

// Registration describes a WorkloadCluster.
type Registration struct {
	// Namespace is created in the management cluster if it is missing.
	Namespace string
	// Name defaults to the cluster's.
	Name   string
	Labels map[string]string
	// Agent must name a namespace of its own for each registration of the same API server.
	Agent v1alpha1.AgentSpec
	// Via, if set, carries the hub's connection. An in-cluster agent still connects directly.
	Via *proxy.Proxy
}

// Register creates a WorkloadCluster for c, and the Secret NAME-kubeconfig with HubUser's credentials.
func (s *Sandbox) Register(ctx context.Context, c *Cluster, r Registration) (*v1alpha1.WorkloadCluster, error) {
	r.Name = cmp.Or(r.Name, c.Name)
	address := c.Address()
	if r.Via != nil {
		address = r.Via.Address()
	}
	if err := s.Management.EnsureNamespace(ctx, r.Namespace); err != nil {
		return nil, err
	}

	// The Secret outlives a deregistration, so it may be there already.
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name + "-kubeconfig"}}
	_, err := controllerutil.CreateOrUpdate(ctx, s.Management.Client, secret, func() error {
		secret.Data = map[string][]byte{"value": c.KubeconfigVia(HubUser, address)}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot store the kubeconfig of %s: %w", r.Name, err)
	}

	cluster := &v1alpha1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name, Labels: r.Labels}}
	cluster.Spec.KubeconfigRef.Name = secret.Name
	cluster.Spec.Agent = r.Agent
	if err := s.Management.Client.Create(ctx, cluster); err != nil {
		return nil, fmt.Errorf("cannot register %s: %w", r.Name, err)
	}
	return cluster, nil
}
