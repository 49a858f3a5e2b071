package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
)

type schema = apiextensionsv1.JSONSchemaProps

// reference walks the Go types beside their schemas. The schemas have the descriptions, defaults
// and rules; the types tell which of their parts are the same, so that each is described once.
type reference struct {
	sections []section
}

type section struct {
	goType reflect.Type
	schema schema
	intro  string
}

func apiPage(root string) (string, error) {
	files, err := filepath.Glob(filepath.Join(root, "manifests", "crds", "*.yaml"))
	if err != nil || len(files) == 0 {
		return "", fmt.Errorf("there are no CRDs in %s", filepath.Join(root, "manifests", "crds"))
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return "", err
	}
	var page strings.Builder
	var r reference
	fmt.Fprintf(&page, notice+"# API reference\n\nEvery kind is in `%s`.\n\n| Kind | Scope | Short name |\n|---|---|---|\n", "api/v1alpha1", v1alpha1.GroupVersion())
	for _, file := range files {
		var crd apiextensionsv1.CustomResourceDefinition
		data, err := os.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(data, &crd)
		}
		if err != nil {
			return "", err
		}
		names, top := crd.Spec.Names, *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		fmt.Fprintf(&page, "| %s | %s | %s |\n", link(names.Kind), crd.Spec.Scope, strings.Join(names.ShortNames, ", "))
		r.sections = append(r.sections, section{scheme.KnownTypes(v1alpha1.GroupVersion())[names.Kind], top, prose(top.Description)})
	}
	for i := 0; i < len(r.sections); i++ { //nolint:intrange // Writing a section adds those that it links to.
		r.write(&page, r.sections[i])
	}
	return page.String(), nil
}

func (r *reference) write(page *strings.Builder, s section) {
	fmt.Fprintf(page, "\n## %s\n\n", s.goType.Name())
	if s.intro != "" {
		fmt.Fprintf(page, "%s\n\n", s.intro)
	}
	page.WriteString("| Field | Type | Default | Meaning |\n|---|---|---|---|\n")
	for _, field := range reflect.VisibleFields(s.goType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property, described := s.schema.Properties[name]
		isKind := s.intro != ""
		if !described || isKind && (len(field.Index) > 1 || name == "metadata") {
			continue
		}
		preset := ""
		switch {
		case slices.Contains(s.schema.Required, name) && property.Default == nil:
			preset = "Required"
		case property.Default != nil && property.Type != "object":
			preset = "`" + strings.Trim(string(property.Default.Raw), `"`) + "`"
		}
		fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", name, r.typeOf(field.Type, property), preset, cell(property.Description+limits(property)))
	}
	if len(s.schema.XValidations) > 0 {
		page.WriteString("\nThe API server also checks:\n\n")
	}
	for _, rule := range s.schema.XValidations {
		fmt.Fprintf(page, "- %s\n", cell(cmp.Or(rule.Message, "`"+rule.Rule+"`")))
	}
}

func (r *reference) typeOf(goType reflect.Type, property schema) string {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch kind := goType.Kind(); {
	case kind == reflect.Slice && property.Items != nil:
		return "list of " + r.typeOf(goType.Elem(), *property.Items.Schema)
	case kind == reflect.Map && property.AdditionalProperties != nil:
		return "map of " + r.typeOf(goType.Elem(), *property.AdditionalProperties.Schema)
	case property.XIntOrString:
		return "integer or string"
	case property.Format == "date-time":
		return "time"
	case goType.Name() == "Duration":
		return "duration"
	case kind != reflect.Struct || len(property.Properties) == 0:
		return cmp.Or(property.Type, "any")
	case goType.PkgPath() != reflect.TypeFor[v1alpha1.Profile]().PkgPath():
		return "Kubernetes " + goType.Name()
	}
	if !slices.ContainsFunc(r.sections, func(s section) bool { return s.goType == goType }) {
		r.sections = append(r.sections, section{goType: goType, schema: property})
	}
	return link(goType.Name())
}

// limits adds what the description does not say already.
func limits(property schema) (text string) {
	var values []string
	for _, value := range property.Enum {
		values = append(values, strings.Trim(string(value.Raw), `"`))
	}
	if slices.ContainsFunc(values, func(value string) bool { return !strings.Contains(property.Description, value) }) {
		text += " One of `" + strings.Join(values, "`, `") + "`."
	}
	if property.Minimum != nil {
		text += fmt.Sprintf(" At least %g.", *property.Minimum)
	}
	if property.Maximum != nil {
		text += fmt.Sprintf(" At most %g.", *property.Maximum)
	}
	if property.MaxItems != nil && !strings.Contains(property.Description, " ten ") {
		text += fmt.Sprintf(" At most %d items.", *property.MaxItems)
	}
	return text
}
