package connect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/tenant"
	"mooring.dev/mooring/version"
)

const (
	probeTimeout = 10 * time.Second
	// By default client-go retries a dropped connection until probeTimeout, and then reports only the timeout.
	probeRetries = 2
)

// Connection is a set of clients for one cluster that share one transport.
type Connection struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	Core     corev1client.CoreV1Interface
	Kinds    *Kinds
	// Config is the vetted configuration, for libraries that build their own clients.
	Config *rest.Config
	HTTP   *http.Client

	Identity Identity
	// Account is the tenant that the clients act as, if any. Only then is hub set.
	Account tenant.Account
	hub     *Connection

	// suspect receives when a request gives cause to probe at once.
	suspect chan struct{}
}

// Identity is what a probe finds out about a cluster.
type Identity struct {
	// UID is that of the kube-system namespace.
	UID     types.UID
	Version string
}

// Dial connects to a cluster. The connection, and every request on it, ends with ctx.
func Dial(ctx context.Context, vetted *rest.Config) (*Connection, error) {
	c := &Connection{Config: rest.CopyConfig(vetted), suspect: make(chan struct{}, 1)}
	c.Config.QPS = -1 // The server's priority and fairness decides.
	c.Config.UserAgent = v1alpha1.FieldManager + "/" + version.String()
	c.Config.WarningHandlerWithContext = rest.NoWarnings{} // Warnings can quote values.
	sockets := connrotation.NewDialer((&net.Dialer{Timeout: probeTimeout, KeepAlive: 30 * time.Second}).DialContext)
	c.Config.Dial = sockets.DialContext
	context.AfterFunc(ctx, sockets.CloseAll)
	if c.Config.Proxy == nil {
		// The default anyway, but naming it keeps the transport out of client-go's process-wide cache.
		c.Config.Proxy = http.ProxyFromEnvironment
	}
	c.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &guard{next: next, connection: ctx, suspect: c.suspect}
	})
	var err error
	if c.HTTP, err = rest.HTTPClientFor(c.Config); err != nil {
		return nil, err
	}
	if err := c.buildClients(); err != nil {
		return nil, err
	}
	c.Kinds = newKinds(c.Core.RESTClient())
	if c.Identity, err = c.identify(ctx); err != nil {
		return nil, err
	}
	return c, c.awaitOwnService(ctx)
}

func (c *Connection) buildClients() (err error) {
	if c.Dynamic, err = dynamic.NewForConfigAndClient(c.Config, c.HTTP); err != nil {
		return err
	}
	if c.Metadata, err = metadata.NewForConfigAndClient(c.Config, c.HTTP); err != nil {
		return err
	}
	c.Core, err = corev1client.NewForConfigAndClient(c.Config, c.HTTP)
	return err
}

func (c *Connection) identify(ctx context.Context) (Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var system corev1.Namespace
	err := c.Core.RESTClient().Get().Resource("namespaces").Name(metav1.NamespaceSystem).MaxRetries(probeRetries).Do(ctx).Into(&system)
	if err != nil {
		return Identity{}, err
	}
	body, err := c.Core.RESTClient().Get().AbsPath("/version").MaxRetries(probeRetries).DoRaw(ctx)
	if err != nil {
		return Identity{}, err
	}
	var info apiversion.Info
	if err := json.Unmarshal(body, &info); err != nil {
		return Identity{}, fmt.Errorf("cannot read the server's version: %w", err)
	}
	return Identity{UID: system.UID, Version: fmt.Sprintf("%.64s", info.GitVersion)}, nil
}

// awaitOwnService fails for a cluster so new that a Service of ours could take the API server's address.
func (c *Connection) awaitOwnService(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := c.Core.Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return errors.New("the API server has not yet created its Service default/kubernetes")
	}
	return err
}
