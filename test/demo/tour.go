package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

// What examples/hello.yaml declares.
const (
	exampleFile      = "examples/hello.yaml"
	exampleProfile   = "hello"
	exampleNamespace = "hello"
	exampleLabel     = "env=demo"
)

// tour does what a person would, with the same commands.
type tour struct {
	box *sandbox.Sandbox
	cli string
}

func (t tour) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{t.register, t.deliver, t.tamper, t.status} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t tour) register(ctx context.Context) error {
	heading("Registering them; the last one's agent will run inside the hub")
	for i, c := range t.box.Clusters {
		args := []string{"register", c.Name, "--cluster-kubeconfig", c.KubeconfigFile(sandbox.HubUser), "--label", exampleLabel}
		if i == len(t.box.Clusters)-1 {
			args = append(args, "--placement", string(v1alpha1.PlacementHub))
		}
		if err := t.show(ctx, t.box.Management, t.cli, args...); err != nil {
			return err
		}
	}
	return nil
}

func (t tour) deliver(ctx context.Context) error {
	heading("Delivering a ClusterProfile")
	for _, args := range [][]string{
		{"apply", "-f", exampleFile},
		{"wait", "--for=condition=Ready", "clusterprofile/" + exampleProfile, "--timeout=2m"},
	} {
		if err := t.show(ctx, t.box.Management, t.box.Kubectl(), args...); err != nil {
			return err
		}
	}
	for _, c := range t.box.Clusters {
		if err := c.AwaitAgent(ctx, v1alpha1.DefaultNamespace); err != nil {
			return err
		}
	}
	return t.show(ctx, t.box.Clusters[0], t.box.Kubectl(), "-n", exampleNamespace, "get", "configmaps,deployments,services", "-o", "name")
}

func (t tour) status(ctx context.Context) error {
	heading("What the hub has to say")
	return t.show(ctx, t.box.Management, t.cli, "status")
}

// show prints a command line under the cluster's name, and runs it against that cluster.
func (t tour) show(ctx context.Context, c *sandbox.Cluster, program string, args ...string) error {
	line := filepath.Base(program)
	for _, arg := range args {
		if strings.ContainsAny(arg, ` "{`) {
			arg = "'" + arg + "'"
		}
		line += " " + arg
	}
	fmt.Printf("\n%s$ %s\n", c.Name, line)

	command := t.command(ctx, c, program, args...)
	command.Stdout = os.Stdout
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}

func (t tour) command(ctx context.Context, c *sandbox.Cluster, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = t.box.Root()
	command.Stderr = os.Stderr
	command.Env = append(os.Environ(),
		"KUBECONFIG="+c.KubeconfigFile(sandbox.AdminUser),
		// Keeps kubectl out of the home folder: no cache left there, no preferences read.
		"KUBECACHEDIR="+filepath.Join(t.box.Dir(), "kubectl-cache"),
		"KUBERC=off",
	)
	return command
}
