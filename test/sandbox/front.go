package sandbox

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"k8s.io/client-go/rest"
)

// Front is an HTTPS server before an API server, with the same certificate. It sees each request.
type Front struct{ server *httptest.Server }

// NewFront starts a front. Its handler answers a request itself, or hands it to the API server.
func (c *Cluster) NewFront(handle func(answer http.ResponseWriter, request *http.Request, apiServer http.Handler)) (*Front, error) {
	certificate, err := tls.LoadX509KeyPair(c.sandbox.serving.certFile, c.sandbox.serving.keyFile)
	if err != nil {
		return nil, err
	}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: c.Address()})
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	if forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config(HubUser))); err != nil {
		return nil, err
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		handle(answer, request, forward)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.EnableHTTP2, server.Config.ErrorLog = true, forward.ErrorLog
	server.StartTLS()
	return &Front{server}, nil
}

// Address returns the host:port to connect to.
func (f *Front) Address() string { return f.server.Listener.Addr().String() }

// Close drops every connection and stops the front.
func (f *Front) Close() {
	_ = f.server.Listener.Close() // First, or a client that dials again would hold up the rest.
	f.server.CloseClientConnections()
	f.server.Close()
}
