package helm

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"mooring.dev/mooring/hub/render"
)

// MergeValues parses values as the Helm CLI does, and lays them over the earlier ones.
func MergeValues(earlier map[string]any, text string) (map[string]any, error) {
	if err := new(render.Decoder).Vet("values", []byte(text)); err != nil {
		return nil, err
	}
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

// secretsIn lists the strings in values, and their long numbers in both of the forms that a chart prints.
func secretsIn(values map[string]any) []string {
	secrets := appendSecrets(nil, values)
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

func appendSecrets(secrets []string, value any) []string {
	switch value := value.(type) {
	case string:
		secrets = append(secrets, value)
	case float64:
		if math.Abs(value) >= 1e5 {
			secrets = append(secrets, fmt.Sprint(value), strconv.FormatFloat(value, 'f', -1, 64))
		}
	case map[string]any:
		for _, child := range value {
			secrets = appendSecrets(secrets, child)
		}
	case []any:
		for _, item := range value {
			secrets = appendSecrets(secrets, item)
		}
	}
	return secrets
}
