package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unique"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/template"
	"mooring.dev/mooring/hub/source"
)

// text is an input with its template, if it was one, executed.
type text struct {
	name, value string
	// identity goes into revisions. For a template that calls a random or time
	// function it is a hash of what went in, since what comes out never repeats.
	identity          string
	sensitive, impure bool
}

// texts is a sequence of inputs that are used together.
type texts []text

func (all texts) identity() string {
	identities := make([]string, 0, 3*len(all))
	for _, one := range all {
		identities = append(identities, one.name, one.identity, strconv.FormatBool(one.sensitive))
	}
	return render.Hash(identities...)
}

func (all texts) sensitive() bool {
	return slices.ContainsFunc(all, func(one text) bool { return one.sensitive })
}

func (all texts) impure() bool {
	return slices.ContainsFunc(all, func(one text) bool { return one.impure })
}

type evaluationKey struct {
	name string
	// content is the template itself, or the digest of the source that holds it.
	content string
}

// evaluation is the result of a template, which stands while what it asked does.
type evaluation struct {
	text
	// interned lets clusters with the same result hold one copy of it.
	interned unique.Handle[string]
	asked    map[string]string
	err      error
}

func (s *session) evaluate(ctx context.Context, key evaluationKey, execute func(*asking) (template.Result, error)) (text, error) {
	if known := cmp.Or(s.next.evaluations[key], s.Memory.evaluations[key]); known != nil {
		if stands, err := s.facts.confirm(ctx, known.asked); stands || err != nil {
			s.next.evaluations[key] = known
			return known.text, cmp.Or(err, known.err)
		}
	}
	asking := s.facts.ask(ctx)
	result, err := execute(asking)
	asked, askErr := asking.done()
	if askErr != nil || ctx.Err() != nil {
		return text{}, problem.From(cmp.Or(askErr, ctx.Err()))
	}
	fresh := &evaluation{interned: unique.Make(result.Text), asked: asked, err: err}
	fresh.text = text{name: key.name, value: fresh.interned.Value(), identity: render.Hash(result.Text), impure: result.Impure}
	if result.Impure {
		fresh.identity = hashAnswers(render.Hash(s.Cluster.Namespace, s.Cluster.Name, key.name, key.content), asked)
	}
	for question := range asked {
		id, isResource := strings.CutPrefix(question, askResource)
		fresh.sensitive = fresh.sensitive || isResource && s.facts.resources[id] != nil && s.facts.resources[id].secret
	}
	s.next.evaluations[key] = fresh
	return fresh.text, err
}

// inline executes a field of the profile's spec.
func (s *session) inline(ctx context.Context, name, field string) (text, error) {
	if !template.IsTemplate(field) {
		return text{name: name, value: field, identity: render.Hash(field)}, nil
	}
	return s.evaluate(ctx, evaluationKey{name, field}, func(env *asking) (template.Result, error) {
		return template.Execute(ctx, name, field, env)
	})
}

// expand executes, in place, fields that status shows and that say what to fetch.
func (s *session) expand(ctx context.Context, name string, fields ...*string) error {
	for _, field := range fields {
		if !template.IsTemplate(*field) {
			continue
		}
		expanded, err := s.inline(ctx, name, *field)
		switch {
		case err != nil:
			return err
		case expanded.sensitive:
			return fmt.Errorf("%s is shown in status, so its template may not read a Secret", name)
		case expanded.impure:
			return fmt.Errorf("%s must be the same each time, so its template may not call a random or time function", name)
		}
		*field = strings.TrimSpace(expanded.value)
	}
	return nil
}

// names executes a namespace and a name as name templates. The namespace defaults to the cluster's.
func (s *session) names(ctx context.Context, namespace, name string) (string, string, error) {
	for _, field := range []*string{&namespace, &name} {
		if raw := *field; template.IsTemplate(raw) {
			expanded, err := s.evaluate(ctx, evaluationKey{content: raw}, func(env *asking) (template.Result, error) {
				value, err := template.ExecuteName(ctx, raw, env)
				return template.Result{Text: value}, err
			})
			if err != nil {
				return "", "", err
			}
			*field = strings.TrimSpace(expanded.value)
		}
	}
	return cmp.Or(namespace, s.Cluster.Namespace), name, nil
}

// files returns a source's files in order, executed if the source is a template.
func (s *session) files(ctx context.Context, content *source.Content, templated, sensitive bool) (texts, error) {
	names := content.Names()
	all := make(texts, len(names))
	for i, name := range names {
		if !templated {
			all[i] = text{name: name, value: string(content.Files[name]), identity: content.Digest, sensitive: sensitive}
			continue
		}
		executed, err := s.evaluate(ctx, evaluationKey{name, content.Digest}, func(env *asking) (template.Result, error) {
			return template.Execute(ctx, name, string(content.Files[name]), env)
		})
		if err != nil {
			return nil, withheldIf(sensitive, err)
		}
		executed.sensitive = executed.sensitive || sensitive
		all[i] = executed
	}
	return all, nil
}

// withheldIf cuts an error in a Secret's template down to where it is, as the rest may quote the template.
func withheldIf(sensitive bool, err error) error {
	if _, sorted := errors.AsType[*problem.Problem](err); !sensitive || sorted {
		return err
	}
	place := regexp.MustCompile(`^.*?, line \d+`).FindString(err.Error())
	return fmt.Errorf("%s: the template fails; the message is withheld, as it may quote the Secret", place)
}

// valuesFrom reads the objects that the refs name: first all plain ones, and apart from them the templated ones.
func (s *session) valuesFrom(ctx context.Context, refs []v1alpha1.ValueFrom) (plain, templated texts, err error) {
	for _, ref := range refs {
		from := source.Ref{Kind: ref.Kind}
		if from.Namespace, from.Name, err = s.names(ctx, ref.Namespace, ref.Name); err != nil {
			return nil, nil, err
		}
		content, err := s.Sources.Get(ctx, from)
		if errors.Is(err, source.ErrMissing) && ref.Optional {
			continue
		} else if err != nil {
			return nil, nil, fetchProblem(from.String(), err)
		}
		files, err := s.files(ctx, content, isTemplated(content), ref.Kind == v1alpha1.KindSecret)
		switch {
		case err != nil:
			return nil, nil, invalid(from.String(), err)
		case isTemplated(content):
			templated = append(templated, files...)
		default:
			plain = append(plain, files...)
		}
	}
	return plain, templated, nil
}

func isTemplated(content *source.Content) bool {
	value := render.Annotation(content.Annotations, v1alpha1.TemplateAnnotation)
	return value != "" && value != "false"
}
