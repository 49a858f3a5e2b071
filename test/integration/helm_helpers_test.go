package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/servers"
)

// helmWorld is a world with a chart repository and the Helm CLI. Each release is named after its chart.
type helmWorld struct {
	*world
	repository *servers.ChartRepository
	home       string
}

func newHelmWorld(ctx context.Context) *helmWorld {
	GinkgoHelper()
	h := &helmWorld{repository: servers.NewChartRepository(servers.Options{}), home: GinkgoT().TempDir()}
	DeferCleanup(h.repository.Close)
	h.world = oneCluster(ctx)
	return h
}

// chartFiles returns a chart with one template for each document, and any other files.
func (h *helmWorld) chartFiles(name, version string, others map[string]string, documents ...string) map[string]string {
	files := map[string]string{}
	for i, document := range documents {
		files[fmt.Sprintf("templates/%d.yaml", i)] = h.expand(document)
	}
	for path, text := range others {
		files[path] = h.expand(text)
	}
	return servers.Chart(name, version, files)
}

func (h *helmWorld) publish(name, version string, documents ...string) {
	GinkgoHelper()
	h.publishWith(name, version, nil, documents...)
}

func (h *helmWorld) publishWith(name, version string, others map[string]string, documents ...string) {
	GinkgoHelper()
	Expect(h.repository.Add(h.chartFiles(name, version, others, documents...))).To(Succeed())
}

// chart returns the entry for version 1.0.0 of a chart, with more fields given as YAML.
func (h *helmWorld) chart(name string, more ...string) v1alpha1.HelmChart {
	GinkgoHelper()
	chart := v1alpha1.HelmChart{RepositoryURL: h.repository.URL, ChartName: name, ChartVersion: "1.0.0", ReleaseName: name, ReleaseNamespace: h.name}
	for _, fields := range more {
		Expect(yaml.UnmarshalStrict([]byte(h.expand(fields)), &chart)).To(Succeed())
	}
	return chart
}

func withHelmCharts(charts ...v1alpha1.HelmChart) specEdit {
	return func(spec *v1alpha1.ProfileSpec) { spec.HelmCharts = charts }
}

func (h *helmWorld) install(ctx context.Context, charts ...v1alpha1.HelmChart) *profile {
	GinkgoHelper()
	return h.createProfile(ctx, "charts", withHelmCharts(charts...))
}

// tryHelm runs the CLI against the world's namespace.
func (h *helmWorld) tryHelm(ctx context.Context, args ...string) (string, error) {
	kubeconfig := filepath.Join(h.home, "kubeconfig")
	if err := os.WriteFile(kubeconfig, h.cluster.Kubeconfig(sandbox.AdminUser), 0o600); err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, box.Helm(), append(args, "--namespace", h.name)...)
	command.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + h.home, "HELM_CACHE_HOME=" + h.home, "HELM_CONFIG_HOME=" + h.home, "HELM_DATA_HOME=" + h.home}
	var complaints bytes.Buffer
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("helm %s: %w: %s", args[0], err, &complaints)
	}
	return string(output), err
}

func (h *helmWorld) helm(ctx context.Context, args ...string) string {
	GinkgoHelper()
	output, err := h.tryHelm(ctx, args...)
	Expect(err).NotTo(HaveOccurred())
	return output
}

// byHand installs or upgrades the release "app" with the CLI.
func (h *helmWorld) byHand(ctx context.Context, version string, flags ...string) {
	GinkgoHelper()
	archive := fmt.Sprintf("%s/app-%s.tgz", h.repository.URL, version)
	h.helm(ctx, append([]string{"upgrade", "--install", "--create-namespace", "app", archive}, flags...)...)
}

// history gives what `helm history` says, as in "1 superseded, 2 deployed".
func (h *helmWorld) history(ctx context.Context, name string) string {
	GinkgoHelper()
	output, err := h.tryHelm(ctx, "history", name, "--output=json")
	if err != nil {
		Expect(err).To(MatchError(ContainSubstring("release: not found")))
		return ""
	}
	var revisions []struct {
		Revision int
		Status   string
	}
	Expect(json.Unmarshal([]byte(output), &revisions)).To(Succeed())
	var lines []string
	for _, one := range revisions {
		lines = append(lines, fmt.Sprint(one.Revision, " ", one.Status))
	}
	return strings.Join(lines, ", ")
}

func (h *helmWorld) awaitHistory(ctx context.Context, name, expected string) {
	GinkgoHelper()
	Eventually(ctx, func() string { return h.history(ctx, name) }).WithPolling(200 * time.Millisecond).Should(Equal(expected))
}

// awaitValue waits until a ConfigMap that configMap made holds a value.
func (h *helmWorld) awaitValue(ctx context.Context, name, value string) {
	GinkgoHelper()
	Eventually(ctx, h.live(configMap(name, "")).get).Should(haveAt(value, "data", "key"))
}

// templatedConfig is a ConfigMap whose key holds the result of a template's pipeline.
func templatedConfig(name, pipeline string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n  key: {{ %s | quote }}\n", name, pipeline)
}

// randomSecret is a Secret whose key differs in each render.
const randomSecret = "apiVersion: v1\nkind: Secret\nmetadata: {name: password}\nstringData:\n  key: {{ randAlphaNum 20 | quote }}\n"

func (h *helmWorld) password(ctx context.Context) any {
	GinkgoHelper()
	return h.live(secret("password", "")).mustGet(ctx).Object["data"]
}

func chartJob(name string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: $NS},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: job}]}}}}`, name)
}

// asHook annotates a document as a hook. The pairs are such as "weight", "1".
func asHook(document, events string, pairs ...string) string {
	GinkgoHelper()
	document = annotated(document, "helm.sh/hook", events)
	for i := 0; i < len(pairs); i += 2 {
		document = annotated(document, "helm.sh/hook-"+pairs[i], pairs[i+1])
	}
	return document
}

func (h *helmWorld) job(name string) live { return h.live(chartJob(name)) }

// awaitJob waits for a run of a Job that has not ended.
func (h *helmWorld) awaitJob(ctx context.Context, name string) *batchv1.Job {
	GinkgoHelper()
	job := &batchv1.Job{}
	Eventually(ctx, func(g Gomega) {
		g.Expect(h.cluster.Client.Get(ctx, client.ObjectKey{Namespace: h.name, Name: name}, job)).To(Succeed())
		g.Expect(job.Status.Conditions).To(BeEmpty())
	}).Should(Succeed())
	return job
}

// endJob stands in for the Job controller.
func (h *helmWorld) endJob(ctx context.Context, name string, outcome batchv1.JobConditionType) types.UID {
	GinkgoHelper()
	job, now, interim := h.awaitJob(ctx, name), metav1.Now(), batchv1.JobFailureTarget
	if job.Status.StartTime = &now; outcome == batchv1.JobComplete {
		job.Status.CompletionTime, job.Status.Succeeded, interim = &now, 1, batchv1.JobSuccessCriteriaMet
	}
	job.Status.Conditions = []batchv1.JobCondition{{Type: interim, Status: corev1.ConditionTrue}, {Type: outcome, Status: corev1.ConditionTrue}}
	Expect(h.cluster.Client.Status().Update(ctx, job)).To(Succeed())
	return job.UID
}

func (h *helmWorld) finishJob(ctx context.Context, name string) types.UID {
	GinkgoHelper()
	return h.endJob(ctx, name, batchv1.JobComplete)
}

func (h *helmWorld) putOnHub(ctx context.Context, document string) {
	GinkgoHelper()
	h.liveOn(box.Management, document).create(ctx, byHand)
}
