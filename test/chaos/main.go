package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/servers"
)

type settings struct {
	first, seeds, repeat int
	patience, quiet      time.Duration
	soak                 time.Duration
	logs                 string
}

// ground is what all seeds share.
type ground struct {
	settings
	box                  *sandbox.Sandbox
	management, workload *sandbox.Cluster
	charts               *servers.ChartRepository
	// tally counts what was done and checked, by name.
	tally map[string]int
}

func main() {
	var s settings
	flag.IntVar(&s.first, "seed", 1, "The first seed")
	flag.IntVar(&s.seeds, "seeds", 200, "How many seeds to run")
	flag.IntVar(&s.repeat, "repeat", 1, "How often to run each seed")
	flag.DurationVar(&s.patience, "patience", 90*time.Second, "How long the fleet has to converge")
	flag.DurationVar(&s.quiet, "quiet", time.Second, "How long it must then make no request")
	flag.DurationVar(&s.soak, "soak", 0, "Instead of seeds, run steady drift and cluster churn for this long")
	flag.StringVar(&s.logs, "logs", os.TempDir(), "Where to leave a folder of logs for each failure")
	flag.Parse()
	log.SetLogger(logr.Discard()) // Or controller-runtime complains of having none.
	klog.SetLogger(logr.Discard())

	ctx, stop := sandbox.UntilInterrupted()
	err := run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) (err error) {
	if s.first < 0 || min(s.seeds, s.repeat) < 1 || min(s.patience, s.quiet) <= 0 {
		return errors.New("-seed must not be negative, and -seeds, -repeat, -patience and -quiet must be positive")
	}
	if s.soak != 0 && s.soak < shortestSoak {
		return fmt.Errorf("-soak must be at least %s", shortestSoak)
	}
	box, err := sandbox.Start(ctx, sandbox.Options{Clusters: 1, AutoAvailable: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	g := &ground{
		settings: s, box: box, management: box.Management, workload: box.Clusters[0],
		charts: servers.NewChartRepository(servers.Options{}), tally: map[string]int{},
	}
	defer g.charts.Close()
	for version := range chartVersions {
		if err := g.charts.Add(chartFiles(version)); err != nil {
			return err
		}
	}
	if s.soak != 0 {
		return g.withFleet(ctx, "soak", func(f *fleet) error { return f.runSoak(ctx) })
	}
	return g.runSeeds(ctx)
}

func (g *ground) runSeeds(ctx context.Context) error {
	var failed []int
	began, runs := time.Now(), 0
	for ; runs < g.seeds*g.repeat; runs++ {
		seed, started := g.first+runs/g.repeat, time.Now()
		plan := drawPlan(seed)
		err := g.withFleet(ctx, fmt.Sprintf("s%d-%d", seed, runs%g.repeat), func(f *fleet) error { return plan.play(ctx, f) })
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			failed = append(failed, seed)
			fmt.Printf("FAIL seed %d: %s\n     %v\n", seed, plan, err)
			continue
		}
		fmt.Printf("ok   seed %d (%.1f s): %s\n", seed, time.Since(started).Seconds(), plan)
	}
	fmt.Println()
	for _, name := range slices.Sorted(maps.Keys(g.tally)) {
		fmt.Printf("%6d  %s\n", g.tally[name], name)
	}
	fmt.Printf("\n%d of %d runs passed in %s\n", runs-len(failed), runs, time.Since(began).Round(time.Second))
	if len(failed) > 0 {
		return fmt.Errorf("seeds %v failed; replay one with -seed %d -seeds 1 -repeat 10", failed, failed[0])
	}
	return ctx.Err()
}
