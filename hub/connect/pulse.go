package connect

import (
	"sync"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// leastSilence is how long a cluster that has been quick may leave every request unanswered.
const leastSilence = 2 * time.Second

// pulse notices that a cluster has stopped answering, long before a probe can say so.
type pulse struct {
	mu   sync.Mutex
	open int
	// since is the last answer, or the request that ended an idle spell.
	since time.Time
	// latency is that of the last answer. It keeps a cluster that is merely slow from counting as silent.
	latency time.Duration
}

// await counts a request as open until the function that it returns is first called.
func (p *pulse) await() (answered func()) {
	sent := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open++; p.open == 1 {
		p.since = sent
	}
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.open, p.since, p.latency = p.open-1, time.Now(), min(time.Since(sent), slowRequest)
	})
}

func (p *pulse) silent() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open > 0 && time.Since(p.since) > leastSilence+2*p.latency
}

// Silent reports whether requests are open and none has been answered for a while.
func (c *Connection) Silent() bool {
	for next := c.HTTP.Transport; ; {
		switch layer := next.(type) {
		case *guard:
			return layer.pulse.silent()
		case utilnet.RoundTripperWrapper:
			next = layer.WrappedRoundTripper()
		default:
			return false
		}
	}
}
