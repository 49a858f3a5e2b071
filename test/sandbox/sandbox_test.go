package sandbox_test

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

// scriptedAgent takes the real agent's place, to show how it was started.
const scriptedAgent = "#!/bin/sh\necho \"started with $*\"\nexec sleep 600\n"

func TestSandbox(t *testing.T) {
	g := expect(t)
	bin := t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(bin, sandbox.AgentBinary), []byte(scriptedAgent), 0o700)).To(Succeed())
	t.Setenv("MOORING_BIN_DIR", bin)

	box, err := sandbox.Start(t.Context(), sandbox.Options{Clusters: 1, Audit: true, AutoAvailable: true})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = box.Close() })
	cluster := box.Clusters[0]

	t.Run("the audit log has each request once, under its user", func(t *testing.T) { testAudit(t, cluster) })
	t.Run("a proxy cuts and freezes a registered connection", func(t *testing.T) { testProxy(t, box) })
	t.Run("an API server comes back with its data", func(t *testing.T) { testRestart(t, cluster) })
	t.Run("workloads become available unless marked otherwise", func(t *testing.T) { testAvailability(t, cluster) })
	t.Run("an agent's process follows its Deployment", func(t *testing.T) { testAgent(t, cluster) })
	t.Run("Close leaves no process or file", func(t *testing.T) {
		g := expect(t)
		apply(t, cluster, agentManifest("last", "--v=0"))
		g.Eventually(cluster.Agent("last").PID).ShouldNot(BeZero())
		pid := cluster.Agent("last").PID()

		g.Expect(box.Close()).To(Succeed())
		g.Expect(syscall.Kill(pid, 0)).To(MatchError(syscall.ESRCH))
		g.Expect(cluster.EnsureNamespace(t.Context(), "late")).NotTo(Succeed())
		g.Expect(box.Dir()).NotTo(BeAnExistingFile())
	})
}

func testAudit(t *testing.T, c *sandbox.Cluster) {
	g := expect(t)
	secrets := clientFor(t, c.Kubeconfig(sandbox.HubUser)).CoreV1().Secrets("default")
	mark := c.Audit.Mark()
	_, err := secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "audited"}}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	watch, err := secrets.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	g.Expect(err).NotTo(HaveOccurred())
	watch.Stop()
	g.Expect(c.EnsureNamespace(t.Context(), "audited")).To(Succeed())

	requests, err := c.Audit.Since(mark)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(requests.By(sandbox.HubUser)).To(HaveExactElements(
		And(HaveField("Verb", "create"), HaveField("Resource", "secrets"), HaveField("Name", "audited"), HaveField("Code", 201)),
		And(HaveField("Verb", "watch"), HaveField("Namespace", "default")),
	))
	g.Expect(requests.By(sandbox.AdminUser).Writes()).To(HaveExactElements(HaveField("Resource", "namespaces")))
}

func testProxy(t *testing.T, box *sandbox.Sandbox) {
	g := expect(t)
	link, err := box.Clusters[0].NewProxy()
	g.Expect(err).NotTo(HaveOccurred())
	registered, err := box.Register(t.Context(), box.Clusters[0], sandbox.Registration{Namespace: "fleet", Via: link})
	g.Expect(err).NotTo(HaveOccurred())
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: "fleet", Name: registered.Spec.KubeconfigRef.Name}
	g.Expect(box.Management.Client.Get(t.Context(), key, &secret)).To(Succeed())

	hub := clientFor(t, secret.Data[registered.Spec.KubeconfigRef.Key])
	ping := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		return hub.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
	}
	g.Eventually(ping).Should(Succeed())
	link.Freeze()
	g.Expect(ping()).To(MatchError(context.DeadlineExceeded))
	link.Cut()
	g.Expect(ping()).To(And(HaveOccurred(), Not(MatchError(context.DeadlineExceeded))))
	link.Restore()
	g.Eventually(ping).Should(Succeed())
}

func testRestart(t *testing.T, c *sandbox.Cluster) {
	g := expect(t)
	g.Expect(c.EnsureNamespace(t.Context(), "lasting")).To(Succeed())
	read := func() error { return c.Client.Get(t.Context(), client.ObjectKey{Name: "lasting"}, &corev1.Namespace{}) }
	c.Stop()
	g.Expect(read()).NotTo(Succeed())
	g.Expect(c.Start(t.Context())).To(Succeed())
	g.Expect(read()).To(Succeed())
}

