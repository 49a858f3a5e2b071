package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const clusterAPIModule = "sigs.k8s.io/cluster-api"

// InstallClusterAPI installs Cluster API's own CRDs for Cluster and KubeadmControlPlane in the
// management cluster, and none of its controllers. They come from the release whose types go.mod names.
func (s *Sandbox) InstallClusterAPI(ctx context.Context) error {
	version, err := s.goTool(ctx, "list", "-m", "-f", "{{.Version}}", clusterAPIModule+"/api")
	if err != nil {
		return err
	}
	if _, err := s.goTool(ctx, "mod", "download", clusterAPIModule+"@"+version); err != nil {
		return err
	}
	dir, err := s.goTool(ctx, "list", "-m", "-f", "{{.Dir}}", clusterAPIModule+"@"+version)
	if err != nil {
		return err
	}
	var crds []*unstructured.Unstructured
	for _, file := range []string{
		"core/config/crd/bases/cluster.x-k8s.io_clusters.yaml",
		"controlplane/kubeadm/config/crd/bases/controlplane.cluster.x-k8s.io_kubeadmcontrolplanes.yaml",
	} {
		manifest, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			return err
		}
		applied, err := s.Management.Apply(ctx, manifest)
		if err != nil {
			return err
		}
		crds = append(crds, applied...)
	}
	for _, crd := range crds {
		if err := s.Management.awaitServed(ctx, crd); err != nil {
			return fmt.Errorf("CRD %s is not served: %w", crd.GetName(), err)
		}
	}
	return nil
}

func (s *Sandbox) goTool(ctx context.Context, args ...string) (string, error) {
	var complaints strings.Builder
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir, command.Stderr = s.Root(), &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w: %s", strings.Join(args, " "), err, complaints.String())
	}
	return strings.TrimSpace(string(output)), nil
}
