package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/servers"
)

// largeChart is how many times larger the second chart is.
const largeChart = 10

// chartOf returns a chart that renders the contents of an add-on of that many applications.
func chartOf(name string, apps int) map[string]string {
	return servers.Chart(name, "1.0.0", map[string]string{
		"values.yaml": fmt.Sprintf("apps: %d\n", apps),
		"templates/apps.yaml": "{{- range $n := until (int .Values.apps) }}\n---\n" +
			strings.ReplaceAll(appManifest, "app-N", "app-{{ $n }}") + "{{- end }}\n",
	})
}

// installer installs the chart of that name, into the namespace of that name, on every cluster.
type installer func(ctx context.Context, repository, name string) error

func (f *fleet) measureCharts(ctx context.Context) (rows []row, err error) {
	repository := servers.NewChartRepository(servers.Options{})
	defer repository.Close()
	for _, size := range []int{f.objects, largeChart * f.objects} {
		var floor, byCLI, byHub samples
		for round := 1; round <= f.rounds; round++ {
			name := fmt.Sprintf("%d-%d", size, round)
			bare, err := f.rollOutBare(ctx, "bare-chart-"+name, size+1)
			if err != nil {
				return rows, err
			}
			cli, err := f.timeInstall(ctx, repository, "cli-"+name, size, f.installByCLI)
			if err != nil {
				return rows, err
			}
			hub, err := f.timeInstall(ctx, repository, "chart-"+name, size, f.installByHub)
			if err != nil {
				return rows, err
			}
			progress("chart of %d, round %d: floor %d ms, helm %d ms, Mooring %d ms", size, round, bare.Milliseconds(), cli.Milliseconds(), hub.Milliseconds())
			floor.addTime(bare)
			byCLI.addTime(cli)
			byHub.addTime(hub)
			if err := f.leave(ctx, "chart-"+name); err != nil {
				return rows, err
			}
		}
		rows = append(rows,
			row{name: fmt.Sprintf("Chart of %d objects, beside the floor", size), unit: milliseconds, figure: byHub.median(), floor: floor.median()},
			row{
				name: fmt.Sprintf("Chart of %d objects, beside helm install", size), unit: milliseconds,
				figure: byHub.median(), floor: byCLI.median(), targets: []target{timesFloor(0.5)},
			})
	}
	return rows, nil
}

// timeInstall times a chart that nobody has downloaded yet, until every cluster has its objects and a deployed record.
func (f *fleet) timeInstall(ctx context.Context, repository *servers.ChartRepository, name string, size int, install installer) (time.Duration, error) {
	apps := size / objectsPerApp
	contents, err := newAddon(name, 1+apps*objectsPerApp)
	if err == nil {
		err = repository.Add(chartOf(name, apps))
	}
	if err == nil {
		err = f.settle(ctx)
	}
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	sightings, err := f.watchArrivals(ctx, contents)
	if err != nil {
		return 0, err
	}
	for _, m := range f.members {
		records, err := watchFromNow(ctx, m.observer.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(name), "type=helm.sh/release.v1")
		if err != nil {
			return 0, err
		}
		sightings = append(sightings, sight("the release on "+m.Name, records, func(event watch.Event) (bool, error) {
			record, ok := event.Object.(metav1.Object)
			return ok && record.GetLabels()["status"] == "deployed", nil
		}))
	}
	start := time.Now()
	if err := install(ctx, repository.URL, name); err != nil {
		return 0, err
	}
	last, err := latest(sightings...)
	return last.Sub(start), err
}

func (f *fleet) installByCLI(ctx context.Context, repository, name string) error {
	return f.onEach(ctx, func(ctx context.Context, m *member) error {
		home := filepath.Join(f.box.Dir(), "helm-"+m.Name)
		helm := exec.CommandContext(ctx, f.box.Helm(), "install", name, name, "--repo", repository, "--version", "1.0.0",
			"--namespace", name, "--create-namespace", "--kubeconfig", m.KubeconfigFile(sandbox.HubUser))
		helm.Env = append(os.Environ(), "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home, "KUBECACHEDIR="+home)
		if output, err := helm.CombinedOutput(); err != nil {
			return fmt.Errorf("helm install on %s: %w: %s", m.Name, err, output)
		}
		return nil
	})
}

func (f *fleet) installByHub(ctx context.Context, repository, name string) error {
	return f.box.Management.Client.Create(ctx, chartProfile(repository, name))
}

func chartProfile(repository, name string) *v1alpha1.ClusterProfile {
	profile := newProfile(name)
	profile.Spec.StopMatchingBehavior = v1alpha1.LeavePolicies
	profile.Spec.HelmCharts = []v1alpha1.HelmChart{{
		RepositoryURL: repository, ChartName: name, ChartVersion: "1.0.0", ReleaseName: name, ReleaseNamespace: name,
	}}
	return profile
}

// leave takes a profile off the hub once it is Ready, so that later rounds do not pay for watching it.
func (f *fleet) leave(ctx context.Context, name string) error {
	if err := f.awaitWatched(ctx, name); err != nil {
		return err
	}
	return f.withdraw(ctx, newProfile(name))
}
