package helm

import (
	"bytes"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/template"
)

// capabilities stands in for Helm's .Capabilities. It asks the cluster only
// what the chart asks, so that no other change there renders the chart again.
// Its fields are exported functions since charts deepCopy their whole context.
type capabilities struct {
	HelmVersion any

	AskVersion func() string     `json:"-"`
	AskAPI     func(string) bool `json:"-"`
	// AskAll is set for a chart that uses APIVersions as a list.
	AskAll func() []string `json:"-"`
}

func newCapabilities(cluster template.Capabilities, root *chart.Chart, crds []render.Document) capabilities {
	// Helm installs crds/ before it renders.
	var own []string
	for _, document := range crds {
		if crd := (&unstructured.Unstructured{Object: document.Content}); render.KeyOf(crd).Is(v1alpha1.KindCRD) {
			definition := render.DefinitionOf(crd)
			for _, version := range definition.Versions {
				api := definition.Kind.Group + "/" + version
				own = append(own, api, api+"/"+definition.Kind.Kind)
			}
		}
	}
	c := capabilities{
		HelmVersion: common.DefaultCapabilities.HelmVersion, AskVersion: cluster.KubeVersion,
		AskAPI: func(api string) bool { return slices.Contains(own, api) || cluster.Serves(api) },
	}
	if listsAPIs(root) {
		c.AskAll = func() []string { return slices.Concat(cluster.APIVersions(), own) }
	}
	return c
}

func listsAPIs(c *chart.Chart) bool {
	return slices.ContainsFunc(c.Dependencies(), listsAPIs) || slices.ContainsFunc(c.Templates, func(file *common.File) bool {
		return bytes.Count(file.Data, []byte(".APIVersions")) > bytes.Count(file.Data, []byte(".APIVersions.Has"))
	})
}

// APIVersions returns something with the method Has, which is a list only where it must be.
func (c capabilities) APIVersions() any {
	if c.AskAll != nil {
		return template.APIList(c.AskAll())
	}
	return template.APIQuery{Ask: c.AskAPI}
}

func (c capabilities) KubeVersion() *common.KubeVersion {
	given := c.AskVersion()
	if parsed, err := common.ParseKubeVersion(given); err == nil {
		return parsed
	}
	return &common.KubeVersion{Version: given}
}
