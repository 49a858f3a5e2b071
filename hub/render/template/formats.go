package template

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"text/template"

	"github.com/BurntSushi/toml"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/hub/render"
)

// formatFunctions differ from their namesakes in Sprig and Helm in that they
// raise errors, and keep the digits of integers.
func formatFunctions() template.FuncMap {
	return template.FuncMap{
		"toYaml":        toYAML,
		"toJson":        toJSON,
		"mustToJson":    toJSON,
		"toToml":        toTOML,
		"fromYaml":      fromYAML[map[string]any],
		"fromYamlArray": fromYAML[[]any],
		"fromJson":      fromJSON[any],
		"mustFromJson":  fromJSON[any],
		"fromJsonArray": fromJSON[[]any],
		"fromToml":      fromTOML,
		"b64dec":        decoder(base64.StdEncoding.DecodeString),
		"b32dec":        decoder(base32.StdEncoding.DecodeString),
		"fail":          func(message string) (string, error) { return "", errors.New(message) },
	}
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func toTOML(value any) (string, error) {
	text, err := toml.Marshal(value)
	return string(text), err
}

func fromYAML[Shape map[string]any | []any](text string) (Shape, error) {
	decoder := render.Decoder{RepeatedKeys: true}
	values, err := decoder.Values("its input", []byte(text))
	if err != nil || len(values) == 0 {
		return nil, err
	}
	value, ok := values[0].Content.(Shape)
	if !ok || len(values) > 1 {
		return nil, plainError("its input must be one mapping for fromYaml, or one list for fromYamlArray")
	}
	return value, nil
}

func fromJSON[Shape any](text string) (Shape, error) {
	var value Shape
	err := utiljson.Unmarshal([]byte(text), &value)
	return value, err
}

func fromTOML(text string) (map[string]any, error) {
	value := map[string]any{}
	return value, toml.Unmarshal([]byte(text), &value)
}

func decoder(decode func(string) ([]byte, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		decoded, err := decode(text)
		if err != nil {
			return "", plainError("its input is not in that encoding")
		}
		return string(decoded), nil
	}
}
