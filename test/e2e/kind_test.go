//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kind "sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/manifests"
)

// The versions that `make e2e-images` builds.
const (
	oldVersion = "old"
	newVersion = "new"
)

// cluster is a kind cluster of one node.
type cluster struct {
	name       string // As Mooring knows it.
	kindName   string // Unlike that of any cluster that the user has.
	engine     string
	kubeconfig string
	node       nodes.Node
	client     client.WithWatch
	clientset  kubernetes.Interface
}

// findEngine returns "docker" or "podman".
func findEngine() string {
	engine := os.Getenv("KIND_EXPERIMENTAL_PROVIDER")
	for _, candidate := range []string{"docker", "podman"} {
		if engine == "" && exec.Command(candidate, "info").Run() == nil {
			engine = candidate
		}
	}
	Expect(engine).To(BeElementOf("docker", "podman"), "the suite needs a running Docker or podman")
	// On podman, clusters that start at once would race to create their network.
	if engine == "podman" && exec.Command(engine, "network", "exists", "kind").Run() != nil {
		run(exec.Command(engine, "network", "create", "kind"))
	}
	return engine
}

func newCluster(engine, name string) *cluster {
	return &cluster{
		name: name, kindName: "mooring-" + name + "-" + rand.String(4), engine: engine,
		kubeconfig: filepath.Join(scratch, name+".kubeconfig"),
	}
}

func (c *cluster) provider() *kind.Provider {
	if c.engine == "podman" {
		return kind.NewProvider(kind.ProviderWithPodman())
	}
	return kind.NewProvider(kind.ProviderWithDocker())
}

func (c *cluster) create() {
	err := c.provider().Create(c.kindName,
		kind.CreateWithConfigFile("testdata/cluster.yaml"),
		kind.CreateWithNodeImage(os.Getenv("MOORING_E2E_NODE_IMAGE")), // Empty means kind's own.
		kind.CreateWithKubeconfigPath(c.kubeconfig),
		kind.CreateWithRetain(true), // For its logs.
	)
	if failure := kindexec.RunErrorForError(err); failure != nil {
		GinkgoWriter.Printf("%s\n", failure.Output)
	}
	Expect(err).NotTo(HaveOccurred())
	all, err := c.provider().ListNodes(c.kindName)
	Expect(err).NotTo(HaveOccurred())
	c.node = all[0]
	c.connect()

	program := v1alpha1.AgentName
	if c == management {
		program = manifests.HubName
	}
	c.load(program, oldVersion)
	c.load(program, newVersion)
	c.load("sample", oldVersion)
	// A node is Ready long before names resolve.
	c.kubectl("-n", "kube-system", "scale", "deployment/coredns", "--replicas=1")
	c.awaitRollout("kube-system", "coredns")
}

func (c *cluster) connect() {
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	config.QPS, config.Timeout = -1, patience
	c.clientset, err = kubernetes.NewForConfig(config)
	Expect(err).NotTo(HaveOccurred())
	c.client, err = client.NewWithWatch(config, client.Options{Scheme: newScheme()})
	Expect(err).NotTo(HaveOccurred())
}

func (c *cluster) load(program, version string) {
	archive, err := os.Open(filepath.Join(workFolder(), version, program+"_"+version+"_linux_"+runtime.GOARCH+".image.tar"))
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = archive.Close() }()
	Expect(nodeutils.LoadImageArchive(c.node, archive)).To(Succeed())
}

func (c *cluster) destroy() {
	if c.node != nil {
		_ = exec.Command(c.engine, "kill", c.node.String()).Run() // podman would wait for an orderly shutdown.
	}
	Expect(c.provider().Delete(c.kindName, c.kubeconfig)).To(Succeed())
}

// internalServer is where the pods of other clusters reach this one.
func (c *cluster) internalServer() string { return "https://" + c.node.String() + ":6443" }

// freeze stops every process of the cluster until the returned function is called.
func (c *cluster) freeze() (thaw func()) {
	run(exec.Command(c.engine, "pause", c.node.String()))
	return sync.OnceFunc(func() { run(exec.Command(c.engine, "unpause", c.node.String())) })
}
