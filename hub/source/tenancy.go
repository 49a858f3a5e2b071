package source

import (
	"cmp"
	"context"
	"flag"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source/remote"
	"mooring.dev/mooring/hub/tenant"
)

const defaultReviewInterval = 30 * time.Second

// Tenancy is what the administrator allows to every Profile.
type Tenancy struct {
	// AllowedURLs is where tenants may fetch from. By default that is nowhere.
	AllowedURLs remote.Prefixes
	// ReviewInterval is how long the API server's word on a tenant's right holds. Zero means 30 seconds.
	ReviewInterval time.Duration
}

// Bind defines a flag for each setting.
func (t *Tenancy) Bind(flags *flag.FlagSet) {
	flags.Var(&t.AllowedURLs, "tenant-allowed-urls", "URL prefixes that Profiles may fetch from, separated by commas. Without any they fetch nothing.")
	flags.DurationVar(&t.ReviewInterval, "tenant-review-interval", defaultReviewInterval,
		"How soon a change to a Profile's right to read an object on the hub takes effect.")
}

func (t *Tenancy) interval() time.Duration {
	return max(cmp.Or(t.ReviewInterval, defaultReviewInterval), minInterval)
}

// BeginAs is Begin for a reading that gets only what an account may have.
func (s *Store) BeginAs(user User, account tenant.Account) *Reading {
	reading := s.Begin(user)
	reading.account = account
	return reading
}

// fence returns the limits of the reading's downloads, or nil for the hub's own.
func (r *Reading) fence() *remote.Fence {
	if !r.account.IsTenant() {
		return nil
	}
	return r.store.config.Tenancy.AllowedURLs.For(r.account.Namespace)
}

func (r *Reading) reaches(namespace string) bool {
	return !r.account.IsTenant() || namespace == r.account.Namespace
}

// rightKey is an account's right to get one object of its namespace.
type rightKey struct {
	account  tenant.Account
	resource schema.GroupVersionResource
	name     string
}

// refusalKey is the wait for that right to be granted.
type refusalKey rightKey

// right is the API server's last word on a rightKey.
type right struct {
	mu         sync.Mutex
	granted    bool
	reviewedAt time.Time
}

func (r Ref) resource() schema.GroupVersionResource {
	if r.Kind == v1alpha1.KindSecret {
		return corev1.SchemeGroupVersion.WithResource("secrets")
	}
	return corev1.SchemeGroupVersion.WithResource("configmaps")
}

// permit refuses an object that the reading's account may not have, whether or not it exists. A right
// that is granted is reviewed only when it is used, so that a steady fleet makes no request.
func (r *Reading) permit(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) error {
	switch {
	case !r.account.IsTenant():
		return nil
	case !r.reaches(namespace):
		return problem.Stall(v1alpha1.ReasonForbidden, "is outside the namespace %s, and a Profile reads only its own", r.account.Namespace)
	case resource.GroupResource() == corev1.Resource("configmaps"):
		return nil
	}
	k := rightKey{r.account, resource, name}
	r.store.mu.Lock()
	source := r.subscribe(k)
	source.right = cmp.Or(source.right, &right{})
	known := source.right
	r.store.mu.Unlock()

	if granted, err := r.store.review(ctx, k, known, r.store.config.Tenancy.interval()); granted || err != nil {
		return err
	}
	r.follow(refusalKey(k), func(ctx context.Context, f *feed) { r.store.awaitGrant(ctx, f, k, known) }).now()
	return problem.Stall(v1alpha1.ReasonForbidden, "may not be read by %s; on the management cluster, grant it get on that one of the %s",
		r.account, strings.TrimSuffix(resource.Resource+"."+resource.Group, "."))
}

// awaitGrant polls, as no watch covers every authorizer. It ends when nobody is refused any more.
func (s *Store) awaitGrant(ctx context.Context, f *feed, k rightKey, known *right) {
	for attempts := 1; pause(ctx, problem.Backoff(attempts, firstRetry, s.config.Tenancy.interval())); attempts++ {
		if granted, _ := s.review(ctx, k, known, 0); granted {
			f.publish(outcome{stamp: time.Now().String()})
		}
	}
}

// review asks the API server, unless its last word is younger than maxAge.
func (s *Store) review(ctx context.Context, k rightKey, known *right, maxAge time.Duration) (bool, error) {
	known.mu.Lock()
	defer known.mu.Unlock()
	if now := time.Now(); now.Sub(known.reviewedAt) >= maxAge {
		granted, err := s.askAuthorizer(ctx, k)
		if err != nil {
			return false, unavailable("cannot be read, as the rights of %s cannot be reviewed: %v", k.account, err)
		}
		known.granted, known.reviewedAt = granted, now
	}
	return known.granted, nil
}

func (s *Store) askAuthorizer(ctx context.Context, k rightKey) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, firstReadWait)
	defer cancel()
	question, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&authorizationv1.SubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SubjectAccessReview"},
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: k.account.Username(), Groups: k.account.Groups(),
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: "get", Group: k.resource.Group, Version: k.resource.Version, Resource: k.resource.Resource,
				Namespace: k.account.Namespace, Name: k.name,
			},
		},
	})
	if err != nil {
		return false, err
	}
	answer, err := s.config.Dynamic.Resource(authorizationv1.SchemeGroupVersion.WithResource("subjectaccessreviews")).
		Create(ctx, &unstructured.Unstructured{Object: question}, metav1.CreateOptions{})
	if err != nil {
		return false, err
	}
	granted, _, err := unstructured.NestedBool(answer.Object, "status", "allowed")
	return granted, err
}
