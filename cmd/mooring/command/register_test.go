package command_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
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
		"cloud-login": "#!/bin/sh\necho '" +
			`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "` + config.BearerToken + `"}}'`,
		"config": `
apiVersion: v1
kind: Config
current-context: files
clusters:
- {name: east, cluster: {server: "` + config.Host + `", certificate-authority: ca.crt}}
- {name: proxied, cluster: {server: "` + config.Host + `", proxy-url: "http://me:password@` + f.Clusters[0].Address() + `"}}
users:
- {name: files, user: {tokenFile: token}}
- {name: other, user: {token: unrelated-token}}
- {name: plugin, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./cloud-login, interactiveMode: Never}}}
contexts:
- {name: files, context: {cluster: east, user: files}}
- {name: other, context: {cluster: east, user: other}}
- {name: plugin, context: {cluster: east, user: plugin}}
- {name: proxied, context: {cluster: proxied, user: files}}
`,
	} {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700)).To(Succeed())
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
	g.Expect(cluster.Spec.TokenRequestRenewalOption).To(HaveField("TokenDuration.Duration", 720*time.Hour))
	g.Expect(kubeconfig).NotTo(Or(ContainSubstring("unrelated-token"), ContainSubstring("cloud-login"), ContainSubstring(f.Clusters[0].Config(sandbox.HubUser).BearerToken)))
	g.Expect(userOf(t, kubeconfig)).To(Equal("system:serviceaccount:mooring-system:mooring-manager"))
	g.Expect(f.boundRole(t, "mooring-manager")).To(Equal("cluster-admin"))

	g.Expect(f.mooring(t, "register", "cloud", "--cluster-kubeconfig", f.personalKubeconfig(t), "--cluster-context=plugin", "--agent-namespace=cloud",
		"--hub-server=https://cloud.invalid:6443")).To(succeedWith(ContainSubstring("registered")))
	g.Expect(f.mooring(t, "register", "cloud", "--cluster-kubeconfig", f.personalKubeconfig(t), "--cluster-context=plugin")).To(succeedWith(ContainSubstring("updated")))
	_, kubeconfig = f.registration(t, "cloud")
	g.Expect(kubeconfig).To(And(ContainSubstring("server: https://cloud.invalid:6443"), Not(ContainSubstring("exec:"))))
}

func userOf(t *testing.T, kubeconfig string) (string, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	if err != nil {
		return "", err
	}
	reviews := kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews()
	review, err := reviews.Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	return review.Status.UserInfo.Username, err
}

func (f fleet) boundRole(t *testing.T, name string) (string, error) {
	var binding rbacv1.ClusterRoleBinding
	err := f.Clusters[0].Client.Get(t.Context(), client.ObjectKey{Name: name}, &binding)
	return binding.RoleRef.Name, err
}

func (f fleet) testRegisterAgain(t *testing.T) {
	g := NewWithT(t)
	path := f.personalKubeconfig(t)
	register := func(args ...string) result {
		return f.mooring(t, append([]string{"register", "again", "--cluster-kubeconfig", path}, args...)...)
	}
	g.Expect(register("-l", "env=prod", "--placement", "Hub", "--agent-namespace", "addons", "--cluster-role=view", "--token-duration=2h")).
		To(succeedWith(ContainSubstring("registered")))
	_, first := f.registration(t, "again")

	g.Expect(register("--agent-namespace", "moved")).To(failWith("cannot be changed"))
	_, kubeconfig := f.registration(t, "again")
	g.Expect(kubeconfig).To(Equal(first))

	g.Expect(register("-l", "zone=b")).To(succeedWith(ContainSubstring("updated")))
	cluster, kubeconfig := f.registration(t, "again")
	g.Expect(cluster.Labels).To(Equal(map[string]string{"env": "prod", "zone": "b"}))
	g.Expect(cluster.Spec.Agent).To(Equal(v1alpha1.AgentSpec{Placement: v1alpha1.PlacementHub, Namespace: "addons"}))
	g.Expect(cluster.Spec.TokenRequestRenewalOption).To(HaveField("TokenDuration.Duration", 2*time.Hour))
	g.Expect(kubeconfig).NotTo(Equal(first))
	g.Expect(f.boundRole(t, "mooring-manager:addons")).To(Equal("view"))

	g.Expect(register("--cluster-role=edit")).To(succeedWith(ContainSubstring("updated")))
	g.Expect(f.boundRole(t, "mooring-manager:addons")).To(Equal("edit"))
}

func (f fleet) testRefusals(t *testing.T) {
	g := NewWithT(t)
	file := "--cluster-kubeconfig=" + f.personalKubeconfig(t)
	g.Expect(f.Clusters[0].EnsureNamespace(t.Context(), "theirs")).To(Succeed())
	g.Expect(f.Clusters[0].Client.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "theirs", Name: "mooring-manager"}})).To(Succeed())
	for message, args := range map[string][]string{
		"say which cluster":                nil,
		"cannot load the workload":         {file + ".missing"},
		"cannot locate context nowhere":    {file, "--cluster-context=nowhere"},
		"Unauthorized":                     {file, "--cluster-context=other"},
		"proxy-url holds your credentials": {file, "--cluster-context=proxied"},
		"https://host:port":                {file, "--hub-server=east:6443"},
		`"nothing" not found`:              {file, "--cluster-role=nothing"},
		"at least 10m":                     {file, "--token-duration=1m"},
		"was not made by registering":      {file, "--agent-namespace=theirs"},
		`Unsupported value: "Moon"`:        {file, "--placement=Moon"},
		"metadata.labels":                  {file, "--label=env=not valid"},
		`namespaces "absent" not found`:    {file, "--namespace=absent"},
	} {
		g.Expect(f.mooring(t, append([]string{"register", "refused", "--agent-namespace=refused"}, args...)...)).To(failWith(message))
		for name, object := range map[string]client.Object{"refused": &v1alpha1.WorkloadCluster{}, "refused-kubeconfig": &corev1.Secret{}} {
			err := f.Management.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: name}, object)
			g.Expect(err).To(MatchError(apierrors.IsNotFound, "IsNotFound"), message)
		}
	}
	for _, namespace := range []string{"refused", "theirs"} {
		g.Expect(f.boundRole(t, "mooring-manager:"+namespace)).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	}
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
