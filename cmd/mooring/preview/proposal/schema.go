package proposal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/meta"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/manifests"
)

// schemas holds, by kind, those that have been needed: compiling the rules takes a moment.
type schemas map[string]*schema

type schema struct {
	structural *structuralschema.Structural
	values     validation.SchemaValidator
	rules      *cel.Validator
}

// check defaults and validates an object of one of the kinds that the hub reads by their type.
func (all schemas) check(o *Object) error {
	if o.Key().Group != v1alpha1.Group {
		return checkData(o)
	}
	if all[o.GetKind()] == nil {
		loaded, err := loadSchema(o)
		if err != nil {
			return o.errorf("%w", err)
		}
		all[o.GetKind()] = loaded
	}
	if faults := all[o.GetKind()].admit(o); len(faults) > 0 {
		slices.Sort(faults)
		return o.errorf("%s", strings.Join(faults, "; "))
	}
	if !o.IsOwn() {
		return nil
	}
	if o.GetKind() == KindCluster {
		return o.checkAs(&v1alpha1.WorkloadCluster{})
	}
	return o.checkAs(&v1alpha1.AnyProfile{})
}

func loadSchema(o *Object) (*schema, error) {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	text, err := manifests.CRDs.ReadFile(fmt.Sprintf("crds/%s_%s.yaml", v1alpha1.Group, resource.Resource))
	var crd apiextensionsv1.CustomResourceDefinition
	if err == nil {
		err = yaml.Unmarshal(text, &crd)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && crd.Spec.Names.Kind != o.GetKind() {
		return nil, errors.New("there is no such kind; the usual ones are ClusterProfile, Profile and WorkloadCluster")
	} else if err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
		return nil, err
	}
	s := &schema{}
	if s.structural, err = structuralschema.NewStructural(&props); err != nil {
		return nil, err
	}
	s.rules = cel.NewValidator(s.structural, true, celconfig.PerCallLimit)
	s.values, _, err = validation.NewSchemaValidator(&props)
	return s, err
}

// admit takes the API server's steps for a new custom resource, in its order.
func (s *schema) admit(o *Object) (faults []string) {
	delete(o.Object, "status")
	for _, path := range pruning.PruneWithOptions(o.Object, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		faults = append(faults, fmt.Sprintf("unknown field %q", path))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(o.Object, s.structural)
	defaulting.Default(o.Object, s.structural)
	delete(o.Object, "status")
	invalid := append(validation.ValidateCustomResource(nil, o.Object, s.values), listtype.ValidateListSetsAndMaps(nil, s.structural, o.Object)...)
	if len(invalid) == 0 { // The rules count on the types and the limits.
		invalid, _ = s.rules.Validate(context.Background(), nil, s.structural, o.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	for _, fault := range invalid {
		faults = append(faults, strings.TrimPrefix(fault.Error(), "<nil>: "))
	}
	return faults
}

func checkData(o *Object) error {
	if !o.IsData() {
		return nil
	}
	if o.GetKind() == v1alpha1.KindConfigMap {
		return o.checkAs(&corev1.ConfigMap{})
	}
	var secret corev1.Secret
	err := o.checkAs(&secret)
	if err != nil || len(secret.StringData) == 0 {
		return err
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, text := range secret.StringData {
		secret.Data[key] = []byte(text)
	}
	secret.StringData = nil
	o.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&secret)
	return err
}

// checkAs fills in the object's type strictly, and checks its metadata. Its errors quote none of the data.
func (o *Object) checkAs(typed metav1.Object) error {
	encoded, err := json.Marshal(o.Object)
	if err != nil {
		return o.errorf("%w", err)
	}
	unknown, err := strictjson.UnmarshalStrict(encoded, typed)
	if mistyped, is := errors.AsType[*json.UnmarshalTypeError](err); is && mistyped.Type.String() == "string" {
		return o.errorf("%s holds a %s where a string belongs; quote it", mistyped.Field, mistyped.Value)
	}
	if err = errors.Join(append(unknown, err)...); err != nil {
		return o.errorf("%w", err)
	}
	typed.SetManagedFields(nil)
	invalid := apivalidation.ValidateObjectMetaAccessor(typed, typed.GetNamespace() != "", apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	if len(invalid) > 0 {
		return o.errorf("%w", invalid.ToAggregate())
	}
	return nil
}

// Into fills in the object's type.
func (o *Object) Into(typed runtime.Object) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed); err != nil {
		return o.errorf("%w", err)
	}
	return nil
}
