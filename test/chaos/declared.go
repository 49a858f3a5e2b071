package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mooring.dev/mooring/test/servers"
)

// The profiles. The first two share the pool between them.
const (
	left    = "left"
	right   = "right"
	charted = "chart"
)

const (
	editionLabel = "edition"
	// valueAnnotation carries what edits and drift change.
	valueAnnotation = "value"
	chartVersions   = 3
	// eachCluster stands for the add-ons' namespace, which is named after the registration.
	eachCluster = "{{ .Cluster.metadata.name }}"
)

const (
	configMap  = "ConfigMap"
	secret     = "Secret"
	deployment = "Deployment"
	claim      = "PersistentVolumeClaim"
)

// object names an add-on in any of the clusters.
type object struct{ kind, name string }

func (o object) String() string { return o.kind + " " + o.name }

func (o object) compare(other object) int { return strings.Compare(o.String(), other.String()) }

// kept reports whether the object must outlast its declaration.
func (o object) kept() bool { return o.kind == claim || o.name == "never" }

// pool is small enough that no loss from it waits for approval.
func pool() []object {
	return []object{
		{configMap, "one"}, {configMap, "two"}, {configMap, "three"}, {configMap, "four"}, {configMap, "never"},
		{secret, "password"}, {deployment, "web"}, {claim, "data"},
	}
}

// anchor is always declared, as an empty source waits for approval.
func anchor(profile string) object { return object{configMap, profile} }

func apiVersionOf(kind string) string {
	if kind == deployment {
		return "apps/v1"
	}
	return "v1"
}

func (o object) manifest(namespace, value string) string {
	annotations := fmt.Sprintf("%s: %q", valueAnnotation, value)
	if o.name == "never" {
		annotations += ", mooring.dev/delete: Never"
	}
	body := fmt.Sprintf("data: {key: %q}", value)
	switch o.kind {
	case secret:
		body = fmt.Sprintf("stringData: {key: %q}", value)
	case claim:
		body = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
		annotations += `, mooring.dev/wait: "false"` // Nothing binds it.
	case deployment:
		body = fmt.Sprintf("spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, "+
			"spec: {containers: [{name: main, image: example.com/app, args: [%q]}]}}}", o.name, value)
	}
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: %q, annotations: {%s}}\n%s\n",
		apiVersionOf(o.kind), o.kind, o.name, namespace, annotations, body)
}

func chartVersion(version int) string { return fmt.Sprintf("1.%d.0", version) }

// chartObjects has one object that each upgrade replaces with another.
func chartObjects(version int) map[object]string {
	value := chartVersion(version)
	return map[object]string{anchor(charted): value, {deployment, "server"}: value, {configMap, fmt.Sprint("only-", version)}: value}
}

func chartFiles(version int) map[string]string {
	files := map[string]string{}
	for o, value := range chartObjects(version) {
		files["templates/"+o.name+".yaml"] = o.manifest("{{ .Release.Namespace }}", value)
	}
	for _, when := range []string{"pre", "post"} {
		files["templates/"+when+".yaml"] = fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata:
  name: %[1]s-hook
  annotations:
    helm.sh/hook: %[1]s-install,%[1]s-upgrade,%[1]s-rollback,%[1]s-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
`, when)
	}
	return servers.Chart(charted, chartVersion(version), files)
}

// declaration is what one profile asks for.
type declaration struct {
	values map[object]string
	// edition is a label on every object. It is in the spec, so each generation has a known one.
	edition  int
	version  int
	oneByOne bool
}

func (d *declaration) objects() []object {
	return slices.SortedFunc(maps.Keys(d.values), object.compare)
}

// declared is what a repository of all profiles would hold.
type declared map[string]*declaration

func firstDeclared() declared {
	d := declared{charted: {values: chartObjects(0), edition: 1}}
	for _, profile := range []string{left, right} {
		d[profile] = &declaration{values: map[object]string{anchor(profile): "first"}, edition: 1}
	}
	return d
}

func (d declared) clone() declared {
	cloned := declared{}
	for profile, original := range d {
		copied := *original
		copied.values = maps.Clone(original.values)
		cloned[profile] = &copied
	}
	return cloned
}

func (d declared) profiles() []string { return slices.Sorted(maps.Keys(d)) }

// owner returns a profile that declares an object, or nothing.
func (d declared) owner(o object) string {
	for _, profile := range d.profiles() {
		if _, found := d[profile].values[o]; found {
			return profile
		}
	}
	return ""
}
