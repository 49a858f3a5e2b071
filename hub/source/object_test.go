package source

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/servers"
)

// hubRig is a rig whose store reads a real API server.
type hubRig struct {
	*rig
	hub *sandbox.Cluster
}

func newHubRig(t *testing.T, hub *sandbox.Cluster, config *rest.Config) hubRig {
	mapper := must(apiutil.NewDynamicRESTMapper(config, must(rest.HTTPClientFor(config))))
	return hubRig{newRigWith(t, Config{Dynamic: must(dynamic.NewForConfig(config)), Mapper: mapper}), hub}
}

func TestObjectsOnTheHub(t *testing.T) {
	box := must(sandbox.Start(t.Context(), sandbox.Options{}))
	t.Cleanup(func() { _ = box.Close() })
	hub := box.Management
	NewWithT(t).Expect(hub.EnsureNamespace(t.Context(), "fleet")).To(Succeed())
	run := func(name string, test func(hubRig)) {
		t.Run(name, func(t *testing.T) { test(newHubRig(t, hub, hub.Config(sandbox.HubUser))) })
	}
	run("an object is followed from before its creation to its deletion", testObjectLife)
	run("the namespace of a cluster-scoped object is ignored", testClusterScope)
	run("a kind is picked up when its CRD arrives", testLateKind)
	run("a refusal is not absence", testRefusal)
	run("Flux is picked up when it is installed", testFlux)
	run("an older Flux is read too", testOlderFlux)
	run("an outage of the hub is not absence", testHubOutage)
}

func (r hubRig) apply(format string, args ...any) (applied *unstructured.Unstructured) {
	r.t.Helper()
	// A new CRD takes a moment to be served.
	r.Eventually(func() error {
		objects, err := r.hub.Apply(r.t.Context(), fmt.Appendf(nil, format, args...))
		if err == nil {
			applied = objects[0]
		}
		return err
	}).Should(Succeed())
	return applied
}

func (r hubRig) define(group, version, kind, plural string) *unstructured.Unstructured {
	return r.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions:
  - {name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, version, kind, plural)
}

func (r hubRig) label(apiVersion, kind, name, value string) *unstructured.Unstructured {
	return r.apply("{apiVersion: %s, kind: %s, metadata: {namespace: fleet, name: %s, labels: {value: %s}}}", apiVersion, kind, name, value)
}

// watcher is a user who sees an object's labels as files.
func (r hubRig) watcher(apiVersion, kind, name string) *user {
	return r.user(func(reading *Reading) (*Content, error) {
		object, err := reading.Object(r.t.Context(), schema.FromAPIVersionAndKind(apiVersion, kind), "fleet", name)
		if err != nil {
			return nil, err
		}
		r.Expect(object.GetManagedFields()).To(BeEmpty())
		return contentOf(object.GetLabels()), nil
	})
}

func testObjectLife(r hubRig) {
	u := r.watcher("v1", "ServiceAccount", "life")
	r.Expect(u.pass()).Error().To(And(MatchError(ErrMissing), MatchError("ServiceAccount fleet/life does not exist")))
	r.label("v1", "ServiceAccount", "life", "one")
	u.awaitFiles(texts{"value": "one"})

	other := r.watcher("v1", "ServiceAccount", "other")
	r.label("v1", "ServiceAccount", "other", "one")
	r.Expect(other.pass()).Error().NotTo(HaveOccurred())
	object := r.label("v1", "ServiceAccount", "life", "two")
	u.awaitFiles(texts{"value": "two"})
	r.Expect(r.hub.Client.Delete(r.t.Context(), object)).To(Succeed())
	u.awaitError(MatchError(ErrMissing))
	r.Expect(r.bell(other.User)).To(BeEmpty())
}

func testClusterScope(r hubRig) {
	reading, kind := r.store.Begin(User{}), schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
	first := must(reading.Object(r.t.Context(), kind, "east", "fleet"))
	r.Expect(reading.Object(r.t.Context(), kind, "west", "fleet")).To(BeIdenticalTo(first))
}

func testLateKind(r hubRig) {
	u := r.watcher("example.com/v1", "Widget", "a")
	r.Expect(u.pass()).Error().To(MatchError(ErrMissing))
	definition := r.define("example.com", "v1", "Widget", "widgets")
	r.label("example.com/v1", "Widget", "a", "one")
	u.awaitFiles(texts{"value": "one"})
	r.Expect(r.watcher("example.com/v2", "Widget", "a").pass()).Error().To(beInvalid("use example.com/v1"))

	r.Expect(r.hub.Client.Delete(r.t.Context(), definition)).To(Succeed())
	u.awaitError(MatchError(errNoKind))
	r.define("example.com", "v1", "Widget", "widgets")
	r.label("example.com/v1", "Widget", "a", "two")
	u.awaitFiles(texts{"value": "two"})
}

