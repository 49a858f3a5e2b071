// Command release builds Mooring's images and release archives. It runs at the top of the checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"

	"mooring.dev/mooring/manifests"
)

var platformPattern = regexp.MustCompile(`^([a-z0-9]+)/([a-z0-9]+)$`)

type platform struct{ os, arch string }

// release is what both subcommands are told.
type release struct {
	version   string
	platforms []platform
	out       string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 || args[0] != "images" && args[0] != "dist" {
		return errors.New("usage: release images|dist [flags]")
	}
	var r release
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	flags.StringVar(&r.version, "version", "devel", "The version to stamp, and the images' tag.")
	flags.StringVar(&r.out, "out", "dist", "The folder to write to.")
	platforms := flags.String("platforms", "linux/amd64,linux/arm64", "OS/ARCH pairs, separated by commas.")
	registry := flags.String("registry", "", "images: where to push. Without it, they are written as archives.")
	programs := flags.String("programs", "mooring-hub,mooring-agent", "images: which to build, separated by commas: names under cmd/, or folders.")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if err := manifests.CheckImage(*registry, r.version); err != nil {
		return err
	}
	for pair := range strings.SplitSeq(*platforms, ",") {
		parts := platformPattern.FindStringSubmatch(pair)
		if parts == nil {
			return fmt.Errorf("the platform %q is not OS/ARCH", pair)
		}
		r.platforms = append(r.platforms, platform{parts[1], parts[2]})
	}
	if args[0] == "dist" {
		return r.dist(ctx)
	}
	return r.images(ctx, *registry, strings.Split(*programs, ","))
}

// compile returns a static binary that does not depend on where or when it was built.
func (r release) compile(ctx context.Context, program string, p platform) ([]byte, error) {
	fmt.Printf("Compiling %s for %s/%s\n", program, p.os, p.arch)
	// Go links nothing again while a binary in this place is up to date.
	path := filepath.Join(r.out, "build", p.os+"_"+p.arch, filepath.Base(program))
	if !strings.Contains(program, "/") {
		program = "cmd/" + program
	}
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false",
		"-ldflags=-s -w -X mooring.dev/mooring/version.stamp="+r.version, "-o", path, "./"+program)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	build.Stdout, build.Stderr = os.Stdout, os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("cannot compile %s: %w", program, err)
	}
	return os.ReadFile(path)
}

func (r release) fileName(name string, p platform) string {
	return strings.Join([]string{name, r.version, p.os, p.arch}, "_")
}
