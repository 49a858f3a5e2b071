package sandbox

import (
	"context"
	"errors"
	"os"
	"sync"

	"mooring.dev/mooring/test/sandbox/process"
)

// AgentImage is the hub's --agent-image, unless an extra argument overrides it. Nothing pulls it.
const AgentImage = "example.com/mooring-agent:sandbox"

// Hub is a mooring-hub process, which acts as HubUser in the management cluster.
type Hub struct {
	// Log holds the output of all its runs.
	Log process.Log

	binary     string
	kubeconfig string

	mu      sync.Mutex
	process *process.Process
}

// StartHub starts a hub with the extra arguments. Each call makes a further
// hub. It does not wait for the hub to do anything: wait for what you expect of it.
func (s *Sandbox) StartHub(ctx context.Context, extraArgs ...string) (*Hub, error) {
	binary, err := s.Binary(ctx, HubBinary)
	if err != nil {
		return nil, err
	}
	// Built now, so that the first agent does not keep a test waiting for the compiler.
	if _, err := s.Binary(ctx, AgentBinary); err != nil {
		return nil, err
	}
	log, err := os.CreateTemp(s.dir, "hub-*.log")
	if err != nil {
		return nil, err
	}
	if err := log.Close(); err != nil {
		return nil, err
	}
	h := &Hub{Log: process.Log(log.Name()), binary: binary, kubeconfig: s.Management.KubeconfigFile(HubUser)}
	s.onClose(h.Kill)
	return h, h.Start(extraArgs...)
}

// Start starts the hub again after Stop or Kill. Earlier extra arguments are not remembered.
func (h *Hub) Start(extraArgs ...string) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.process.PID() != 0 {
		return errors.New("the hub is already running")
	}
	args := append([]string{
		"--kubeconfig=" + h.kubeconfig,
		"--metrics-bind-address=0",
		"--health-probe-bind-address=0",
		"--agent-image=" + AgentImage,
	}, extraArgs...)
	h.process, err = process.Start(process.Command{Path: h.binary, Args: args, Log: h.Log})
	return err
}

// Stop shuts the hub down with SIGTERM and returns once it is gone.
func (h *Hub) Stop() { h.current().Stop() }

// Kill ends the hub as a crash would.
func (h *Hub) Kill() { h.current().Kill() }

// PID returns the hub's process id, or 0 if it is not running.
func (h *Hub) PID() int { return h.current().PID() }

// Exited is closed when the present run ends.
func (h *Hub) Exited() <-chan struct{} { return h.current().Exited() }

// Err is nil while the hub runs, and afterwards says how it ended.
func (h *Hub) Err() error { return h.current().Err() }

func (h *Hub) current() *process.Process {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.process
}
