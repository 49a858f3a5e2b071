package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"

	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/proxy"
)

// link is one program's way to an API server: a TCP proxy, then a front that can answer in the server's place.
type link struct {
	*proxy.Proxy
	name    string
	cluster *sandbox.Cluster
	front   *sandbox.Front

	mu sync.Mutex
	// token, if set, is the only one accepted, and stands for the hub's real one.
	token   string
	trouble trouble
	watches map[*http.Request]context.CancelFunc
	// spoiled counts the answers that were not the API server's.
	spoiled int
	last    string
	lastAt  time.Time
}

// trouble is what a front does to requests.
type trouble struct {
	// code answers about half of the requests.
	code int
	// late lets a write take effect before it is answered so.
	late bool
	// expired answers each watch that resumes with 410.
	expired bool
}

func newLink(name string, cluster *sandbox.Cluster) (l *link, err error) {
	l = &link{name: name, cluster: cluster, watches: map[*http.Request]context.CancelFunc{}}
	if l.front, err = cluster.NewFront(l.serve); err != nil {
		return nil, err
	}
	if l.Proxy, err = proxy.Start(l.front.Address()); err != nil {
		l.front.Close()
		return nil, err
	}
	return l, nil
}

func (l *link) close() {
	l.Close()
	l.front.Close()
}

// revoke makes the front accept only a token that no kubeconfig has yet.
func (l *link) revoke() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.token = rand.Text()
}

func (l *link) kubeconfig() ([]byte, error) {
	config, err := clientcmd.Load(l.cluster.KubeconfigVia(sandbox.HubUser, l.Address()))
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.token != "" {
		config.AuthInfos[l.cluster.Name].Token = l.token
	}
	return clientcmd.Write(*config)
}

func (l *link) cause(t trouble) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trouble = t; t.expired {
		for _, end := range l.watches {
			end()
		}
	}
}

func (l *link) lastRequest() (string, time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.name + ": " + l.last, l.lastAt
}

// admit notes a request, and says what is to become of it.
func (l *link) admit(request *http.Request) trouble {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last, l.lastAt = request.Method+" "+request.URL.String(), time.Now()
	t, query := l.trouble, request.URL.Query()
	if mathrand.N(2) == 0 {
		t.code = 0
	}
	t.expired = t.expired && query.Has("watch") && len(query.Get("resourceVersion")) > 1 && !query.Has("sendInitialEvents")
	if l.token != "" {
		if request.Header.Get("Authorization") != "Bearer "+l.token {
			t = trouble{code: http.StatusUnauthorized}
		}
		request.Header.Set("Authorization", "Bearer "+l.cluster.Config(sandbox.HubUser).BearerToken)
	}
	if t.code != 0 || t.expired {
		l.spoiled++
	}
	return t
}

func (l *link) serve(answer http.ResponseWriter, request *http.Request, apiServer http.Handler) {
	switch t := l.admit(request); {
	case t.code != 0:
		if t.late && request.Method != http.MethodGet {
			apiServer.ServeHTTP(httptest.NewRecorder(), request)
		}
		answerJSON(answer, t.code, statusOf(apierrors.NewGenericServerResponse(t.code, request.Method, schema.GroupResource{}, "", "injected", 0, false)))
	case t.expired:
		answerJSON(answer, http.StatusOK, map[string]any{"type": "ERROR", "object": statusOf(apierrors.NewResourceExpired("too old resource version"))})
	case request.URL.Query().Has("watch"):
		l.serveWatch(answer, request, apiServer)
	default:
		apiServer.ServeHTTP(answer, request)
	}
}

func (l *link) serveWatch(answer http.ResponseWriter, request *http.Request, apiServer http.Handler) {
	// With no server in its context, a reverse proxy ends a broken stream in good order, as a watch that times out.
	ctx, end := context.WithCancel(context.Background())
	defer end()
	defer context.AfterFunc(request.Context(), end)()
	l.mu.Lock()
	l.watches[request] = end
	l.mu.Unlock()
	apiServer.ServeHTTP(answer, request.WithContext(ctx))
	l.mu.Lock()
	delete(l.watches, request)
	l.mu.Unlock()
}

func statusOf(err *apierrors.StatusError) metav1.Status {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return status
}

func answerJSON(answer http.ResponseWriter, code int, body any) {
	answer.Header().Set("Content-Type", "application/json")
	answer.WriteHeader(code)
	_ = json.NewEncoder(answer).Encode(body) // The client may have left.
}
