package integration

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/servers"
)

// fileSet maps names to content, in which $NS stands for the world's name.
type fileSet = map[string]string

func (w *world) expandFiles(files fileSet) fileSet {
	expanded := fileSet{}
	for name, content := range files {
		expanded[name] = w.expand(content)
	}
	return expanded
}

// profileFromYAML creates the profile "app" with more of its spec, written as YAML.
func (w *world) profileFromYAML(ctx context.Context, format string, args ...any) *profile {
	GinkgoHelper()
	return w.createProfile(ctx, "app", func(spec *v1alpha1.ProfileSpec) {
		Expect(yaml.UnmarshalStrict([]byte(w.expand(fmt.Sprintf(format, args...))), spec)).To(Succeed())
	})
}

// amendSpec sends a merge patch of the spec, written as a YAML flow mapping.
func (p *profile) amendSpec(ctx context.Context, format string, args ...any) {
	GinkgoHelper()
	p.liveOn(box.Management, `{apiVersion: mooring.dev/v1alpha1, kind: ClusterProfile, metadata: {name: `+p.fullName+`}}`).
		patch(ctx, sandbox.AdminUser, p.expand("spec: "+fmt.Sprintf(format, args...)))
}

// storeFiles creates or replaces a ConfigMap or Secret on the hub. Each annotation is set to "true".
func (w *world) storeFiles(ctx context.Context, kind, name string, files fileSet, annotations ...string) {
	GinkgoHelper()
	data := map[string][]byte{}
	for key, content := range w.expandFiles(files) {
		data[key] = []byte(content)
	}
	w.storeBytes(ctx, kind, name, data, annotations...)
}

func (w *world) storeBytes(ctx context.Context, kind, name string, data map[string][]byte, annotations ...string) {
	GinkgoHelper()
	identity := metav1.ObjectMeta{Namespace: w.name, Name: name}
	plain, hidden := &corev1.ConfigMap{ObjectMeta: identity}, &corev1.Secret{ObjectMeta: identity}
	object := client.Object(plain)
	if kind == v1alpha1.KindSecret {
		object = hidden
	}
	_, err := controllerutil.CreateOrUpdate(ctx, box.Management.Client, object, func() error {
		marks := map[string]string{}
		for _, annotation := range annotations {
			marks[annotation] = "true"
		}
		object.SetAnnotations(marks)
		plain.BinaryData, hidden.Data = data, data
		return nil
	})
	Expect(err).NotTo(HaveOccurred())
}

// storeTemplate puts a template in a ConfigMap on the hub.
func (w *world) storeTemplate(ctx context.Context, name, text string) {
	GinkgoHelper()
	w.storeFiles(ctx, v1alpha1.KindConfigMap, name, fileSet{"a.yaml": text}, v1alpha1.TemplateAnnotation)
}

// storeKustomization puts files in a ConfigMap on the hub, as an archive.
func (w *world) storeKustomization(ctx context.Context, name string, files fileSet) {
	GinkgoHelper()
	w.storeBytes(ctx, v1alpha1.KindConfigMap, name, map[string][]byte{"kustomize.tar.gz": servers.Archive(w.expandFiles(files))})
}

// templateShowing returns a template of a ConfigMap whose key is what a pipeline gives.
func templateShowing(name, pipeline string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", namespace: $NS}\ndata:\n  key: {{ " + pipeline + " | quote }}\n"
}

// keyOn returns a function that reads the key of one of the world's ConfigMaps.
func (w *world) keyOn(cluster *sandbox.Cluster, name string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		var object corev1.ConfigMap
		err := cluster.Client.Get(ctx, client.ObjectKey{Namespace: w.name, Name: name}, &object)
		return object.Data["key"], err
	}
}

func (w *world) keyOf(name string) func(context.Context) (string, error) {
	return w.keyOn(w.cluster, name)
}

// gitRepository is a Git server for one spec.
type gitRepository struct {
	*servers.Git
	world *world
}

func (w *world) serveRepository(options servers.Options) gitRepository {
	GinkgoHelper()
	server, err := servers.NewGit(options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	return gitRepository{server, w}
}

func (g gitRepository) push(files fileSet) (commit string) {
	GinkgoHelper()
	commit, err := g.Commit(g.world.expandFiles(files))
	Expect(err).NotTo(HaveOccurred())
	return commit
}

// ref returns the field git of an entry that follows the repository closely.
func (g gitRepository) ref() string {
	return fmt.Sprintf("git: {url: %q, interval: 100ms}", g.RepositoryURL)
}

func showSourceVersion(version string) types.GomegaMatcher {
	return HaveField("Status.Sources", ContainElement(HaveField("Version", ContainSubstring(version))))
}

// expectUntold checks that a secret is in no status, event or recent line of the log.
func (p *profile) expectUntold(ctx context.Context, value string) {
	GinkgoHelper()
	whole, err := p.get(ctx)
	Expect(err).NotTo(HaveOccurred())
	var events corev1.EventList
	Expect(box.Management.Client.List(ctx, &events, client.InNamespace(p.name))).To(Succeed())
	told, err := json.Marshal([]any{whole.Status, p.currentStatus(ctx), events})
	Expect(err).NotTo(HaveOccurred())
	Expect(string(told) + hub.Log.Tail(50)).NotTo(Or(ContainSubstring(value), ContainSubstring(base64.StdEncoding.EncodeToString([]byte(value)))))
}
