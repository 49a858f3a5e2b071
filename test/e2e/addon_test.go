//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
)

// addOn is the name of a profile, of its source, and of its namespace in the workload clusters.
type addOn string

// newAddOn also has the add-on withdrawn when the spec ends.
func newAddOn(name string) addOn {
	a := addOn(name)
	DeferCleanup(a.withdraw)
	return a
}

func (a addOn) String() string { return string(a) }

func (a addOn) withdraw() {
	GinkgoHelper()
	management.kubectl("delete", "clusterprofile", a.String(), "--ignore-not-found", "--timeout", patience.String())
}

// file returns a file of testdata, with this add-on's name and a greeting filled in.
func (a addOn) file(name, greeting string) string {
	return strings.NewReplacer("$NAME", a.String(), "$GREETING", greeting).Replace(string(must(os.ReadFile("testdata/" + name))))
}

// setSource creates or replaces the add-on's ConfigMap, with files of testdata.
func (a addOn) setSource(greeting string, files ...string) {
	GinkgoHelper()
	source := corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: a.String()},
		Data:       map[string]string{},
	}
	for _, name := range files {
		source.Data[name] = a.file(name, greeting)
	}
	management.feed(string(must(yaml.Marshal(source))), "apply")
}

// setProfile creates or replaces the add-on's profile, for both clusters. Each part is one field of the spec, in YAML.
func (a addOn) setProfile(fields ...string) {
	GinkgoHelper()
	management.feed(fmt.Sprintf(`
apiVersion: mooring.dev/v1alpha1
kind: ClusterProfile
metadata: {name: %s}
spec: {clusterSelector: {matchLabels: {env: e2e}}, %s}`, a, strings.Join(fields, ", ")), "apply")
}

func (a addOn) policyRefs() string {
	return fmt.Sprintf("policyRefs: [{kind: ConfigMap, namespace: %s, name: %s}]", fleetNamespace, a)
}

func (a addOn) helmCharts(greeting string) string {
	return fmt.Sprintf(`helmCharts: [{repositoryURL: %q, chartName: shop, chartVersion: 1.0.0, releaseName: shop, releaseNamespace: %s,
  values: "greeting: %s", options: {wait: true}}]`, repositoryURL, a, greeting)
}

// deliverWeb has one pod say "hello" in each cluster, under the eyes of the agent.
func deliverWeb(name string, fields ...string) addOn {
	GinkgoHelper()
	a := newAddOn(name)
	a.greet("hello")
	a.setProfile(append(fields, a.policyRefs())...)
	a.awaitReady()
	return a
}

func (a addOn) greet(greeting string) {
	GinkgoHelper()
	a.setSource(greeting, "web.yaml")
}

func (a addOn) profile() (*v1alpha1.ClusterProfile, error) {
	return read[v1alpha1.ClusterProfile](management, "", a.String())()
}

func (a addOn) summary(c *cluster) func() (*v1alpha1.ClusterSummary, error) {
	return read[v1alpha1.ClusterSummary](management, fleetNamespace, a.String()+"--"+c.name)
}

// awaitReady waits until the add-on is healthy and watched in both clusters.
func (a addOn) awaitReady() {
	GinkgoHelper()
	for _, c := range workloads {
		Eventually(a.summary(c)).Should(And(beReady(), haveCondition(v1alpha1.DriftedCondition, "False")), "%s in %s", a, c.name)
	}
	Eventually(a.profile).Should(beReady())
}

func (a addOn) awaitGreetings(c *cluster, greetings ...string) {
	GinkgoHelper()
	Eventually(c.greetings(a.String())).Should(Equal(greetings), "the pods of %s in %s", a, c.name)
}

// configured returns a function that reads the greeting from the delivered ConfigMap.
func (a addOn) configured(c *cluster) func() (string, error) {
	return func() (string, error) {
		config, err := read[corev1.ConfigMap](c, a.String(), "web")()
		return config.Data["GREETING"], err
	}
}

// tamper changes the delivered ConfigMap.
func (a addOn) tamper(c *cluster) {
	GinkgoHelper()
	c.kubectl("-n", a.String(), "patch", "configmap", "web", "-p", `{"data": {"GREETING": "tampered"}}`)
}

// expectEnforced proves that the hub and a cluster's agent are at work on the add-on.
func (a addOn) expectEnforced(c *cluster) {
	GinkgoHelper()
	before := must(a.configured(c)())
	a.tamper(c)
	Eventually(a.configured(c)).Should(Equal(before))
}

func footprints(a addOn) (all []string) {
	GinkgoHelper()
	for _, c := range workloads {
		all = append(all, c.footprint(a.String()))
	}
	return all
}

// expectAdopted proves that a new hub is at work on the add-on, and then that the add-on is as it was before.
func (a addOn) expectAdopted(before []string) {
	GinkgoHelper()
	for _, c := range workloads {
		a.expectEnforced(c)
	}
	a.awaitReady()
	Expect(footprints(a)).To(Equal(before))
}

// haveRepaired matches a ClusterSummary that reports the repair of an object of a kind.
func haveRepaired(kind string, change v1alpha1.Change, details ...types.GomegaMatcher) types.GomegaMatcher {
	details = append(details, HaveField("Object.Kind", kind), HaveField("Change", change), HaveField("Outcome", v1alpha1.DriftRepaired))
	return WithTransform(func(summary *v1alpha1.ClusterSummary) []v1alpha1.Drift { return summary.Status.RecentDrift }, ContainElement(And(details...)))
}
