package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox/process"
)

// unmoved is the growth, in MiB, that is put down to the garbage collector's timing. The unrelated objects weigh 50 times that.
const unmoved = 1

func (f *fleet) measureMemory(ctx context.Context) ([]row, error) {
	crowded := f.members[0]
	watcher, pid := "Hub", f.hub.PID()
	if f.placement == v1alpha1.PlacementInCluster {
		watcher, pid = "Agent", crowded.Agent(v1alpha1.DefaultNamespace).PID()
	}
	rows, err := f.residentRows()
	if err != nil {
		return nil, err
	}
	before, err := process.ResidentMiB(pid)
	if err != nil {
		return nil, err
	}
	if err := f.crowd(ctx, crowded); err != nil {
		return nil, err
	}
	after, err := process.ResidentMiB(pid)
	if err != nil {
		return nil, err
	}
	return append(rows, row{
		name: fmt.Sprintf("%s growth from %d unrelated objects", watcher, f.unrelated),
		unit: mebibytes, figure: after - before, targets: []target{atMost(unmoved)},
	}), nil
}

func (f *fleet) residentRows() ([]row, error) {
	hub, err := process.ResidentMiB(f.hub.PID())
	rows := []row{{name: "Hub resident", unit: mebibytes, figure: hub}}
	if err != nil || f.placement == v1alpha1.PlacementHub {
		return rows, err
	}
	var largest float64
	for _, m := range f.members {
		size, err := process.ResidentMiB(m.Agent(v1alpha1.DefaultNamespace).PID())
		if err != nil {
			return nil, err
		}
		largest = max(largest, size)
	}
	return append(rows, row{name: "Agent resident, the largest", unit: mebibytes, figure: largest, targets: []target{atMost(35)}}), nil
}

// crowd fills a cluster with objects of kinds that its agent watches.
func (f *fleet) crowd(ctx context.Context, m *member) error {
	progress("adding %d unrelated objects to %s", f.unrelated, m.Name)
	kinds := []string{"ConfigMap", "Secret"}
	payload := strings.Repeat("x", 10_000)
	values := map[string]string{"ConfigMap": payload, "Secret": base64.StdEncoding.EncodeToString([]byte(payload))}

	crowd := addon{namespace: newObject("Namespace", "", "unrelated")}
	for i := range f.unrelated {
		o := newObject(kinds[i%len(kinds)], crowd.name(), fmt.Sprintf("unrelated-%d", i))
		if err := unstructured.SetNestedField(o.Object, values[o.GetKind()], "data", "value"); err != nil {
			return err
		}
		crowd.contents = append(crowd.contents, o)
	}
	if err := crowd.apply(ctx, m.person, f.parallel); err != nil {
		return err
	}
	// A watch delivers in order, so a repair shows that the agent has had all it will get of that kind.
	for _, kind := range kinds {
		if _, err := f.victims.firstOn(m, kind).timeRepair(ctx, editField); err != nil {
			return err
		}
	}
	return f.settle(ctx)
}
