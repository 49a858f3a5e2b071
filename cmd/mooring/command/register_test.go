package command_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

// personalKubeconfig writes a kubeconfig as people have them: several contexts, and files beside it.
func (f fleet) personalKubeconfig(t *testing.T) string {
	config := f.Clusters[0].Config(sandbox.HubUser)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"ca.crt": string(config.CAData),
		"token":  config.BearerToken + "\n",
		"config": `
apiVersion: v1
kind: Config
current-context: other
clusters:
- {name: east, cluster: {server: "` + config.Host + `", certificate-authority: ca.crt}}
users:
- {name: files, user: {tokenFile: token}}
- {name: other, user: {token: unrelated-token}}
- {name: plugin, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: cloud-login, interactiveMode: Never}}}
contexts:
- {name: files, context: {cluster: east, user: files}}
- {name: other, context: {cluster: east, user: other}}
- {name: plugin, context: {cluster: east, user: plugin}}
`,
	} {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
	}
	return filepath.Join(dir, "config")
}

// registration returns a WorkloadCluster of the default namespace and its kubeconfig.
func (f fleet) registration(t *testing.T, name string) (v1alpha1.WorkloadCluster, string) {
	t.Helper()
	g := NewWithT(t)
	var cluster v1alpha1.WorkloadCluster
	g.Expect(f.Management.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: name}, &cluster)).To(Succeed())
	var secret corev1.Secret
	g.Expect(f.Management.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: cluster.Spec.KubeconfigRef.Name}, &secret)).To(Succeed())
	return cluster, string(secret.Data[cluster.Spec.KubeconfigRef.Key])
}

func (f fleet) testRegister(t *testing.T) {
	g := NewWithT(t)
	path := f.personalKubeconfig(t)
	g.Expect(f.mooring(t, "register", "east", "--cluster-kubeconfig", path, "--cluster-context", "files", "-l", "env=prod,zone=a")).
		To(succeedWith(Equal("Cluster default/east registered.\n")))
	g.Expect(os.RemoveAll(filepath.Dir(path))).To(Succeed())

	cluster, kubeconfig := f.registration(t, "east")
	g.Expect(cluster.Labels).To(Equal(map[string]string{"env": "prod", "zone": "a"}))
	g.Expect(cluster.Spec.Agent).To(Equal(v1alpha1.AgentSpec{Placement: v1alpha1.PlacementInCluster, Namespace: v1alpha1.DefaultNamespace}))
	g.Expect(kubeconfig).NotTo(Or(ContainSubstring("unrelated-token"), ContainSubstring("cloud-login")))

	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	g.Expect(err).NotTo(HaveOccurred())
	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().Get(t.Context(), "kube-system", metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
}

func (f fleet) testRegisterAgain(t *testing.T) {
	g := NewWithT(t)
	path := f.personalKubeconfig(t)
	register := func(args ...string) result {
		return f.mooring(t, append([]string{"register", "again", "--cluster-kubeconfig", path}, args...)...)
	}
	g.Expect(register("-l", "env=prod", "--placement", "Hub", "--agent-namespace", "addons")).To(succeedWith(ContainSubstring("registered")))
	g.Expect(register()).To(succeedWith(ContainSubstring("unchanged")))

	g.Expect(register("--cluster-context", "files", "--agent-namespace", "moved")).To(failWith("cannot be changed"))
	_, kubeconfig := f.registration(t, "again")
	g.Expect(kubeconfig).To(ContainSubstring("unrelated-token"))

	g.Expect(register("--cluster-context", "files", "-l", "zone=b")).To(succeedWith(ContainSubstring("updated")))
	cluster, kubeconfig := f.registration(t, "again")
	g.Expect(cluster.Labels).To(Equal(map[string]string{"env": "prod", "zone": "b"}))
	g.Expect(cluster.Spec.Agent).To(Equal(v1alpha1.AgentSpec{Placement: v1alpha1.PlacementHub, Namespace: "addons"}))
	g.Expect(kubeconfig).NotTo(ContainSubstring("unrelated-token"))
}

func (f fleet) testRefusals(t *testing.T) {
	g := NewWithT(t)
	file := "--cluster-kubeconfig=" + f.personalKubeconfig(t)
	for message, args := range map[string][]string{
		"say which cluster":                     nil,
		"cannot load the workload":              {file + ".missing"},
		"cannot locate context nowhere":         {file, "--cluster-context=nowhere"},
		`the hub would refuse context "plugin"`: {file, "--cluster-context=plugin"},
		`Unsupported value: "Moon"`:             {file, "--placement=Moon"},
		"metadata.labels":                       {file, "--label=env=not valid"},
		`namespaces "absent" not found`:         {file, "--namespace=absent"},
	} {
		g.Expect(f.mooring(t, append([]string{"register", "refused"}, args...)...)).To(failWith(message))
		for name, object := range map[string]client.Object{"refused": &v1alpha1.WorkloadCluster{}, "refused-kubeconfig": &corev1.Secret{}} {
			err := f.Management.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: name}, object)
			g.Expect(err).To(MatchError(apierrors.IsNotFound, "IsNotFound"), message)
		}
	}
	g.Expect(f.mooring(t, "register", "allowed", file, "--cluster-context=plugin", "--allowed-exec-commands=cloud-login")).
		To(succeedWith(ContainSubstring("registered")))
}

func (f fleet) testForeignSecret(t *testing.T) {
	g := NewWithT(t)
	foreign := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "taken-kubeconfig"},
		Data:       map[string][]byte{"value": []byte("theirs")},
	}
	g.Expect(f.Management.Client.Create(t.Context(), foreign)).To(Succeed())
	file := "--cluster-kubeconfig=" + f.personalKubeconfig(t)

	g.Expect(f.mooring(t, "register", "taken", file)).To(failWith("--secret-name"))
	g.Expect(f.mooring(t, "register", "taken", file, "--secret-name=ours")).To(succeedWith(ContainSubstring("registered")))

	cluster, _ := f.registration(t, "taken")
	g.Expect(cluster.Spec.KubeconfigRef.Name).To(Equal("ours"))
	g.Expect(f.Management.Client.Get(t.Context(), client.ObjectKeyFromObject(foreign), foreign)).To(Succeed())
	g.Expect(foreign.Data).To(HaveKeyWithValue("value", []byte("theirs")))
}
