package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

type settings struct {
	clusters   int
	objects    int
	rounds     int
	drifts     int
	unrelated  int
	parallel   int
	pace       time.Duration
	idle       time.Duration
	placements string
	stages     string
	simulated  string
}

func main() {
	var s settings
	flag.IntVar(&s.clusters, "clusters", 5, "Workload clusters")
	flag.IntVar(&s.objects, "objects", 100, "Objects in the profile; at least 11")
	flag.IntVar(&s.rounds, "rounds", 3, "Rollouts to take the median of")
	flag.IntVar(&s.drifts, "drifts", 100, "Foreign edits to time; a third as many deletions follow")
	flag.IntVar(&s.unrelated, "unrelated", 5000, "Unrelated 10 KB objects to put beside one agent")
	flag.IntVar(&s.parallel, "parallel", 16, "The plain client's concurrent applies on each cluster")
	flag.DurationVar(&s.pace, "pace", 100*time.Millisecond, "Least time between drifts, so that repairs do not overlap")
	flag.DurationVar(&s.idle, "idle", 2*time.Minute, "How long to watch the idle fleet")
	flag.StringVar(&s.placements, "placements", "InCluster,Hub", "Agent placements to measure")
	flag.StringVar(&s.stages, "stages", "drift,change,burst,busy,hanging,idle,memory,content,distant,charts", "What to measure after the rollout")
	flag.StringVar(&s.simulated, "simulated", "", "Instead of all that, measure simulated fleets of these sizes, such as 100,1000, on -clusters API servers")
	flag.Parse()
	log.SetLogger(logr.Discard()) // Or controller-runtime complains of having none.

	ctx, stop := sandbox.UntilInterrupted()
	err := run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	if s.objects < 1+objectsPerApp || min(s.clusters, s.rounds, s.drifts, s.parallel) < 1 {
		return fmt.Errorf("-objects must be at least %d, and -clusters, -rounds, -drifts and -parallel at least 1", 1+objectsPerApp)
	}
	if s.simulated != "" {
		return simulate(ctx, s)
	}
	var placements []v1alpha1.AgentPlacement
	for name := range strings.SplitSeq(s.placements, ",") {
		placement := v1alpha1.AgentPlacement(name)
		if placement != v1alpha1.PlacementInCluster && placement != v1alpha1.PlacementHub {
			return fmt.Errorf("unknown placement %q: use InCluster or Hub", name)
		}
		placements = append(placements, placement)
	}

	fmt.Printf("%d objects on %d clusters; %s/%s, %d cores shared by everything\n",
		s.objects, s.clusters, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, placement := range placements {
		rows, err := measure(ctx, s, placement)
		// What was measured before a failure is still worth seeing.
		if err := errors.Join(err, printTable(os.Stdout, "Agent placement "+string(placement), rows)); err != nil {
			return err
		}
	}
	return nil
}

func measure(ctx context.Context, s settings, placement v1alpha1.AgentPlacement) (rows []row, err error) {
	progress("starting a fleet with placement %s", placement)
	box, err := sandbox.Start(ctx, sandbox.Options{Clusters: s.clusters, Audit: true, AutoAvailable: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	f, err := newFleet(ctx, box, s, placement)
	if err != nil {
		return nil, err
	}
	if err := f.onEach(ctx, f.register); err != nil {
		return nil, f.withHubLog(err)
	}
	stages := map[string]func(context.Context) ([]row, error){
		"rollout": f.measureRollout, "drift": f.measureDrift, "idle": f.measureIdle, "memory": f.measureMemory,
		"content": f.measureContent, "charts": f.measureCharts,
		"change": f.measureChange, "burst": f.measureBurst, "busy": f.measureBusy, "hanging": f.measureHanging, "distant": f.measureDistant,
	}
	for name := range strings.SplitSeq(strings.TrimSuffix("rollout,"+s.stages, ","), ",") {
		if stages[name] == nil {
			return rows, fmt.Errorf("unknown stage %q", name)
		}
		measured, err := stages[name](ctx)
		if err != nil {
			return rows, f.withHubLog(err)
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "  "+format+"\n", args...)
}
