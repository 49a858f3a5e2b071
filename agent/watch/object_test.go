package watch_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/agent/watch"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
)

const (
	ours     = `{manager: mooring, operation: Apply, fieldsV1: {"f:a": {}, "f:b": {}}}`
	robbed   = `{manager: mooring, operation: Apply, fieldsV1: {"f:a": {}}}`
	thief    = `{manager: thief, operation: Update, fieldsV1: {"f:b": {}}}`
	operator = `{manager: operator, operation: Update, fieldsV1: {"f:c": {}, "f:d": {}}}`
	victim   = `{manager: operator, operation: Update, fieldsV1: {"f:c": {}}}`
	reporter = `{manager: reporter, operation: Update, subresource: status, fieldsV1: {"f:status": {}}}`

	lateReporter = `{manager: reporter, operation: Update, time: "2030-01-01T00:00:00Z", subresource: status, fieldsV1: {"f:status": {}}}`
	lateOperator = `{manager: operator, operation: Update, time: "2030-01-01T00:00:00Z", fieldsV1: {"f:c": {}}}`
)

type state struct {
	generation, replicas int64
	owners               string
}

func (s state) observe(t *testing.T, resourceVersion string) *watch.Object {
	live := &unstructured.Unstructured{}
	NewWithT(t).Expect(yaml.Unmarshal([]byte(`{apiVersion: v1, kind: Thing, metadata: {uid: u, managedFields: [`+s.owners+`]}}`), live)).To(Succeed())
	live.SetGeneration(s.generation)
	live.SetResourceVersion(resourceVersion)
	live.Object["spec"] = map[string]any{"replicas": s.replicas}
	return watch.Observe(v1alpha1.ObjectKey{Kind: "Thing"}, live, fields.DefaultTools)
}

func TestSucceed(t *testing.T) {
	type finding struct {
		culprit             string
		edited, unexplained bool
	}
	for name, c := range map[string]struct {
		before, after state
		want          finding
	}{
		"a field is taken":          {state{1, 1, ours}, state{2, 1, robbed + "," + thief}, finding{"thief", true, false}},
		"a victim is not blamed":    {state{1, 1, ours + "," + operator}, state{2, 1, robbed + "," + thief + "," + victim}, finding{"thief", true, false}},
		"a field is removed":        {state{1, 1, ours + "," + operator}, state{2, 1, robbed + "," + operator}, finding{"", true, false}},
		"an operator adds a field":  {state{1, 1, ours}, state{2, 1, ours + "," + operator}, finding{"", true, false}},
		"status is written":         {state{1, 1, ours}, state{1, 1, ours + "," + reporter}, finding{}},
		"a list is reordered":       {state{1, 1, ours}, state{2, 1, ours}, finding{"", true, true}},
		"status explains no edit":   {state{1, 1, ours}, state{2, 1, ours + "," + reporter}, finding{"", true, true}},
		"unowned replicas change":   {state{1, 1, ours}, state{2, 3, ours}, finding{"", true, false}},
		"a generation was missed":   {state{1, 1, ours}, state{3, 1, ours + "," + operator}, finding{"", true, true}},
		"no generation, no entry":   {state{0, 0, ours}, state{0, 0, ours}, finding{"", true, true}},
		"no generation, and status": {state{0, 0, ours}, state{0, 0, ours + "," + reporter}, finding{}},

		"status twice in a second":       {state{0, 0, ours + "," + lateReporter}, state{0, 0, ours + "," + lateReporter}, finding{}},
		"an operator twice in a second":  {state{0, 0, ours + "," + lateOperator}, state{0, 0, ours + "," + lateOperator}, finding{"", true, false}},
		"status hides no change of spec": {state{0, 0, ours + "," + lateReporter}, state{0, 1, ours + "," + lateReporter}, finding{"", true, true}},
		"status in our own second":       {state{0, 0, ours + "," + reporter}, state{0, 0, ours + "," + reporter}, finding{"", true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			object := c.after.observe(t, "2")
			object.Succeed(c.before.observe(t, "1"))
			NewWithT(t).Expect(finding{object.Culprit, object.EditedAt == "2", object.UnexplainedAt == "2"}).To(Equal(c.want))

			relisted := c.after.observe(t, "2")
			relisted.Succeed(object)
			NewWithT(t).Expect(relisted).To(Equal(object), "a new list forgets nothing")
		})
	}
}
