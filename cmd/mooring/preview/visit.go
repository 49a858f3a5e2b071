package preview

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/credential"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/inventory"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source"
	"mooring.dev/mooring/hub/tenant"
)

// visit is a connection to one cluster, with its records.
type visit struct {
	*session
	cluster *v1alpha1.WorkloadCluster
	site    *delivery.Site
}

type ranking = func(id string) (tier int32, active bool)

// visit connects to a cluster until ctx ends.
func (s *session) visit(ctx context.Context, cluster *v1alpha1.WorkloadCluster, rank ranking) (*visit, error) {
	name := client.ObjectKeyFromObject(cluster)
	config, err := s.configOf(ctx, cluster)
	if err != nil {
		return nil, err
	}
	site, err := s.openSite(ctx, config, delivery.SiteConfig{Namespace: cluster.Spec.Agent.Namespace, Rank: rank})
	if err != nil {
		return nil, err
	}
	if known := cluster.Status.ClusterID; s.Routes[name.String()] != nil && known != "" && known != string(site.Cluster.Identity.UID) {
		return nil, errors.New("the context given with --via leads to another cluster than the hub's kubeconfig does")
	}
	return &visit{s, cluster, site}, nil
}

func kubeconfigOf(cluster *v1alpha1.WorkloadCluster) source.Ref {
	return source.Ref{Kind: v1alpha1.KindSecret, Namespace: cluster.Namespace, Name: cluster.Spec.KubeconfigRef.Name}
}

func (s *session) configOf(ctx context.Context, cluster *v1alpha1.WorkloadCluster) (*rest.Config, error) {
	if s.Offline {
		return s.Hub, nil
	}
	if route := s.Routes[client.ObjectKeyFromObject(cluster).String()]; route != nil {
		return readOnly(route), nil
	}
	secret, err := s.sources.Begin(source.User{}).Get(ctx, kubeconfigOf(cluster))
	if err != nil {
		return nil, fmt.Errorf("there is no kubeconfig: %w; with --via, a context of your own will do", err)
	}
	kubeconfig := credential.Secret{Ref: cluster.Spec.KubeconfigRef, Renewal: cluster.Spec.TokenRequestRenewalOption, Data: secret.Files}.Kubeconfig(time.Now())
	if kubeconfig == "" {
		return nil, fmt.Errorf("%s has no key %s", kubeconfigOf(cluster), cluster.Spec.KubeconfigRef.Key)
	}
	vetted, err := connect.Vet([]byte(kubeconfig), s.AllowedCommands)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig is refused: %w", err)
	}
	return readOnly(vetted), nil
}

// openSite completes the site's configuration. Unlike the hub, it provisions nothing.
func (s *session) openSite(ctx context.Context, config *rest.Config, site delivery.SiteConfig) (*delivery.Site, error) {
	var err error
	if site.Cluster, err = connect.Dial(ctx, config); err != nil {
		return nil, fmt.Errorf("cannot connect: %s", problem.Clip(err.Error(), 500))
	}
	if site.Book, err = inventory.Open(ctx, site.Cluster, site.Namespace, func(string) {}); apierrors.IsNotFound(err) {
		site.Book = inventory.Blank(site.Cluster, site.Namespace)
	} else if err != nil {
		return nil, err
	}
	site.Tools = fields.Tools(s.Tools)
	site.Wake, site.KindsChanged, site.AgentDown = func(string) {}, func() {}, func() string { return "" }
	return delivery.NewSite(ctx, site), nil
}

// compose renders a profile's content for one destination, once its downloads are done.
func (v *visit) compose(ctx context.Context, profile *v1alpha1.AnyProfile, destination v1alpha1.DeploymentType, stored *render.Render) (*render.Render, error) {
	user := source.User{Kind: v1alpha1.ProfileID(client.ObjectKeyFromObject(profile)), ObjectKey: client.ObjectKeyFromObject(v.cluster)}
	account := tenant.AccountOf(profile)
	// The reading is never ended, so that other clusters find its downloads.
	reading := v.sources.BeginAs(user, account)
	if account.IsTenant() && !v.mayReview() {
		v.note("You may not review the rights of ServiceAccounts, so the sources of Profiles are read with yours, and the hub may refuse some.")
		reading = v.sources.Begin(user)
	}
	connection, err := v.site.Cluster.As(account)
	if err != nil {
		return nil, err
	}
	for {
		memory := &compose.Memory{}
		wanted, err := v.composer.Compose(ctx, &compose.Request{
			Spec: &profile.Spec, Destination: destination, Cluster: v.cluster,
			Connection: connection, Capabilities: v.site.Capabilities, Sources: reading, Stored: stored, Memory: memory,
		})
		v.mu.Lock()
		v.memories = append(v.memories, memory)
		v.mu.Unlock()
		if err == nil || problem.From(err).Reason != v1alpha1.ReasonFetching {
			return wanted, err
		}
		select {
		case <-v.wakeOf(user):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w, and --timeout has passed", err)
		}
	}
}
