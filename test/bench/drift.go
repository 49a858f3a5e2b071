package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

// rest is the least time between two hits on one object. It allows three a
// minute; more would look like a fight, from which the hub backs off.
const rest = 21 * time.Second

// fieldEdit is a foreign change to one declared field.
type fieldEdit struct {
	path  []string
	patch string
}

func editFor(kind string) (edit fieldEdit, ok bool) {
	switch kind {
	case "ConfigMap", "Secret":
		return fieldEdit{[]string{"data", "value"}, `{"data":{"value":"ZWRpdGVk"}}`}, true
	case "Service":
		return fieldEdit{[]string{"spec", "selector", "app"}, `{"spec":{"selector":{"app":"edited"}}}`}, true
	case "Deployment":
		return fieldEdit{[]string{"spec", "revisionHistoryLimit"}, `{"spec":{"revisionHistoryLimit":9}}`}, true
	default:
		return fieldEdit{}, false
	}
}

// victim is an object on one cluster that can be tampered with.
type victim struct {
	object
	member  *member
	change  fieldEdit
	lastHit time.Time
}

// tampering is a foreign write.
type tampering func(context.Context, *victim) error

func editField(ctx context.Context, v *victim) error {
	_, err := v.in(v.member.person).Patch(ctx, v.GetName(), types.MergePatchType, []byte(v.change.patch), metav1.PatchOptions{FieldManager: "kubectl-edit"})
	return err
}

func deleteObject(ctx context.Context, v *victim) error {
	return v.in(v.member.person).Delete(ctx, v.GetName(), metav1.DeleteOptions{})
}

func (v *victim) isAsDeclared(event watch.Event) bool {
	live, ok := event.Object.(*unstructured.Unstructured)
	if !ok || event.Type == watch.Deleted {
		return false
	}
	got, _, _ := unstructured.NestedFieldNoCopy(live.Object, v.change.path...)
	want, _, _ := unstructured.NestedFieldNoCopy(v.Object, v.change.path...)
	return got == want
}

// timeBareWrite times the one apply that undoes a foreign write.
func (v *victim) timeBareWrite(ctx context.Context, tamper tampering) (time.Duration, error) {
	if err := tamper(ctx, v); err != nil {
		return 0, err
	}
	start := time.Now()
	err := v.apply(ctx, v.member.plain)
	return time.Since(start), err
}

// timeRepair times Mooring's undoing of a foreign write.
func (v *victim) timeRepair(ctx context.Context, tamper tampering) (time.Duration, error) {
	if err := sandbox.Pause(ctx, time.Until(v.lastHit.Add(rest))); err != nil {
		return 0, err
	}
	v.lastHit = time.Now()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	w, err := watchFromNow(ctx, v.in(v.member.person), "metadata.name="+v.GetName())
	if err != nil {
		return 0, err
	}
	drifted := false
	repair := sight(fmt.Sprintf("the repair of %s %s on %s", v.GetKind(), v.GetName(), v.member.Name), w, func(event watch.Event) (bool, error) {
		intact := v.isAsDeclared(event)
		drifted = drifted || !intact
		return drifted && intact, nil
	})

	if err := tamper(ctx, v); err != nil {
		return 0, err
	}
	answered := time.Now()
	repaired, err := latest(repair)
	return repaired.Sub(answered), err
}

// rotation hands out an add-on's victims in turn, going round the clusters.
type rotation struct {
	victims []*victim
	turn    int
}

func (f *fleet) newRotation(a addon) *rotation {
	r := &rotation{}
	for _, o := range a.contents {
		if change, ok := editFor(o.GetKind()); ok {
			for _, m := range f.members {
				r.victims = append(r.victims, &victim{object: o, member: m, change: change})
			}
		}
	}
	return r
}

func (r *rotation) next() *victim {
	r.turn++
	return r.victims[(r.turn-1)%len(r.victims)]
}

// on returns a rotation of the same victims that leaves out all clusters but the given ones.
func (r *rotation) on(members ...*member) *rotation {
	return &rotation{victims: slices.DeleteFunc(slices.Clone(r.victims), func(v *victim) bool { return !slices.Contains(members, v.member) }), turn: r.turn}
}

// firstOn returns the first victim of a kind on a cluster. Every add-on has one of each kind that can be edited.
func (r *rotation) firstOn(m *member, kind string) *victim {
	return r.victims[slices.IndexFunc(r.victims, func(v *victim) bool { return v.member == m && v.GetKind() == kind })]
}

func (f *fleet) measureDrift(ctx context.Context) ([]row, error) {
	bare := f.newRotation(f.bare)
	edits, err := f.measureRepairs(ctx, "Edit", f.drifts, editField, bare)
	if err != nil {
		return nil, err
	}
	deletions, err := f.measureRepairs(ctx, "Deletion", max(1, f.drifts/3), deleteObject, bare)
	return append(edits, deletions...), err
}

func (f *fleet) measureRepairs(ctx context.Context, name string, n int, tamper tampering, bare *rotation) ([]row, error) {
	var floor, repairs samples
	requests, err := f.count(ctx, func() (err error) {
		floor, repairs, err = f.sampleRepairs(ctx, n, tamper, bare, f.victims)
		return err
	})
	if err != nil {
		return nil, err
	}
	// The plain client has the hub's credentials.
	requests = requests.Where(func(r audit.Request) bool { return r.Namespace != f.bare.name() })
	progress("%s, %d times: %s", name, n, breakdown(requests))
	perRepair := row{name: name + ", requests a repair", unit: decimal, figure: float64(len(requests)) / float64(n), floor: 1, targets: []target{atMost(10)}}
	return append(repairRows(name, floor, repairs), perRepair), nil
}

func repairRows(name string, floor, repairs samples) []row {
	return []row{
		{name: name + " to repaired, median", unit: milliseconds, figure: repairs.median(), floor: floor.median(), targets: []target{timesFloor(3)}},
		{name: name + " to repaired, 99th percentile", unit: milliseconds, figure: repairs.percentile(99), floor: floor.median(), targets: []target{timesFloor(10)}},
	}
}

// sampleRepairs times bare writes and repairs by turns, so that whatever else the machine does hits them alike.
func (f *fleet) sampleRepairs(ctx context.Context, n int, tamper tampering, bare, victims *rotation) (floor, repairs samples, err error) {
	both, err := f.sample(ctx, 2*n, func(turn int) (time.Duration, error) {
		if turn%2 == 0 {
			return bare.next().timeBareWrite(ctx, tamper)
		}
		return victims.next().timeRepair(ctx, tamper)
	})
	for pair := range slices.Chunk(both, 2) {
		floor, repairs = append(floor, pair[0]), append(repairs, pair[1])
	}
	return floor, repairs, err
}

// sample takes n timings, at the same pace for the floor as for Mooring.
func (f *fleet) sample(ctx context.Context, n int, timed func(turn int) (time.Duration, error)) (samples, error) {
	var timings samples
	for turn := range n {
		if err := sandbox.Pause(ctx, f.pace); err != nil {
			return nil, err
		}
		took, err := timed(turn)
		if err != nil {
			return nil, err
		}
		timings.addTime(took)
	}
	return timings, nil
}
