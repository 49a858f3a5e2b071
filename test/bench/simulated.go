package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/agent"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/process"
)

const (
	simulatedProfiles = 10
	simulatedObjects  = 5
	// growth is how much more ten times the clusters may cost.
	growth = 1.1
)

// simulation is a large fleet made of registrations on a few API servers. Each has its
// own agent namespace, connection, render and agent; the agents run inside the benchmark.
type simulation struct {
	*fleet
	size int
}

// simulate measures each size on a fresh fleet, and compares it with the first.
func simulate(ctx context.Context, s settings) error {
	var first []row
	var firstSize int
	for text := range strings.SplitSeq(s.simulated, ",") {
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 {
			return fmt.Errorf("-simulated takes numbers of clusters, not %q", text)
		}
		rows, err := measureSimulated(ctx, s, size)
		if err == nil && first == nil {
			first, firstSize = slices.Clone(rows), size
		} else if err == nil {
			for i := range scaling {
				rows[i].floor = first[i].figure
				rows[i].targets = append(rows[i].targets, timesFloor(growth*float64(size)/float64(firstSize)))
			}
		}
		title := fmt.Sprintf("Simulated: %d clusters x %d profiles of %d objects", size, simulatedProfiles, simulatedObjects)
		if err := errors.Join(err, printTable(os.Stdout, title, rows)); err != nil {
			return err
		}
	}
	return nil
}

// scaling is the number of leading rows whose floor is the first fleet's figure.
const scaling = 2

