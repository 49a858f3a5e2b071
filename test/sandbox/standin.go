package sandbox

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// retryDelay spaces out a stand-in's attempts, and the restarts of an agent that keeps exiting.
const retryDelay = 250 * time.Millisecond

// standIn is what the kubelet's and the controller-manager's stand-ins share: a client and a lifetime.
type standIn struct {
	client   kubernetes.Interface
	serverUp *gate

	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex // Orders spawn and close.
	running sync.WaitGroup
}

func newStandIn(config *rest.Config) (*standIn, error) {
	s := &standIn{serverUp: &gate{opened: make(chan struct{})}}
	// The informers' complaints about outages that a test caused are only noise.
	s.ctx, s.cancel = context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))

	// Waiting in the dialler keeps the informers from backing off, so they resume as soon as the server does.
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		select {
		case <-s.serverUp.passage():
			return (&net.Dialer{}).DialContext(ctx, network, address)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.ctx.Done():
			return nil, s.ctx.Err()
		}
	}
	var err error
	s.client, err = kubernetes.NewForConfig(config)
	return s, err
}

// spawn runs a task that ends with its context, unless the stand-in is closed.
func (s *standIn) spawn(task func(context.Context)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.running.Go(func() { task(s.ctx) })
	}
}

// follow runs an informer and calls changed for every object that comes, changes or goes.
func (s *standIn) follow(informer cache.SharedIndexInformer, changed func(cache.ObjectName)) error {
	notify := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			changed(name)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    notify,
		UpdateFunc: func(_, object any) { notify(object) },
		DeleteFunc: notify,
	})
	if err != nil {
		return err
	}
	s.spawn(informer.RunWithContext)
	return nil
}

func (s *standIn) close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.running.Wait()
}

// gate lets goroutines wait for a state that comes and goes.
type gate struct {
	mu     sync.Mutex
	isOpen bool
	opened chan struct{}
}

// passage returns a channel that is closed while the gate is open.
func (g *gate) passage() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.isOpen {
		g.isOpen = true
		close(g.opened)
	}
}

func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isOpen {
		g.isOpen = false
		g.opened = make(chan struct{})
	}
}
