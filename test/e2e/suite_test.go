//go:build e2e

package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// patience is for a machine that is busy with other work. Nothing that passes waits for it.
const patience = 3 * time.Minute

var keep = flag.Bool("keep", false, "Leave the clusters running.")

// Set once, before the first spec.
var (
	scratch                string
	management, east, west *cluster
	workloads              []*cluster
)

func TestE2E(t *testing.T) {
	if os.Getenv("MOORING_BIN_DIR") == "" {
		t.Fatal("run this suite with `make e2e`, which builds what it needs")
	}
	log.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	SetDefaultConsistentlyPollingInterval(200 * time.Millisecond)
	RunSpecs(t, "Mooring on kind")
}

var _ = BeforeSuite(func() {
	Expect(os.RemoveAll(logsFolder())).To(Succeed())
	var err error
	scratch, err = os.MkdirTemp("", "mooring-e2e-")
	Expect(err).NotTo(HaveOccurred())
	engine := findEngine()
	management, east, west = newCluster(engine, "management"), newCluster(engine, "east"), newCluster(engine, "west")
	workloads = []*cluster{east, west}
	DeferCleanup(tearDown)
	complete := false // A failure is not in the report until this node has ended.
	defer func() {
		if !complete {
			saveLogs("set-up")
		}
	}()

	By("creating the clusters")
	packageChart()
	together(allClusters(), (*cluster).create)
	By("installing the chart")
	installHub("--set", "image.tag="+oldVersion)
	By("registering the workload clusters")
	together(workloads, register)
	complete = true
})

var _ = JustAfterEach(func() {
	for _, c := range allClusters() {
		Expect(c.pods(systemNamespace)).NotTo(ContainElement(haveRestarted()), "a program of ours has crashed in %s", c.name)
	}
})

// This runs before a spec's own clean-up, which would remove the evidence.
var _ = JustAfterEach(func() {
	if report := CurrentSpecReport(); report.Failed() {
		saveLogs(report.FullText())
	}
})

func allClusters() []*cluster { return []*cluster{management, east, west} }

func tearDown() {
	if *keep {
		AddReportEntry("The clusters keep running", filepath.Join(scratch, "*.kubeconfig"))
		return
	}
	together(allClusters(), (*cluster).destroy)
	Expect(os.RemoveAll(scratch)).To(Succeed())
}

// together does the same to several clusters at once.
func together(clusters []*cluster, do func(*cluster)) {
	GinkgoHelper()
	var group sync.WaitGroup
	succeeded := make([]bool, len(clusters))
	for i, c := range clusters {
		group.Go(func() {
			defer GinkgoRecover()
			do(c)
			succeeded[i] = true
		})
	}
	group.Wait()
	Expect(succeeded).To(HaveEach(BeTrue()))
}
