package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/process"
)

// fleet is one run's hub, clusters and profiles. Its name is that of its namespace on the hub.
type fleet struct {
	*ground
	name string

	hub     *sandbox.Hub
	hubArgs []string
	// members are a cluster whose agent is a process, and one whose agent is in the hub.
	members []*member
	// links are all of them: the hub's to the management cluster, the agent's, and the members'.
	links []*link

	declared declared
	// backups are all that has been declared, oldest first.
	backups []declared
	ledger  ledger
	readies *readyWatch
	journal []string
}

// member is a registration of the workload API server. Its name is that of its add-ons' namespace.
type member struct {
	name      string
	placement v1alpha1.AgentPlacement
	link      *link
}

func (m *member) agentNamespace() string { return m.name + "-agent" }

// withFleet gives a new fleet to a function, and clears it away whatever comes of that.
func (g *ground) withFleet(ctx context.Context, name string, use func(*fleet) error) error {
	f := &fleet{ground: g, name: name, declared: firstDeclared()}
	err := f.connect(ctx)
	if err == nil {
		err = use(f)
	}
	if err = errors.Join(err, f.panics()); err != nil && ctx.Err() == nil {
		err = errors.Join(err, f.saveLogs(ctx))
	}
	return errors.Join(err, f.close(ctx))
}

func (f *fleet) connect(ctx context.Context) error {
	for i, name := range []string{"management", "agent", "pod", "hub"} {
		cluster := f.workload
		if i == 0 {
			cluster = f.management
		}
		l, err := newLink(name, cluster)
		if err != nil {
			return err
		}
		f.links = append(f.links, l)
	}
	f.members = []*member{{f.name + "-pod", v1alpha1.PlacementInCluster, f.links[2]}, {f.name + "-hub", v1alpha1.PlacementHub, f.links[3]}}
	for _, m := range f.members {
		m.link.revoke()
	}
	f.agent().ConnectVia(f.links[1].Address())
	kubeconfig, err := f.links[0].kubeconfig()
	if err != nil {
		return err
	}
	path := filepath.Join(f.box.Dir(), f.name+".kubeconfig")
	f.hubArgs = []string{"--kubeconfig=" + path}
	return errors.Join(os.WriteFile(path, kubeconfig, 0o600), f.management.EnsureNamespace(ctx, f.name))
}

// start declares everything and starts the hub.
func (f *fleet) start(ctx context.Context, hubArgs ...string) (err error) {
	if err := f.plantForeign(ctx); err != nil {
		return err
	}
	f.ledger.begin(f.declared)
	if err := f.restore(ctx, f.declared); err != nil {
		return err
	}
	f.hubArgs = append(f.hubArgs, hubArgs...)
	f.hub, err = f.box.StartHub(ctx, f.hubArgs...)
	return err
}

// reviveHub starts the hub unless it runs, as a kubelet would.
func (f *fleet) reviveHub() error {
	if f.hub.PID() != 0 {
		return nil
	}
	f.note("starting the hub")
	return f.hub.Start(f.hubArgs...)
}

func (f *fleet) agent() *sandbox.Agent { return f.workload.Agent(f.members[0].agentNamespace()) }

func (f *fleet) note(format string, args ...any) {
	f.journal = append(f.journal, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (f *fleet) processLogs() map[string]process.Log {
	if f.hub == nil {
		return nil
	}
	return map[string]process.Log{"hub": f.hub.Log, "agent": f.agent().Log}
}

func (f *fleet) panics() error {
	for name, log := range f.processLogs() {
		if text := log.Text(); strings.Contains(text, "panic") || strings.Contains(text, "fatal error:") {
			return fmt.Errorf("the %s has panicked", name)
		}
	}
	return nil
}

func (f *fleet) saveLogs(ctx context.Context) error {
	dir, err := os.MkdirTemp(f.logs, "chaos-"+f.name+"-")
	if err != nil {
		return err
	}
	var lists []client.ObjectList
	dump := func(cluster *sandbox.Cluster, namespace string, list client.ObjectList) {
		if cluster.Client.List(ctx, list, client.InNamespace(namespace)) == nil {
			lists = append(lists, list)
		}
	}
	dump(f.management, "", &v1alpha1.ClusterProfileList{})
	dump(f.management, f.name, &v1alpha1.ClusterSummaryList{})
	dump(f.management, f.name, &v1alpha1.WorkloadClusterList{})
	for _, m := range f.members {
		dump(f.workload, m.agentNamespace(), &v1alpha1.ResourceSummaryList{})
	}
	state, err := yaml.Marshal(lists)
	files := map[string]string{"state.yaml": string(state), "journal.log": strings.Join(f.journal, "\n") + "\n"}
	for name, log := range f.processLogs() {
		files[name+".log"] = log.Text()
	}
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return errors.Join(err, fmt.Errorf("     the logs are in %s", dir))
}

func (f *fleet) close(ctx context.Context) error {
	if f.hub != nil {
		f.hub.Kill()
	}
	if len(f.members) > 0 {
		f.agent().Hold()
	}
	for _, l := range slices.Backward(f.links) {
		l.close()
		f.tally["answers replaced with 401, 410, 429 or 5xx"] += l.spoiled
	}
	err := f.emptyHub(ctx)
	for _, m := range f.members {
		agent := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: m.agentNamespace(), Name: v1alpha1.AgentName}}
		err = errors.Join(err, client.IgnoreNotFound(f.workload.Client.Delete(ctx, agent)))
	}
	return err
}
