package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"

	"k8s.io/apimachinery/pkg/util/wait"

	"mooring.dev/mooring/test/sandbox/process"
)

// Dashboard is a running `mooring ui`.
type Dashboard struct {
	*process.Process
	// Address is the one that it printed, with the token.
	Address string
}

// StartDashboard runs `mooring ui` with a kubeconfig file. It stops with the sandbox.
func (s *Sandbox) StartDashboard(ctx context.Context, kubeconfig string, extraArgs ...string) (*Dashboard, error) {
	cli, err := s.Binary(ctx, CLIBinary)
	if err != nil {
		return nil, err
	}
	log := process.Log(filepath.Join(s.dir, "dashboard-"+rand.Text()+".log"))
	running, err := process.Start(process.Command{Path: cli, Args: append([]string{"ui", "--kubeconfig", kubeconfig}, extraArgs...), Log: log})
	if err != nil {
		return nil, err
	}
	s.onClose(running.Stop)

	dashboard, printed := &Dashboard{Process: running}, regexp.MustCompile(`(?m)^http://\S+/$`)
	err = wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(context.Context) (bool, error) {
		dashboard.Address = printed.FindString(log.Text())
		return dashboard.Address != "", running.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("the dashboard has not started: %w", err)
	}
	return dashboard, nil
}
