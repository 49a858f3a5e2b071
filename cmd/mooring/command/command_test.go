package command_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/cmd/mooring/command"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/version"
)

// result is what a run of the CLI left behind.
type result struct {
	Code           int
	Stdout, Stderr string
}

func run(t *testing.T, args ...string) result {
	var stdout, stderr strings.Builder
	code := command.Run(t.Context(), args, &stdout, &stderr)
	return result{code, stdout.String(), stderr.String()}
}

func succeedWith(stdout OmegaMatcher) OmegaMatcher {
	return And(HaveField("Stderr", ""), HaveField("Code", 0), HaveField("Stdout", stdout))
}

func failWith(message string) OmegaMatcher {
	return And(HaveField("Stderr", ContainSubstring(message)), HaveField("Code", 1), HaveField("Stdout", ""))
}

func TestVersion(t *testing.T) {
	NewWithT(t).Expect(run(t, "version")).To(succeedWith(Equal("mooring " + version.String() + "\n")))
}

func TestANegativeTimeoutIsRefusedBeforeAnythingIsDone(t *testing.T) {
	absent := "--kubeconfig=" + filepath.Join(t.TempDir(), "absent")
	for _, line := range []string{"install", "import sveltos --apply", "rollback web", "deregister east"} {
		got := run(t, append(strings.Fields(line), "--timeout=-1s", absent)...)
		NewWithT(t).Expect(got).To(And(HaveField("Code", Not(BeZero())), HaveField("Stderr", ContainSubstring("cannot be negative"))), line)
	}
}

func TestWithAPIServer(t *testing.T) {
	f := startFleet(t, sandbox.Options{Clusters: 1})

	t.Run("status of an empty fleet says how to begin", f.testEmptyStatus)
	t.Run("status shows clusters, profiles, failures and drift", f.testStatus)
	t.Run("a cluster without a hub is named as the mistake", f.testNoHub)
	t.Run("an interruption ends a command that waits for its input", f.testInterruption)
	t.Run("register stores one working, self-contained context", f.testRegister)
	t.Run("register can be repeated", f.testRegisterAgain)
	t.Run("a refused registration stores nothing", f.testRefusals)
	t.Run("register leaves another's Secret alone", f.testForeignSecret)
	t.Run("approve shows what is held and approves what status lists", f.testApprove)
	t.Run("approve takes one revision", f.testApproveOne)
	t.Run("approve refuses what is not awaited", f.testApproveRefusals)
}

func (f fleet) testNoHub(t *testing.T) {
	got := run(t, "status", "--kubeconfig", f.Clusters[0].KubeconfigFile(sandbox.AdminUser))
	NewWithT(t).Expect(got).To(failWith("this cluster has no Mooring hub"))
}

func (f fleet) testInterruption(t *testing.T) {
	g := NewWithT(t)
	binary, err := f.Binary(t.Context(), sandbox.CLIBinary)
	g.Expect(err).NotTo(HaveOccurred())
	cli := exec.CommandContext(t.Context(), binary, "import", "sveltos", "-f", "-")
	stdin, err := cli.StdinPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cli.Start()).To(Succeed())
	// It is more than a pipe holds, so the command is reading by the time that it is written.
	g.Expect(stdin.Write(make([]byte, 2<<20))).Error().NotTo(HaveOccurred())

	g.Expect(cli.Process.Signal(os.Interrupt)).To(Succeed())
	ended := make(chan error, 1)
	go func() { ended <- cli.Wait() }()
	g.Eventually(ended, patience).Should(Receive(MatchError("exit status 130")))
}
