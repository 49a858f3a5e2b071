// Package servers runs, on loopback, the servers that sources come from: a
// file server, a chart repository, an OCI registry and a Git server. Each counts
// its requests, can ask for TLS and a login, and can be made to fail.
//
//	repository := servers.NewChartRepository(servers.Options{})
//	defer repository.Close()
//	err := repository.Add(servers.Chart("app", "1.0.0", map[string]string{"templates/a.yaml": "…"}))
package servers

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
)

// Options say what a server asks of its clients.
type Options struct {
	// TLS serves HTTPS, with a certificate that only CA vouches for.
	TLS bool
	// Username and Password, or Token, are required if they are set.
	Username, Password, Token string
	// Signer signs each chart that is added.
	Signer *Signer
}

// Fault is a way in which a server fails.
type Fault int

// The faults.
const (
	None Fault = iota
	// Unavailable answers 503.
	Unavailable
	// NotFound answers 404.
	NotFound
	// WebPage answers 200 with HTML, as a captive portal does.
	WebPage
	// CutOff drops the connection in the middle of each body.
	CutOff
	// Corrupt changes one byte of each body.
	Corrupt
	// Hang holds each request until the fault is replaced.
	Hang
)

// Request is what a server remembers of one request.
type Request struct {
	Method, URI, Authorization string
}

// Server is what the HTTP servers have in common.
type Server struct {
	// URL has no final slash.
	URL string

	options Options
	http    *httptest.Server

	mu        sync.Mutex
	requests  []Request
	fault     Fault
	faultPath string
	replaced  chan struct{}
}

func serve(options Options, handler http.Handler) *Server {
	s := &Server{options: options, replaced: make(chan struct{})}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.handle(w, r, handler) }))
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.TLS {
		s.http.StartTLS()
	} else {
		s.http.Start()
	}
	s.URL = s.http.URL
	return s
}

// Host returns the server's host:port.
func (s *Server) Host() string { return s.http.Listener.Addr().String() }

// CA returns, in PEM, the authority of a server with TLS.
func (s *Server) CA() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw}))
}

// Close stops the server.
func (s *Server) Close() {
	s.Fail(None)
	s.http.Close()
}

// Fail makes every request fail in one way, until the next call.
func (s *Server) Fail(fault Fault) { s.FailOnly("", fault) }

// FailOnly is Fail for the requests whose URI contains some text.
func (s *Server) FailOnly(part string, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.replaced)
	s.fault, s.faultPath, s.replaced = fault, part, make(chan struct{})
}

// Requests lists the requests so far whose URI contains some text.
func (s *Server) Requests(part string) (matching []Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.requests {
		if strings.Contains(request.URI, part) {
			matching = append(matching, request)
		}
	}
	return matching
}

// Count is the number of those requests.
func (s *Server) Count(part string) int { return len(s.Requests(part)) }

func (s *Server) handle(w http.ResponseWriter, r *http.Request, handler http.Handler) {
	s.mu.Lock()
	s.requests = append(s.requests, Request{r.Method, r.RequestURI, r.Header.Get("Authorization")})
	fault, replaced := s.fault, s.replaced
	if !strings.Contains(r.RequestURI, s.faultPath) {
		fault = None
	}
	s.mu.Unlock()

	switch fault {
	case Unavailable:
		http.Error(w, "try again later", http.StatusServiceUnavailable)
	case NotFound:
		http.NotFound(w, r)
	case WebPage:
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<!DOCTYPE html>\n<html><body>Please sign in</body></html>\n")
	case CutOff, Corrupt:
		damage(w, r, handler, fault)
	case Hang:
		select {
		case <-replaced:
			handler.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	default:
		handler.ServeHTTP(w, r)
	}
}

func damage(w http.ResponseWriter, r *http.Request, handler http.Handler, fault Fault) {
	r.Header.Del("If-None-Match")
	whole := httptest.NewRecorder()
	handler.ServeHTTP(whole, r)
	body := bytes.Clone(whole.Body.Bytes())
	maps.Copy(w.Header(), whole.Header())
	if len(body) > 0 {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		if fault == CutOff {
			body = body[:len(body)/2]
		} else {
			body[len(body)/2] ^= 1
		}
	}
	w.WriteHeader(whole.Code)
	_, _ = w.Write(body)
}

func (o Options) open() bool { return o.Password == "" && o.Token == "" }

// admits also takes the token as any user's password, as Git hosts do.
func (o Options) admits(r *http.Request) bool {
	username, password, _ := r.BasicAuth()
	return o.open() || o.Password != "" && username == o.Username && password == o.Password ||
		o.Token != "" && (password == o.Token || r.Header.Get("Authorization") == "Bearer "+o.Token)
}

func (o Options) guard(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !o.admits(r) {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			// Some real servers echo the request too, and a client must not pass that on.
			http.Error(w, "refused: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})
}
