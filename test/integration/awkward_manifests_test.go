package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"
)

var _ = Describe("An awkward manifest", func() {
	web := deployment("web", "web:1")

	It("is in sync as admission has changed it", func(ctx context.Context) {
		w := oneCluster(ctx)
		admitThrough(ctx, w, "deployments", web, func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
			return admissionv1.AdmissionResponse{Allowed: true, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch), Patch: []byte(
				`[{"op": "add", "path": "` + mainContainer + `/image", "value": "mirror/web:1"},
				  {"op": "add", "path": "/spec/template/metadata/annotations", "value": {"mirrored": "yes"}}]`)}
		})
		g := guardIn(ctx, w, []string{web})
		g.expectSilence(ctx, web)
		Expect(g.summary(ctx)).To(haveSeenNoDrift())

		g.live(web).patch(ctx, byHand, setOp(mainContainer+"/env/0/value", "other"))

		Eventually(ctx, g.live(web).get).Should(And(haveInContainer("a", "env", "0", "value"), haveInContainer("mirror/web:1", "image")))
		g.expectSilence(ctx, web)
	})

	It("with empty, null and server-filled fields is neither rewritten nor reported", func(ctx context.Context) {
		documents := []string{
			with(web, map[string]any{"labels": map[string]any{"app": "web"}, "annotations": map[string]any{}, "creationTimestamp": nil}, "spec", "template", "metadata"),
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: nobody, namespace: $NS}, subjects: [],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: none}}`,
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: empty, namespace: $NS, creationTimestamp: null}, data: null}`,
			with(widgetCRD, map[string]any{"storedVersions": []any{}}, "status"),
		}
		g := guard(ctx, documents)
		mark := g.cluster.Audit.Mark()

		g.upgrade(ctx, append(documents, configMap("new", "value"))...)
		g.settle(ctx)
		for _, document := range documents {
			Expect(g.hubRequestsSince(mark, document).Writes()).To(BeEmpty())
			// This makes the hub apply the object again.
			g.live(document).patch(ctx, byHand, `{metadata: {annotations: {mooring.dev/suspend-until: "2000-01-01T00:00:00Z"}}}`)
		}

		for _, document := range documents {
			g.expectSilence(ctx, document)
		}
		Expect(g.summary(ctx)).To(haveSeenNoDrift())
	})

	It("with repeated keys gets the last of each, and a warning", func(ctx context.Context) {
		repeated := strings.Replace(web, "{name: B, value: b}]", `{name: A, value: last}],
         ports: [{name: old, containerPort: 53}, {name: tcp, containerPort: 53, protocol: TCP}, {name: udp, containerPort: 53, protocol: UDP}]`, 1)

		g := guard(ctx, []string{repeated})

		Expect(g.live(web).get(ctx)).To(And(haveInContainer(ConsistOf(HaveKeyWithValue("value", "last")), "env"),
			haveInContainer(ConsistOf(HaveKeyWithValue("name", "tcp"), HaveKeyWithValue("name", "udp")), "ports")))
		Expect(g.summary(ctx)).To(HaveField("Status.Warnings", ConsistOf(ContainSubstring("env has A"), ContainSubstring("53/TCP"))))
	})

	It("can switch to the strategy Recreate in place", func(ctx context.Context) {
		g := guard(ctx, []string{web})
		before := g.live(web).mustGet(ctx)

		g.upgrade(ctx, with(web, "Recreate", "spec", "strategy", "type"))

		Expect(g.live(web).get(ctx)).To(And(haveAt(Equal(map[string]any{"type": "Recreate"}), "spec", "strategy"), HaveField("GetUID()", before.GetUID())))
	})

	It("loses a key that is dropped from stringData", func(ctx context.Context) {
		login := secret("login", "a")
		g := guard(ctx, []string{with(login, "b", "stringData", "dropped")})

		g.upgrade(ctx, login)

		Expect(g.live(login).get(ctx)).To(haveAt(Equal(map[string]any{"key": "YQ=="}), "data"))
		g.expectSilence(ctx, login)
	})

	It("is applied although managedFields name a version that the CRD has dropped", func(ctx context.Context) {
		serving := func(names ...string) string {
			var versions []any
			for i, name := range names {
				versions = append(versions, map[string]any{"name": name, "served": true, "storage": i == 0,
					"schema": map[string]any{"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}})
			}
			return with(widgetCRD, versions, "spec", "versions")
		}
		old := strings.Replace(widget("gear", 1), "/v1", "/v1alpha1", 1)
		g := guard(ctx, []string{serving("v1", "v1alpha1"), old})
		g.live(old).patch(ctx, byController, `{spec: {colour: red}}`)

		g.upgrade(ctx, serving("v1"), widget("gear", 1))
		g.upgrade(ctx, serving("v1"), widget("gear", 2))

		Expect(g.live(widget("gear", 2)).get(ctx)).To(And(haveAt(2, "spec", "size"), haveAt("red", "spec", "colour")))
	})
})
