package controller

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// typed returns a profile as the kind that it is. The two share their memory.
func typed(profile *v1alpha1.AnyProfile) client.Object {
	if profile.Namespace != "" {
		return (*v1alpha1.Profile)(profile)
	}
	return profile
}

// untyped undoes typed.
func untyped(object client.Object) *v1alpha1.AnyProfile {
	if tenant, is := object.(*v1alpha1.Profile); is {
		return tenant.Any()
	}
	profile, _ := object.(*v1alpha1.ClusterProfile)
	return profile
}

// readProfile returns a profile of either kind, which the caller does not change.
func readProfile(ctx context.Context, reader client.Reader, key client.ObjectKey) (*v1alpha1.AnyProfile, error) {
	profile := &v1alpha1.AnyProfile{}
	profile.Namespace = key.Namespace
	return profile, reader.Get(ctx, key, typed(profile), client.UnsafeDisableDeepCopy)
}

// cachedProfiles lists the Profiles of a namespace or, without one, the ClusterProfiles.
// A list from the cache fails only at shutdown.
func cachedProfiles(ctx context.Context, cache client.Reader, namespace string, options ...client.ListOption) (profiles []*v1alpha1.AnyProfile) {
	options = append(options, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	if namespace == "" {
		var list v1alpha1.ClusterProfileList
		_ = cache.List(ctx, &list, options...)
		for i := range list.Items {
			profiles = append(profiles, &list.Items[i])
		}
		return profiles
	}
	var list v1alpha1.ProfileList
	_ = cache.List(ctx, &list, options...)
	for i := range list.Items {
		profiles = append(profiles, list.Items[i].Any())
	}
	return profiles
}

// profileRecords is records for both kinds of profile.
type profileRecords struct {
	shared  records[v1alpha1.ClusterProfile, *v1alpha1.ClusterProfile]
	tenants records[v1alpha1.Profile, *v1alpha1.Profile]
}

func newProfileRecords(c client.Client) *profileRecords {
	r := &profileRecords{}
	r.shared.client, r.tenants.client = c, c
	return r
}

func (r *profileRecords) get(ctx context.Context, key client.ObjectKey) (*v1alpha1.AnyProfile, error) {
	if key.Namespace == "" {
		return r.shared.get(ctx, key)
	}
	profile, err := r.tenants.get(ctx, key)
	return profile.Any(), err
}

func (r *profileRecords) updateStatus(ctx context.Context, profile *v1alpha1.AnyProfile, edit func()) error {
	if tenant, is := typed(profile).(*v1alpha1.Profile); is {
		return r.tenants.updateStatus(ctx, tenant, edit)
	}
	return r.shared.updateStatus(ctx, profile, edit)
}

func (r *profileRecords) patch(ctx context.Context, profile *v1alpha1.AnyProfile, edit func() bool) error {
	if tenant, is := typed(profile).(*v1alpha1.Profile); is {
		return r.tenants.patch(ctx, tenant, edit)
	}
	return r.shared.patch(ctx, profile, edit)
}

func (r *profileRecords) setFinalizer(ctx context.Context, profile *v1alpha1.AnyProfile, present bool) error {
	return r.patch(ctx, profile, finalizerEdit(profile, present))
}
