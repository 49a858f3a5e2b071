package walkthrough

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"mooring.dev/mooring/test/sandbox"
)

// step is one command of the page, and the output shown under it.
type step struct {
	command string
	shown   []string
}

func stepsOf(g Gomega, page string) (steps []*step) {
	blocks := strings.Split(page, "```")
	for i := 1; i < len(blocks); i += 2 {
		g.Expect(blocks[i]).To(HavePrefix("console\n$ "), "every block must be one that this test runs")
		for _, line := range strings.Split(strings.TrimSpace(blocks[i]), "\n")[1:] {
			if command, starts := strings.CutPrefix(line, "$ "); starts {
				steps = append(steps, &step{command: command})
			} else if more, continues := strings.CutPrefix(line, "> "); continues {
				steps[len(steps)-1].command += "\n" + more
			} else {
				steps[len(steps)-1].shown = append(steps[len(steps)-1].shown, line)
			}
		}
	}
	return steps
}

// steady blanks what differs from run to run: times, hashes, the server's version, durations and the width of columns.
func steady(text string) string {
	text = regexp.MustCompile(`\d{4}-\S+Z|\b[0-9a-f]{10,}\b|\bv1\.\d+\.\d+\S*|\bin [\d.]+[µm]?s\b`).ReplaceAllString(text, "_")
	return regexp.MustCompile(` +`).ReplaceAllString(strings.TrimSpace(text), " ") + "\n"
}

// pattern matches the output shown, where a line of dots stands for any lines.
func (s *step) pattern() string {
	if len(s.shown) == 0 {
		return ""
	}
	quoted := regexp.QuoteMeta(steady(strings.Join(s.shown, "\n")))
	return "^" + regexp.MustCompile(`(?m)^(\\\.){3}\n`).ReplaceAllLiteralString(quoted, `(.*\n)*`) + "$"
}

// onlyLooks reports whether a step may be repeated until the hub has caught up, as it would have with a person typing.
func (s *step) onlyLooks() bool {
	return regexp.MustCompile(`^mooring (status|why|drift)\b|^kubectl .* get `).MatchString(s.command)
}

func writeKubeconfig(g Gomega, box *sandbox.Sandbox, file string) {
	merged := clientcmdapi.NewConfig()
	for name, cluster := range map[string]*sandbox.Cluster{"hub": box.Management, "east": box.Clusters[0], "west": box.Clusters[1]} {
		own, err := clientcmd.Load(cluster.Kubeconfig(sandbox.AdminUser))
		g.Expect(err).NotTo(HaveOccurred())
		merged.Clusters[name], merged.AuthInfos[name] = own.Clusters[cluster.Name], own.AuthInfos[cluster.Name]
		merged.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	merged.CurrentContext = "hub"
	g.Expect(clientcmd.WriteToFile(*merged, file)).To(Succeed())
}

func TestGettingStarted(t *testing.T) {
	g, home := NewWithT(t), t.TempDir()
	box, err := sandbox.Start(t.Context(), sandbox.Options{Clusters: 2, AutoAvailable: true})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = box.Close() })
	g.Expect(box.StartHub(t.Context())).Error().NotTo(HaveOccurred())
	cli, err := box.Binary(t.Context(), sandbox.CLIBinary)
	g.Expect(err).NotTo(HaveOccurred())
	for name, target := range map[string]string{"kubectl": box.Kubectl(), "mooring": cli, "kubectl-mooring": cli, "kubectl_complete-mooring": cli} {
		g.Expect(os.Symlink(target, filepath.Join(home, name))).To(Succeed())
	}
	writeKubeconfig(g, box, filepath.Join(home, "kubeconfig"))

	shell := func(command string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", command)
		cmd.Dir = box.Root()
		cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "kubeconfig"), "PATH=" + home + ":" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		var exit *exec.ExitError
		if errors.As(err, &exit) && exit.ExitCode() == 3 && strings.HasPrefix(command, "mooring why") {
			err = nil // The output says whether it should be ready.
		}
		if err != nil {
			err = errors.Join(err, errors.New(string(out)))
		}
		return steady(string(out)), err
	}

	page, err := os.ReadFile(filepath.Join(box.Root(), "docs", "getting-started.md"))
	g.Expect(err).NotTo(HaveOccurred())
	steps := stepsOf(g, string(page))
	g.Expect(steps).NotTo(BeEmpty())
	for _, s := range steps {
		if s.onlyLooks() {
			g.Eventually(shell, 30*time.Second, 100*time.Millisecond).WithArguments(s.command).Should(MatchRegexp(s.pattern()), s.command)
		} else {
			g.Expect(shell(s.command)).To(MatchRegexp(s.pattern()), s.command)
		}
	}

	t.Run("kubectl finds it as a plugin", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(shell("kubectl mooring status")).To(HavePrefix("Clusters:\nNone."))
		g.Expect(shell("kubectl mooring why --help")).To(ContainSubstring("kubectl mooring why PROFILE CLUSTER"))
		g.Expect(shell("kubectl __complete mooring status --context e 2>/dev/null")).To(Equal("east\n:4\n"))
	})
}
