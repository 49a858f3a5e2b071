package find

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// clusterProfilePrefix picks the ClusterProfile where a Profile has the same name.
const clusterProfilePrefix = "clusterprofile/"

// Profile is a profile of either kind.
type Profile struct {
	Key types.NamespacedName
	// Object is nil for a ClusterProfile that the user knows only by its ClusterSummaries.
	Object *v1alpha1.AnyProfile
}

// Name writes a profile's key as commands take it.
func Name(key types.NamespacedName) string { return strings.TrimPrefix(key.String(), "/") }

// NameOf is Name for the profile itself.
func NameOf(profile *v1alpha1.AnyProfile) string { return Name(client.ObjectKeyFromObject(profile)) }

// Means reports whether a name on a command line may stand for the profile. A bare one does for both kinds.
func Means(text string, profile types.NamespacedName) bool {
	return text == profile.Name || text == Name(profile) || profile.Namespace == "" && text == clusterProfilePrefix+profile.Name
}

// Typed returns the same profile as the kind that it is, for a client to read or write.
func Typed(profile *v1alpha1.AnyProfile) client.Object {
	if profile.Namespace == "" {
		return profile
	}
	return (*v1alpha1.Profile)(profile)
}

// ReadProfile reads the profile with that key.
func (h Hub) ReadProfile(ctx context.Context, key types.NamespacedName) (*v1alpha1.AnyProfile, error) {
	profile := &v1alpha1.AnyProfile{}
	profile.Namespace = key.Namespace
	if err := h.Get(ctx, key, Typed(profile)); err != nil {
		return nil, fmt.Errorf("cannot read %s %s: %w", v1alpha1.ProfileKind(key), Name(key), err)
	}
	return profile, nil
}

// Profile returns the profile of that name. A bare name is a ClusterProfile or a Profile in the
// Hub's namespace. If both exist, it is the Profile only where the user named that namespace.
func (h Hub) Profile(ctx context.Context, text string) (Profile, error) {
	name, global := strings.CutPrefix(text, clusterProfilePrefix)
	key, err := h.split(name)
	if err != nil {
		return Profile{}, err
	}
	candidates := []types.NamespacedName{key}
	if !global && key.Namespace == "" {
		candidates = append(candidates, types.NamespacedName{Namespace: h.Namespace, Name: key.Name})
	}
	var found []Profile
	var missing []string
	for _, candidate := range candidates {
		described := fmt.Sprintf("%s %q", v1alpha1.ProfileKind(candidate), Name(candidate))
		switch object, err := h.ReadProfile(ctx, candidate); {
		case err == nil:
			found = append(found, Profile{candidate, object})
		case apierrors.IsNotFound(err):
			missing = append(missing, "there is no "+described)
		case apierrors.IsForbidden(err):
			missing = append(missing, "you may not read "+described)
		default:
			return Profile{}, err
		}
	}
	switch {
	case len(found) > 1 && !h.Narrowed:
		return Profile{}, fmt.Errorf("two profiles are named %s; say %s%[1]s or %[3]s", name, clusterProfilePrefix, Name(found[1].Key))
	case len(found) > 0:
		return found[len(found)-1], nil
	case key.Namespace == "" && h.deliversHere(ctx, key):
		return Profile{Key: key}, nil
	}
	return Profile{}, fmt.Errorf("%s; `mooring status` lists the profiles", strings.Join(missing, ", and "))
}

func (h Hub) deliversHere(ctx context.Context, profile types.NamespacedName) bool {
	summaries, err := h.summariesIn(ctx, h.Namespace, profile, h.Glance(ctx, h.Namespace))
	return err == nil && len(summaries) > 0
}

// ProfileToChange is Profile for a command that acts on all of the profile's clusters.
func (h Hub) ProfileToChange(ctx context.Context, text string) (*v1alpha1.AnyProfile, error) {
	profile, err := h.Profile(ctx, text)
	switch {
	case err != nil:
		return nil, err
	case profile.Object == nil:
		return h.ReadProfile(ctx, profile.Key)
	case profile.Key.Namespace == "" && h.Narrowed:
		return nil, fmt.Errorf("%s is a ClusterProfile: this would count in every namespace, so --namespace cannot narrow it", profile.Key.Name)
	}
	return profile.Object, nil
}

// Pair returns a profile and a cluster. A namespace in either name also serves the other.
func (h Hub) Pair(ctx context.Context, profileText, clusterText string) (Profile, *v1alpha1.WorkloadCluster, error) {
	if key, err := h.split(strings.TrimPrefix(profileText, clusterProfilePrefix)); err == nil && key.Namespace != "" {
		h.Namespace = key.Namespace
	}
	cluster, err := h.Cluster(ctx, clusterText)
	if err != nil {
		return Profile{}, nil, err
	}
	h.Namespace = cluster.Namespace
	profile, err := h.Profile(ctx, profileText)
	return profile, cluster, err
}

// Profiles returns the Profiles of a namespace or, without one, the ClusterProfiles.
func (h Hub) Profiles(ctx context.Context, namespace string) (profiles []*v1alpha1.AnyProfile, err error) {
	var global v1alpha1.ClusterProfileList
	var tenants v1alpha1.ProfileList
	if namespace == "" {
		err = h.List(ctx, &global)
	} else {
		err = h.List(ctx, &tenants, client.InNamespace(namespace))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list profiles: %w", err)
	}
	for i := range global.Items {
		profiles = append(profiles, &global.Items[i])
	}
	for i := range tenants.Items {
		profiles = append(profiles, tenants.Items[i].Any())
	}
	return profiles, nil
}
