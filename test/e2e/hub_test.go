//go:build e2e

package e2e

import (
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/manifests"
)

var _ = Describe("The hub", func() {
	It("survives the death of its leader, and repairs what drifted meanwhile", func() {
		web := deliverWeb("failover")
		before := footprints(web)
		first := must(leader())
		pod := must(read[corev1.Pod](management, systemNamespace, first)())

		By("killing the leader's process, which leaves the Lease to run out")
		container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
		Expect(management.node.Command("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=SIGKILL", container).Run()).To(Succeed())
		management.kubectl("-n", systemNamespace, "delete", "pod", first, "--wait=false")
		web.tamper(east)

		Eventually(leader).ShouldNot(BeElementOf("", first))
		Eventually(web.configured(east)).Should(Equal("hello"))
		Eventually(web.summary(east)).Should(haveRepaired("ConfigMap", v1alpha1.ChangeModified))
		web.expectAdopted(before)
		management.awaitRollout(systemNamespace, manifests.HubName)
	})

	It("upgrades the agents when it is upgraded, and leaves the add-ons alone", func() {
		web := deliverWeb("upgrade")
		before := footprints(web)
		for _, c := range workloads {
			Expect(runningVersions(c)).To(HaveEach(oldVersion))
		}

		management.helm("upgrade", "mooring", hubChart, "--namespace", systemNamespace, "--set", "image.tag="+newVersion)
		management.awaitRollout(systemNamespace, manifests.HubName)
		for _, c := range allClusters() {
			Eventually(runningVersions).WithArguments(c).Should(HaveEach(newVersion), c.name)
		}
		for _, c := range workloads {
			c.awaitRollout(systemNamespace, v1alpha1.AgentName)
		}
		web.expectAdopted(before)
	})

	It("hands the clusters to shards and takes them back, and leaves the add-ons alone", func() {
		web := deliverWeb("sharded")
		before := footprints(web)
		pin := func(c *cluster, label string) {
			management.kubectl("-n", fleetNamespace, "label", "workloadcluster", c.name, shard.Label+label)
		}
		scale := func(shards string, servedBy map[*cluster]types.GomegaMatcher) {
			management.helm("upgrade", "mooring", hubChart, "--namespace", systemNamespace, "--reuse-values", "--set", "shards="+shards)
			for c, matcher := range servedBy {
				Eventually(c.registration).Should(HaveField("Labels", matcher))
			}
			management.kubectl("-n", systemNamespace, "rollout", "status", "deployments", "--timeout", patience.String())
		}

		pin(east, "=0")
		pin(west, "=1")
		scale("2", map[*cluster]types.GomegaMatcher{
			east: HaveKeyWithValue(shard.ServedByLabel, "0"), west: HaveKeyWithValue(shard.ServedByLabel, "1"),
		})
		web.expectAdopted(before)

		unsharded := Not(HaveKey(shard.ServedByLabel))
		scale("1", map[*cluster]types.GomegaMatcher{east: unsharded, west: unsharded})
		pin(east, "-")
		pin(west, "-")
		web.expectAdopted(before)
	})

	It("serves its metrics to a scraper's token, and to nobody else", func() {
		management.kubectl("-n", systemNamespace, "create", "serviceaccount", "scraper")
		token := management.kubectl("-n", systemNamespace, "create", "token", "scraper")
		management.kubectl("-n", systemNamespace, "create", "serviceaccount", "stranger")
		management.kubectl("create", "clusterrolebinding", "scraper", "--clusterrole", "mooring-metrics-reader", "--serviceaccount", systemNamespace+":scraper")

		Eventually(scrape).WithArguments(token).Should(And(ContainSubstring("\nmooring_leader 1"), ContainSubstring(`mooring_clusters{state="ready"} 2`)))
		_, err := scrape(management.kubectl("-n", systemNamespace, "create", "token", "stranger"))
		Expect(err).To(MatchError(ContainSubstring("Forbidden")))
	})
})

// runningVersions returns what each hub or agent in a cluster logged as its version.
func runningVersions(c *cluster) (versions []string, err error) {
	pods, err := c.pods(systemNamespace)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		text, err := c.logs(pod)
		if err != nil {
			return nil, err
		}
		_, rest, _ := strings.Cut(text, `"version":"`)
		version, _, _ := strings.Cut(rest, `"`)
		versions = append(versions, version)
	}
	return versions, nil
}

// scrape reads the leader's metrics over the pod network, with the node's kubectl for a client.
func scrape(token string) (string, error) {
	pod := must(read[corev1.Pod](management, systemNamespace, must(leader()))())
	return output(exec.Command(management.engine, "exec", management.node.String(), "kubectl", "--kubeconfig=/dev/null",
		"--server=https://"+pod.Status.PodIP+":8443", "--insecure-skip-tls-verify", "--token="+token, "get", "--raw", "/metrics"))
}
