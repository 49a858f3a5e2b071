//go:build e2e

package e2e

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("Drift", Ordered, ContinueOnFailure, func() {
	var (
		web        addOn
		deployment func() (*appsv1.Deployment, error)
	)

	BeforeAll(func() {
		web = deliverWeb("drift")
		deployment = read[appsv1.Deployment](east, web.String(), "web")
	})

	AfterEach(func() {
		east.awaitRollout(web.String(), "web")
		web.awaitReady()
		Expect(web.summary(west)()).To(HaveField("Status.RecentDrift", BeEmpty()))
	})

	It("repairs a kubectl edit", func() {
		east.edit(web.String(), "deployment/web", "s/sample:old/sample:debug/")
		Eventually(web.summary(east)).Should(haveRepaired("Deployment", v1alpha1.ChangeModified,
			HaveField("Manager", "kubectl-edit"), HaveField("Fields", ConsistOf(HaveSuffix(".image")))))
		Expect(deployment()).To(HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Image", "localhost/sample:old"))))
		web.awaitGreetings(east, "hello")
	})

	It("repairs a kubectl delete", func() {
		before := must(deployment())
		east.kubectl("-n", web.String(), "delete", "deployment/web", "--wait=false")
		Eventually(web.summary(east)).Should(haveRepaired("Deployment", v1alpha1.ChangeDeleted))
		Expect(deployment()).To(HaveField("UID", Not(Equal(before.UID))))
		web.awaitGreetings(east, "hello")
	})

	It("repairs a kubectl scale", func() {
		east.kubectl("-n", web.String(), "scale", "deployment/web", "--replicas=0")
		Eventually(web.summary(east)).Should(haveRepaired("Deployment", v1alpha1.ChangeModified, HaveField("Fields", ConsistOf("spec.replicas"))))
		web.awaitGreetings(east, "hello")
	})
})

var _ = Describe("A HorizontalPodAutoscaler", func() {
	It("keeps its replicas through a repair and an upgrade", func() {
		web := deliverWeb("autoscaled", "reloader: true")
		changes := must(east.client.Watch(context.Background(), &appsv1.DeploymentList{}, client.InNamespace(web.String())))
		defer changes.Stop()
		seen := make(chan []int32, 1)
		go func() {
			var replicas []int32
			for event := range changes.ResultChan() {
				if deployment, ok := event.Object.(*appsv1.Deployment); ok {
					replicas = append(replicas, *deployment.Spec.Replicas)
				}
			}
			seen <- slices.Compact(replicas)
		}()

		By("letting the controller scale to its minimum, which needs no metrics")
		east.kubectl("-n", web.String(), "autoscale", "deployment/web", "--min=3", "--max=5")
		web.awaitGreetings(east, "hello", "hello", "hello")

		By("having the same Deployment repaired")
		east.kubectl("-n", web.String(), "set", "env", "deployment/web", "GREETING=tampered")
		Eventually(web.summary(east)).Should(haveRepaired("Deployment", v1alpha1.ChangeModified, HaveField("Manager", "kubectl-set")))

		By("upgrading it")
		web.greet("again")
		web.awaitGreetings(east, "again", "again", "again")
		web.awaitGreetings(west, "again")
		web.awaitReady()

		changes.Stop()
		Expect(<-seen).To(Equal([]int32{1, 3}))
		Expect(web.summary(east)()).To(HaveField("Status.RecentDrift", HaveLen(1)))
	})
})
