package find

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// FieldManager is the name under which the CLI writes.
const FieldManager = "mooring-cli"

// Hub is the management cluster, as one user sees it.
type Hub struct {
	client.WithWatch
	// Config is what the client was made from.
	Config *rest.Config
	// Namespace is where a bare name is looked for.
	Namespace string
	// Narrowed is set if the user chose Namespace on the command line, and not through a context.
	Narrowed bool
}

// split reads NAME or NAMESPACE/NAME. The key of a bare name has no namespace.
func (h Hub) split(text string) (types.NamespacedName, error) {
	namespace, name, qualified := strings.Cut(text, "/")
	if !qualified {
		namespace, name = "", text
	}
	key := types.NamespacedName{Namespace: namespace, Name: name}
	switch {
	case text == "":
		return key, errors.New("a name cannot be empty")
	case len(validation.IsDNS1123Subdomain(name)) > 0 || qualified && len(validation.IsDNS1123Label(namespace)) > 0:
		return key, fmt.Errorf("%q is not of the form NAME or NAMESPACE/NAME", text)
	case qualified && h.Narrowed && namespace != h.Namespace:
		return key, fmt.Errorf("%s is not in the namespace %s, which --namespace names", text, h.Namespace)
	}
	return key, nil
}

// Cluster returns the cluster of that name. It never settles for a namesake in another namespace.
func (h Hub) Cluster(ctx context.Context, text string) (*v1alpha1.WorkloadCluster, error) {
	key, err := h.split(text)
	if err != nil {
		return nil, err
	}
	if key.Namespace == "" {
		key.Namespace = h.Namespace
	}
	cluster := &v1alpha1.WorkloadCluster{}
	switch err := h.Get(ctx, key, cluster); {
	case err == nil:
		return cluster, nil
	case !apierrors.IsNotFound(err):
		return nil, fmt.Errorf("cannot read cluster %s: %w", key, err)
	}
	if others := h.namesakes(ctx, key.Name); len(others) > 0 {
		return nil, fmt.Errorf("there is no cluster %s; did you mean %s?", key, strings.Join(others[:min(len(others), 3)], " or "))
	}
	return nil, fmt.Errorf("there is no cluster %s; `mooring status` lists them", key)
}

// Locate spells out a bare name that only one cluster in the fleet has, for commands that change nothing.
func (h Hub) Locate(ctx context.Context, text string) string {
	if !h.Narrowed && !strings.Contains(text, "/") {
		if found := h.namesakes(ctx, text); len(found) == 1 {
			return found[0]
		}
	}
	return text
}

// namesakes returns every cluster of that name, or none if the user may not look.
func (h Hub) namesakes(ctx context.Context, name string) (keys []string) {
	var clusters v1alpha1.WorkloadClusterList
	if h.List(ctx, &clusters, client.MatchingFields{"metadata.name": name}) == nil {
		for _, cluster := range clusters.Items {
			keys = append(keys, cluster.Namespace+"/"+cluster.Name)
		}
	}
	return keys
}
