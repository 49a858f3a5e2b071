// Package compose makes a profile's render for one cluster: it fetches each
// entry's inputs, renders those whose revision is new, and assembles the parts.
// Clusters with the same inputs share one result.
package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source"
)

// Composer holds what clusters share. Its zero value is ready for use.
type Composer struct {
	outputs memo[render.Output]
	renders memo[render.Render]
}

// Request asks for one profile's render on one cluster.
type Request struct {
	Spec    *v1alpha1.ProfileSpec
	Cluster *v1alpha1.WorkloadCluster
	Sources *source.Reading
	// Stored is the render in force, or nil. Its parts are reused where their revisions still hold.
	Stored *render.Render
	// Pins is replaced with what this request used, which stays cached while the caller keeps it.
	Pins *Pins
}

// Compose returns the render, or a problem that names the source at fault.
func (c *Composer) Compose(ctx context.Context, request Request) (*render.Render, error) {
	var pins Pins
	defer func() { *request.Pins = pins }()
	inputs := render.Inputs{Exclusions: request.Spec.DriftExclusions}
	var failures []*problem.Problem
	// Every source is read even after a failure, so that a change to any of them is heard of.
	for _, ref := range request.Spec.PolicyRefs {
		part, err := c.policyPart(ctx, &request, &pins, ref)
		failures = append(failures, problem.From(err))
		inputs.Parts = append(inputs.Parts, part)
	}
	if failure := problem.Worst(failures...); failure != nil {
		return nil, failure
	}
	revision := inputs.Revision()
	if request.Stored != nil && request.Stored.Revision == revision {
		return request.Stored, nil
	}
	// A part read back from a cluster is that cluster's word, and must reach no other.
	for _, part := range inputs.Parts {
		if stored, _ := request.Stored.Part(part.Source); stored.Output == part.Output && !c.outputs.holds(part.Output.Revision, part.Output) {
			revision += string(request.Cluster.UID)
		}
	}
	assembled, err := c.renders.get(revision, &pins, func() (*render.Render, error) { return render.Assemble(inputs) })
	if err != nil {
		return nil, problem.Stall(v1alpha1.ReasonInvalidSource, "%v", err)
	}
	return assembled, nil
}

func (c *Composer) policyPart(ctx context.Context, request *Request, pins *Pins, ref v1alpha1.PolicyRef) (render.Part, error) {
	from := source.Ref{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, request.Cluster.Namespace), Name: ref.Name}
	part := render.Part{Provenance: render.Provenance{Source: from.String(), Sensitive: ref.Kind == v1alpha1.KindSecret, Options: ref.RefOptions}}
	content, err := request.Sources.Get(ctx, from)
	switch {
	case errors.Is(err, source.ErrMissing) && ref.Optional:
		content = source.NewContent(nil)
	case errors.Is(err, source.ErrMissing):
		return part, problem.Stall(v1alpha1.ReasonSourceMissing, "%v; create it, or mark the entry optional", err)
	case err != nil:
		return part, problem.Again(v1alpha1.ReasonSourceUnavailable, "%v", err)
	}
	if err := checkAnnotations(content.Annotations); err != nil {
		return part, problem.Stall(v1alpha1.ReasonInvalidSource, "%s: %v", from, err)
	}
	revision := render.Hash("yaml", content.Digest)
	if stored, found := request.Stored.Part(part.Source); found && stored.Output.Revision == revision {
		part.Output = stored.Output
		pins.keep(c.outputs.peek(revision))
		return part, nil
	}
	part.Output, err = c.outputs.get(revision, pins, func() (*render.Output, error) {
		documents, err := render.DecodeFiles(content.Files)
		if err != nil {
			return nil, err
		}
		return render.NewOutput(revision, documents)
	})
	if err != nil {
		return part, problem.Stall(v1alpha1.ReasonInvalidSource, "%s, %v", from, err)
	}
	return part, nil
}

// checkAnnotations refuses a source that asks for what we lack, since applying it as it stands would be wrong.
func checkAnnotations(annotations map[string]string) error {
	for _, unsupported := range []string{"projectsveltos.io/lua", "projectsveltos.io/subresources", "projectsveltos.io/template", v1alpha1.TemplateAnnotation} {
		if _, set := annotations[unsupported]; set {
			return fmt.Errorf("the annotation %s is not supported; turn the content into plain manifests", unsupported)
		}
	}
	return nil
}
