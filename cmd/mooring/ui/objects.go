package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/credential"
)

// inventoryTimeout keeps a cluster that cannot be reached from here from holding up the detail view.
const inventoryTimeout = 10 * time.Second

// objectRow is one entry of an inventory, with what the agent says of it.
type objectRow struct {
	Object  v1alpha1.ObjectKey `json:"object"`
	State   state              `json:"state"`
	Verdict string             `json:"verdict"`
	Message string             `json:"message,omitempty"`
}

// readObjects reads a profile's inventory from the workload cluster. That takes the right to read its kubeconfig.
func readObjects(ctx context.Context, hub client.Client, cluster *v1alpha1.WorkloadCluster, summary *v1alpha1.ClusterSummary) ([]objectRow, error) {
	if cluster == nil {
		return nil, errors.New("the cluster is no longer registered")
	}
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	workload, err := dial(ctx, hub, cluster)
	if err != nil {
		return nil, err
	}
	var parts v1alpha1.ResourceSummaryList
	err = workload.List(ctx, &parts, client.InNamespace(cluster.Spec.Agent.Namespace),
		client.MatchingLabels{v1alpha1.ProfileLabel: v1alpha1.ProfileID(summary.ProfileKey())})
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster's inventory: %w", err)
	}
	return objectRows(parts.Items)
}

func dial(ctx context.Context, hub client.Client, cluster *v1alpha1.WorkloadCluster) (client.Client, error) {
	var secret corev1.Secret
	ref := cluster.Spec.KubeconfigRef
	if err := hub.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: ref.Name}, &secret); err != nil {
		return nil, fmt.Errorf("cannot read the cluster's kubeconfig: %w", err)
	}
	kubeconfig := credential.Secret{Ref: ref, Renewal: cluster.Spec.TokenRequestRenewalOption, Data: secret.Data}.Kubeconfig(time.Now())
	// Someone else wrote it, so it may run no command and read no file here.
	config, err := connect.Vet([]byte(kubeconfig), nil)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cluster's kubeconfig: %w", err)
	}
	config.WarningHandler = rest.NoWarnings{}
	// The management cluster has the same CRD, so its mapper spares discovery.
	return client.New(config, client.Options{Scheme: hub.Scheme(), Mapper: hub.RESTMapper()})
}

func objectRows(parts []v1alpha1.ResourceSummary) ([]objectRow, error) {
	rows := []objectRow{}
	for i := range parts {
		for _, line := range parts[i].Spec.Objects {
			entry, err := v1alpha1.ParseEntry(line)
			if err != nil {
				return nil, err
			}
			rows = append(rows, newObjectRow(&entry, &parts[i]))
		}
	}
	slices.SortFunc(rows, func(a, b objectRow) int { return a.Object.Compare(b.Object) })
	return rows, nil
}

func newObjectRow(entry *v1alpha1.Entry, part *v1alpha1.ResourceSummary) objectRow {
	row := objectRow{Object: entry.ObjectKey, State: stateReady, Verdict: "Applied"}
	notices := part.Status.Unhealthy
	unhealthy := slices.IndexFunc(notices, func(n v1alpha1.HealthNotice) bool { return n.Object == entry.ObjectKey })
	switch {
	case entry.State == v1alpha1.EntryPending:
		row.State, row.Verdict = stateProgressing, "Pending"
	case entry.State == v1alpha1.EntryFailed:
		row.State, row.Verdict = stateFailed, "Failed"
	case entry.State == v1alpha1.EntryFinished:
		row.Verdict = "Finished"
	case entry.State == v1alpha1.EntryAbsent:
		row.State, row.Verdict = stateDrifted, "Deleted"
	case unhealthy >= 0:
		notice := notices[unhealthy]
		row.State, row.Verdict, row.Message = stateFailed, string(notice.State), notice.Message
		if notice.State == v1alpha1.Progressing {
			row.State = stateProgressing
		}
	case entry.Drift != "":
		row.State, row.Verdict, row.Message = stateDrifted, string(entry.Drift), entry.Fields
	case entry.State == v1alpha1.EntryExternal:
		row.Verdict = "External"
	}
	return row
}
