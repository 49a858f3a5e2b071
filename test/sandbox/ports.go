package sandbox

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports are drawn from below the kernel's ephemeral range, so that no outgoing
// connection can take the port of a server that is stopped for a while.
const (
	lowestPort  = 12000
	highestPort = 32000
)

// ports hands out free loopback ports, each once.
type ports struct {
	taken sync.Map
}

func (p *ports) take() (int, error) {
	for range 100 {
		port := lowestPort + rand.N(highestPort-lowestPort)
		if _, taken := p.taken.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("cannot find a free loopback port")
}

func loopback(port int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}