func measureSimulated(ctx context.Context, s settings, size int) (rows []row, err error) {
	progress("starting a simulated fleet of %d", size)
	box, err := sandbox.Start(ctx, sandbox.Options{Clusters: s.clusters, Audit: true, NoAgents: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	ctx, stopAgents := context.WithCancel(ctx)
	defer stopAgents()
	f, err := newFleet(ctx, box, s, v1alpha1.PlacementInCluster)
	if err != nil {
		return nil, err
	}
	sim := &simulation{f, size}
	if err := sim.register(ctx); err != nil {
		return nil, f.withHubLog(err)
	}
	for _, stage := range []func(context.Context) ([]row, error){sim.measureDelivery, sim.measureRepair, sim.measureRestart, sim.measureRecords} {
		measured, err := stage(ctx)
		if err != nil {
			return rows, f.withHubLog(err)
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

func (s *simulation) site(index int) (name string, server *member) {
	return fmt.Sprintf("sim-%04d", index), s.members[index%len(s.members)]
}

func (s *simulation) register(ctx context.Context) error {
	var registering errgroup.Group
	registering.SetLimit(s.parallel)
	for index := range s.size {
		name, m := s.site(index)
		registering.Go(func() error {
			_, err := s.box.Register(ctx, m.Cluster, sandbox.Registration{
				Namespace: hubNamespace, Name: name, Labels: map[string]string{fleetLabel: "true"}, Agent: v1alpha1.AgentSpec{Namespace: name},
			})
			return err
		})
	}
	if err := registering.Wait(); err != nil {
		return err
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	for index := range s.size {
		name, m := s.site(index)
		go agent.New(agent.Config{REST: m.raw, Dynamic: m.person, Metadata: m.observer, Namespace: name, Tools: fields.DefaultTools}).Run(ctx)
	}
	return nil
}

// simulatedObject is one of a profile's ConfigMaps. They live in the agent's namespace, which no other registration has.
func simulatedObject(namespace string, profile, index int) object {
	o := newObject("ConfigMap", namespace, fmt.Sprintf("settings-%d-%d", profile, index))
	o.Object["data"] = map[string]any{"value": strings.Repeat("a setting\n", 20)}
	return o
}

func (s *simulation) measureDelivery(ctx context.Context) ([]row, error) {
	usedBefore, err := process.CPUSeconds(s.hub.PID())
	if err != nil {
		return nil, err
	}
	start := time.Now()
	var profiles []*v1alpha1.ClusterProfile
	for p := range simulatedProfiles {
		profile := newProfile(fmt.Sprint("profile-", p))
		source := &corev1.ConfigMap{Data: map[string]string{}, ObjectMeta: metav1.ObjectMeta{
			Namespace: hubNamespace, Name: profile.Name, Annotations: map[string]string{v1alpha1.TemplateAnnotation: "true"},
		}}
		for index := range simulatedObjects {
			document, err := simulatedObject("{{ .Cluster.metadata.name }}", p, index).MarshalJSON()
			if err != nil {
				return nil, err
			}
			source.Data[fmt.Sprint(index, ".json")] = string(document)
		}
		profile.Spec.PolicyRefs = []v1alpha1.PolicyRef{{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: source.Name}}}
		if err := errors.Join(s.box.Management.Client.Create(ctx, source), s.box.Management.Client.Create(ctx, profile)); err != nil {
			return nil, err
		}
		profiles = append(profiles, profile)
	}
	for _, profile := range profiles {
		if err := s.awaitReady(ctx, profile); err != nil {
			return nil, err
		}
		if ready := int(profile.Status.Clusters.Ready); ready != s.size {
			return nil, fmt.Errorf("%s is Ready with %d clusters", profile.Name, ready)
		}
	}
	took := time.Since(start)
	used, err := process.CPUSeconds(s.hub.PID())
	if err != nil {
		return nil, err
	}
	progress("delivered in %s, with %.1f s of the hub's processor time", took, used-usedBefore)
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	peak, err := process.PeakMiB(s.hub.PID())
	return []row{
		{name: "Delivery, until all are Ready", unit: seconds, figure: took.Seconds()},
		{name: "Hub resident, at its peak", unit: mebibytes, figure: peak, targets: []target{atMost(600)}},
	}, err
}

// victims returns one object of each registration, of the profiles in turn.
func (s *simulation) victims(profile func(index int) int, object int) *rotation {
	r := &rotation{}
	change, _ := editFor("ConfigMap")
	for index := range s.size {
		name, m := s.site(index)
		r.victims = append(r.victims, &victim{object: simulatedObject(name, profile(index), object), member: m, change: change})
	}
	return r
}

func inTurn(index int) int { return index % simulatedProfiles }

func (s *simulation) measureRepair(ctx context.Context) ([]row, error) {
	bare := s.victims(func(int) int { return simulatedProfiles }, 0)
	bare.victims = bare.victims[:min(s.size, len(s.members))]
	for _, v := range bare.victims {
		if err := v.apply(ctx, v.member.plain); err != nil {
			return nil, err
		}
	}
	floor, repairs, err := s.sampleRepairs(ctx, s.drifts, editField, bare, s.victims(inTurn, 0))
	if err != nil {
		return nil, err
	}
	return repairRows("Edit", floor, repairs), nil
}

// measureRestart counts a restarted hub as ready once it has connected to every
// cluster, has fallen quiet, and has then repaired an edit on the last one.
func (s *simulation) measureRestart(ctx context.Context) ([]row, error) {
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	s.hub.Kill()
	tally, connected, start := s.startTally(), strings.Count(s.hub.Log.Text(), `"Connected"`), time.Now()
	if err := s.hub.Start(); err != nil {
		return nil, err
	}
	err := await(ctx, "the hub to connect", func(context.Context) (bool, error) {
		return strings.Count(s.hub.Log.Text(), `"Connected"`) >= connected+s.size, nil
	})
	if err == nil {
		err = awaitIdleProcess(ctx, s.hub.PID())
	}
	if err != nil {
		return nil, err
	}
	requests, err := tally.requests()
	if err != nil {
		return nil, err
	}
	if _, err := s.victims(inTurn, 1).victims[s.size-1].timeRepair(ctx, editField); err != nil {
		return nil, err
	}
	took := time.Since(start)
	progress("restart: %s", breakdown(requests))
	peak, err := process.PeakMiB(s.hub.PID())
	return []row{
		{name: "Restart, until it repairs again", unit: seconds, figure: took.Seconds(), targets: []target{atMost(60)}},
		{name: "Restart, writes", unit: whole, figure: float64(len(requests.Writes())), targets: []target{atMost(0)}},
		{name: "Restart, hub resident at its peak", unit: mebibytes, figure: peak, targets: []target{atMost(600)}},
	}, err
}

// measureRecords weighs what the fleet keeps in the hub's etcd, which holds custom resources as JSON.
func (s *simulation) measureRecords(ctx context.Context) (rows []row, err error) {
	for _, kind := range []schema.GroupVersionKind{
		v1alpha1.GroupVersion().WithKind("WorkloadCluster"), v1alpha1.GroupVersion().WithKind("ClusterSummary"),
	} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		if err := s.box.Management.Client.List(ctx, list, client.Limit(200)); err != nil {
			return nil, err
		}
		encoded, err := list.MarshalJSON()
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{name: "Bytes a " + kind.Kind, unit: whole, figure: float64(len(encoded) / len(list.Items))})
	}
	return rows, nil
}

// awaitIdleProcess waits for a second in which a process uses less than a twentieth of a core.
func awaitIdleProcess(ctx context.Context, pid int) error {
	for before := -1.0; ; {
		used, err := process.CPUSeconds(pid)
		if err != nil || used-before < 0.05 {
			return err
		}
		before = used
		if err := sandbox.Pause(ctx, time.Second); err != nil {
			return err
		}
	}
}
