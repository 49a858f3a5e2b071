package integration

import (
	"context"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("A cluster's token", func() {
	var w *world
	var one registered
	settings := configMap("settings", "declared")
	const account = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: mooring-manager, namespace: $NS-one}}`
	const everySecond = `{spec: {tokenRequestRenewalOption: {renewTokenRequestInterval: 1s}}}`
	const daily = `{spec: {tokenRequestRenewalOption: {renewTokenRequestInterval: 24h}}}`

	runRegister := func(ctx context.Context) {
		GinkgoHelper()
		binary, err := box.Binary(ctx, sandbox.CLIBinary)
		Expect(err).NotTo(HaveOccurred())
		output, err := exec.CommandContext(ctx, binary, "register", "one", "--kubeconfig", box.Management.KubeconfigFile(sandbox.AdminUser), "--namespace", w.name,
			"--cluster-kubeconfig", w.cluster.KubeconfigFile(sandbox.AdminUser), "--agent-namespace", w.agentNamespace("one"), "--label", "world="+w.name).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(output))
	}
	storedToken := func(key string) func(context.Context) (string, error) {
		return func(ctx context.Context) (string, error) {
			var stored corev1.Secret
			if err := box.Management.Client.Get(ctx, client.ObjectKey{Namespace: w.name, Name: "one-kubeconfig"}, &stored); err != nil {
				return "", err
			}
			config, err := clientcmd.RESTConfigFromKubeConfig(stored.Data[key])
			if err != nil {
				return "", err
			}
			return config.BearerToken, nil
		}
	}
	mustToken := func(ctx context.Context, key string) string {
		GinkgoHelper()
		token, err := storedToken(key)(ctx)
		Expect(err).NotTo(HaveOccurred())
		return token
	}
	awaitRenewal := func(ctx context.Context) {
		GinkgoHelper()
		Eventually(ctx, storedToken("value")).ShouldNot(Equal(mustToken(ctx, "value")))
	}
	haveTokenRenewed := func(status metav1.ConditionStatus, texts ...string) types.GomegaMatcher {
		return haveCondition(v1alpha1.TokenRenewedCondition, status, texts...)
	}

	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		one = w.registered("one")
	})

	It("is renewed on the open connection, which goes on with the new one and writes nothing", func(ctx context.Context) {
		runRegister(ctx)
		Eventually(ctx, one.get).Should(And(beConnected(), haveTokenRenewed(metav1.ConditionTrue, "valid until")))
		first := mustToken(ctx, "value")
		one.delete(ctx)
		one.awaitGone(ctx)
		Expect(w.live(account).lookUp(ctx)).To(Succeed(), "deregistering leaves the account")

		var expired atomic.Bool
		w.registerBehindAs(ctx, first, func(answer http.ResponseWriter, request *http.Request) bool {
			refuse := expired.Load() && request.Header.Get("Authorization") == "Bearer "+first
			if refuse {
				http.Error(answer, "Unauthorized", http.StatusUnauthorized)
			}
			return refuse
		})
		p := w.deliver(ctx, "app", []string{settings})
		p.awaitWatched(ctx)
		mark := w.cluster.Audit.Mark()

		one.patch(ctx, `{spec: {tokenRequestRenewalOption: {renewTokenRequestInterval: 1s, kubeconfigKeyName: value}}}`)
		Eventually(ctx, storedToken("value")).ShouldNot(Equal(first))
		awaitRenewal(ctx)
		expired.Store(true)
		w.proveEnforced(ctx, settings)

		requests, err := w.cluster.Audit.Since(mark)
		Expect(err).NotTo(HaveOccurred())
		requests = requests.By("system:serviceaccount:" + w.agentNamespace("one") + ":mooring-manager")
		Expect(requests.Writes().Where(func(r audit.Request) bool { return r.Namespace == w.name })).To(HaveLen(1), "the repair")
		Expect(requests.Where(func(r audit.Request) bool { return r.Verb == "list" && r.Resource == "resourcesummaries" })).To(BeEmpty(), "a new connection reads the records")
	})

	It("is renewed while the cluster is paused, and not merely because the hub restarts", func(ctx context.Context) {
		runRegister(ctx)
		one.patch(ctx, `{spec: {paused: true}}`)
		Eventually(ctx, one.get).Should(beWaiting(v1alpha1.ReasonPaused))
		one.patch(ctx, everySecond)
		awaitRenewal(ctx)

		one.patch(ctx, daily)
		Eventually(ctx, one.get).Should(haveTokenRenewed(metav1.ConditionTrue))
		stopHub()
		token := mustToken(ctx, "value")
		one.patch(ctx, `{spec: {paused: false}}`)
		startHub()
		Eventually(ctx, one.get).Should(And(beConnected(), haveTokenRenewed(metav1.ConditionTrue)))
		Expect(storedToken("value")(ctx)).To(Equal(token))
	})

	It("that is refused makes the hub read the Secret again and name the way back, which works", func(ctx context.Context) {
		runRegister(ctx)
		p := w.deliver(ctx, "app", []string{settings})
		p.awaitWatched(ctx)
		one.setKubeconfig(ctx, w.editedKubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Token = "expired" }))
		w.live(account).delete(ctx)
		Eventually(ctx, one.get).Should(And(beWaiting("Unauthorized", "mooring register"), haveTokenRenewed(metav1.ConditionFalse)))
		requests := hubRequestsFromNow(box.Management)
		Eventually(ctx, requests).Should(ContainElement(And(HaveField("Verb", "get"), HaveField("Namespace", w.name), HaveField("Name", "one-kubeconfig"))))

		runRegister(ctx)

		Eventually(ctx, one.get).Should(And(beConnected(), haveTokenRenewed(metav1.ConditionTrue)))
		w.proveEnforced(ctx, settings)
	})

	It("of a named account is kept beside the original kubeconfig, until that changes", func(ctx context.Context) {
		runRegister(ctx)
		one.delete(ctx)
		one.awaitGone(ctx)
		w.register(ctx, w.cluster, "one")
		original := mustToken(ctx, "value")
		one.patch(ctx, daily)
		Eventually(ctx, one.get).Should(And(beConnected(), haveTokenRenewed(metav1.ConditionFalse, "set saName")))

		w.live(strings.Replace(account, "mooring-manager", "powerless", 1)).create(ctx, "user")
		one.patch(ctx, `{spec: {tokenRequestRenewalOption: {saName: powerless, saNamespace: $NS-one}}}`)
		Eventually(ctx, one.get).Should(And(beConnected(), haveTokenRenewed(metav1.ConditionFalse, "does not work")))

		one.patch(ctx, `{spec: {tokenRequestRenewalOption: {saName: mooring-manager}}}`)
		Eventually(ctx, one.get).Should(And(beConnected(), haveTokenRenewed(metav1.ConditionTrue)))
		Expect(storedToken("value")(ctx)).To(Equal(original))
		writes := w.addOnWritesFromNow()
		w.deliver(ctx, "app", []string{settings}).awaitReady(ctx)
		Expect(writes()).To(BeEmpty(), "the original's user has written nothing")

		stored := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: "one-kubeconfig"}}
		update(ctx, box.Management, stored, func() { stored.Data["value"] = box.Clusters[1].Kubeconfig(sandbox.HubUser) })
		Eventually(ctx, w.liveOn(box.Clusters[1], settings).lookUp).Should(Succeed())
	})

	It("that is rotated and revoked in the middle of a rollout lets the rollout finish, and its watches go on", func(ctx context.Context) {
		runRegister(ctx)
		gate := configMap("gate", "open")
		p := w.deliver(ctx, "app", []string{
			configMap("first", "1"), annotated(gate, v1alpha1.ApplyAnnotation, "Exists"),
			annotated(settings, v1alpha1.DependsOnAnnotation, "/namespaces/$NS/ConfigMap/gate"),
		})
		Eventually(ctx, p.summary).Should(beWaiting("gate"))

		w.live(account).delete(ctx)
		runRegister(ctx)
		w.live(gate).create(ctx, "user")

		p.awaitWatched(ctx)
		w.proveEnforced(ctx, settings)
	})
})
