package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/servers"
)

// sameSpeed allows for the noise between two medians of the same thing.
const sameSpeed = 1.2

// measureContent compares the repair of a chart's and a kustomization's objects with that of plain YAML.
// The three take turns, so that whatever else the machine does hits them alike.
func (f *fleet) measureContent(ctx context.Context) ([]row, error) {
	repository := servers.NewChartRepository(servers.Options{})
	defer repository.Close()
	apps := f.objects / objectsPerApp
	plain, err := f.prepareProfile(ctx, "as-yaml")
	if err != nil {
		return nil, err
	}
	built, err := f.prepareKustomization(ctx, "as-kustomization")
	if err != nil {
		return nil, err
	}
	if err := repository.Add(chartOf("as-chart", apps)); err != nil {
		return nil, err
	}
	profiles := []*v1alpha1.ClusterProfile{plain, chartProfile(repository.URL, "as-chart"), built}
	victims, repairs := make([]*rotation, len(profiles)), make([]samples, len(profiles))
	for i, profile := range profiles {
		contents, err := newAddon(profile.Name, apps*objectsPerApp)
		if err == nil {
			err = f.box.Management.Client.Create(ctx, profile)
		}
		if err == nil {
			err = f.awaitWatched(ctx, profile.Name)
		}
		if err != nil {
			return nil, err
		}
		victims[i] = f.newRotation(contents)
	}
	for turn := range len(profiles) * f.drifts {
		i := turn % len(profiles)
		took, err := f.sample(ctx, 1, func() (time.Duration, error) { return victims[i].next().timeRepair(ctx, editField) })
		if err != nil {
			return nil, err
		}
		repairs[i] = append(repairs[i], took...)
	}
	beside := func(name string, i int) row {
		return row{name: name, unit: milliseconds, figure: repairs[i].median(), floor: repairs[0].median(), targets: []target{timesFloor(sameSpeed)}}
	}
	return []row{beside("Edit in a chart to repaired, beside YAML", 1), beside("Edit in a kustomization to repaired, beside YAML", 2)}, nil
}

func (f *fleet) prepareKustomization(ctx context.Context, name string) (*v1alpha1.ClusterProfile, error) {
	contents, err := newAddon(name, f.objects)
	if err != nil {
		return nil, err
	}
	files := map[string]string{"kustomization.yaml": "resources: [objects.yaml]\n"}
	for _, o := range contents.all() {
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, err
		}
		files["objects.yaml"] += fmt.Sprintf("---\n%s", document)
	}
	source := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: hubNamespace, Name: name},
		BinaryData: map[string][]byte{"kustomize.tar.gz": servers.Archive(files)},
	}
	profile := newProfile(name)
	profile.Spec.KustomizationRefs = []v1alpha1.KustomizationRef{{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: name}}}
	return profile, f.box.Management.Client.Create(ctx, source)
}

func newProfile(name string) *v1alpha1.ClusterProfile {
	profile := &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: name}}
	profile.Spec.ClusterSelector.MatchLabels = map[string]string{fleetLabel: "true"}
	return profile
}

// awaitWatched waits until a profile is Ready everywhere and the agents have caught up.
func (f *fleet) awaitWatched(ctx context.Context, name string) error {
	err := await(ctx, "profile "+name+" to be Ready", func(ctx context.Context) (bool, error) {
		profile := newProfile(name)
		if err := f.box.Management.Client.Get(ctx, client.ObjectKeyFromObject(profile), profile); err != nil {
			return false, err
		}
		return f.readyEverywhere(profile, name)
	})
	if err != nil {
		return err
	}
	return f.onEach(ctx, func(ctx context.Context, m *member) error { return m.AwaitAgent(ctx, v1alpha1.DefaultNamespace) })
}
