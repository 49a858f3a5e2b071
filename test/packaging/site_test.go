package packaging

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/manifests"
	"mooring.dev/mooring/test/sandbox"
)

const home = v1alpha1.DefaultNamespace

// site is an empty management cluster and one workload cluster, as seen by one test.
type site struct {
	*WithT
	t   *testing.T
	box *sandbox.Sandbox
	// dir is the working folder and the home of every command.
	dir string
}

func newSite(t *testing.T) site {
	box, err := sandbox.Start(t.Context(), sandbox.Options{Clusters: 1, Audit: true, AutoAvailable: true})
	s := site{box: box, dir: t.TempDir()}.in(t)
	s.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = box.Close() })
	s.kubectl("delete", "crd", "--all")
	return s
}

func (s site) in(t *testing.T) site {
	s.t, s.WithT = t, NewWithT(t)
	s.SetDefaultEventuallyTimeout(40 * time.Second)
	s.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	return s
}

// step runs a subtest that later ones build on.
func (s site) step(name string, test func(site)) {
	if !s.t.Run(name, func(t *testing.T) { test(s.in(t)) }) {
		s.t.FailNow()
	}
}

func (s site) path(parts ...string) string {
	return filepath.Join(append([]string{s.box.Root()}, parts...)...)
}

func (s site) write(name, text string) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	s.Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	s.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func (s site) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Dir, command.Env = s.dir, []string{"HOME=" + s.dir, "KUBECONFIG=" + s.box.Management.KubeconfigFile(sandbox.AdminUser)}
	return command
}

// output returns what a command prints, and puts its complaints in the error.
func output(command *exec.Cmd) (string, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s%s", command, err, printed, &complaints)
	}
	return string(printed), err
}

func (s site) must(printed string, err error) string {
	s.t.Helper()
	s.Expect(err).NotTo(HaveOccurred())
	return printed
}

func (s site) kubectl(args ...string) string {
	s.t.Helper()
	return s.must(output(s.command(s.box.Kubectl(), args...)))
}

func (s site) tryHelm(args ...string) (string, error) {
	return output(s.command(s.box.Helm(), append(args, "--namespace", home)...))
}

func (s site) helm(args ...string) string {
	s.t.Helper()
	return s.must(s.tryHelm(args...))
}

func (s site) binary(name string) string {
	s.t.Helper()
	return s.must(s.box.Binary(s.t.Context(), name))
}

func (s site) mooring(args ...string) (string, error) {
	return output(s.command(s.binary(sandbox.CLIBinary), args...))
}

func (s site) apply(manifest string) {
	s.t.Helper()
	_, err := s.box.Management.Apply(s.t.Context(), []byte(manifest))
	s.Expect(err).NotTo(HaveOccurred())
}

func (s site) deployment(cluster *sandbox.Cluster, name string) (*appsv1.Deployment, error) {
	deployment := &appsv1.Deployment{}
	return deployment, cluster.Client.Get(s.t.Context(), client.ObjectKey{Namespace: home, Name: name}, deployment)
}

func (s site) hubPod() corev1.PodSpec { return s.podOf(manifests.HubName) }

func (s site) podOf(name string) corev1.PodSpec {
	s.t.Helper()
	deployment, err := s.deployment(s.box.Management, name)
	s.Expect(err).NotTo(HaveOccurred())
	return deployment.Spec.Template.Spec
}

func (s site) expectImages(registry, tag string) {
	s.t.Helper()
	container := s.hubPod().Containers[0]
	s.Expect(container.Image).To(Equal(registry + "/mooring-hub:" + tag))
	s.Expect(arguments(container)).To(ContainElement("--agent-image=" + registry + "/mooring-agent:" + tag))
}

func (s site) token(account string) string {
	s.t.Helper()
	request := &authenticationv1.TokenRequest{}
	s.Expect(s.box.Management.Client.SubResource("token").Create(s.t.Context(),
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: account}}, request)).To(Succeed())
	return request.Status.Token
}

// aggregate stands in for the controller-manager, which fills aggregated roles.
func (s site) aggregate(name string) {
	s.t.Helper()
	ctx, c := s.t.Context(), s.box.Management.Client
	var role rbacv1.ClusterRole
	s.Expect(c.Get(ctx, client.ObjectKey{Name: name}, &role)).To(Succeed())
	role.Rules = nil
	for _, selector := range role.AggregationRule.ClusterRoleSelectors {
		var parts rbacv1.ClusterRoleList
		s.Expect(c.List(ctx, &parts, client.MatchingLabels(selector.MatchLabels))).To(Succeed())
		for _, part := range parts.Items {
			role.Rules = append(role.Rules, part.Rules...)
		}
	}
	s.Expect(c.Update(ctx, &role, client.FieldOwner("clusterrole-aggregation-controller"))).To(Succeed())
}
