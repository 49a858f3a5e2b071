package integration

import (
	"context"
	"flag"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/test/sandbox"
)

// handoverGrace is far below the default, which would add seconds to every spec that prunes.
const handoverGrace = 300 * time.Millisecond

// Set once, before the first spec.
var (
	box *sandbox.Sandbox
	hub *sandbox.Hub
)

func TestIntegration(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	SetDefaultConsistentlyDuration(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	// The specs share their servers, so a run is repeatable only in one order. -ginkgo.seed chooses another.
	suite, _ := GinkgoConfiguration()
	seeded := false
	flag.Visit(func(given *flag.Flag) { seeded = seeded || given.Name == "ginkgo.seed" })
	if !seeded {
		suite.RandomSeed = 1
	}
	RunSpecs(t, "Mooring on real API servers", suite)
}

var _ = BeforeSuite(func() {
	var err error
	box, err = sandbox.Start(context.Background(), sandbox.Options{Clusters: 2, Audit: true, AutoAvailable: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(box.Close)
	hub, err = box.StartHub(context.Background(), usualFlags()...)
	Expect(err).NotTo(HaveOccurred())
})

func usualFlags() []string { return []string{"--handover-grace=" + handoverGrace.String()} }

// stopHub kills the hub until startHub is called, or else until the spec ends.
func stopHub() {
	hub.Kill()
	DeferCleanup(func() {
		if hub.PID() == 0 {
			startHub()
		}
	})
}

// startHub starts a stopped hub. Extra flags last until the spec ends.
func startHub(extraFlags ...string) {
	GinkgoHelper()
	Expect(hub.Start(append(usualFlags(), extraFlags...)...)).To(Succeed())
	if len(extraFlags) > 0 {
		DeferCleanup(func() { restartHub() })
	}
}

func restartHub(extraFlags ...string) {
	GinkgoHelper()
	hub.Kill()
	startHub(extraFlags...)
}
