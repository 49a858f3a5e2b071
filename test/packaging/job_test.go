package packaging

import (
	"fmt"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/servers"
)

func configMap(name, value string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default}, data: {key: '%s'}}`, name, value)
}

func profile(name, fields string) string {
	return fmt.Sprintf(`{apiVersion: mooring.dev/v1alpha1, kind: ClusterProfile, metadata: {name: %s},
		spec: {clusterSelector: {matchLabels: {env: test}}, %s}}`, name, fields)
}

// source stores a manifest in a ConfigMap or Secret, and returns the fields that refer to it.
func (s site) source(kind, name, manifest string) string {
	s.t.Helper()
	field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: %s, metadata: {name: %s, namespace: default, annotations: {mooring.dev/template: "true"}}, %s: {all.yaml: %q}}`,
		kind, name, field, manifest))
	return fmt.Sprintf("kind: %s, namespace: default, name: %s", kind, name)
}

// value returns a function that reads what configMap declares.
func (s site) value(cluster *sandbox.Cluster, name string) func() (string, error) {
	return func() (string, error) {
		var found corev1.ConfigMap
		err := cluster.Client.Get(s.t.Context(), client.ObjectKey{Namespace: "default", Name: name}, &found)
		return found.Data["key"], err
	}
}

func (s site) expectAbsent(cluster *sandbox.Cluster, name string) {
	s.t.Helper()
	s.Expect(s.value(cluster, name)()).Error().To(MatchError(apierrors.IsNotFound, "NotFound"))
}

// readiness returns a function that gives a profile's Ready condition on the cluster, as "Status: message".
func (s site) readiness(profile string) func() (string, error) {
	return func() (string, error) {
		var summary v1alpha1.ClusterSummary
		err := s.box.Management.Client.Get(s.t.Context(), client.ObjectKey{Namespace: "default", Name: profile + "--east"}, &summary)
		if ready := meta.FindStatusCondition(summary.Status.Conditions, v1alpha1.ReadyCondition); ready != nil {
			return string(ready.Status) + ": " + ready.Message, nil
		}
		return "", err
	}
}

func (s site) workload() *sandbox.Cluster { return s.box.Clusters[0] }

// deliverAddOns registers the workload cluster, and gives it the profile "addons" of three sorts of source.
func (s site) deliverAddOns() {
	s.t.Helper()
	charts := servers.NewChartRepository(servers.Options{})
	s.t.Cleanup(charts.Close)
	s.Expect(charts.Add(servers.Chart("app", "1.0.0", map[string]string{"templates/a.yaml": configMap("from-chart", "{{ .Release.Name }}")}))).To(Succeed())

	s.must(s.mooring("register", "east", "--cluster-kubeconfig", s.workload().KubeconfigFile(sandbox.HubUser), "--label", "env=test"))
	s.apply(profile("addons", fmt.Sprintf(
		`policyRefs: [{%s}, {%s}], helmCharts: [{repositoryURL: %q, chartName: app, chartVersion: 1.0.0, releaseName: app, releaseNamespace: default}]`,
		s.source("ConfigMap", "plain", configMap("from-configmap", "declared")), s.source("Secret", "hidden", configMap("from-secret", "declared")), charts.URL)))

	s.Eventually(s.readiness("addons")).Should(HavePrefix("True"))
	s.expectAddOns()
}

func (s site) expectAddOns() {
	s.t.Helper()
	s.Expect(s.value(s.workload(), "from-configmap")()).To(Equal("declared"))
	s.Expect(s.value(s.workload(), "from-secret")()).To(Equal("declared"))
	s.Expect(s.value(s.workload(), "from-chart")()).To(Equal("app"))
}

func (s site) expectRepair() {
	s.t.Helper()
	s.Expect(s.workload().AwaitAgent(s.t.Context(), home)).To(Succeed())
	edited := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "from-configmap"}}
	s.Expect(s.workload().Client.Patch(s.t.Context(), edited, client.RawPatch("application/merge-patch+json", []byte(`{"data": {"key": "edited"}}`)))).To(Succeed())
	s.Eventually(s.value(s.workload(), "from-configmap")).Should(Equal("declared"))
}

func (s site) withdrawAddOns() {
	s.t.Helper()
	s.kubectl("delete", "clusterprofile", "addons", "--timeout=40s")
	for _, name := range []string{"from-configmap", "from-secret", "from-chart"} {
		s.expectAbsent(s.workload(), name)
	}
}
