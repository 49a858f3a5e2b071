package preview

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/terminal"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/helm"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/render"
)

// RenderOptions are the settings of Render.
type RenderOptions struct {
	Options
	// Cluster may be empty if there is only one. Without Profiles, all that reach it are rendered.
	Cluster  string
	Profiles []string
	// Local asks for what goes to the management cluster on that cluster's behalf.
	Local       bool
	ShowSecrets bool
}

// Render returns a cluster's objects as a stream of YAML, in the order of applying, and what else a person should know.
func Render(ctx context.Context, options RenderOptions) (stream []byte, notes []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	s, err := open(ctx, options.Options)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := s.after.findCluster(options.Cluster, s.Namespace)
	if err != nil {
		return nil, nil, err
	}
	profiles, err := s.profilesOn(cluster, options.Profiles)
	if err != nil {
		return nil, nil, err
	}
	usage := s.newUsage()
	for name, profile := range s.after.profiles {
		for reached := range s.after.reach(name) {
			// A folder may be meant for another cluster's profile, when one command line serves for each cluster in turn.
			if reached == cluster || len(s.folders) > 0 {
				usage.add(ctx, profile, s.after.clusters[reached])
			}
		}
	}
	if err := usage.standIn(ctx); err != nil {
		return nil, nil, err
	}
	v, err := s.visit(ctx, s.after.clusters[cluster], func(string) (int32, bool) { return defaultTier, false })
	if err != nil {
		return nil, nil, fmt.Errorf("the cluster %s: %w", cluster, err)
	}
	p := &printer{visit: v, local: options.Local, showSecrets: options.ShowSecrets}
	var failures []error
	for _, name := range profiles {
		if err := p.printProfile(ctx, name); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", describe(name), err))
		}
	}
	if p.out.Len() == 0 {
		s.note("The profiles render to no objects.")
	}
	if p.withheld > 0 {
		s.note(fmt.Sprintf("Objects that a Secret went into are left out (%d); --show-secrets prints them.", p.withheld))
	}
	return p.out.Bytes(), sets.List(s.notes), errors.Join(failures...)
}

func describe(profile key) string {
	return v1alpha1.ObjectKey{Kind: v1alpha1.ProfileKind(profile), Namespace: profile.Namespace, Name: profile.Name}.String()
}

// profilesOn returns the profiles that reach a cluster, or the named ones among them.
func (s *session) profilesOn(cluster key, names []string) ([]key, error) {
	profiles := slices.DeleteFunc(sortedKeys(s.after.profiles), func(profile key) bool {
		named := len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return find.Means(name, profile) })
		return !named || !s.after.reach(profile)[cluster]
	})
	for _, name := range names {
		if !slices.ContainsFunc(profiles, func(profile key) bool { return find.Means(name, profile) }) {
			return nil, fmt.Errorf("no profile named %s selects the cluster %s", name, cluster)
		}
	}
	if len(profiles) == 0 {
		return nil, fmt.Errorf("no profile selects the cluster %s; check its labels", cluster)
	}
	return profiles, nil
}

// printer writes one cluster's objects.
type printer struct {
	*visit
	local, showSecrets bool

	out      bytes.Buffer
	withheld int
}

func (p *printer) printProfile(ctx context.Context, name key) error {
	graph, err := p.place(ctx, name)
	if err != nil {
		return err
	}
	for _, node := range graph.Nodes {
		hooks, err := helm.HooksOf(node.Object.Manifest)
		if err != nil {
			return err
		}
		for _, hook := range hooks {
			if err := p.print(name, &render.Object{Manifest: hook, Provenance: node.Object.Provenance}, hook.Key.Namespace); err != nil {
				return err
			}
		}
		if render.IsMilestone(node.Key) || node.Object.Manifest.Policy.Apply == v1alpha1.ApplyExists {
			continue
		}
		if err := p.print(name, node.Object, node.Key.Namespace); err != nil {
			return err
		}
		// Offline, nothing is known of custom kinds.
		if !node.Served() && (!p.Offline || scheme.Scheme.IsGroupRegistered(node.Key.Group)) {
			p.note(fmt.Sprintf("The cluster does not serve %s in %s.", node.Key.Kind, node.Resource.GroupVersion()))
		}
	}
	return nil
}

// place renders a profile, and settles its objects' namespaces and order.
func (p *printer) place(ctx context.Context, name key) (*plan.Graph, error) {
	site, id, destination := p.site, v1alpha1.ProfileID(name), v1alpha1.DeployRemote
	if p.local {
		var err error
		if site, err = p.openSite(ctx, p.Hub, delivery.SiteConfig{Namespace: fleet.LocalNamespace, Local: true}); err != nil {
			return nil, err
		}
		id, destination = match.LocalID(name, client.ObjectKeyFromObject(p.cluster)), v1alpha1.DeployLocal
	}
	wanted, err := p.compose(ctx, p.after.profiles[name], destination, site.Stored(id).Render)
	if err != nil {
		return nil, err
	}
	p.note(wanted.Warnings...)
	mappings, err := site.Cluster.Kinds.Resolve(ctx, plan.ForeignKinds(wanted)...)
	if err != nil {
		return nil, err
	}
	return plan.Place(wanted, func(kind schema.GroupVersionKind) (string, bool) {
		return mappings[kind].Resource, mappings[kind].Namespaced
	})
}

func (p *printer) print(profile key, object *render.Object, namespace string) error {
	body, isSecret := object.Manifest.Unstructured(), object.Manifest.Key.Is(v1alpha1.KindSecret)
	body.SetNamespace(namespace)
	if object.Sensitive && !p.showSecrets {
		// Any of its values may be the secret one, and with all of them masked it would fail every linter.
		fmt.Fprintf(&p.out, "# Left out, as a Secret went into it: %s\n", terminal.Safe(render.KeyOf(body).String()))
		p.withheld++
		return nil
	}
	if isSecret && !p.showSecrets {
		maskSecret(body.Object)
	}
	text, err := terminal.YAML(body.Object)
	if err != nil {
		return fmt.Errorf("cannot print %s: %w", render.KeyOf(body), err)
	}
	fmt.Fprintf(&p.out, "---\n# Source: %s\n%s", terminal.Safe(describe(profile)+", "+object.Origin()), text)
	return nil
}

// maskSecret keeps a Secret's keys, and leaves it valid.
func maskSecret(secret map[string]any) {
	masked := base64.StdEncoding.EncodeToString([]byte(render.Masked))
	for _, field := range []string{"data", "stringData"} {
		values, isMap := secret[field].(map[string]any)
		for name := range values {
			values[name] = masked
		}
		if !isMap && secret[field] != nil {
			secret[field] = masked
		}
	}
	unstructured.RemoveNestedField(secret, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
}
