package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/servers"
)

// measureContent times the repair of a chart's and a kustomization's objects.
func (f *fleet) measureContent(ctx context.Context) (rows []row, err error) {
	repository := servers.NewChartRepository(servers.Options{})
	defer repository.Close()
	apps := f.objects / objectsPerApp
	built, err := f.prepareKustomization(ctx, "as-kustomization")
	if err != nil {
		return nil, err
	}
	if err := repository.Add(chartOf("as-chart", apps)); err != nil {
		return nil, err
	}
	profiles := []*v1alpha1.ClusterProfile{chartProfile(repository.URL, "as-chart"), built}
	victims := make([]*rotation, len(profiles))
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
	bare := f.newRotation(f.bare)
	for i, name := range []string{"Edit in a chart", "Edit in a kustomization"} {
		floor, repairs, err := f.sampleRepairs(ctx, f.drifts, editField, bare, victims[i])
		if err != nil {
			return rows, err
		}
		rows = append(rows, repairRows(name, floor, repairs)...)
	}
	return rows, nil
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
