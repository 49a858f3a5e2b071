package steer

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// Suspension is an order to leave one delivered object unrepaired for a while.
type Suspension struct {
	// Type is a resource as kubectl takes it, such as deploy or certificates.cert-manager.io.
	Type      string
	Namespace string
	Name      string
	// Until is when repair resumes. The zero time ends a suspension.
	Until time.Time
}

// Run annotates the live object. It needs no hub: config is that of the cluster that holds the object.
func (s Suspension) Run(ctx context.Context, config *rest.Config, out io.Writer) error {
	mapping, err := resolveType(config, s.Type)
	if err != nil {
		return err
	}
	c, err := client.New(config, client.Options{FieldOwner: find.FieldManager})
	if err != nil {
		return err
	}
	key := v1alpha1.ObjectKey{Kind: mapping.GroupVersionKind.Kind, Name: s.Name}
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		key.Namespace = s.Namespace
	}
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := c.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, object); err != nil {
		return fmt.Errorf("cannot read %s: %w\n%s", key, err, whichCluster)
	}
	if !metav1.HasAnnotation(object.ObjectMeta, v1alpha1.OwnerAnnotation) {
		return fmt.Errorf("no profile delivered %s, so nothing repairs it\n%s", key, whichCluster)
	}
	var until *string
	outcome := "resumes"
	switch {
	case !s.Until.IsZero():
		until = new(s.Until.UTC().Format(time.RFC3339))
		outcome = "is suspended until " + *until
	case !metav1.HasAnnotation(object.ObjectMeta, v1alpha1.SuspendAnnotation):
		outcome = "was not suspended"
	}
	if err := annotate(ctx, c, object, v1alpha1.SuspendAnnotation, until); err != nil {
		return fmt.Errorf("cannot annotate %s: %w", key, err)
	}
	fmt.Fprintf(out, "Repair of %s %s.\n", terminal.Safe(key.String()), outcome)
	return nil
}

const whichCluster = "This command talks to the workload cluster: choose it with --context or --kubeconfig"

func resolveType(config *rest.Config, text string) (*meta.RESTMapping, error) {
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(server)
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(cached), cached, nil)

	// "a.b.c" may be a resource with a version and a group, or with a group alone.
	versioned, unversioned := schema.ParseResourceArg(strings.ToLower(text))
	kind, err := mapper.KindFor(unversioned.WithVersion(""))
	if err != nil && versioned != nil {
		kind, err = mapper.KindFor(*versioned)
	}
	switch {
	case meta.IsNoMatchError(err):
		return nil, fmt.Errorf("the cluster has no resource type %q\n%s", text, whichCluster)
	case err != nil:
		return nil, fmt.Errorf("cannot look up the resource type %q: %w", text, err)
	}
	return mapper.RESTMapping(kind.GroupKind(), kind.Version)
}