func testRefusal(r hubRig) {
	config := r.hub.Config(sandbox.AdminUser)
	config.Impersonate.UserName = "nobody"
	r.Expect(newHubRig(r.t, r.hub, config).watcher("v1", "ServiceAccount", "absent").pass()).Error().To(beUnavailable("forbidden"))
}

func testHubOutage(r hubRig) {
	r.label("v1", "ServiceAccount", "steady", "one")
	u := r.watcher("v1", "ServiceAccount", "steady")
	u.content()
	r.hub.Stop()
	r.Expect(r.watcher("v1", "ServiceAccount", "absent").pass()).Error().To(beUnavailable("cannot be read"))
	r.Expect(r.watcher("example.org/v1", "Gadget", "absent").pass()).Error().To(beUnavailable("cannot be read"))
	r.Expect(textsOf(u.content())).To(Equal(texts{"value": "one"}))
	r.Expect(r.hub.Start(r.t.Context())).To(Succeed())
	r.label("v1", "ServiceAccount", "steady", "two")
	u.awaitFiles(texts{"value": "two"})
}

func (r hubRig) publish(version, kind, annotation, status string) {
	r.apply("{apiVersion: %s/%s, kind: %s, metadata: {namespace: fleet, name: app, annotations: {note: %s}}, status: {%s}}",
		fluxGroup, version, kind, annotation, status)
}

func artifactStatus(server *servers.Files, revision string, files texts) string {
	archive := servers.Archive(files)
	return fmt.Sprintf("artifact: {url: %q, digest: %q, revision: %s}", server.Put(revision+".tar.gz", archive), servers.Digest(archive), revision)
}

func testFlux(r hubRig) {
	const kind = v1alpha1.KindGitRepository
	server := r.files(servers.Options{})
	u := r.fetcher(v1alpha1.SourceRef{Kind: kind, Name: "app"})
	r.Expect(u.pass()).Error().To(MatchError(ErrMissing))

	r.define(fluxGroup, "v1", kind, "gitrepositories")
	r.publish("v1", kind, "a", "")
	_, _ = u.until(func(_ *Content, err error) bool { return errors.Is(err, ErrPending) })
	r.publish("v1", kind, "a", `conditions: [{type: Ready, status: "False", reason: AuthenticationFailed}]`)
	u.awaitError(beUnavailable("AuthenticationFailed"))

	files := merged(servers.In("charts/app", app("1.0.0")), texts{"app.tgz": string(must(servers.Pack(app("2.0.0"), nil)).Archive)})
	status := artifactStatus(server, "one", files)
	r.publish("v1", kind, "a", status)
	content := u.awaitFiles(files)
	r.Expect(content).To(And(HaveField("Version", "one"), HaveField("Annotations", texts{"note": "a"})))
	r.Expect(u.pass()).To(BeIdenticalTo(content))
	for path, version := range (texts{"charts/app": "1.0.0", "app.tgz": "2.0.0"}) {
		r.Expect(textsOf(r.installer(v1alpha1.HelmChart{RepositoryURL: "gitrepository://fleet/app/" + path}).content())).To(Equal(app(version)))
	}
	r.publish("v1", kind, "b", status)
	_, _ = u.until(func(content *Content, err error) bool { return err == nil && content.Annotations["note"] == "b" })
	r.Expect(server.Count("")).To(Equal(1))

	status = artifactStatus(server, "two", texts{"a": "2"})
	r.publish("v1", kind, "b", strings.Replace(status, "two.tar.gz", "one.tar.gz", 1))
	u.awaitError(beUnavailable("does not have the digest"))
	r.publish("v1", kind, "b", strings.Replace(status, "two.tar.gz", "collected.tar.gz", 1))
	u.awaitError(beUnavailable("404"))
	r.publish("v1", kind, "b", strings.Replace(status, "sha256", "blake3", 1))
	u.awaitError(beInvalid("cannot be checked"))
	r.publish("v1", kind, "b", status)
	u.awaitFiles(texts{"a": "2"})
}

func testOlderFlux(r hubRig) {
	u := r.fetcher(v1alpha1.SourceRef{Kind: v1alpha1.KindBucket, Name: "app"})
	r.Expect(u.pass()).Error().To(MatchError(ErrMissing))
	r.define(fluxGroup, "v1beta2", v1alpha1.KindBucket, "buckets")
	r.publish("v1beta2", v1alpha1.KindBucket, "a", artifactStatus(r.files(servers.Options{}), "one", texts{"a": "1"}))
	u.awaitFiles(texts{"a": "1"})
}
