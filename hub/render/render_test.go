package render

import (
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

func TestFind(t *testing.T) {
	documents, err := DecodeFiles(map[string][]byte{"all.yaml": []byte(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: same, namespace: z}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: same}}
---
{apiVersion: v1, kind: Secret, metadata: {name: same, namespace: a}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: same, namespace: stray}}`)})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	output, err := NewOutput("1", documents)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	r, err := Assemble(Inputs{Parts: []Part{{Output: output}}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	for reason, c := range map[string]struct {
		key  v1alpha1.ObjectKey
		want *Object
	}{
		"the namespace tells objects apart":        {v1alpha1.ObjectKey{Kind: "ConfigMap", Namespace: "z", Name: "same"}, r.Objects[0]},
		"a missing namespace is the default":       {v1alpha1.ObjectKey{Kind: "ConfigMap", Namespace: "default", Name: "same"}, r.Objects[1]},
		"another namespace is another object":      {v1alpha1.ObjectKey{Kind: "ConfigMap", Namespace: "a", Name: "same"}, nil},
		"a cluster-scoped kind has none":           {v1alpha1.ObjectKey{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "same"}, r.Objects[3]},
		"another group is another object":          {v1alpha1.ObjectKey{Kind: "ClusterRole", Name: "same"}, nil},
		"a name beyond all others is not declared": {v1alpha1.ObjectKey{Kind: "Node", Name: "zz"}, nil},
	} {
		t.Run(reason, func(t *testing.T) { NewWithT(t).Expect(r.Find(c.key)).To(BeIdenticalTo(c.want)) })
	}
}
