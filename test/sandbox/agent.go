package sandbox

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"mooring.dev/mooring/test/sandbox/process"
)

// Agent is the process that stands for the agent's pod in one namespace. It
// runs while both the Deployment and its ServiceAccount exist. It is restarted
// when either is recreated, when the pod template changes, and when it exits.
type Agent struct {
	// Log holds the output of all its runs, and why a start failed.
	Log process.Log

	cluster   *Cluster
	namespace string
	wake      chan struct{}

	mu      sync.Mutex
	via     string
	held    bool
	wanted  *pod
	started *pod
	process *process.Process
}

// Agent returns the agent of a namespace, whether or not the hub has pushed it yet.
func (c *Cluster) Agent(namespace string) *Agent {
	c.agentsMu.Lock()
	defer c.agentsMu.Unlock()
	a, known := c.agents[namespace]
	if !known {
		a = &Agent{Log: process.Log(c.path("agent-" + namespace + ".log")), cluster: c, namespace: namespace, wake: make(chan struct{}, 1)}
		c.agents[namespace] = a
		c.standIn.spawn(a.supervise)
	}
	return a
}

// PID returns the agent's process id, or 0 if it is not running.
func (a *Agent) PID() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.process.PID()
}

// ConnectVia makes the agent's later runs reach the API server at another address, such as a proxy's.
func (a *Agent) ConnectVia(address string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.via = address
}

func (a *Agent) serverAddress() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return cmp.Or(a.via, a.cluster.Address())
}

// Hold kills the agent and keeps it down until Release. It may be called before the agent is pushed.
func (a *Agent) Hold() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held = true
	a.process.Kill()
}

// Release lets a held agent start again. It does not wait for that.
func (a *Agent) Release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held = false
	a.poke()
}

// schedule looks the pod up under the lock, so that of two racing informers the later view wins.
func (a *Agent) schedule(lookUp func() *pod) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.wanted = lookUp()
	a.poke()
}

func (a *Agent) poke() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (a *Agent) supervise(ctx context.Context) {
	defer a.Hold()
	for {
		var retry <-chan time.Time
		running, err := a.converge(ctx)
		if err != nil {
			a.Log.Note(err.Error())
			retry = time.After(retryDelay)
		}
		select {
		case <-ctx.Done():
			return
		case <-a.wake:
		case <-retry:
		case <-running.Exited():
			select {
			case <-ctx.Done():
				return
			case <-a.wake:
			case <-time.After(retryDelay):
			}
		}
	}
}

// converge returns the process that should be running, or nil if none should.
func (a *Agent) converge(ctx context.Context) (*process.Process, error) {
	a.mu.Lock()
	wanted, started, running := a.wanted, a.started, a.process
	if a.held {
		wanted = nil
	}
	a.mu.Unlock()

	if running.PID() != 0 && equality.Semantic.DeepEqual(wanted, started) {
		return running, nil
	}
	running.Stop()
	if wanted == nil {
		return nil, nil
	}
	// Unlocked, as it waits for an API server that may be down.
	command, err := a.command(ctx, wanted)
	if err != nil {
		return nil, err
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.held {
		return nil, nil
	}
	a.Log.Note("starting the agent")
	a.started = wanted
	a.process, err = process.Start(command)
	return a.process, err
}
