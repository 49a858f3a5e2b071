package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/manifests"
)

const chartFolder = "charts/mooring/"

// dist writes an archive for each platform, the packaged chart, and their checksums.
func (r release) dist(ctx context.Context) error {
	shared, err := r.sharedFiles()
	if err != nil {
		return err
	}
	archives, chart := map[string][]byte{}, map[string]file{}
	for name, f := range shared {
		if inChart, found := strings.CutPrefix(name, chartFolder); found {
			chart[inChart] = f
		}
	}
	if archives["mooring-"+chartVersion(r.version)+".tgz"], err = pack("mooring", chart); err != nil {
		return err
	}
	for _, p := range r.platforms {
		files := maps.Clone(shared)
		for _, program := range []string{"mooring", manifests.HubName, v1alpha1.AgentName} {
			binary, err := r.compile(ctx, program, p)
			if err != nil {
				return err
			}
			files["bin/"+program] = file{data: binary, executable: true}
		}
		// kubectl finds a plugin, and its completion, by these names.
		files["bin/kubectl-mooring"], files["bin/kubectl_complete-mooring"] = file{linkTo: "mooring"}, file{linkTo: "mooring"}
		name := r.fileName("mooring", p)
		if archives[name+".tar.gz"], err = pack(name, files); err != nil {
			return err
		}
	}

	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archives[name]), name)
	}
	archives["SHA256SUMS"] = sums
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		if err := os.WriteFile(filepath.Join(r.out, name), archives[name], 0o644); err != nil {
			return err
		}
		fmt.Println("Wrote", filepath.Join(r.out, name))
	}
	return nil
}

// sharedFiles returns what every archive holds besides the binaries, with the version stamped in.
func (r release) sharedFiles() (map[string]file, error) {
	checkout, files := os.DirFS("."), map[string]file{}
	pages, _ := fs.Glob(checkout, "README.*") // The pattern is valid.
	for _, top := range append(pages, "LICENSE", "charts", "docs", "examples", "manifests") {
		err := fs.WalkDir(checkout, top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(name, ".go") {
				return err
			}
			data, err := fs.ReadFile(checkout, name)
			files[name] = file{data: data}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	stamps := [][3]string{
		{chartFolder + "Chart.yaml", "\nversion: 0.0.0-devel\n", fmt.Sprintf("\nversion: %q\n", chartVersion(r.version))},
		{chartFolder + "Chart.yaml", "\nappVersion: devel\n", fmt.Sprintf("\nappVersion: %q\n", r.version)},
	}
	for _, program := range []string{manifests.HubName, v1alpha1.AgentName} {
		stamps = append(stamps, [3]string{"manifests/hub.yaml",
			manifests.Image(manifests.NoRegistry, program, "devel"), manifests.Image(manifests.NoRegistry, program, r.version)})
	}
	for _, stamp := range stamps {
		name, old, stamped := stamp[0], []byte(stamp[1]), []byte(stamp[2])
		if !bytes.Contains(files[name].data, old) {
			return nil, fmt.Errorf("cannot stamp the version: %s lacks %q", name, old)
		}
		files[name] = file{data: bytes.ReplaceAll(files[name].data, old, stamped)}
	}
	return files, nil
}

// chartVersion returns a semantic version, which Helm requires, also for a commit that has no tag.
func chartVersion(version string) string {
	if parsed, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err == nil {
		return parsed.String()
	}
	return "0.0.0-g" + regexp.MustCompile(`[^0-9A-Za-z-]`).ReplaceAllString(version, "-")
}
