package charts

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"

	"mooring.dev/mooring/hub/source/tree"
)

const maxDependencies = 200

var errDependencies = tree.Invalid("the chart lacks more than the limit of %d dependencies", maxDependencies)

// Dependency is a chart that another needs.
type Dependency struct {
	Name, Version, Repository string
	// Folder is where its files belong in the outermost chart.
	Folder string `yaml:"-"`
}

type metadata struct {
	Name, Version string
	Dependencies  []Dependency
}

// Draft is a chart that may still lack dependencies.
type Draft struct {
	Files tree.Files
	// Wanted must be downloaded, and added with Complete.
	Wanted []Dependency

	budget       tree.Budget
	dependencies int
}

// FromSource reads the chart at a path of a source, a folder or a packaged one. With update, it adds
// the file:// dependencies that the chart lacks, and lists the others.
func FromSource(source tree.Files, at string, update bool) (*Draft, error) {
	at, err := tree.Clean(at)
	if err != nil {
		return nil, err
	}
	files, err := read(source, at)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(at, "the root"), err)
	}
	if !update {
		return &Draft{Files: files}, nil
	}
	if _, packaged := source[at]; packaged {
		return FromPackage(files)
	}
	draft := &Draft{Files: tree.Files{}}
	return draft, draft.add(source, at, files, "", 0)
}

// FromPackage is FromSource, with update, for the files of a packaged chart.
func FromPackage(files tree.Files) (*Draft, error) {
	draft := &Draft{Files: tree.Files{}}
	return draft, draft.add(files, "", files, "", 0)
}

// Complete returns the chart's files with those of each wanted dependency, given in the same order.
func (d *Draft) Complete(downloaded []tree.Files) (tree.Files, error) {
	whole := Draft{Files: maps.Clone(d.Files), budget: d.budget}
	for i, files := range downloaded {
		if err := whole.place(files, d.Wanted[i].Folder); err != nil {
			return nil, err
		}
	}
	return whole.Files, nil
}

func (d *Draft) place(files tree.Files, folder string) error {
	for name, data := range files {
		if err := d.budget.Spend(int64(len(data))); err != nil {
			return err
		}
		d.Files[path.Join(folder, name)] = data
	}
	return nil
}

// add places the chart that is at a path of the source into a folder of the draft.
func (d *Draft) add(source tree.Files, at string, files tree.Files, folder string, depth int) error {
	if depth > maxNesting {
		return errNesting
	}
	lacking, err := lacks(files)
	if err != nil {
		return err
	}
	if err := d.place(files, folder); err != nil {
		return err
	}
	for i, dependency := range lacking {
		if d.dependencies++; d.dependencies > maxDependencies {
			return errDependencies
		}
		// Helm goes by the name in a subchart's Chart.yaml, so the folder's only has to be unique.
		dependency.Folder = path.Join(folder, "charts", fmt.Sprintf("dependency-%03d", i))
		switch scheme, rest, _ := strings.Cut(dependency.Repository, "://"); scheme {
		case "http", "https", "oci":
			d.Wanted = append(d.Wanted, dependency)
		case "file":
			err = d.addLocal(source, at, rest, dependency, depth)
		default:
			err = tree.Invalid("it is not in charts/, and its repository is not a file://, http(s):// or oci:// address")
		}
		if err != nil {
			return fmt.Errorf("the dependency %s: %w", dependency.Name, err)
		}
	}
	return nil
}

func (d *Draft) addLocal(source tree.Files, from, relative string, dependency Dependency, depth int) error {
	at, err := tree.Clean(path.Join(from, relative))
	if err != nil || path.IsAbs(relative) {
		return tree.Invalid("its folder is outside the source")
	}
	files, err := read(source, at)
	if err != nil {
		return err
	}
	found, err := readMetadata(files)
	if err != nil {
		return err
	}
	if _, err := choose([]string{found.Version}, dependency.Version); err != nil || found.Name != dependency.Name {
		return tree.Invalid("its folder holds %s %s, where version %s is wanted", found.Name, found.Version, dependency.Version)
	}
	return d.add(source, at, files, dependency.Folder, depth+1)
}

// lacks returns the dependencies that a chart lists and does not contain, at their locked versions.
func lacks(files tree.Files) (lacking []Dependency, err error) {
	chart, err := readMetadata(files)
	if err != nil {
		return nil, err
	}
	contained, err := subchartNames(files)
	if err != nil {
		return nil, err
	}
	listed := slices.DeleteFunc(chart.Dependencies, func(dependency Dependency) bool { return contained[dependency.Name] })
	if len(listed) > maxDependencies {
		return nil, errDependencies
	}
	if err := lockVersions(files, listed); err != nil {
		return nil, err
	}
	for _, dependency := range listed {
		if !slices.Contains(lacking, dependency) {
			lacking = append(lacking, dependency)
		}
	}
	return lacking, nil
}

// lockVersions sets each dependency's version to the one in the chart's lock, if it has a lock.
func lockVersions(files tree.Files, dependencies []Dependency) error {
	for i := range dependencies {
		dependencies[i].Version = cmp.Or(dependencies[i].Version, ">=0.0.0-0")
	}
	name := "Chart.lock"
	if _, found := files[name]; !found {
		name = "requirements.lock"
	}
	if _, found := files[name]; !found || len(dependencies) == 0 {
		return nil
	}
	var lock metadata
	if err := decode(files, name, &lock); err != nil {
		return err
	}
	for i, dependency := range dependencies {
		var versions []string
		for _, locked := range lock.Dependencies {
			if locked.Name == dependency.Name && strings.TrimSuffix(locked.Repository, "/") == strings.TrimSuffix(dependency.Repository, "/") {
				versions = append(versions, locked.Version)
			}
		}
		chosen, err := choose(versions, dependency.Version)
		if err != nil {
			return tree.Invalid("%s is out of date for %s; run helm dependency update", name, dependency.Name)
		}
		dependencies[i].Version = versions[chosen]
	}
	return nil
}

func subchartNames(files tree.Files) (map[string]bool, error) {
	names := map[string]bool{}
	for name, data := range files {
		subchart := tree.Files{chartFile: data}
		if isFolder, _ := path.Match("charts/[^_.]*/"+chartFile, name); !isFolder {
			if path.Dir(name) != "charts" || !isPackagedSubchart(name) {
				continue
			}
			var err error
			if subchart, err = Unpack(data); err != nil {
				return nil, err
			}
		}
		found, err := readMetadata(subchart)
		if err != nil {
			return nil, err
		}
		names[found.Name] = true
	}
	return names, nil
}

// readMetadata also reads requirements.yaml, where charts of apiVersion v1 list their dependencies.
func readMetadata(files tree.Files) (chart metadata, err error) {
	if err := decode(files, chartFile, &chart); err != nil {
		return chart, err
	}
	err = decode(files, "requirements.yaml", &chart)
	return chart, err
}

func decode(files tree.Files, name string, into *metadata) error {
	if err := yaml.Unmarshal(files[name], into); err != nil {
		return tree.Invalid("%s: %v", name, err)
	}
	return nil
}
