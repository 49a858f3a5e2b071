package metrics

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	clientmetrics "k8s.io/client-go/tools/metrics"
)

// requests measures what the hub asks of API servers.
type requests struct {
	managementHost string
	total          *prometheus.CounterVec
	duration       *prometheus.HistogramVec
}

// countRequests takes over client-go's hooks from controller-runtime, whose counter has series for every host.
func countRequests(registry prometheus.Registerer, management *rest.Config) error {
	server, _, err := rest.DefaultServerUrlFor(management)
	if err != nil {
		return err
	}
	r := &requests{
		managementHost: server.Host,
		total: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "mooring_requests_total", Help: "Requests to API servers.",
		}, []string{"target", "method", "code"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "mooring_request_duration_seconds", Help: "Time that API servers took to answer, watches aside.",
			Buckets: []float64{.005, .025, .1, .25, 1, 5, 30},
		}, []string{"target"}),
	}
	clientmetrics.RequestResult, clientmetrics.RequestLatency = r, r
	return errors.Join(registry.Register(r.total), registry.Register(r.duration))
}

func (r *requests) Increment(_ context.Context, code, method, host string) {
	r.total.WithLabelValues(r.target(host), method, codeLabel(code)).Inc()
}

func (r *requests) Observe(_ context.Context, _ string, address url.URL, latency time.Duration) {
	r.duration.WithLabelValues(r.target(address.Host)).Observe(latency.Seconds())
}

func (r *requests) target(host string) string {
	if host == r.managementHost {
		return "management"
	}
	return "workload"
}

// codeLabel keeps the codes that an operator acts on, and folds the others into their class.
func codeLabel(code string) string {
	switch number, _ := strconv.Atoi(code); {
	case number == 401, number == 403, number == 404, number == 409, number == 429:
		return code
	case number >= 200 && number < 600:
		return code[:1] + "xx"
	default:
		return "error"
	}
}
