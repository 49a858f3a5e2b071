package packaging

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/test/sandbox"
)

func TestTheChartsRightsCoverClusterAPIAndRenewal(t *testing.T) {
	s := newSite(t)
	s.helm("install", "mooring", s.chart(), "--create-namespace")
	s.kubectl("wait", "--for=condition=Established", "crd", "--all")
	mark := s.box.Management.Audit.Mark()
	s.startHub()
	read := func(object, path string) func() (string, error) {
		return func() (string, error) {
			return output(s.command(s.box.Kubectl(), "get", object, "--output=jsonpath="+path))
		}
	}

	s.must(s.mooring("register", "own", "--cluster-kubeconfig", s.workload().KubeconfigFile(sandbox.AdminUser), "--agent-namespace=own"))
	kubeconfig := read("secret/own-kubeconfig", "{.data.value}")
	first := s.must(kubeconfig())
	s.kubectl("patch", "workloadcluster", "own", "--type=merge", `--patch={"spec": {"tokenRequestRenewalOption": {"renewTokenRequestInterval": "1s"}}}`)
	s.Eventually(kubeconfig).ShouldNot(Equal(first))

	s.Expect(s.box.InstallClusterAPI(t.Context())).To(Succeed())
	s.kubectl("create", "secret", "generic", "east-kubeconfig", "--from-file=value="+s.workload().KubeconfigFile(sandbox.HubUser))
	s.apply(`{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: {name: plane, namespace: default},
		spec: {version: v1.34.0, machineTemplate: {spec: {infrastructureRef: {apiGroup: example.com, kind: Machines, name: east}}}}}`)
	s.apply(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: east, namespace: default, labels: {env: test}},
		spec: {controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: plane}}}`)
	s.kubectl("patch", "cluster", "east", "--subresource=status", "--type=merge", `--patch={"status": {"initialization": {"controlPlaneInitialized": true}}}`)
	s.apply(profile("addons", fmt.Sprintf("policyRefs: [{%s}]", s.source("ConfigMap", "plane", configMap("plane", "{{ .KubeadmControlPlane.spec.version }}")))))
	s.Eventually(s.value(s.workload(), "plane")).Should(Equal("v1.34.0"))

	s.kubectl("delete", "cluster", "east")
	s.Eventually(read("workloadclusters", "{.items[*].metadata.name}")).Should(Equal("own"))
	s.expectNothingForbidden(mark)
}
