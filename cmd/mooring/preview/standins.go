package preview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/preview/proposal"
	"mooring.dev/mooring/cmd/mooring/terminal"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/source"
)

// usage finds out which of the files' objects and of the folders the profiles read.
type usage struct {
	*session
	offered map[v1alpha1.ObjectKey]*proposal.Object
	used    map[*proposal.Object]bool
	covered map[*proposal.Folder][]source.Place
}

func (s *session) newUsage() *usage {
	u := &usage{s, map[v1alpha1.ObjectKey]*proposal.Object{}, map[*proposal.Object]bool{}, map[*proposal.Folder][]source.Place{}}
	for _, object := range s.objects {
		u.offered[object.Key()] = object
	}
	return u
}

func keyOf(ref source.Ref) v1alpha1.ObjectKey {
	object := v1alpha1.ObjectKey{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
	if ref.Kind != v1alpha1.KindConfigMap && ref.Kind != v1alpha1.KindSecret {
		object.Group = proposal.FluxGroup
	}
	return object
}

// add reports whether a profile reads anything of the proposal for a cluster.
func (u *usage) add(ctx context.Context, profile *v1alpha1.AnyProfile, cluster *v1alpha1.WorkloadCluster) (reads bool) {
	uses := compose.UsesOf(ctx, &profile.Spec, cluster, u.sources.Begin(source.User{}))
	for _, place := range uses.Places {
		reads = u.addPlace(place) || reads
	}
	for _, name := range uses.Objects {
		unscoped := v1alpha1.ObjectKey{Group: name.Group, Kind: name.Kind, Name: name.Name}
		if name.Is(v1alpha1.KindConfigMap, v1alpha1.KindSecret) {
			reads = u.addPlace(source.Place{Ref: source.Ref{Kind: name.Kind, Namespace: name.Namespace, Name: name.Name}}) || reads
		} else if object := cmp.Or(u.offered[name], u.offered[unscoped]); object != nil {
			u.used[object], reads = true, true
		}
	}
	return reads
}

func (u *usage) addPlace(place source.Place) (offered bool) {
	if object := u.offered[keyOf(place.Ref)]; object != nil {
		u.used[object], offered = true, true
	}
	for _, folder := range u.folders {
		if folder.Covers(place) && !slices.Contains(u.covered[folder], place) {
			u.covered[folder] = append(u.covered[folder], place)
		}
		offered = offered || folder.Covers(place)
	}
	return offered
}

// standIn puts what is read in the place of the hub's.
func (u *usage) standIn(ctx context.Context) error {
	for _, cluster := range u.after.clusters {
		u.addPlace(source.Place{Ref: kubeconfigOf(cluster)})
	}
	used := slices.DeleteFunc(slices.Clone(u.objects), func(o *proposal.Object) bool { return !u.used[o] || o.IsOwn() })
	if err := u.admit(ctx, used); err != nil {
		return err
	}
	for object := range u.used {
		if err := u.standInObject(object); err != nil {
			return err
		}
	}
	taken := map[source.Place]bool{}
	for _, folder := range u.folders {
		places := u.covered[folder]
		switch {
		case len(places) == 0:
			return fmt.Errorf("no profile reads %s on these clusters, so %s stands in for nothing; check the name in --source", folder.Source(), folder.Path)
		case len(places) > 1:
			return fmt.Errorf("%s is read at the refs %q and %q; say which one %s holds, with --source URL#REF=FOLDER", folder.Source(), places[0].GitRef, places[1].GitRef, folder.Path)
		case taken[places[0]]:
			return fmt.Errorf("--source names %s twice", folder.Source())
		}
		taken[places[0]] = true
		if err := u.standInFolder(ctx, folder, places[0]); err != nil {
			return err
		}
	}
	for object := range u.used {
		if name := object.Key(); name.Group == proposal.FluxGroup && !taken[source.Place{Ref: refOf(name)}] {
			u.explainFlux(object)
		}
	}
	return nil
}

// explainFlux serves a source of Flux's that no folder stands in for. Only Flux can fetch it.
func (u *usage) explainFlux(object *proposal.Object) {
	if _, fetched, _ := unstructured.NestedMap(object.Object, "status", "artifact"); fetched {
		u.note(fmt.Sprintf("%s is read as Flux last fetched it; for other content, give a folder with --source.", object.Key()))
		return
	}
	// Without a verdict, its readers would wait for one.
	verdict := map[string]any{"type": "Ready", "status": "False", "reason": "give a folder for it with --source"}
	object.Object["status"] = map[string]any{"conditions": []any{verdict}}
}

func refOf(name v1alpha1.ObjectKey) source.Ref {
	return source.Ref{Kind: name.Kind, Namespace: name.Namespace, Name: name.Name}
}

func (u *usage) standInObject(object *proposal.Object) error {
	if u.standIns.Objects[object.Key()] = object.Unstructured; !object.IsData() {
		return nil
	}
	typed := client.Object(&corev1.ConfigMap{})
	if object.GetKind() == v1alpha1.KindSecret {
		typed = &corev1.Secret{}
	}
	err := object.Into(typed)
	u.standIns.Contents[source.Place{Ref: refOf(object.Key())}] = source.ContentOf(typed)
	return err
}

func (u *usage) standInFolder(ctx context.Context, folder *proposal.Folder, place source.Place) error {
	content := source.NewContent(folder.Files)
	if u.standIns.Contents[place] = content; place.Namespace == "" {
		return nil
	}
	base, err := u.objectAt(ctx, place)
	if err != nil {
		return err
	}
	if content.Annotations = base.GetAnnotations(); keyOf(place.Ref).Group == proposal.FluxGroup || folder.IsKustomizeTree() {
		return nil
	}
	if slices.ContainsFunc(content.Names(), func(name string) bool { return strings.Contains(name, "/") }) {
		u.note(fmt.Sprintf("The subfolders of %s are left out, as a %s cannot hold them.", folder.Path, place.Kind))
	}
	filled := folder.Fill(base)
	if err := u.admit(ctx, []*proposal.Object{filled}); err != nil {
		return err
	}
	return u.standInObject(filled)
}

// objectAt returns the object whose content a folder replaces, as its annotations still count.
func (u *usage) objectAt(ctx context.Context, place source.Place) (*unstructured.Unstructured, error) {
	name := keyOf(place.Ref)
	if object := u.offered[name]; object != nil {
		return object.Unstructured, nil
	}
	version, empty := "v1", &unstructured.Unstructured{}
	if mapping, err := u.hub.RESTMapper().RESTMapping(name.GroupKind()); err == nil {
		version = mapping.Resource.Version
	}
	empty.SetGroupVersionKind(schema.GroupVersionKind{Group: name.Group, Version: version, Kind: name.Kind})
	empty.SetNamespace(name.Namespace)
	empty.SetName(name.Name)
	live, err := proposal.Live(ctx, u.hub, empty)
	return cmp.Or(live, empty), err
}

// noteUnused names the files' objects that play no part, which may be due to a slip in a name.
func (u *usage) noteUnused() {
	var unused []string
	for _, object := range u.objects {
		if !u.used[object] && !object.IsOwn() {
			unused = append(unused, object.Key().String())
		}
	}
	if len(unused) > 0 {
		u.note("No profile reads these objects of the files: " + terminal.Some(unused, v1alpha1.MaxExamples) + ".")
	}
}
