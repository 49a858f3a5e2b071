package helm

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// MergeValues parses values as the Helm CLI does, and lays them over the earlier ones.
func MergeValues(earlier map[string]any, text string) (map[string]any, error) {
	values, err := loader.LoadValues(strings.NewReader(text))
	if err == nil {
		return loader.MergeMaps(earlier, values), nil
	}
	// The parser's message can quote a value.
	if line := regexp.MustCompile(`line \d+`).FindString(err.Error()); line != "" {
		return nil, fmt.Errorf("%s is not valid YAML", line)
	}
	return nil, errors.New("it is not a YAML mapping")
}

// noReferences keeps a schema from reading the hub's files or the network. What it refers to allows anything.
type noReferences struct{}

func (noReferences) Load(string) (any, error) { return true, nil }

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
	const address = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schemaText))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noReferences{})
	if err := compiler.AddResource(address, document); err != nil {
		return err
	}
	schema, err := compiler.Compile(address)
	if err != nil {
		return fmt.Errorf("%w; a schema may not refer outside itself, so set options.skipSchemaValidation if this one does", err)
	}
	if err := schema.Validate(values); err != nil {
		_, findings, _ := strings.Cut(err.Error(), "\n")
		return errors.New(strings.Join(strings.Fields(findings), " "))
	}
	return nil
}
