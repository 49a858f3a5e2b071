package integration

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/tenant"
	"mooring.dev/mooring/test/sandbox"
)

// tenantApp is a handle on a Profile in the world's namespace.
type tenantApp struct {
	*profile
	key client.ObjectKey
}

// tenantFromYAML creates a Profile that selects the world's clusters, with more of its spec written as YAML.
func (w *world) tenantFromYAML(ctx context.Context, name, format string, args ...any) *tenantApp {
	GinkgoHelper()
	object := &v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: name}}
	Expect(yaml.UnmarshalStrict([]byte(w.expand(fmt.Sprintf(format, args...))), &object.Spec)).To(Succeed())
	object.Spec.ClusterSelector.MatchLabels = map[string]string{"world": w.name}
	Expect(box.Management.Client.Create(ctx, object)).To(Succeed())
	DeferCleanup(func(ctx context.Context) {
		abandon := client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "true"}}}`, v1alpha1.AbandonAnnotation))
		if CurrentSpecReport().Failed() {
			_ = box.Management.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
			fmt.Fprintf(GinkgoWriter, "--- Profile %s\n%+v\n", name, object.Status)
		}
		Expect(client.IgnoreNotFound(box.Management.Client.Patch(ctx, object, abandon))).To(Succeed())
		Expect(client.IgnoreNotFound(box.Management.Client.Delete(ctx, object))).To(Succeed())
	})
	key := client.ObjectKeyFromObject(object)
	return &tenantApp{&profile{world: w, source: name, fullName: v1alpha1.ProfileID(key)}, key}
}

// deliverAsTenant puts the documents in a source and creates a Profile of it. more holds other fields, each with a comma after it.
func (w *world) deliverAsTenant(ctx context.Context, name, more string, documents ...string) *tenantApp {
	GinkgoHelper()
	w.setSource(ctx, name, documents...)
	return w.tenantFromYAML(ctx, name, `{%s policyRefs: [{kind: ConfigMap, name: %s}]}`, more, name)
}

func (t *tenantApp) object() live {
	return t.liveOn(box.Management, `{apiVersion: mooring.dev/v1alpha1, kind: Profile, metadata: {namespace: $NS, name: `+t.key.Name+`}}`)
}

func (t *tenantApp) amendSpec(ctx context.Context, format string, args ...any) {
	GinkgoHelper()
	t.object().patch(ctx, sandbox.AdminUser, t.expand("spec: "+fmt.Sprintf(format, args...)))
}

// hurry ends the back-off of a refusal, by an edit that means nothing.
func (t *tenantApp) hurry(ctx context.Context) {
	GinkgoHelper()
	t.amendSpec(ctx, `{withdrawalDelay: %dms}`, 30000+t.object().mustGet(ctx).GetGeneration())
}

func (t *tenantApp) awaitReady(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, t.summary).Should(And(
		haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue), HaveField("Status.ProfileGeneration", t.object().mustGet(ctx).GetGeneration())))
}

func (t *tenantApp) awaitWatched(ctx context.Context) {
	GinkgoHelper()
	t.awaitReady(ctx)
	Expect(t.cluster.AwaitAgent(ctx, t.agentNamespace("one"))).To(Succeed())
}

func (t *tenantApp) awaitRefusal(ctx context.Context, texts ...string) {
	GinkgoHelper()
	Eventually(ctx, t.summary).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionFalse, texts...))
}

func (t *tenantApp) withdraw(ctx context.Context) {
	GinkgoHelper()
	t.object().delete(ctx)
	Eventually(ctx, t.object().lookUp).Should(beNotFound())
}

// tenantRight is what one of the world's accounts may do to one resource.
type tenantRight struct {
	// account is by default the one named default.
	account, resource, verbs string
	// namespace is a suffix to the world's, or * for the whole cluster.
	namespace string
}

const tenantVerbs = "get create patch delete"

// grantTenant gives a right, and returns once the API server honours it. So does the function that takes it back.
func (w *world) grantTenant(ctx context.Context, cluster *sandbox.Cluster, right tenantRight) (revoke func(context.Context)) {
	GinkgoHelper()
	account := tenant.AccountOf(&v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Namespace: w.name}, Spec: v1alpha1.ProfileSpec{ServiceAccountName: right.account}})
	resource, verbs := schema.ParseGroupResource(right.resource), strings.Fields(right.verbs)
	role := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: w.name + rand.String(6)},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{resource.Group}, Resources: []string{resource.Resource}, Verbs: verbs}},
	}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	roleRef := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name}
	binding := client.Object(&rbacv1.ClusterRoleBinding{ObjectMeta: role.ObjectMeta, RoleRef: roleRef, Subjects: subjects})
	if right.namespace != "*" {
		binding = &rbacv1.RoleBinding{ObjectMeta: role.ObjectMeta, RoleRef: roleRef, Subjects: subjects}
		binding.SetNamespace(w.name + right.namespace)
		Expect(cluster.EnsureNamespace(ctx, binding.GetNamespace())).To(Succeed())
	}
	allowed := func(ctx context.Context) bool {
		return tenantMay(ctx, cluster, account, authorizationv1.ResourceAttributes{
			Namespace: binding.GetNamespace(), Group: resource.Group, Resource: resource.Resource, Verb: verbs[0],
		})
	}
	Expect(cluster.Client.Create(ctx, role)).To(Succeed())
	Expect(cluster.Client.Create(ctx, binding)).To(Succeed())
	Eventually(ctx, allowed).Should(BeTrue())
	return func(ctx context.Context) {
		GinkgoHelper()
		Expect(cluster.Client.Delete(ctx, binding)).To(Succeed())
		Eventually(ctx, allowed).Should(BeFalse())
	}
}

func tenantMay(ctx context.Context, cluster *sandbox.Cluster, account tenant.Account, action authorizationv1.ResourceAttributes) bool {
	GinkgoHelper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: account.Username(), Groups: account.Groups(), ResourceAttributes: &action,
	}}
	Expect(cluster.Client.Create(ctx, review)).To(Succeed())
	return review.Status.Allowed
}

// letTenantManage gives the default account what it takes to deliver a resource to the world's namespace.
func (w *world) letTenantManage(ctx context.Context, resource string) (revoke func(context.Context)) {
	GinkgoHelper()
	return w.grantTenant(ctx, w.cluster, tenantRight{resource: resource, verbs: tenantVerbs})
}
