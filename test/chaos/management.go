package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// restore registers the clusters and declares a state.
func (f *fleet) restore(ctx context.Context, d declared) error {
	for _, m := range f.members {
		if err := f.register(ctx, m); err != nil {
			return err
		}
	}
	return f.declare(ctx, d, d.profiles()...)
}

func (f *fleet) register(ctx context.Context, m *member) error {
	kubeconfig, err := m.link.kubeconfig()
	if err != nil {
		return err
	}
	_, err = f.management.Apply(ctx, fmt.Appendf(nil, `
apiVersion: v1
kind: Secret
metadata: {namespace: %[1]s, name: %[2]s}
stringData: {value: %[3]q}
---
apiVersion: mooring.dev/v1alpha1
kind: WorkloadCluster
metadata: {namespace: %[1]s, name: %[2]s, labels: {fleet: %[1]s}}
spec: {kubeconfigRef: {name: %[2]s}, agent: {placement: %[4]s, namespace: %[5]s}}
`, f.name, m.name, kubeconfig, m.placement, m.agentNamespace()))
	return err
}

// deregister waits until the hub has let a cluster go, and has removed its agent.
func (f *fleet) deregister(ctx context.Context, m *member) error {
	cluster := &v1alpha1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: f.name, Name: m.name}}
	if err := f.management.Client.Delete(ctx, cluster); err != nil {
		return err
	}
	err := f.await(ctx, "not deregistered", func() error {
		return errors.Join(gone(ctx, f.management, cluster), f.agentRemoved(ctx, m))
	})
	return errors.Join(err, f.management.Client.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.name, Name: m.name}}))
}

// declare applies some profiles of a state with their sources, in order.
func (f *fleet) declare(ctx context.Context, d declared, profiles ...string) error {
	f.backups = append(f.backups, d.clone())
	f.ledger.declare(d)
	for _, profile := range profiles {
		f.note("declaring %s: %+v", profile, *d[profile])
		applied, err := f.management.Apply(ctx, f.profileManifest(profile, d[profile]))
		if err != nil {
			return err
		}
		f.ledger.noteEdition(applied[len(applied)-1], d[profile].edition)
	}
	return nil
}

func (f *fleet) profileManifest(profile string, d *declaration) []byte {
	source, maxUpdate := "", 0
	content := fmt.Sprintf("helmCharts: [{repositoryURL: %q, chartName: %[2]s, chartVersion: %[3]s, releaseName: %[2]s, releaseNamespace: %[4]q}]",
		f.charts.URL, charted, chartVersion(d.version), eachCluster)
	if profile != charted {
		var documents strings.Builder
		for _, o := range d.objects() {
			documents.WriteString(o.manifest(eachCluster, d.values[o]))
		}
		source = fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: %s, name: %s, annotations: {%s: 'true'}}\ndata: {all.yaml: %q}",
			f.name, profile, v1alpha1.TemplateAnnotation, &documents)
		content = fmt.Sprintf("policyRefs: [{kind: ConfigMap, name: %s}]", profile)
	}
	if d.oneByOne {
		maxUpdate = 1
	}
	return fmt.Appendf(nil, `%s
---
apiVersion: mooring.dev/v1alpha1
kind: ClusterProfile
metadata: {name: %s}
spec:
  clusterSelector: {matchLabels: {fleet: %s}}
  extraLabels: {%s: %q}
  maxUpdate: %d
  %s
`, source, profile, f.name, editionLabel, strconv.Itoa(d.edition), maxUpdate, content)
}

func profileNamed(name string) *v1alpha1.ClusterProfile {
	return &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// emptyHub removes all that a stopped hub knows, finalizers or not.
func (f *fleet) emptyHub(ctx context.Context) error {
	hubSide := f.management.Client
	for _, list := range []client.ObjectList{
		&v1alpha1.ClusterProfileList{}, &v1alpha1.WorkloadClusterList{}, &v1alpha1.ClusterSummaryList{}, &corev1.ConfigMapList{}, &corev1.SecretList{},
	} {
		if err := hubSide.List(ctx, list, client.InNamespace(f.name)); err != nil {
			return err
		}
		items, err := meta.ExtractList(list)
		if err != nil {
			return err
		}
		for _, item := range items {
			held, _ := item.(client.Object)
			err := hubSide.Delete(ctx, held)
			if err == nil {
				// A write that the hub sent before it was killed may have added one since the list.
				err = hubSide.Patch(ctx, held, mergePatch(`{"metadata": {"finalizers": null}}`))
			}
			if client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
