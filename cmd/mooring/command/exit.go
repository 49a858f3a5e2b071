package command

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"mooring.dev/mooring/cmd/mooring/terminal"
)

// exitFailed is the exit code of an error, unless the command has chosen another with failingWith.
const exitFailed = 1

// exitCode, returned by a command, ends it with that code and no message.
type exitCode int //nolint:errname // It is an answer, not a failure.

func (c exitCode) Error() string { return "exit status " + strconv.Itoa(int(c)) }

// exitNotReady answers a question about readiness with no.
const exitNotReady exitCode = 3 //nolint:errname // See exitCode.

const failureCodeAnnotation = "mooring.dev/failure-code"

// failingWith gives every error of the command that exit code, bad flags and arguments included.
func failingWith(code int, cmd *cobra.Command) *cobra.Command {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[failureCodeAnnotation] = strconv.Itoa(code)
	return cmd
}

// conclude reports how a command ended, and returns its exit code.
func conclude(cmd *cobra.Command, err error, stderr io.Writer) int {
	if err == nil {
		return 0
	}
	if code := exitCode(0); errors.As(err, &code) {
		return int(code)
	}
	if meta.IsNoMatchError(err) {
		err = errors.New("this cluster has no Mooring hub; choose the management cluster with --kubeconfig or --context, or run `mooring install`")
	}
	// Indented, so that no later line of a server's message passes for one of ours.
	prefix := "error: "
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		fmt.Fprintln(stderr, prefix+terminal.Safe(strings.TrimSpace(line)))
		prefix = "  "
	}
	if code, err := strconv.Atoi(cmd.Annotations[failureCodeAnnotation]); err == nil {
		return code
	}
	return exitFailed
}
