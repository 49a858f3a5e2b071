package sveltos

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/manifests"
)

// safeguards matches the paths under which a field that is left out could make a profile or cluster laxer.
var safeguards = regexp.MustCompile(`(?i)check|health|verif|serviceaccount|selector`)

// schemas are those of Mooring's CRDs, which decide what can be carried.
type schemas struct {
	byKind   map[string]*spec.Schema
	env      *cel.Env
	programs map[string]cel.Program
}

func loadSchemas() (*schemas, error) {
	env, err := cel.NewEnv(cel.Variable("self", cel.DynType))
	if err != nil {
		return nil, err
	}
	s := &schemas{byKind: map[string]*spec.Schema{}, env: env, programs: map[string]cel.Program{}}
	for _, kind := range []string{v1alpha1.KindClusterProfile, v1alpha1.KindProfile, kindWorkloadCluster} {
		text, err := manifests.CRDs.ReadFile(fmt.Sprintf("crds/%s_%ss.yaml", v1alpha1.Group, strings.ToLower(kind)))
		if err == nil {
			text, err = yaml.YAMLToJSON(text)
		}
		var crd struct {
			Spec struct {
				Versions []struct {
					Schema struct{ OpenAPIV3Schema *spec.Schema }
				}
			}
		}
		if err := errors.Join(err, json.Unmarshal(text, &crd)); err != nil {
			return nil, fmt.Errorf("cannot read the schema of %s: %w", kind, err)
		}
		s.byKind[kind] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	return s, nil
}

// fit removes the fields that the schema lacks, and finds what the API server would refuse.
func (s *schemas) fit(c *Conversion) {
	root := s.byKind[c.Object.GetKind()]
	properties := root.Properties["spec"]
	s.prune(c, c.Object.Object["spec"], &properties, "spec")
	s.checkRules(c, c.Object.Object, root, "")
	failures := validate.NewSchemaValidator(root, nil, "", strfmt.Default).Validate(c.Object.Object).Errors
	slices.SortFunc(failures, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	for _, failure := range failures {
		if invalid, ok := errors.AsType[*openapierrors.Validation](failure); ok {
			c.add(Refused, invalid.Name, "%s", strings.TrimPrefix(invalid.Error(), invalid.Name+" in body "))
		} else {
			c.add(Refused, "", "%v", failure)
		}
	}
}

func (s *schemas) prune(c *Conversion, value any, schema *spec.Schema, path string) {
	switch value := value.(type) {
	case []any:
		if schema.Items != nil {
			for i, item := range value {
				s.prune(c, item, schema.Items.Schema, fmt.Sprintf("%s[%d]", path, i))
			}
		}
	case map[string]any:
		if len(schema.Properties) > 0 {
			s.pruneFields(c, value, schema, path)
		}
	}
	s.checkRules(c, value, schema, path)
}

func (s *schemas) pruneFields(c *Conversion, fields map[string]any, schema *spec.Schema, path string) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value, at := fields[name], path+"."+name
		property, known := schema.Properties[name]
		switch {
		case known && value != nil && (value != "" || slices.Contains(schema.Required, name)):
			s.prune(c, value, &property, at)
			continue
		case known: // To Sveltos an empty field is an absent one.
		case isZero(value):
			c.add(Note, at, "Mooring has no such field, and it is empty or off")
		case safeguards.MatchString(at):
			c.add(Refused, at, "Mooring has no such field, and leaving it out could weaken a check, a verification or a selector")
		default:
			c.add(Lost, at, "Mooring has no such field")
		}
		delete(fields, name)
	}
}

// checkRules evaluates a schema's CEL rules. Those that need an earlier object,
// a default or the API server's own functions are left to the API server.
func (s *schemas) checkRules(c *Conversion, value any, schema *spec.Schema, path string) {
	for _, rule := range itemsAt(schema.Extensions, "x-kubernetes-validations") {
		if program := s.program(textAt(rule, "rule")); program != nil {
			if result, _, _ := program.Eval(map[string]any{"self": value}); result == types.False {
				c.add(Refused, path, "%s", textAt(rule, "message"))
			}
		}
	}
}

func (s *schemas) program(rule string) cel.Program {
	program, seen := s.programs[rule]
	if !seen {
		if parsed, issues := s.env.Compile(rule); issues.Err() == nil {
			program, _ = s.env.Program(parsed)
		}
		s.programs[rule] = program
	}
	return program
}
