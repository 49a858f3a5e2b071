package integration

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/proxy"
)

// newLink returns a way to the world's API server that can fail. It works again when the spec ends, for deregistering.
func (w *world) newLink() *proxy.Proxy {
	GinkgoHelper()
	link, err := w.cluster.NewProxy()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(link.Restore)
	return link
}

func via(link *proxy.Proxy) func(*sandbox.Registration) {
	return func(r *sandbox.Registration) { r.Via = link }
}

// requestFault sees a request of the hub's. Unless it deals with it and returns true, the request goes on to the API server.
type requestFault = func(http.ResponseWriter, *http.Request) bool

func (w *world) newFront(fault requestFault) *sandbox.Front {
	GinkgoHelper()
	front, err := w.cluster.NewFront(func(answer http.ResponseWriter, request *http.Request, apiServer http.Handler) {
		if !fault(answer, request) {
			apiServer.ServeHTTP(answer, request)
		}
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(front.Close)
	return front
}

// registerBehind registers the cluster "one" behind a fault.
func (w *world) registerBehind(ctx context.Context, fault requestFault) {
	GinkgoHelper()
	w.registerBehindAs(ctx, w.cluster.Config(sandbox.HubUser).BearerToken, fault)
}

func (w *world) registerBehindAs(ctx context.Context, token string, fault requestFault) {
	GinkgoHelper()
	front, one := w.newFront(fault), w.registered("one")
	one.setKubeconfig(ctx, w.editedKubeconfig(func(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		cluster.Server, user.Token = "https://"+front.Address(), token
	}))
	one.create(ctx)
	// Deregistering needs the front.
	DeferCleanup(func(ctx context.Context) {
		one.delete(ctx)
		one.awaitGone(ctx)
	})
}
