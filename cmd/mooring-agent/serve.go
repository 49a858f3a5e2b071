package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
)

// off is the address that turns a server off.
const off = "0"

func serve(ctx context.Context, address string, handler http.Handler) error {
	if address == off {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logr.FromContextOrDiscard(ctx).Error(err, "Stopped serving", "address", address)
		}
	}()
	return nil
}

// probes pass while the process runs: waiting for rights or CRDs is no reason for a restart.
func probes() http.Handler {
	mux := http.NewServeMux()
	for _, path := range []string{"/healthz", "/readyz"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
	}
	return mux
}

// reportCounts is the agent's one metric, too little to carry a metrics library
// into every cluster for.
type reportCounts struct {
	written, failed atomic.Int64
}

func (c *reportCounts) add(err error) {
	if err != nil {
		c.failed.Add(1)
	} else {
		c.written.Add(1)
	}
}

func (c *reportCounts) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = fmt.Fprintf(w, `# HELP mooring_agent_reports_total Status writes to ResourceSummaries.
# TYPE mooring_agent_reports_total counter
mooring_agent_reports_total{result="written"} %d
mooring_agent_reports_total{result="failed"} %d
`, c.written.Load(), c.failed.Load())
}
