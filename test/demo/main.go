package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"mooring.dev/mooring/test/sandbox"
)

func main() {
	ctx, stop := sandbox.UntilInterrupted()
	err := run(ctx)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	heading("Starting a management cluster and three workload clusters")
	fmt.Println("Each is a real kube-apiserver. They have no nodes, so agents run as local")
	fmt.Println("processes and Deployments are marked available without running.")
	box, err := sandbox.Start(ctx, sandbox.Options{Clusters: 3, Audit: true, AutoAvailable: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	hub, err := box.StartHub(ctx)
	if err != nil {
		return err
	}
	cli, err := box.Binary(ctx, sandbox.CLIBinary)
	if err != nil {
		return err
	}
	if err := (tour{box: box, cli: cli}).run(ctx); err != nil {
		return fmt.Errorf("%w\nThe hub's log ends:\n%s", err, hub.Log.Tail(20))
	}

	dashboard, err := box.StartDashboard(ctx, box.Management.KubeconfigFile(sandbox.AdminUser))
	if err != nil {
		return err
	}
	heading("The dashboard, from `mooring ui`")
	fmt.Println(dashboard.Address)

	heading("Kubeconfigs")
	for _, c := range append([]*sandbox.Cluster{box.Management}, box.Clusters...) {
		fmt.Printf("%-11s %s\n", c.Name, c.KubeconfigFile(sandbox.AdminUser))
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		fmt.Println("\nThere is no terminal, so the clusters and the dashboard stop now and these files are removed.")
		return nil
	}
	invite(box, cli)
	select {
	case <-ctx.Done():
		fmt.Println("\nStopping the clusters and removing their files.")
		return nil
	case <-hub.Exited():
		return hub.Err()
	case <-dashboard.Exited():
		return dashboard.Err()
	}
}

func invite(box *sandbox.Sandbox, cli string) {
	heading("Your turn. Open the dashboard and, in another terminal, try:")
	fmt.Printf("%s --kubeconfig %s -n hello edit deployment web\n", box.Kubectl(), box.Clusters[0].KubeconfigFile(sandbox.AdminUser))
	fmt.Printf("%s --kubeconfig %s status\n", cli, box.Management.KubeconfigFile(sandbox.AdminUser))
	fmt.Println("\nPress Ctrl-C to stop everything.")
}

func heading(text string) {
	fmt.Printf("\n== %s\n", text)
}
