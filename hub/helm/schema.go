package helm

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"mooring.dev/mooring/hub/render"
)

const schemaFile = "values.schema.json"

// noReferences keeps a schema from reading the hub's files or the network. What it refers to allows anything.
type noReferences struct{}

func (noReferences) Load(string) (any, error) { return true, nil }

// dropOutsideFragments makes a reference into another document one to all of it, as noReferences gives it no parts.
func dropOutsideFragments(schema any) {
	var own []string
	render.EachMap(schema, func(object map[string]any) {
		if id, named := object["$id"].(string); named {
			own = append(own, path.Base(strings.TrimSuffix(id, "#")))
		}
	})
	render.EachMap(schema, func(object map[string]any) {
		reference, _ := object["$ref"].(string)
		document, _, _ := strings.Cut(reference, "#")
		if name := path.Base(document); document != "" && name != schemaFile && !slices.Contains(own, name) {
			object["$ref"] = document
		}
	})
}

// validateValues checks the values of a chart and its subcharts against their schemas.
func validateValues(c *chart.Chart, values map[string]any) error {
	if len(c.Schema) > 0 {
		if err := validate(c.Schema, values); err != nil {
			return fmt.Errorf("the values do not fit the schema of %s: %w", c.Name(), err)
		}
	}
	for _, sub := range c.Dependencies() {
		if theirs, given := values[sub.Name()].(map[string]any); given {
			if err := validateValues(sub, theirs); err != nil {
				return err
			}
		}
	}
	return nil
}

func validate(schemaText []byte, values map[string]any) error {
	const address = "file:///" + schemaFile
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schemaText))
	if err != nil {
		return err
	}
	dropOutsideFragments(document)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noReferences{})
	if err := compiler.AddResource(address, document); err != nil {
		return err
	}
	schema, err := compiler.Compile(address)
	if err != nil {
		return fmt.Errorf("%w; correct the schema, or set options.skipSchemaValidation", err)
	}
	if err := schema.Validate(values); err != nil {
		_, findings, _ := strings.Cut(err.Error(), "\n")
		return errors.New(strings.Join(strings.Fields(findings), " "))
	}
	return nil
}
