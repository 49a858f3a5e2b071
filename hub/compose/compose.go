// Package compose makes a profile's render for one cluster: it fetches each
// entry's inputs, renders those whose revision is new, and assembles the parts.
//
// It runs in every pass, so in the usual case it only compares hashes. An entry
// whose revision is in the stored render is never rendered again, which keeps
// generated passwords, and clusters with the same inputs share one result.
package compose

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source"
)

// Composer holds what clusters share. Its zero value is ready for use.
type Composer struct {
	kustomizations memo[kustomization]
	attempts       memo[attempt]
	renders        memo[render.Render]
}

// Memory is what one profile on one cluster keeps between passes. Its zero value is ready for use.
type Memory struct {
	// Revision is that of the last render, and Versions are those of its sources.
	Revision string
	Versions []v1alpha1.SourceVersion
	// Inputs names all that was read for it, as Progress.Inputs does.
	Inputs []string

	// cluster tells a cluster that was rebuilt from the one for which the rest was made.
	cluster types.UID
	builds  pins
	// pins and drafts are by source.
	pins        map[string]pins
	drafts      map[string]draft
	evaluations map[evaluationKey]*evaluation
	resources   map[string]*resource
}

// Request asks for one profile's render for one cluster.
type Request struct {
	Spec *v1alpha1.ProfileSpec
	// Destination selects the entries that go to the cluster itself, or those that go to the hub on its behalf.
	Destination  v1alpha1.DeploymentType
	Cluster      *v1alpha1.WorkloadCluster
	Connection   *connect.Connection
	Capabilities *connect.Capabilities
	Sources      *source.Reading
	// Stored is the render in force, or nil.
	Stored *render.Render
	Memory *Memory
}

// session is one call of Compose.
type session struct {
	*Composer
	*Request
	// Sources stands in front of the request's.
	Sources witness
	// next replaces the Memory, so that what is no longer used is forgotten.
	next     Memory
	facts    *facts
	finisher *finisher
	inputs   render.Inputs
}

// Compose returns the render, or a problem that names the source at fault. It
// returns both if only charts are at fault: they then stay as they were.
func (c *Composer) Compose(ctx context.Context, request *Request) (*render.Render, error) {
	s := &session{Composer: c, Request: request, inputs: render.Inputs{Exclusions: request.Spec.DriftExclusions}}
	s.Sources = witness{request.Sources, map[string]string{}}
	s.next = Memory{
		cluster: request.Connection.Identity.UID, pins: map[string]pins{}, drafts: map[string]draft{},
		evaluations: map[evaluationKey]*evaluation{}, resources: map[string]*resource{},
	}
	if request.Memory.cluster != s.next.cluster {
		*request.Memory = Memory{}
	}
	s.facts = newFacts(request)
	defer func() { *request.Memory = s.next }()

	err := s.loadResources(ctx)
	if err == nil {
		s.finisher, err = s.newFinisher(ctx)
	}
	if err != nil {
		return nil, err
	}
	// Every source is read even after a failure, so that all are fetched at once and watched.
	fatal := s.addManifests(ctx)
	partial := s.addCharts(ctx, &fatal)
	if failure := problem.Worst(fatal...); failure != nil {
		return nil, failure
	}
	assembled, err := s.assemble()
	if err != nil {
		return nil, problem.Stall(v1alpha1.ReasonInvalidSource, "%v", err)
	}
	s.noteResources(ctx)
	if s.next.Revision, s.next.Inputs = assembled.Revision, s.Sources.inputs(); partial != nil {
		return assembled, partial
	}
	return assembled, nil
}

func (s *session) addManifests(ctx context.Context) (failures []*problem.Problem) {
	for _, ref := range s.Spec.PolicyRefs {
		if s.wants(ref.SourceRef) {
			failures = append(failures, problem.From(s.addPolicy(ctx, ref)))
		}
	}
	for _, ref := range s.Spec.KustomizationRefs {
		if s.wants(ref.SourceRef) {
			failures = append(failures, problem.From(s.addKustomization(ctx, ref)))
		}
	}
	return failures
}

func (s *session) wants(ref v1alpha1.SourceRef) bool {
	return (ref.DeploymentType == v1alpha1.DeployLocal) == (s.Destination == v1alpha1.DeployLocal)
}

// HasLocal reports whether a profile delivers anything to the management cluster.
func HasLocal(spec *v1alpha1.ProfileSpec) bool {
	return slices.ContainsFunc(spec.PolicyRefs, func(ref v1alpha1.PolicyRef) bool { return ref.DeploymentType == v1alpha1.DeployLocal }) ||
		slices.ContainsFunc(spec.KustomizationRefs, func(ref v1alpha1.KustomizationRef) bool { return ref.DeploymentType == v1alpha1.DeployLocal })
}

func (s *session) assemble() (*render.Render, error) {
	key := s.inputs.Revision()
	if s.Stored != nil && s.Stored.Revision == key {
		s.next.pins[""] = s.Memory.pins[""]
		return s.Stored, nil
	}
	// Outputs of one revision can differ between clusters, and one that was read back from a cluster must reach no other.
	for _, part := range s.inputs.Parts {
		key += fmt.Sprintf(" %p", part.Output)
	}
	var held pins
	defer func() { s.next.pins[""] = held }()
	return s.renders.get(key, &held, func(func()) (*render.Render, error) { return render.Assemble(s.inputs) })
}

// distinct numbers a source's name if an earlier entry has the same.
func (s *session) distinct(name string) string {
	taken := func(candidate string) bool {
		return slices.ContainsFunc(s.inputs.Parts, func(part render.Part) bool { return part.Source == candidate })
	}
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = fmt.Sprintf("%s (%d)", name, n)
	}
	return candidate
}

func (s *session) noteVersion(name string, content *source.Content) {
	if content.Version != "" && len(s.next.Versions) < v1alpha1.MaxExamples {
		s.next.Versions = append(s.next.Versions, v1alpha1.SourceVersion{Source: name, Version: problem.Clip(content.Version, 200)})
	}
}

// fetchProblem sorts a failure to get a source.
func fetchProblem(name string, err error) error {
	_, sorted := errors.AsType[*problem.Problem](err)
	switch {
	case errors.Is(err, source.ErrPending):
		return problem.Wait(v1alpha1.ReasonFetching, "%s is being fetched", name)
	case errors.Is(err, source.ErrMissing):
		return problem.Stall(v1alpha1.ReasonSourceMissing, "%v; create it, or mark the entry optional", err)
	case sorted:
		return err
	}
	return problem.Again(v1alpha1.ReasonSourceUnavailable, "%v", err)
}

// invalid sorts an error as bad input of a source, unless it is sorted already.
func invalid(name string, err error) error {
	if _, sorted := errors.AsType[*problem.Problem](err); sorted {
		return fmt.Errorf("%s: %w", name, err)
	}
	return problem.Stall(v1alpha1.ReasonInvalidSource, "%s, %v", name, err)
}
