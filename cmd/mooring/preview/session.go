package preview

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/files"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/preview/proposal"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/source"
)

// Options say what is proposed, and how to reach the fleet.
type Options struct {
	// Hub is the management cluster. If Offline is set, it is a blank one, and stands for every cluster too.
	Hub     *rest.Config
	Offline bool
	// Namespace is the default for the files and the folders.
	Namespace string
	Files     files.Input
	// Folders are arguments of the form SOURCE=FOLDER.
	Folders []string

	// Routes holds, by cluster, the user's own way to it, in place of the hub's kubeconfig.
	Routes map[string]*rest.Config
	// Timeout bounds the work on one cluster.
	Timeout time.Duration

	// These mirror the hub's settings.
	AllowedCommands []string
	Tools           string
	Tenancy         source.Tenancy
}

// session is one run of a command.
type session struct {
	Options
	hub      find.Hub
	objects  []*proposal.Object
	folders  []*proposal.Folder
	standIns source.StandIns
	sources  *source.Store
	composer compose.Composer
	// before is the fleet as it is, and after as it would be.
	before, after fleetState

	mayReview func() bool
	// wakes holds, by source.User, a channel that hears of that user's downloads.
	wakes sync.Map

	mu    sync.Mutex
	notes sets.Set[string]
	// memories keep alive what clusters share of their renders.
	memories []*compose.Memory
}

type key = client.ObjectKey

// open reads the proposal and the fleet. What it starts ends with ctx.
func open(ctx context.Context, options Options) (*session, error) {
	s := &session{Options: options, notes: sets.New[string](), standIns: source.StandIns{
		Contents: map[source.Place]*source.Content{}, Objects: map[v1alpha1.ObjectKey]*unstructured.Unstructured{},
	}}
	if err := s.connectToHub(ctx); err != nil {
		return nil, err
	}
	var err error
	if s.objects, err = proposal.Read(s.Files, s.hub.RESTMapper(), s.Namespace); err != nil {
		return nil, err
	}
	for _, argument := range s.Folders {
		folder, err := proposal.ReadFolder(ctx, argument, s.Namespace)
		if err != nil {
			return nil, err
		}
		s.folders = append(s.folders, folder)
	}
	if err := s.readFleet(ctx); err != nil {
		return nil, err
	}
	if err := s.propose(ctx); err != nil {
		return nil, err
	}
	return s, s.resolveRoutes()
}

func (s *session) connectToHub(ctx context.Context) error {
	s.Hub = readOnly(s.Hub)
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	var err error
	s.hub.Config = s.Hub
	if s.hub.WithWatch, err = client.NewWithWatch(s.Hub, client.Options{Scheme: scheme, FieldOwner: find.FieldManager}); err != nil {
		return err
	}
	live, err := dynamic.NewForConfig(s.Hub)
	if err != nil {
		return err
	}
	s.sources = source.NewStore(ctx, source.Config{
		Tenancy: s.Tenancy, StandIns: s.standIns, Live: s.hub, Dynamic: live, Mapper: s.hub.RESTMapper(),
		Wake: func(user source.User) {
			select {
			case s.wakeOf(user) <- struct{}{}:
			default:
			}
		},
	})
	s.mayReview = sync.OnceValue(func() bool {
		return s.Offline || !proposal.Denied(ctx, s.hub, authorizationv1.ResourceAttributes{Verb: "create", Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"})
	})
	return nil
}

func (s *session) wakeOf(user source.User) chan struct{} {
	wake, _ := s.wakes.LoadOrStore(user, make(chan struct{}, 1))
	return wake.(chan struct{})
}

func (s *session) note(notes ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes.Insert(notes...)
}

// readOnly returns a configuration whose clients send only reads, dry runs and questions about rights.
func readOnly(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnlyTransport{next} })
	return config
}

type readOnlyTransport struct{ next http.RoundTripper }

func (t readOnlyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	_, review, _ := strings.Cut(request.URL.Path, "/apis/"+authorizationv1.SchemeGroupVersion.String()+"/")
	if request.Method == http.MethodGet || request.URL.Query().Get("dryRun") == "All" || review == "subjectaccessreviews" || review == "selfsubjectaccessreviews" {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, fmt.Errorf("a preview writes nothing, so this %s was not sent", request.Method)
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (t readOnlyTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
