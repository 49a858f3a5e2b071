package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// Mooring's binaries, for Sandbox.Binary.
const (
	HubBinary   = "mooring-hub"
	AgentBinary = "mooring-agent"
	CLIBinary   = "mooring"
)

// binaries finds, or builds, the programs that the sandbox runs.
type binaries struct {
	root     string // The checkout.
	assets   string // etcd, kube-apiserver and kubectl.
	prebuilt string // Mooring's binaries; empty to build them.
	output   string

	building sync.Mutex
}

func findBinaries(sandboxDir string) (*binaries, error) {
	root, err := moduleRoot()
	if err != nil {
		return nil, err
	}
	b := &binaries{
		root:     root,
		assets:   os.Getenv("KUBEBUILDER_ASSETS"),
		prebuilt: os.Getenv("MOORING_BIN_DIR"),
		output:   filepath.Join(sandboxDir, "bin"),
	}
	if b.assets == "" {
		b.assets = filepath.Join(root, ".tools", "control-plane")
	}
	for _, name := range []string{"etcd", "kube-apiserver"} {
		if _, err := os.Stat(b.asset(name)); err != nil {
			return nil, fmt.Errorf("cannot find %s; run `hack/tool control-plane` or set KUBEBUILDER_ASSETS: %w", name, err)
		}
	}
	return b, nil
}

func moduleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the sandbox must be run from inside Mooring's checkout")
}

func (b *binaries) asset(name string) string { return filepath.Join(b.assets, name) }

func (b *binaries) own(ctx context.Context, name string) (string, error) {
	if b.prebuilt != "" {
		path := filepath.Join(b.prebuilt, name)
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("MOORING_BIN_DIR has no %s: %w", name, err)
		}
		return path, nil
	}

	b.building.Lock()
	defer b.building.Unlock()
	path := filepath.Join(b.output, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", path, "./cmd/"+name)
	build.Dir = b.root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", name, err, output)
	}
	return path, nil
}

// Binary returns the path of one of Mooring's binaries, building it if need be.
func (s *Sandbox) Binary(ctx context.Context, name string) (string, error) {
	return s.binaries.own(ctx, name)
}

// Kubectl returns the path of the kubectl that came with the control plane.
func (s *Sandbox) Kubectl() string { return s.binaries.asset("kubectl") }

// Root returns the top folder of Mooring's checkout.
func (s *Sandbox) Root() string { return s.binaries.root }

// Helm returns the path of the Helm CLI, which `hack/tool helm` installs.
func (s *Sandbox) Helm() string {
	return cmp.Or(os.Getenv("MOORING_HELM"), filepath.Join(s.Root(), ".tools", "helm"))
}
