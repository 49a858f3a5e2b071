package integration

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("A registered cluster", func() {
	var w *world
	var one registered
	settings := configMap("settings", "declared")

	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		one = w.registered("one")
	})

	It("waits for its kubeconfig, then shows its version and gets its agent", func(ctx context.Context) {
		one.create(ctx)
		Eventually(ctx, one.get).Should(beStalled(v1alpha1.ReasonInvalidKubeconfig, "one-kubeconfig does not exist"))

		one.setKubeconfig(ctx, w.cluster.Kubeconfig(sandbox.HubUser))

		Eventually(ctx, one.get).Should(And(beConnected(), HaveField("Status.Version", HavePrefix("v1."))))
		Eventually(ctx, w.live(pushedDeployment).lookUp).Should(Succeed())
	})

	It("runs a kubeconfig's command only if the hub lists it", func(ctx context.Context) {
		plugin := filepath.Join(GinkgoT().TempDir(), "plugin")
		const version = "client.authentication.k8s.io/v1"
		one.setKubeconfig(ctx, w.editedKubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
			script := "#!/bin/sh\ntouch \"$0.ran\"\n" +
				`echo '{"apiVersion": "` + version + `", "kind": "ExecCredential", "status": {"token": "` + user.Token + `"}}'`
			Expect(os.WriteFile(plugin, []byte(script), 0o700)).To(Succeed()) //nolint:gosec // It is a command.
			user.Token, user.Exec = "", &clientcmdapi.ExecConfig{APIVersion: version, Command: plugin}
		}))
		one.create(ctx)
		Eventually(ctx, one.get).Should(beStalled(v1alpha1.ReasonInvalidKubeconfig, "--allowed-exec-commands"))
		Expect(plugin + ".ran").NotTo(BeAnExistingFile())

		restartHub("--allowed-exec-commands=other," + plugin)

		Eventually(ctx, one.get).Should(beConnected())
		one.delete(ctx)
		one.awaitGone(ctx)
	})

	It("follows its kubeconfig through a bad rotation and a good one, without a write", func(ctx context.Context) {
		old := w.newLink()
		w.register(ctx, w.cluster, "one", via(old))
		p := w.deliver(ctx, "app", []string{settings})
		p.awaitWatched(ctx)
		requests := hubRequestsFromNow(w.cluster)

		one.setKubeconfig(ctx, w.editedKubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Token = "expired" }))
		Eventually(ctx, one.get).Should(beWaiting(v1alpha1.ReasonUnreachable, "Unauthorized"))
		Eventually(ctx, p.get).Should(beWaiting(v1alpha1.ReasonClusterNotReady))
		old.Cut()
		one.setKubeconfig(ctx, w.cluster.Kubeconfig(sandbox.HubUser))

		p.awaitReady(ctx)
		Expect(requests().Writes().Where(func(r audit.Request) bool { return strings.Contains(r.URI, w.name) })).To(BeEmpty())
		w.proveEnforced(ctx, settings)
	})

	It("gets nothing until its API server has taken its own Service address", func(ctx context.Context) {
		var grown atomic.Bool
		w.registerBehind(ctx, func(answer http.ResponseWriter, request *http.Request) bool {
			hide := strings.HasSuffix(request.URL.Path, "/default/services/kubernetes") && !grown.Load()
			if hide {
				http.NotFound(answer, request)
			}
			return hide
		})
		p := w.deliver(ctx, "app", []string{service("web")})
		Eventually(ctx, p.summary).Should(beWaiting("default/kubernetes"))
		Expect(w.live(service("web")).lookUp(ctx)).To(beNotFound())

		grown.Store(true)

		p.awaitReady(ctx)
	})

	It("gets no write while paused, and catches up afterwards", func(ctx context.Context) {
		w.register(ctx, w.cluster, "one")
		p, doomed := w.deliver(ctx, "app", []string{settings, configMap("edited", "1")}), w.deliver(ctx, "doomed", []string{configMap("doomed", "1")})
		doomed.awaitReady(ctx)
		p.awaitWatched(ctx)
		one.patch(ctx, `{spec: {paused: true}}`)
		Eventually(ctx, one.get).Should(beWaiting(v1alpha1.ReasonPaused))
		writes := w.addOnWritesFromNow()

		w.live(settings).delete(ctx)
		p.redeclare(ctx, settings, configMap("edited", "2"))
		doomed.delete(ctx)
		Eventually(ctx, doomed.summary).Should(beWaiting(v1alpha1.ReasonPaused, "withdrawing"))
		Consistently(ctx, writes).Should(BeEmpty())

		one.patch(ctx, `{spec: {paused: false}}`)
		doomed.awaitGone(ctx)
		Eventually(ctx, w.live(configMap("edited", "")).get).Should(haveAt("2", "data", "key"))
		Eventually(ctx, w.live(settings).lookUp).Should(Succeed())
	})

	It("loses nothing while cut off, and is repaired on its return", func(ctx context.Context) {
		link := w.newLink()
		w.register(ctx, w.cluster, "one", via(link))
		p := w.deliver(ctx, "app", []string{settings, widgetCRD, widget("gear", 1)})
		p.awaitWatched(ctx)
		writes := w.addOnWritesFromNow()

		link.Cut()
		Eventually(ctx, p.get).Should(beWaiting(v1alpha1.ReasonClusterNotReady))
		w.live(settings).delete(ctx)
		restartHub()
		link.Restore()

		Eventually(ctx, w.live(settings).lookUp).Should(Succeed())
		p.awaitReady(ctx)
		Expect(writes()).To(HaveEach(HaveField("Name", "settings")))
	})

	It("holds up no other while it is frozen", func(ctx context.Context) {
		link := w.newLink()
		w.register(ctx, w.cluster, "one", via(link))
		w.register(ctx, box.Clusters[1], "two")
		p := w.deliver(ctx, "app", []string{settings})
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		onTwo := w.liveOn(box.Clusters[1], settings)

		link.Freeze()
		p.redeclare(ctx, configMap("settings", "next"))
		Eventually(ctx, onTwo.get).Should(haveAt("next", "data", "key"))
		onTwo.delete(ctx)
		Eventually(ctx, onTwo.lookUp).Should(Succeed())
		Expect(one.get(ctx)).To(beConnected(), "all this came before the hub gave up on the frozen cluster")

		link.Restore()
		Eventually(ctx, w.live(settings).get).Should(haveAt("next", "data", "key"))
	})

	DescribeTable("is delivered to in full once rebuilt", func(ctx context.Context, rebuild func(context.Context)) {
		w.register(ctx, w.cluster, "one")
		w.deliver(ctx, "app", []string{settings}, func(spec *v1alpha1.ProfileSpec) { spec.SyncMode = v1alpha1.SyncOneTime }).awaitReady(ctx)

		rebuild(ctx)

		Eventually(ctx, w.liveOn(box.Clusters[1], settings).lookUp).Should(Succeed())
		Eventually(ctx, w.liveOn(box.Clusters[1], pushedDeployment).lookUp).Should(Succeed())
	},
		Entry("and registered again under its name", func(ctx context.Context) {
			one.delete(ctx)
			one.awaitGone(ctx)
			w.register(ctx, box.Clusters[1], "one")
		}),
		Entry("behind the same registration", func(ctx context.Context) { one.setKubeconfig(ctx, box.Clusters[1].Kubeconfig(sandbox.HubUser)) }),
	)

	It("keeps its agent from a second registration, even one that connects first after a restart", func(ctx context.Context) {
		link := w.newLink()
		w.register(ctx, w.cluster, "one", via(link))
		w.deliver(ctx, "app", []string{settings}).awaitWatched(ctx)
		agent := w.live(pushedDeployment).mustGet(ctx).GetUID()
		twin := w.registered("twin")
		registerTwin := func() {
			w.register(ctx, w.cluster, "twin", func(r *sandbox.Registration) {
				r.Agent = v1alpha1.AgentSpec{Namespace: w.agentNamespace("one"), Placement: v1alpha1.PlacementHub}
			})
		}
		registerTwin()
		Eventually(ctx, twin.get).Should(beStalled(v1alpha1.ReasonConflict, "already registered as "+w.name+"/one"))
		twin.delete(ctx)
		twin.awaitGone(ctx)

		stopHub()
		link.Cut()
		registerTwin()
		startHub()
		Eventually(ctx, twin.get).Should(beStalled(v1alpha1.ReasonConflict))
		twin.delete(ctx)
		twin.awaitGone(ctx)

		Expect(w.live(pushedDeployment).get(ctx)).To(haveAt(agent, "metadata", "uid"))
	})

	Context("that is deregistered", func() {
		It("loses its agent and nothing else, and is adopted again without a write", func(ctx context.Context) {
			w.register(ctx, w.cluster, "one")
			p := w.deliver(ctx, "app", []string{settings})
			p.awaitWatched(ctx)
			requests := hubRequestsFromNow(w.cluster)
			written := func() (writes []string) {
				for _, request := range requests().Writes().Where(func(r audit.Request) bool { return strings.Contains(r.URI, w.name) }) {
					writes = append(writes, request.Verb+" "+request.Resource)
				}
				return writes
			}

			// As when the hub's namespace is deleted, the kubeconfig goes first.
			w.liveOn(box.Management, secret("one-kubeconfig", "")).delete(ctx)
			Eventually(ctx, one.get).Should(beStalled(v1alpha1.ReasonInvalidKubeconfig))
			one.delete(ctx)

			one.awaitGone(ctx)
			Eventually(ctx, p.get).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, v1alpha1.ReasonNoClusters))
			Expect(written()).To(ConsistOf("delete deployments", "delete serviceaccounts",
				"delete roles", "delete rolebindings", "delete clusterroles", "delete clusterrolebindings"))
			Expect(w.live(pushedCRD).lookUp(ctx)).To(Succeed())

			requests = hubRequestsFromNow(w.cluster)
			w.register(ctx, w.cluster, "one")
			p.awaitReady(ctx)
			Eventually(ctx, written).Should(ConsistOf("patch deployments", "patch serviceaccounts",
				"patch roles", "patch rolebindings", "patch clusterroles", "patch clusterrolebindings"))
			w.proveEnforced(ctx, settings)
		})

		It("while out of reach says so, and can be abandoned", func(ctx context.Context) {
			link := w.newLink()
			w.register(ctx, w.cluster, "one", via(link), func(r *sandbox.Registration) { r.Agent.Placement = v1alpha1.PlacementHub })
			Eventually(ctx, one.get).Should(beConnected())
			link.Cut()

			one.delete(ctx)
			Eventually(ctx, one.get).Should(beWaiting(v1alpha1.ReasonDeregistering, v1alpha1.AbandonAnnotation))
			one.patch(ctx, `{metadata: {annotations: {mooring.dev/abandon: "true"}}}`)

			one.awaitGone(ctx)
			var events corev1.EventList
			Expect(box.Management.Client.List(ctx, &events, client.InNamespace(w.name))).To(Succeed())
			Expect(events.Items).To(ContainElement(HaveField("Message", ContainSubstring("may remain in the namespace "+w.agentNamespace("one")))))
		})
	})
})
