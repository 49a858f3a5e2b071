package integration

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("A hub of two shards", Ordered, ContinueOnFailure, func() {
	var w *world
	shards := map[string]*sandbox.Hub{}
	resume := func(ctx context.Context, name string) {
		GinkgoHelper()
		if shards[name].PID() == 0 {
			Expect(shards[name].Start(electing("--shard=" + name)...)).To(Succeed())
		}
		awaitLeaderOf(ctx, name)
	}
	// settled returns the cluster "one" on a shard, once a profile is delivered to it and watched.
	settled := func(ctx context.Context, pin string) (registered, *profile) {
		GinkgoHelper()
		one := w.registerOnShard(ctx, "one", pin)
		p := w.deliverPerCluster(ctx)
		p.awaitWatched(ctx)
		return one, p
	}

	BeforeAll(func(ctx context.Context) {
		useOwnSandbox(ctx)
		for _, name := range []string{"0", "1"} {
			shards[name] = startElecting(ctx, "--shard="+name)
		}
	})
	BeforeEach(func(ctx context.Context) {
		resume(ctx, "0")
		resume(ctx, "1")
		w = newWorld(ctx)
	})

	It("spreads clusters, and each shard watches and connects to its own alone", func(ctx context.Context) {
		clusters := map[string]registered{}
		for i := 0; len(clusters) < 2; i++ {
			candidate := w.registered(fmt.Sprintf("c%03d", i))
			if name := shard.Choose(candidate.stub(), 2, false).Shard; clusters[name].name == "" {
				clusters[name] = w.registerOnShard(ctx, candidate.name, "")
			}
		}
		p := w.deliverPerCluster(ctx)

		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		requests, err := box.Management.Audit.Since(0)
		Expect(err).NotTo(HaveOccurred())
		for name, other := range map[string]string{"0": "1", "1": "0"} {
			cluster := clusters[name]
			Expect(cluster.get(ctx)).To(And(beServedBy(name), HaveField("Labels", HaveKeyWithValue(shard.Label, name))))
			Expect(p.summaryOn(ctx, cluster.name)).To(beServedBy(name))
			cluster.proveServed(ctx)
			Expect(cluster.connectionsOf(shards[name])()).To(Equal(1))
			Expect(cluster.connectionsOf(shards[other])() + cluster.connectionsOf(hub)()).To(BeZero())
			for _, resource := range []string{"workloadclusters", "clustersummaries"} {
				Expect(requests).To(ContainElement(And(
					HaveField("Verb", "watch"), HaveField("Resource", resource), HaveField("URI", ContainSubstring("served-by%3D"+name)))))
			}
		}
	})

	It("moves a cluster without a write to it", func(ctx context.Context) {
		one, p := settled(ctx, "0")
		writes := w.workloadWritesFromNow()

		one.pinTo(ctx, "1")

		Eventually(ctx, one.connectionsOf(shards["1"])).Should(Equal(1))
		p.provokePass(ctx)
		p.awaitReady(ctx)
		Expect(one.get(ctx)).To(beServedBy("1"))
		Expect(writes()).To(BeEmpty())
		shards["0"].Stop()
		one.proveServed(ctx)
	})

	It("hands a cluster over only after the write under way has ended", func(ctx context.Context) {
		var caught atomic.Bool
		proceed := make(chan struct{})
		release := sync.OnceFunc(func() { close(proceed) })
		defer release()
		w.registerBehind(ctx, func(_ http.ResponseWriter, request *http.Request) bool {
			if request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/configmaps/slow") && !caught.Swap(true) {
				<-proceed
			}
			return false
		})
		one := w.registered("one")
		p := w.deliver(ctx, "app", []string{configMap("slow", "1")})
		Eventually(ctx, caught.Load).Should(BeTrue())
		cluster, err := one.get(ctx)
		Expect(err).NotTo(HaveOccurred())
		from := shard.ServedBy(cluster)
		to := map[string]string{"0": "1", "1": "0"}[from]

		one.pinTo(ctx, to)

		Eventually(ctx, one.get).Should(Satisfy(shard.Moving))
		Consistently(ctx, one.get).Should(WithTransform(shard.ServedBy, Equal(from)))
		Expect(one.connectionsOf(shards[to])()).To(BeZero())
		release()
		Eventually(ctx, one.connectionsOf(shards[to])).Should(Equal(1))
		p.awaitReady(ctx)
	})

	It("takes a cluster from a crashed shard once its Lease has run out", func(ctx context.Context) {
		one, _ := settled(ctx, "1")
		shards["1"].Kill()

		one.pinTo(ctx, "0")

		Eventually(ctx, one.get).Should(Satisfy(shard.Moving))
		Consistently(ctx, one.get).Should(WithTransform(shard.ServedBy, Equal("1")))
		lease := leaseOfShard("1")
		update(ctx, box.Management, lease, func() { lease.Spec.LeaseDurationSeconds = new(int32(1)) })
		Eventually(ctx, one.get).Should(beServedBy("0"))
		one.proveServed(ctx)
		Expect(box.Management.Client.Delete(ctx, lease)).To(Succeed())
	})

	It("keeps serving a cluster that is pinned to a shard that does not exist or run, and says so", func(ctx context.Context) {
		one, _ := settled(ctx, "0")

		one.pinTo(ctx, "7")
		Eventually(ctx, one.get).Should(And(beMisplaced(shard.ReasonUnknownShard, "no shard 7"), beServedBy("0")))
		one.proveServed(ctx)

		shards["1"].Stop()
		Eventually(ctx, w.registerOnShard(ctx, "new", "1").get).Should(beMisplaced(shard.ReasonShardDown, "nothing serves"))
		one.pinTo(ctx, "1")
		Eventually(ctx, one.get).Should(And(beMisplaced(shard.ReasonShardDown, "mooring-hub-shard-1"), beServedBy("0")))
		one.proveServed(ctx)

		resume(ctx, "1")
		Eventually(ctx, one.get).Should(And(beServedBy("1"), haveNoPlacementProblem()))
	})

	It("keeps to maxUpdate and the order of stages across shards, and across a move", func(ctx context.Context) {
		pins := map[string]string{"a": "0", "b": "1", "c": "1", "d": "0"}
		for name, pin := range pins {
			w.registerOnShard(ctx, name, pin, func(r *sandbox.Registration) { r.Labels["name"] = name })
		}
		w.storeTemplate(ctx, "app", configMap(`"{{ .Cluster.metadata.name }}"`, "1"))
		p := w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: app}], maxUpdate: 1, rollout: {stages: [
  {name: canary, clusterSelector: {matchExpressions: [{key: name, operator: In, values: [a, b]}]}}, {name: rest}]}}`)
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(4)))
		// inFlight returns the pending clusters that have the new value, once all the others say that they wait.
		inFlight := func(g Gomega) (names []string) {
			for name := range pins {
				value, err := w.keyOf(name)(ctx)
				g.Expect(err).NotTo(HaveOccurred())
				if value == "2" {
					names = append(names, name)
				} else {
					g.Expect(p.summaryOn(ctx, name)).To(HaveField("Status.Progress.Phase", v1alpha1.PhaseWaiting))
				}
			}
			return names
		}

		// The new revision is not healthy on a cluster until this spec creates that cluster's permit.
		w.storeTemplate(ctx, "app", configMap(`"{{ .Cluster.metadata.name }}"`, "2")+"\n---\n"+
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: "permit-{{ .Cluster.metadata.name }}", namespace: $NS, annotations: {mooring.dev/apply: Exists}}}`)

		for _, stage := range [][]string{{"a", "b"}, {"a", "b"}, {"c", "d"}, {"c", "d"}} {
			Eventually(ctx, inFlight).Should(ConsistOf(BeElementOf(stage)))
			name := inFlight(Default)[0]
			moving, other := w.registered(name), map[string]string{"0": "1", "1": "0"}[pins[name]]
			moving.pinTo(ctx, other)
			Eventually(ctx, moving.connectionsOf(shards[other])).Should(Equal(1))
			Expect(inFlight(Default)).To(ConsistOf(name))

			delete(pins, name)
			w.live(configMap("permit-"+name, "")).create(ctx, "someone")
		}
		p.awaitReady(ctx)
	})

	It("takes the old health of a canary whose shard is down for no proof of a change", func(ctx context.Context) {
		canary := w.registerOnShard(ctx, "canary", "1", func(r *sandbox.Registration) { r.Labels["stage"] = "canary" })
		w.registerOnShard(ctx, "one", "0")
		w.storeTemplate(ctx, "app", configMap(`"{{ .Cluster.metadata.name }}"`, "1"))
		p := w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: app}], rollout: {stages: [
  {name: canary, clusterSelector: {matchLabels: {stage: canary}}}, {name: rest}]}}`)
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		shards["1"].Stop()

		w.storeTemplate(ctx, "app", configMap(`"{{ .Cluster.metadata.name }}"`, "2"))

		Eventually(ctx, p.get).Should(HaveField("Status.Rollout.Stages", ContainElement(HaveField("Message", ContainSubstring("the same version")))))
		Expect(w.keyOf("one")(ctx)).To(Equal("1"))
		canary.pinTo(ctx, "0")
		Eventually(ctx, w.keyOf("one")).Should(Equal("2"))
		Expect(w.keyOf("canary")(ctx)).To(Equal("2"))
	})

	It("lets no tenant move a cluster by asking for local content", func(ctx context.Context) {
		one := w.registerOnShard(ctx, "one", "1")
		w.setSource(ctx, "local", configMap("here", "1"))
		tenant := w.liveOn(box.Management, `{apiVersion: mooring.dev/v1alpha1, kind: Profile, metadata: {name: app, namespace: $NS},
  spec: {clusterSelector: {matchLabels: {world: $NS}}, policyRefs: [{kind: ConfigMap, name: local, deploymentType: Local}]}}`)

		tenant.create(ctx, sandbox.AdminUser)

		Eventually(ctx, func() ([]v1alpha1.ClusterSummary, error) {
			var summaries v1alpha1.ClusterSummaryList
			err := box.Management.Client.List(ctx, &summaries, client.InNamespace(w.name))
			return summaries.Items, err
		}).Should(ConsistOf(HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("ClusterProfile"))))))
		Expect(one.get(ctx)).To(And(beServedBy("1"), haveNoPlacementProblem()))
	})

	It("refuses a cluster that is registered on another shard, until that registration goes", func(ctx context.Context) {
		one := w.registerOnShard(ctx, "one", "0")
		Eventually(ctx, one.get).Should(beConnected())

		twin := w.registerOnShard(ctx, "twin", "1", func(r *sandbox.Registration) { r.Agent.Namespace = w.agentNamespace("one") })

		Eventually(ctx, twin.get).Should(beStalled(v1alpha1.ReasonConflict, "already registered as "+w.name+"/one"))
		Expect(twin.connectionsOf(shards["1"])()).To(BeZero())
		one.delete(ctx)
		Eventually(ctx, twin.get).Should(beConnected())
	})

	It("admits one of two registrations that two shards get at once", func(ctx context.Context) {
		shared := func(r *sandbox.Registration) { r.Agent.Namespace = w.agentNamespace("one") }
		one, twin := w.registerOnShard(ctx, "one", "0", shared), w.registerOnShard(ctx, "twin", "1", shared)

		Eventually(ctx, func(g Gomega) {
			first, err := one.get(ctx)
			g.Expect(err).NotTo(HaveOccurred())
			second, err := twin.get(ctx)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect([]any{first, second}).To(ConsistOf(beConnected(), beStalled(v1alpha1.ReasonConflict)))
		}).Should(Succeed())
		Expect(one.connectionsOf(shards["0"])() + twin.connectionsOf(shards["1"])()).To(Equal(1))
	})

	It("brings clusters with local content together, so that what they share goes with the last", func(ctx context.Context) {
		one, two := w.registerOnShard(ctx, "one", "0"), w.registerOnShard(ctx, "two", "1")
		Eventually(ctx, two.get).Should(And(beConnected(), beServedBy("1")))
		w.setSource(ctx, "local", configMap("shared", "1"))
		shared := w.liveOn(box.Management, configMap("shared", ""))

		p := w.profileFromYAML(ctx, `{withdrawalDelay: 0s, policyRefs: [{kind: ConfigMap, name: local, deploymentType: Local}]}`)

		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		Expect(two.get(ctx)).To(And(beServedBy(shard.Local), beMisplaced(shard.ReasonLocalContent)))
		uid := shared.mustGet(ctx).GetUID()
		one.patch(ctx, `metadata: {labels: {world: null}}`)
		Eventually(ctx, func() error { _, err := p.summary(ctx); return err }).Should(beNotFound())
		Expect(shared.mustGet(ctx).GetUID()).To(Equal(uid))

		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(shared.lookUp(ctx)).To(beNotFound())
		Eventually(ctx, two.get).Should(And(beServedBy("1"), haveNoPlacementProblem()))
		Expect(shards["1"].Log.Text()).NotTo(ContainSubstring(fleet.LocalKey().Name))
	})

	It("has a standby that is ready once its caches are filled, and takes over without a write", func(ctx context.Context) {
		one, p := settled(ctx, "1")
		mark, writes := box.Management.Audit.Mark(), w.workloadWritesFromNow()
		byStandby := func() audit.Requests {
			requests, err := box.Management.Audit.Since(mark)
			Expect(err).NotTo(HaveOccurred())
			return requests.By(sandbox.AdminUser).Where(func(r audit.Request) bool { return r.Verb == "watch" })
		}
		standby, probe := startRightlessStandby(ctx, "1")
		Eventually(ctx, probe).WithArguments("/healthz").Should(Equal(http.StatusOK))
		Eventually(ctx, byStandby).Should(ContainElement(HaveField("Code", http.StatusForbidden)))
		Expect(probe("/readyz")).To(Equal(http.StatusInternalServerError))

		w.liveOn(box.Management, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: standby},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: standby}]}`).create(ctx, sandbox.AdminUser)

		Eventually(ctx, probe).WithArguments("/readyz").Should(Equal(http.StatusOK))
		for _, resource := range []string{"workloadclusters", "clustersummaries", "clusterprofiles", "profiles", "configmaps", "secrets"} {
			Eventually(ctx, byStandby).Should(ContainElement(And(HaveField("Resource", resource), HaveField("Code", http.StatusOK))))
		}
		Expect(one.connectionsOf(standby)()).To(BeZero())

		shards["1"].Stop()
		shards["1"] = standby
		Eventually(ctx, one.connectionsOf(standby)).Should(Equal(1))
		p.provokePass(ctx)
		Expect(writes()).To(BeEmpty())
		one.proveServed(ctx)
	})

	It("becomes one hub and two shards again without a write, and leaves no label but a person's", func(ctx context.Context) {
		one, two := w.registerOnShard(ctx, "one", ""), w.registerOnShard(ctx, "two", "1")
		p := w.deliverPerCluster(ctx)
		w.setSource(ctx, "local", configMap("here", "1"))
		local := w.createProfile(ctx, "local", func(spec *v1alpha1.ProfileSpec) {
			spec.ClusterSelector.MatchLabels, spec.ClusterRefs = nil, []v1alpha1.ClusterRef{{Namespace: w.name, Name: "one"}}
			spec.PolicyRefs = []v1alpha1.PolicyRef{{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: "local"}}}
			spec.PolicyRefs[0].DeploymentType = v1alpha1.DeployLocal
		})
		local.awaitReady(ctx)
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		Eventually(ctx, one.get).Should(beServedBy(shard.Local))
		writes, here := w.addOnWritesFromNow(), w.liveOn(box.Management, configMap("here", ""))
		version := here.mustGet(ctx).GetResourceVersion()
		passEverywhere := func() {
			for _, each := range []*profile{p, local} {
				each.provokePass(ctx)
				each.awaitReady(ctx)
			}
		}

		hub.Stop()
		Expect(hub.Start(electing()...)).To(Succeed())

		Eventually(ctx, one.connectionsOf(hub)).Should(Equal(1))
		Eventually(ctx, two.connectionsOf(hub)).Should(Equal(1))
		passEverywhere()
		Expect(one.get(ctx)).To(And(HaveField("Labels", HaveLen(1)), HaveField("Annotations", BeEmpty())))
		Expect(two.get(ctx)).To(And(beServedBy(""), HaveField("Labels", HaveKeyWithValue(shard.Label, "1"))))
		Expect(p.summary(ctx)).To(beServedBy(""))

		hub.Stop()
		Expect(hub.Start(electing("--shards=2")...)).To(Succeed())

		Eventually(ctx, two.connectionsOf(shards["1"])).Should(Equal(2))
		passEverywhere()
		Expect(writes()).To(BeEmpty())
		Expect(here.mustGet(ctx).GetResourceVersion()).To(Equal(version))
		here.delete(ctx)
		Eventually(ctx, here.lookUp).Should(Succeed())
	})
})

// startRightlessStandby starts a further process of a shard, as the administrator impersonating
// the user "standby". It also returns a function that gives the HTTP status of one of its probes.
func startRightlessStandby(ctx context.Context, name string) (standby *sandbox.Hub, probe func(path string) (int, error)) {
	GinkgoHelper()
	config, err := clientcmd.Load(box.Management.Kubeconfig(sandbox.AdminUser))
	Expect(err).NotTo(HaveOccurred())
	config.AuthInfos[box.Management.Name].Impersonate = "standby"
	kubeconfig := filepath.Join(box.Dir(), "standby.kubeconfig")
	Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	Expect(listener.Close()).To(Succeed())
	address := listener.Addr().String()

	return startElecting(ctx, "--shard="+name, "--kubeconfig="+kubeconfig, "--health-probe-bind-address="+address), func(path string) (int, error) {
		answer, err := http.Get("http://" + address + path)
		if err != nil {
			return 0, err
		}
		return answer.StatusCode, answer.Body.Close()
	}
}
