package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/agent/fingerprint"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/test/sandbox"
)

// These specs involve no hub. They pin down what drift detection assumes of the API server.
var _ = Describe("The API server", func() {
	var w *world
	web, front, settings := deployment("web", "web:1"), service("front"), configMap("settings", "declared")
	role := `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: $NS}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`

	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		w.cluster.Exempt(sandbox.Deployment(w.name, "web"))
		Expect(w.cluster.EnsureNamespace(ctx, w.name)).To(Succeed())
	})
	apply := func(ctx context.Context, document string) error {
		return w.cluster.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(w.live(document).declared), client.FieldOwner(v1alpha1.FieldManager), client.ForceOwnership)
	}
	applied := func(ctx context.Context, document string) *unstructured.Unstructured {
		GinkgoHelper()
		Expect(apply(ctx, document)).To(Succeed())
		return w.live(document).mustGet(ctx)
	}
	printOf := func(object *unstructured.Unstructured) string {
		return fingerprint.Of(render.KeyOf(object), object, fields.DefaultTools)
	}
	oursOf := func(object *unstructured.Unstructured) string {
		return fields.Parse(object.GetManagedFields()).Ours().String()
	}
	patching := func(patch string) func(context.Context, live) {
		return func(ctx context.Context, l live) { l.patch(ctx, byController, patch) }
	}
	rewriteOwners := func(ctx context.Context, object *unstructured.Unstructured, owners fields.Owners) {
		GinkgoHelper()
		entries, err := owners.Entries()
		Expect(err).NotTo(HaveOccurred())
		object.SetManagedFields(entries)
		Expect(w.cluster.Client.Update(ctx, object)).To(Succeed())
	}

	DescribeTable("changes the fingerprint", func(ctx context.Context, document string, changes bool, act func(context.Context, live)) {
		before := applied(ctx, document)

		act(ctx, w.live(document))

		after := w.live(document).mustGet(ctx)
		Expect(after.GetResourceVersion()).NotTo(Equal(before.GetResourceVersion()))
		changed := printOf(after) != printOf(before)
		Expect(changed).To(Equal(changes))
	},
		Entry("on a value edit", settings, true, patching(`{data: {key: edited}}`)),
		Entry("on a removal", settings, true, patching(`{data: {key: null}}`)),
		Entry("on a PUT", settings, true, func(ctx context.Context, l live) {
			Expect(l.cluster.Client.Update(ctx, w.live(configMap("settings", "edited")).declared)).To(Succeed())
		}),
		Entry("on a forced apply", settings, true, func(ctx context.Context, _ live) { w.live(configMap("settings", "edited")).applyAs(ctx, byController) }),
		Entry("on /scale", web, true, func(ctx context.Context, l live) { l.scaleAs(ctx, "kubectl", 2) }),
		Entry("on an edit inside an atomic list", role, true, patching(setOp("/rules/0/verbs/-", "list"))),
		Entry("on wiped managedFields", settings, true, patching(`{metadata: {managedFields: [{}]}}`)),
		Entry("but not on a status write", web, false, func(ctx context.Context, l live) { l.writeStatusAs(ctx, byHand, `{replicas: 1}`) }),
		Entry("but not on a controller's addition", settings, false, patching(`{data: {extra: added}}`)),
		Entry("but not on an edit of what was applied as stringData", secret("login", "a"), false, patching(`{data: {key: Yg==}}`)),
	)

	It("changes the fingerprint of a schemaless custom resource", func(ctx context.Context) {
		applied(ctx, widgetCRD)
		Eventually(ctx, apply).WithArguments(widget("gear", 1)).Should(Succeed())
		before := w.live(widget("gear", 1)).mustGet(ctx)

		w.live(widget("gear", 1)).patch(ctx, byController, `{spec: {size: 2}}`)

		Expect(printOf(w.live(widget("gear", 1)).mustGet(ctx))).NotTo(Equal(printOf(before)))
	})

	It("shows a reordered list only in the generation", func(ctx context.Context) {
		before := applied(ctx, web)

		w.live(web).patch(ctx, byController, `[{op: move, from: `+mainContainer+`/env/1, path: `+mainContainer+`/env/0}]`)

		Expect(w.live(web).get(ctx)).To(And(HaveField("GetManagedFields()", before.GetManagedFields()), HaveField("GetGeneration()", before.GetGeneration()+1)))
	})

	It("shows an apply under our name only in our entry's time", func(ctx context.Context) {
		before := applied(ctx, settings)

		// The time counts whole seconds.
		Eventually(ctx, func() string {
			after := applied(ctx, configMap("settings", time.Now().String()))
			Expect(oursOf(after)).To(Equal(oursOf(before)))
			return printOf(after)
		}).ShouldNot(Equal(printOf(before)))
	})

	It("adds no entry for /scale when nobody owns replicas", func(ctx context.Context) {
		before := applied(ctx, withoutReplicas(web))

		w.live(web).scaleAs(ctx, byAutoscaler, 3)

		Expect(w.live(web).get(ctx)).To(And(HaveField("GetManagedFields()", before.GetManagedFields()), HaveField("GetGeneration()", before.GetGeneration()+1)))
	})

	It("leaves replicas without an owner after /scale to zero", func(ctx context.Context) {
		applied(ctx, web)

		w.live(web).scaleAs(ctx, byAutoscaler, 0)

		after := w.live(web).mustGet(ctx)
		Expect(after.GetManagedFields()).To(HaveLen(1))
		Expect(oursOf(after)).NotTo(ContainSubstring("replicas"))
	})

	DescribeTable("needs an intruder's paths moved into our entry", func(ctx context.Context, document, patch string, refused bool) {
		before := applied(ctx, document)
		w.live(document).patch(ctx, byController, patch)
		Expect(apierrors.IsInvalid(apply(ctx, document))).To(Equal(refused))
		spoilt := w.live(document).mustGet(ctx)
		Expect(spoilt).NotTo(haveSpecOf(before))

		owners := fields.Parse(spoilt.GetManagedFields())
		rewriteOwners(ctx, spoilt, owners.Claim(owners.Others(fields.Anyone), spoilt.GetAPIVersion()))

		Expect(applied(ctx, document)).To(haveSpecOf(before))
	},
		Entry("to undo a renumbered port", front, setOp("/spec/ports/0/port", "81"), true),
		Entry("to undo valueFrom", web, `[{op: replace, path: `+mainContainer+`/env/0, value: {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}}]`, true),
		Entry("to undo a renamed container", web, setOp(mainContainer+"/name", "other"), false),
	)

	It("resets an omitted field unless we gave it up first", func(ctx context.Context) {
		three := with(web, int64(3), "spec", "replicas")
		applied(ctx, three)
		Expect(applied(ctx, withoutReplicas(web))).To(haveAt(1, "spec", "replicas"))

		object := applied(ctx, three)
		rewriteOwners(ctx, object, fields.Parse(object.GetManagedFields()).Disown(fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "replicas"))))
		Expect(applied(ctx, withoutReplicas(web))).To(haveAt(3, "spec", "replicas"))
	})

	It("lets an apply insist on an absent or a present object", func(ctx context.Context) {
		Expect(apply(ctx, with(settings, "some-uid", "metadata", "uid"))).To(MatchError(apierrors.IsConflict, "Conflict"))
		absentOnly := with(settings, "1", "metadata", "resourceVersion")
		Expect(apply(ctx, absentOnly)).To(Succeed())
		Expect(apply(ctx, absentOnly)).To(MatchError(apierrors.IsConflict, "Conflict"))
	})

	It("answers an apply with metadata alone", func(ctx context.Context) {
		configMaps := metadata.NewForConfigOrDie(w.cluster.Config(sandbox.AdminUser)).Resource(corev1.SchemeGroupVersion.WithResource("configmaps"))

		answer, err := configMaps.Namespace(w.name).Patch(ctx, "settings", types.ApplyPatchType, []byte(w.expand(settings)), metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})

		Expect(err).NotTo(HaveOccurred())
		whole := w.live(settings).mustGet(ctx)
		Expect(fingerprint.Of(render.KeyOf(whole), answer, fields.DefaultTools)).To(Equal(printOf(whole)))
	})
})
