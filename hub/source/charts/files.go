package charts

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/ignore"

	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source/tree"
)

const (
	chartFile = "Chart.yaml"
	// maxNesting limits packaged charts within charts, and chains of file:// dependencies.
	maxNesting = 10
)

// Unpack returns the files of a packaged chart.
func Unpack(archive []byte) (tree.Files, error) { return new(intake).unpack(archive, 0) }

// intake holds a chart, together with the charts inside it, to the limits.
type intake struct {
	budget  tree.Budget
	decoder render.Decoder
}

func (in *intake) unpack(archive []byte, depth int) (tree.Files, error) {
	if depth > maxNesting {
		return nil, errNesting
	}
	packed, err := tree.Unpack(archive, &in.budget)
	if err != nil {
		return nil, err
	}
	files := tree.Files{}
	for name, data := range packed {
		_, inner, found := strings.Cut(name, "/")
		if _, taken := files[inner]; taken || !found {
			return nil, tree.Invalid("the archive is not a packaged chart, which is a single folder")
		}
		files[inner] = data
	}
	return files, in.finish(files, depth)
}

var errNesting = tree.Invalid("the chart's dependencies are nested beyond the limit of %d levels", maxNesting)

// finish does what Helm's loaders do before LoadFiles, and measures what LoadFiles will unpack or parse.
func (in *intake) finish(files tree.Files, depth int) error {
	if _, found := files[chartFile]; !found {
		return tree.Invalid("there is no %s", chartFile)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		files[name] = bytes.TrimPrefix(files[name], []byte("\ufeff"))
		if isPackagedSubchart(name) {
			if _, err := in.unpack(files[name], depth+1); err != nil {
				return err
			}
		} else if isParsed(name) {
			if err := in.decoder.Vet(name, files[name]); err != nil {
				return tree.Invalid("%v", err)
			}
		}
	}
	return nil
}

// isParsed matches the files, of a chart or of one in a folder of it, that are read as YAML or JSON.
func isParsed(name string) bool {
	return slices.Contains([]string{chartFile, "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml", "values.schema.json"}, path.Base(name))
}

// isPackagedSubchart matches charts/a.tgz, charts/a/charts/b.tgz and so on.
func isPackagedSubchart(name string) bool {
	rest, found := strings.CutPrefix(name, "charts/")
	if !found || strings.IndexAny(rest, "_.") == 0 {
		return false
	}
	if _, deeper, isFolder := strings.Cut(rest, "/"); isFolder {
		return isPackagedSubchart(deeper)
	}
	return path.Ext(rest) == ".tgz"
}

// read returns the chart at a clean path of a source: a packaged one, or a folder less what it ignores.
func read(source tree.Files, at string) (tree.Files, error) {
	if archive, isFile := source[at]; isFile {
		return Unpack(archive)
	}
	files := source.Under(at)
	rules, err := ignore.Parse(bytes.NewReader(files[ignore.HelmIgnore]))
	if err != nil {
		return nil, tree.Invalid("%s: %v", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	maps.DeleteFunc(files, func(name string, _ []byte) bool {
		for part := name; part != "."; part = path.Dir(part) {
			if rules.Ignore(part, entry{folder: part != name}) {
				return true
			}
		}
		return false
	})
	return files, new(intake).finish(files, 0)
}

// entry is as much of a FileInfo as ignore rules ask for.
type entry struct {
	fs.FileInfo
	folder bool
}

func (e entry) IsDir() bool { return e.folder }
