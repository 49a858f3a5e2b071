package render

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
)

// Masked stands in for a secret value.
const Masked = "***"

// Shorter values are masked only where they stand in quotes, or little of a message would remain.
const shortestBareSecret = 4

// Mask takes the object's secret values out of a message.
func (o *Object) Mask(message string) string {
	if message = o.MaskValues(message); !o.IsSecret() {
		return message
	}
	body := o.Manifest.Unstructured().Object
	deleteKeys(body, "apiVersion", "kind")
	deleteKeys(mapAt(body, "metadata"), "name", "namespace")
	if !o.Sensitive {
		body = map[string]any{"data": body["data"]}
	}
	secrets := TextsIn(body)
	if o.Manifest.Key.Is(v1alpha1.KindSecret) {
		for _, encoded := range TextsIn(body["data"]) {
			plain, _ := base64.StdEncoding.DecodeString(encoded)
			secrets = append(secrets, string(plain))
		}
	}
	// Status names the object anyway, and its name is often repeated as a label.
	public := []string{o.Manifest.Key.Name, o.Manifest.Key.Namespace}
	return Mask(message, slices.DeleteFunc(secrets, func(secret string) bool { return slices.Contains(public, secret) }))
}

// TextsIn lists the strings in a decoded value, and its numbers of six digits or more.
func TextsIn(value any) []string {
	var texts []string
	switch value := value.(type) {
	case string:
		texts = append(texts, value)
	case int64:
		if value >= 1e5 {
			texts = append(texts, strconv.FormatInt(value, 10))
		}
	case map[string]any:
		for _, child := range value {
			texts = append(texts, TextsIn(child)...)
		}
	case []any:
		for _, item := range value {
			texts = append(texts, TextsIn(item)...)
		}
	}
	return texts
}

// Mask replaces each secret in a message, whether it is plain, escaped, in base64, or one of its lines.
func Mask(message string, secrets []string) string {
	var found []string
	for _, secret := range secrets {
		goQuoted := strconv.Quote(secret)
		jsonQuoted, _ := json.Marshal(secret) // A string always encodes.
		forms := []string{secret, goQuoted[1 : len(goQuoted)-1], string(jsonQuoted[1 : len(jsonQuoted)-1])}
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret)))
		for line := range strings.Lines(secret) {
			forms = append(forms, strings.TrimSpace(line))
		}
		for _, form := range forms {
			if form != "" && strings.Contains(message, form) {
				found = append(found, form)
			}
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range found {
		if len(form) < shortestBareSecret {
			message = strings.ReplaceAll(message, `"`+form+`"`, `"`+Masked+`"`)
		} else {
			message = strings.ReplaceAll(message, form, Masked)
		}
	}
	return message
}
