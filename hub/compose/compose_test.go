package compose

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source"
)

// oneConfigMap answers every read with the same kustomization, whose one resource is also a template.
type oneConfigMap struct {
	client.Reader
	value string
}

func (r oneConfigMap) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	configMap, _ := object.(*corev1.ConfigMap)
	configMap.Annotations = map[string]string{v1alpha1.TemplateAnnotation: "true"}
	configMap.Data = map[string]string{"a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: '` + r.value + `'}}`}
	if key.Name == "built" {
		configMap.Data["kustomization.yaml"] = "resources: [a.yaml]"
	}
	return nil
}

func requestFor(t *testing.T, spec *v1alpha1.ProfileSpec, value, cluster, zone string) *Request {
	t.Helper()
	store := source.NewStore(t.Context(), source.Config{Live: oneConfigMap{value: value}})
	return &Request{
		Spec: spec, Sources: store.Begin(source.User{}), Memory: &Memory{},
		Cluster:    &v1alpha1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: cluster, Labels: map[string]string{"zone": zone}}},
		Connection: &connect.Connection{Identity: connect.Identity{UID: types.UID(cluster), Version: "v1.34.0"}},
	}
}

func mustCompose(t *testing.T, composer *Composer, request *Request) *render.Render {
	t.Helper()
	composed, err := composer.Compose(t.Context(), request)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return composed
}

func plainSpec(patches ...v1alpha1.Patch) *v1alpha1.ProfileSpec {
	return &v1alpha1.ProfileSpec{Patches: patches, PolicyRefs: []v1alpha1.PolicyRef{{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: "plain"}}}}
}

func builtSpec(value string) *v1alpha1.ProfileSpec {
	return &v1alpha1.ProfileSpec{KustomizationRefs: []v1alpha1.KustomizationRef{{
		SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: "built"}, Values: map[string]string{"A": value},
	}}}
}

func TestClustersShareARenderOnlyIfItsInputsAreTheSame(t *testing.T) {
	const zone, random = "{{ .Cluster.metadata.labels.zone }}", "{{ randAlpha 20 }}"
	for name, c := range map[string]struct {
		spec                    *v1alpha1.ProfileSpec
		value                   string
		inOneZone, betweenZones bool
	}{
		"a constant":             {plainSpec(), "1", true, true},
		"a label":                {plainSpec(), zone, true, false},
		"a label in values":      {builtSpec(zone), "{{ .A }}", true, false},
		"a random value":         {plainSpec(), random, false, false},
		"a random one in values": {builtSpec(random), "{{ .A }}", false, false},
		"a random one in builds": {builtSpec("a"), random, false, false},
		"a random one in a patch": {
			plainSpec(v1alpha1.Patch{Patch: "{data: {key: " + random + " }}", Target: &v1alpha1.Target{}}), "1", false, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, composer := NewWithT(t), &Composer{}
			first := requestFor(t, c.spec, c.value, "first", "east")
			original := mustCompose(t, composer, first)
			expect := func(request *Request, shared bool) {
				t.Helper()
				other := mustCompose(t, composer, request)
				if shared {
					g.Expect(other).To(BeIdenticalTo(original))
				} else {
					g.Expect(other.Objects[0].Manifest.Hash).NotTo(Equal(original.Objects[0].Manifest.Hash))
				}
			}
			expect(requestFor(t, c.spec, c.value, "second", "east"), c.inOneZone)
			expect(requestFor(t, c.spec, c.value, "third", "west"), c.betweenZones)

			namesake := requestFor(t, c.spec, c.value, "first", "east")
			namesake.Connection.Identity.UID = "rebuilt"
			expect(namesake, c.inOneZone)
			// It is not stored yet, as if it waited for a check.
			expect(first, true)

			restarted := requestFor(t, c.spec, c.value, "first", "east")
			restarted.Stored = original
			g.Expect(mustCompose(t, &Composer{}, restarted)).To(BeIdenticalTo(original))
		})
	}
}

func TestARenderThatAClusterReturnedReachesNoOther(t *testing.T) {
	composer, first := &Composer{}, requestFor(t, plainSpec(), "1", "first", "east")
	first.Stored = mustCompose(t, &Composer{}, requestFor(t, plainSpec(), "1", "first", "east"))
	first.Spec.DriftExclusions = []v1alpha1.DriftExclusion{{Paths: []string{"/data"}}}
	returned := mustCompose(t, composer, first)

	other := mustCompose(t, composer, requestFor(t, first.Spec, "1", "second", "east"))

	g := NewWithT(t)
	g.Expect(other.Revision).To(Equal(returned.Revision))
	g.Expect(other.Objects[0].Manifest).NotTo(BeIdenticalTo(returned.Objects[0].Manifest))
}

func TestAFailureStandsOnlyWhileItsAnswersDo(t *testing.T) {
	g, composer, builds := NewWithT(t), &Composer{}, 0
	request := requestFor(t, plainSpec(), "", "first", "east")
	pass := func() error {
		s := &session{Composer: composer, Request: request, facts: newFacts(request), finisher: &finisher{}}
		s.next = Memory{pins: map[string]pins{}, drafts: map[string]draft{}}
		_, err := s.output(t.Context(), recipe{source: "chart", basis: "basis", build: func(cluster *asking) (*render.Output, error) {
			if builds++; cluster.KubeVersion() == "v1.34.0" {
				return nil, errors.New("too old")
			}
			return &render.Output{}, nil
		}})
		*request.Memory = s.next
		return err
	}
	g.Expect(pass()).To(MatchError("too old"))
	g.Expect(pass()).To(MatchError("too old"))
	g.Expect(builds).To(Equal(1))

	request.Connection.Identity.Version = "v1.35.0"
	g.Expect(pass()).To(Succeed())
}
