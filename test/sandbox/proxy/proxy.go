package proxy

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

type state int

const (
	forwarding state = iota
	cut
	frozen
	closed
)

// Proxy forwards connections to one address.
type Proxy struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup
	delay    atomic.Int64

	mu      sync.Mutex
	changed *sync.Cond
	state   state
	clients map[net.Conn]struct{}
}

// Start listens on a free loopback port and forwards to target, a host:port.
func Start(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, clients: map[net.Conn]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	p.running.Go(p.accept)
	return p, nil
}

// Address returns the host:port to connect to.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Cut drops every connection, and each new one at once, until Restore.
func (p *Proxy) Cut() { p.set(cut) }

// Freeze keeps connections open but passes no byte until Restore, as a dead link would.
func (p *Proxy) Freeze() { p.set(frozen) }

// Delay adds to each round trip, half in each direction, without limiting throughput. Zero ends that.
func (p *Proxy) Delay(roundTrip time.Duration) { p.delay.Store(int64(roundTrip / 2)) }

// Restore forwards again. Frozen connections go on with nothing lost.
func (p *Proxy) Restore() { p.set(forwarding) }

// Close stops the proxy for good.
func (p *Proxy) Close() {
	p.set(closed)
	_ = p.listener.Close()
	p.running.Wait()
}

func (p *Proxy) set(s state) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state == closed {
		return
	}
	p.state = s
	if s == cut || s == closed {
		for client := range p.clients {
			_ = client.Close()
		}
	}
	p.changed.Broadcast()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.serve(client) })
	}
}

func (p *Proxy) serve(client net.Conn) {
	p.mu.Lock()
	p.clients[client] = struct{}{}
	p.mu.Unlock()
	defer func() {
		_ = client.Close()
		p.mu.Lock()
		delete(p.clients, client)
		p.mu.Unlock()
	}()

	if !p.mayPass() {
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	p.running.Go(func() { p.pipe(client, server) })
	p.pipe(server, client)
}

// chunk is bytes on their way.
type chunk struct {
	data []byte
	due  time.Time
}

// pipe copies until either side fails, then closes dst, which ends the opposite pipe.
func (p *Proxy) pipe(dst, src net.Conn) {
	const chunksInFlight = 1024
	chunks := make(chan chunk, chunksInFlight)
	defer close(chunks)
	p.running.Go(func() {
		defer func() { _ = dst.Close() }()
		for c := range chunks {
			time.Sleep(time.Until(c.due))
			if _, err := dst.Write(c.data); err != nil {
				_ = src.Close()
			}
		}
	})
	buffer := make([]byte, 32<<10)
	for {
		n, err := src.Read(buffer)
		if !p.mayPass() {
			return
		}
		if chunks <- (chunk{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(p.delay.Load()))}); err != nil {
			return
		}
	}
}

// mayPass waits out a freeze and says whether traffic flows.
func (p *Proxy) mayPass() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.state == frozen {
		p.changed.Wait()
	}
	return p.state == forwarding
}