func testAvailability(t *testing.T, c *sandbox.Cluster) {
	g := expect(t)
	for kind, workload := range map[string]sandbox.Workload{
		"Deployment":  sandbox.Deployment("default", "app"),
		"StatefulSet": sandbox.StatefulSet("default", "app"),
		"DaemonSet":   sandbox.DaemonSet("default", "app"),
	} {
		object := apply(t, c, workloadManifest(kind, "default", "app", "--v=0"))[0]
		health := func() (status.Status, error) {
			if err := c.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
				return "", err
			}
			result, err := status.Compute(object)
			if err != nil {
				return "", err
			}
			return result.Status, nil
		}
		g.Eventually(health).Should(Equal(status.CurrentStatus), kind)
		g.Expect(c.MarkUnavailable(t.Context(), workload)).To(Succeed())
		g.Consistently(health, "200ms").Should(Equal(status.InProgressStatus), kind)
		g.Expect(c.MarkAvailable(t.Context(), workload)).To(Succeed())
		g.Expect(health()).To(Equal(status.CurrentStatus), kind)
		apply(t, c, workloadManifest(kind, "default", "app", "--v=1"))
		g.Eventually(health).Should(Equal(status.CurrentStatus), kind)
	}
}

func testAgent(t *testing.T, c *sandbox.Cluster) {
	g := expect(t)
	agent := c.Agent("agents")
	replaced := func(act func()) {
		t.Helper()
		before := agent.PID()
		act()
		g.Eventually(agent.PID).ShouldNot(BeElementOf(0, before))
	}

	objects := apply(t, c, agentManifest("agents", "--v=1"))
	account, deployment := objects[1], objects[2]
	g.Eventually(agent.Log.Text).Should(ContainSubstring("started with --v=1 --kubeconfig="))

	kubeconfig, err := os.ReadFile(filepath.Join(filepath.Dir(string(agent.Log)), "agent-agents.kubeconfig"))
	g.Expect(err).NotTo(HaveOccurred())
	mark := c.Audit.Mark()
	_, err = clientFor(t, kubeconfig).CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{})
	g.Expect(err).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
	g.Expect(c.Audit.Since(mark)).To(ContainElement(Satisfy(func(r audit.Request) bool { return r.User == sandbox.AgentUser("agents") })))

	replaced(func() { apply(t, c, agentManifest("agents", "--v=2")) })
	g.Eventually(agent.Log.Text).Should(ContainSubstring("started with --v=2"))
	replaced(func() {
		pid := agent.PID()
		g.Expect(pid).To(BeNumerically(">", 0))
		g.Expect(syscall.Kill(pid, syscall.SIGKILL)).To(Succeed())
	})
	replaced(func() {
		g.Expect(c.Client.Delete(t.Context(), account)).To(Succeed())
		apply(t, c, agentManifest("agents", "--v=2"))
	})

	agent.Hold()
	g.Consistently(agent.PID, "600ms").Should(BeZero())
	replaced(agent.Release)

	g.Expect(c.Client.Delete(t.Context(), deployment)).To(Succeed())
	g.Eventually(agent.PID).Should(BeZero())
}

func expect(t *testing.T) *WithT {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(30 * time.Second)
	return g
}

func apply(t *testing.T, c *sandbox.Cluster, manifest string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := c.Apply(t.Context(), []byte(manifest))
	expect(t).Expect(err).NotTo(HaveOccurred())
	return objects
}

func clientFor(t *testing.T, kubeconfig []byte) kubernetes.Interface {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	expect(t).Expect(err).NotTo(HaveOccurred())
	return kubernetes.NewForConfigOrDie(config)
}

func agentManifest(namespace, arg string) string {
	return `
apiVersion: v1
kind: Namespace
metadata: {name: ` + namespace + `}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: mooring-agent, namespace: ` + namespace + `}
---` + workloadManifest("Deployment", namespace, "mooring-agent", arg)
}

func workloadManifest(kind, namespace, name, arg string) string {
	return `
apiVersion: apps/v1
kind: ` + kind + `
metadata: {name: ` + name + `, namespace: ` + namespace + `}
spec:
  selector: {matchLabels: {app: test}}
  template:
    metadata: {labels: {app: test}}
    spec:
      serviceAccountName: ` + name + `
      containers: [{name: main, image: example.com/test, args: ["` + arg + `"]}]
`
}
