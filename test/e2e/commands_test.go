//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func workFolder() string { return filepath.Join(os.Getenv("MOORING_BIN_DIR"), "e2e") }
func logsFolder() string { return filepath.Join(workFolder(), "logs") }

// command prepares kubectl, helm or mooring to act on this cluster, and on none of the user's files.
func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(map[string]string{
		"kubectl": filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"),
		"helm":    os.Getenv("MOORING_HELM"),
		"mooring": filepath.Join(os.Getenv("MOORING_BIN_DIR"), "mooring"),
	}[program], args...)
	cmd.Env = []string{"KUBECONFIG=" + c.kubeconfig, "HOME=" + scratch, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	text, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
	}
	return strings.TrimSpace(string(text)), err
}

func run(cmd *exec.Cmd) string {
	GinkgoHelper()
	text, err := output(cmd)
	if err != nil {
		Fail(err.Error() + text)
	}
	return text
}

func (c *cluster) kubectl(args ...string) string {
	GinkgoHelper()
	return run(c.command("kubectl", args...))
}

func (c *cluster) helm(args ...string) string {
	GinkgoHelper()
	return run(c.command("helm", args...))
}

func (c *cluster) mooring(args ...string) string {
	GinkgoHelper()
	return run(c.command("mooring", args...))
}

// feed runs kubectl on a manifest.
func (c *cluster) feed(manifest string, args ...string) {
	GinkgoHelper()
	cmd := c.command("kubectl", append(args, "-f", "-")...)
	cmd.Stdin = strings.NewReader(manifest)
	run(cmd)
}

// edit runs `kubectl edit`, with a sed script for a person.
func (c *cluster) edit(namespace, object, script string) {
	GinkgoHelper()
	cmd := c.command("kubectl", "-n", namespace, "edit", object)
	cmd.Env = append(cmd.Env, "TMPDIR="+scratch, "KUBE_EDITOR=sed -i.before "+script)
	Expect(run(cmd)).To(HaveSuffix(" edited"))
}

// names lists objects as KIND/NAME.
func (c *cluster) names(kinds string, args ...string) []string {
	GinkgoHelper()
	return strings.Fields(c.kubectl(append([]string{"get", kinds, "-o", "name"}, args...)...))
}

// may asks whether a user can do something, in the words of `kubectl auth can-i`.
func (c *cluster) may(user, action string) bool {
	GinkgoHelper()
	answer, err := output(c.command("kubectl", append([]string{"auth", "can-i", "--as", user}, strings.Fields(action)...)...))
	Expect(answer).To(MatchRegexp("^(yes|no)"), "%v", err)
	return answer == "yes"
}

// saveLogs keeps what it can of clusters that may be broken or gone: the logs of nodes and pods, and all but the Secrets.
func saveLogs(title string) {
	folder := filepath.Join(logsFolder(), regexp.MustCompile(`\W+`).ReplaceAllString(title, "-"))
	for _, c := range allClusters() {
		own := filepath.Join(folder, c.name)
		if err := c.provider().CollectLogs(c.kindName, own); err != nil {
			GinkgoWriter.Printf("Some logs of %s may be missing: %v\n", c.name, err)
		}
		kinds := []string{"pods,deployments,jobs,leases", "events", "resourcesummaries"}
		if c == management {
			kinds = append(kinds, "workloadclusters", "clusterprofiles", "profiles", "clustersummaries")
		}
		for _, kind := range kinds {
			text, _ := c.command("kubectl", "get", kind, "-A", "-o", "yaml", "--show-managed-fields", "--request-timeout=20s").CombinedOutput()
			if err := os.WriteFile(filepath.Join(own, strings.ReplaceAll(kind, ",", "-")+".yaml"), text, 0o644); err != nil {
				GinkgoWriter.Println(err)
			}
		}
	}
	AddReportEntry("Logs", folder)
}
