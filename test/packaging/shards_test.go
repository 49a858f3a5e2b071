package packaging

import (
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/manifests"
)

func (s site) testShards() {
	placement := func() string {
		return s.kubectl("get", "workloadcluster", "east", `-o=jsonpath={.metadata.labels.mooring\.dev/served-by}`)
	}
	s.upgrade("shards: 3")
	s.expectOwnPodsAndOneService(4)
	s.kubectl("label", "workloadcluster", "east", shard.Label+"=2")
	coordinator, last := s.startHub(), s.startPod(s.podOf(shard.Name("2")))

	s.Eventually(placement).Should(Equal("2"))
	s.expectRepair()
	s.Eventually(s.scrape(coordinator)).Should(And(
		ContainSubstring("\nmooring_leader 1\n"), ContainSubstring(`mooring_clusters{state="ready"} 1`),
		ContainSubstring(`mooring_shard_clusters{shard="2"} 1`), ContainSubstring("\nmooring_repair_duration_seconds_count 0\n")))
	s.Eventually(s.scrape(last)).Should(And(
		ContainSubstring(`mooring_leader{shard="2"} 1`), ContainSubstring("\nmooring_repair_duration_seconds_count 1\n"),
		Not(ContainSubstring("mooring_clusters"))))

	coordinator.Stop()
	last.Stop()
	s.upgrade("shards: 2")
	coordinator = s.startHub()
	s.startPod(s.podOf(shard.Name("0")))
	s.startPod(s.podOf(shard.Name("1")))

	s.Eventually(placement).Should(BeElementOf("0", "1"))
	s.expectRepair()
	s.Eventually(s.scrape(coordinator)).Should(ContainSubstring("\nmooring_clusters_misplaced 1\n"))
	s.kubectl("label", "workloadcluster", "east", shard.Label+"-")
}

func (s site) testOneShardAgain() {
	s.upgrade("shards: 1")
	s.startHub()

	s.expectOwnPodsAndOneService(1)
	s.expectRepair()
	s.Expect(s.kubectl("get", "workloadclusters,clustersummaries", "--show-labels")).
		NotTo(Or(ContainSubstring(shard.Label), ContainSubstring(shard.ServedByLabel)))
}

// expectOwnPodsAndOneService checks that each Deployment selects only its own pods, and the Service those of all.
func (s site) expectOwnPodsAndOneService(count int) {
	s.t.Helper()
	var deployments appsv1.DeploymentList
	var service corev1.Service
	s.Expect(s.box.Management.Client.List(s.t.Context(), &deployments, client.InNamespace(home))).To(Succeed())
	s.Expect(s.box.Management.Client.Get(s.t.Context(), client.ObjectKey{Namespace: home, Name: manifests.HubName}, &service)).To(Succeed())
	s.Expect(deployments.Items).To(HaveLen(count))
	for _, one := range deployments.Items {
		pod := labels.Set(one.Spec.Template.Labels)
		s.Expect(labels.SelectorFromSet(service.Spec.Selector).Matches(pod)).To(BeTrue(), one.Name)
		for _, other := range deployments.Items {
			s.Expect(labels.SelectorFromSet(other.Spec.Selector.MatchLabels).Matches(pod)).To(Equal(one.Name == other.Name))
		}
	}
}
