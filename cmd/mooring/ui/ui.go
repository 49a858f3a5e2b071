package ui

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// Options say what the dashboard shows, and where.
type Options struct {
	// Hub reads the management cluster. It must have no timeout, which would end its watches.
	Hub client.WithWatch
	// Title tells the user which management cluster that is.
	Title string
	// Namespace narrows the dashboard to one namespace's clusters. Empty is all.
	Namespace string
	// Port is the port on loopback. Zero takes a free one.
	Port uint16
}

// Scope returns the first of the namespaces whose fleet the user may read. Empty stands for all.
func Scope(ctx context.Context, hub client.Reader, namespaces ...string) (string, error) {
	var err error
	for _, namespace := range namespaces {
		if err = peek(ctx, hub, namespace, &v1alpha1.WorkloadClusterList{}); err == nil {
			err = peek(ctx, hub, namespace, &v1alpha1.ClusterSummaryList{})
		}
		if err == nil {
			return namespace, nil
		}
		if !apierrors.IsForbidden(err) {
			return "", fmt.Errorf("cannot read the fleet: %w", err)
		}
	}
	return "", fmt.Errorf("%w\nName a namespace in which you have the role mooring-viewer with --namespace", err)
}

func peek(ctx context.Context, hub client.Reader, namespace string, list client.ObjectList) error {
	return hub.List(ctx, list, client.InNamespace(namespace), client.Limit(1))
}

// Serve serves the dashboard until ctx ends. It calls announce with the address once that can be opened.
func Serve(ctx context.Context, options Options, announce func(address string)) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(options.Port))))
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or leave it out to take a free one", err)
	}
	var running sync.WaitGroup
	defer running.Wait()
	// The page reports a failing watch, so the terminal need not.
	ctx, stop := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	defer stop()

	f := newFleet(options)
	running.Go(func() { f.follow(ctx) })

	token := rand.Text()
	server := &http.Server{
		Handler:           guard(token, routes(f)),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	announce("http://" + listener.Addr().String() + "/" + token + "/")
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
