package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/process"
)

const (
	shortestSoak = 2 * time.Minute
	// A lap is this many drifts in each cluster, one edit, and one cluster that joins and leaves.
	driftsPerLap  = 12
	driftInterval = time.Second
	mebibyte      = 1 << 20
)

// gauge is something that must not grow.
type gauge struct {
	name string
	// metric is the hub's, or empty for the agent's resident memory.
	metric string
	unit   float64
	// slack is the growth that counts as noise, in units.
	slack   float64
	samples []float64
}

func gauges() []*gauge {
	return []*gauge{
		{name: "Hub goroutines", metric: "go_goroutines", unit: 1, slack: 5},
		{name: "Hub live heap, MiB", metric: "go_gc_heap_live_bytes", unit: mebibyte, slack: 1},
		{name: "Hub resident, MiB", metric: "process_resident_memory_bytes", unit: mebibyte, slack: 5},
		{name: "Agent resident, MiB", unit: 1, slack: 2},
	}
}

// quarters returns the median of each quarter of the samples.
func (g *gauge) quarters() (medians [4]float64) {
	for i := range medians {
		quarter := slices.Sorted(slices.Values(g.samples[i*len(g.samples)/4 : (i+1)*len(g.samples)/4]))
		medians[i] = quarter[len(quarter)/2]
	}
	return medians
}

// growth takes the first quarter for warming up.
func (g *gauge) growth() error {
	if medians := g.quarters(); medians[3] > medians[1]+g.slack {
		return fmt.Errorf("%s: grew from %.1f to %.1f", g.name, medians[1], medians[3])
	}
	return nil
}

func (f *fleet) runSoak(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	metrics := listener.Addr().String()
	for i, o := range pool() {
		f.declared[[]string{left, right}[i%2]].values[o] = "first"
	}
	if err := errors.Join(listener.Close(), f.start(ctx, "--metrics-bind-address="+metrics, "--metrics-secure=false")); err != nil {
		return err
	}
	if err := f.checkpoint(ctx); err != nil {
		return err
	}
	watched, hub, agent, laps := gauges(), f.hub.PID(), f.agent().PID(), 0
	for began := time.Now(); time.Since(began) < f.soak || laps < 4; laps++ {
		if err := f.lap(ctx, laps); err != nil {
			return fmt.Errorf("lap %d: %w", laps+1, err)
		}
		if f.hub.PID() != hub || f.agent().PID() != agent {
			return errors.New("the hub or the agent has restarted")
		}
		if err := sample(ctx, watched, metrics, agent); err != nil {
			return err
		}
		fmt.Printf("%8s", time.Since(began).Round(time.Second))
		for _, g := range watched {
			fmt.Printf("  %s: %.1f", g.name, g.samples[laps])
		}
		fmt.Println()
	}
	fmt.Printf("\n%d drifts, %d edits, %d clusters joined and left. Medians by quarter:\n", laps*driftsPerLap*len(f.members), laps, laps)
	for _, g := range watched {
		fmt.Printf("%-20s %7.1f\n", g.name, g.quarters())
		err = errors.Join(err, g.growth())
	}
	return errors.Join(err, f.awaitSilence(ctx))
}

func (f *fleet) lap(ctx context.Context, lap int) error {
	var objects []object
	for _, profile := range f.declared.profiles() {
		objects = append(objects, f.declared[profile].objects()...)
	}
	// An object is left for over ten seconds between drifts, or the hub would take them for a fight.
	for n := lap * driftsPerLap; n < (lap+1)*driftsPerLap; n++ {
		if err := errors.Join(f.tamper(ctx, objects[n%len(objects)], n%3 == 0), sandbox.Pause(ctx, driftInterval)); err != nil {
			return err
		}
	}
	// Each visitor has a new name, so that whatever the hub keeps by name adds up.
	visitor := &member{fmt.Sprint(f.name, "-", lap), []v1alpha1.AgentPlacement{v1alpha1.PlacementInCluster, v1alpha1.PlacementHub}[lap%2], f.members[0].link}
	f.declared[left].values[anchor(left)] = fmt.Sprint("lap-", lap)
	if err := errors.Join(f.declare(ctx, f.declared, left), f.register(ctx, visitor)); err != nil {
		return err
	}
	f.members = append(f.members, visitor)
	err := f.checkpoint(ctx)
	f.members = f.members[:len(f.members)-1]
	if err != nil {
		return err
	}
	return errors.Join(f.deregister(ctx, visitor), f.checkpoint(ctx))
}

func sample(ctx context.Context, watched []*gauge, metrics string, agent int) error {
	page, err := scrape(ctx, metrics)
	if err != nil {
		return err
	}
	for _, g := range watched {
		var value float64
		if g.metric == "" {
			value, err = process.ResidentMiB(agent)
		} else {
			_, rest, _ := strings.Cut(page, "\n"+g.metric+" ")
			number, _, _ := strings.Cut(rest, "\n")
			value, err = strconv.ParseFloat(number, 64)
		}
		if err != nil {
			return fmt.Errorf("cannot read %q: %w", g.name, err)
		}
		g.samples = append(g.samples, value/g.unit)
	}
	return nil
}

func scrape(ctx context.Context, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	return string(page), err
}
