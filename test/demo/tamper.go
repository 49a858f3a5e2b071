package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

// edit is a change by hand, and how to see that it was undone.
type edit struct {
	cluster    *sandbox.Cluster
	kubectl    []string
	kind, name string
	// field is a JSONPath that must read as declared afterwards.
	field, declared string
	// culprit is the field manager that the hub must name. A deletion has none.
	culprit string
}

func (t tour) edits() []edit {
	return []edit{
		{
			cluster: t.box.Clusters[0],
			kubectl: []string{"set", "image", "deployment/web", "nginx=nginx:latest"},
			kind:    "Deployment", name: "web", field: ".spec.template.spec.containers[0].image", declared: "nginx:1.28",
			culprit: "kubectl-set",
		},
		{
			cluster: t.box.Clusters[1],
			kubectl: []string{"patch", "configmap/page", "-p", `{"data":{"index.html":"Defaced"}}`},
			kind:    "ConfigMap", name: "page", field: `.data.index\.html`, declared: "Hello from Mooring",
			culprit: "kubectl-patch",
		},
		{
			cluster: t.box.Clusters[2],
			kubectl: []string{"scale", "deployment/web", "--replicas=7"},
			kind:    "Deployment", name: "web", field: ".spec.replicas", declared: "2",
			culprit: "kubectl",
		},
		{
			cluster: t.box.Clusters[0],
			kubectl: []string{"delete", "service/web", "--wait=false"},
			kind:    "Service", name: "web", field: ".spec.ports[0].port", declared: "80",
		},
	}
}

func (t tour) tamper(ctx context.Context) error {
	heading("Editing and deleting by hand")
	for _, e := range t.edits() {
		madeAt, err := t.carryOut(ctx, e)
		if err != nil {
			return err
		}
		drift, err := t.awaitRepair(ctx, e)
		if err != nil {
			return err
		}
		if err := t.verify(ctx, e, drift); err != nil {
			return err
		}
		fmt.Printf("-> %s.\n", drift)
		if drift.Manager == "" {
			fmt.Println("   Kubernetes does not record who deletes an object.")
		}
		fmt.Printf("   Repaired %.1f ms after the change reached the API server; %s is %q again.\n",
			drift.RepairedAt.Sub(madeAt).Seconds()*1000, e.field, e.declared)
	}
	return nil
}

// carryOut makes the edit and returns when the API server received it, which leaves out kubectl's own start-up.
func (t tour) carryOut(ctx context.Context, e edit) (time.Time, error) {
	mark := e.cluster.Audit.Mark()
	if err := t.show(ctx, e.cluster, t.box.Kubectl(), append([]string{"-n", exampleNamespace}, e.kubectl...)...); err != nil {
		return time.Time{}, err
	}
	requests, err := e.cluster.Audit.Since(mark)
	if err != nil {
		return time.Time{}, err
	}
	writes := requests.By(sandbox.AdminUser).Writes()
	if len(writes) == 0 {
		return time.Time{}, errors.New("kubectl wrote nothing")
	}
	return writes[0].Time, nil
}

// awaitRepair returns the hub's record of the repair. No object is edited twice, so any record of it will do.
func (t tour) awaitRepair(ctx context.Context, e edit) (drift v1alpha1.Drift, err error) {
	labels := client.MatchingLabels{v1alpha1.ProfileLabel: exampleProfile, v1alpha1.ClusterLabel: e.cluster.Name}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 30*time.Second, false, func(ctx context.Context) (bool, error) {
		var summaries v1alpha1.ClusterSummaryList
		if err := t.box.Management.Client.List(ctx, &summaries, labels); err != nil {
			return false, err
		}
		for _, summary := range summaries.Items {
			for _, drift = range summary.Status.RecentDrift {
				if drift.Object.Kind == e.kind && drift.Object.Name == e.name && drift.RepairedAt != nil {
					return true, nil
				}
			}
		}
		return false, nil
	})
	if err != nil {
		return drift, fmt.Errorf("the hub reported no repair of %s %s on %s: %w", e.kind, e.name, e.cluster.Name, err)
	}
	return drift, nil
}

// verify does not take the hub's word for it.
func (t tour) verify(ctx context.Context, e edit, drift v1alpha1.Drift) error {
	live, err := t.command(ctx, e.cluster, t.box.Kubectl(), "-n", exampleNamespace, "get", e.kind, e.name, "-o", "jsonpath={"+e.field+"}").Output()
	switch {
	case err != nil:
		return fmt.Errorf("cannot read %s after its repair: %w", drift.Object, err)
	case string(live) != e.declared:
		return fmt.Errorf("%s of %s is %q after its repair, not %q", e.field, drift.Object, live, e.declared)
	case drift.Manager != e.culprit:
		return fmt.Errorf("the hub blames %q for the change to %s, not %q", drift.Manager, drift.Object, e.culprit)
	}
	return nil
}
