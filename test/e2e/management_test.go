//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/manifests"
)

const (
	systemNamespace = v1alpha1.DefaultNamespace
	// fleetNamespace holds the registrations and the sources.
	fleetNamespace = "fleet"
	hubChart       = "../../charts/mooring"
	repositoryURL  = "http://charts.default.svc:8080/files"
)

func repositoryFolder() string { return filepath.Join(scratch, "repository") }

func packageChart() {
	management.helm("package", "testdata/chart", "--destination", repositoryFolder())
	management.helm("repo", "index", repositoryFolder())
}

// installHub furnishes an empty management cluster.
func installHub(values ...string) {
	GinkgoHelper()
	management.kubectl("create", "namespace", fleetNamespace)
	management.kubectl("create", "configmap", "charts", "--from-file", repositoryFolder())
	management.kubectl("apply", "-f", "testdata/repository.yaml")

	management.kubectl("create", "namespace", systemNamespace)
	management.kubectl("label", "namespace", systemNamespace, "pod-security.kubernetes.io/enforce=restricted")
	management.helm(append([]string{"install", "mooring", hubChart, "--namespace", systemNamespace}, values...)...)
	management.awaitRollout(systemNamespace, manifests.HubName)
	management.kubectl("wait", "--for=condition=Ready", "pod/charts", "--timeout", patience.String())
}

func register(c *cluster) {
	GinkgoHelper()
	c.registerIn(fleetNamespace, "--label", "env=e2e", "--label", "region="+c.name)
	Eventually(c.registration).Should(beReady())
	c.awaitRollout(systemNamespace, v1alpha1.AgentName)
}

func (c *cluster) registerIn(namespace string, flags ...string) {
	GinkgoHelper()
	management.mooring(append([]string{"register", c.name, "--namespace", namespace,
		"--cluster-kubeconfig", c.kubeconfig, "--hub-server", c.internalServer()}, flags...)...)
}

func (c *cluster) registration() (*v1alpha1.WorkloadCluster, error) {
	return read[v1alpha1.WorkloadCluster](management, fleetNamespace, c.name)()
}

func (c *cluster) setPaused(paused bool) {
	GinkgoHelper()
	management.kubectl("-n", fleetNamespace, "patch", "workloadcluster", c.name, "--type=merge", "-p", fmt.Sprintf(`{"spec": {"paused": %t}}`, paused))
}

// leader returns the name of the pod that holds the hub's Lease, if any does.
func leader() (string, error) {
	lease, err := read[coordinationv1.Lease](management, systemNamespace, manifests.HubName)()
	pod, _, _ := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
	return pod, err
}
