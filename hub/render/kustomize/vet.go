package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/hub/render"
)

var (
	// These cover what Kustomize would fetch in place of a file, and clone in place of a folder.
	urlPattern        = regexp.MustCompile(`(?i)^(https?:|[a-z][a-z0-9+.-]*://)`)
	repositoryPattern = regexp.MustCompile(`(?is)^(git::|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)

	errHelm = errors.New("a kustomization cannot inflate Helm charts here; list the chart under the profile's helmCharts")
)

func (s *source) parseKustomization(name string) (*types.Kustomization, error) {
	if _, err := s.decoder.Values(shown(name), s.files[name]); err != nil {
		return nil, err
	}
	text, _ := render.Text(name, s.files[name]) // It has just been decoded.
	var k types.Kustomization
	if err := k.Unmarshal(text); err != nil {
		return nil, fmt.Errorf("%s: %w", shown(name), s.explain(err))
	}
	k.FixKustomization()
	return &k, nil
}

// vetKustomization returns a kustomization with what the build adds to it, unless it is refused.
func (s *source) vetKustomization(name string) (*types.Kustomization, error) {
	k, err := s.parseKustomization(name)
	if err != nil {
		return nil, err
	}
	folder := path.Dir(name)
	if folder == s.root {
		for _, component := range s.components {
			if !slices.ContainsFunc(k.Components, func(listed string) bool { return path.Clean(listed) == path.Clean(component) }) {
				k.Components = append(k.Components, component)
			}
		}
		if err := k.CheckEmpty(); err != nil {
			return nil, fmt.Errorf("%s: %w", shown(name), err)
		}
		if s.keepsOrigins = slices.Contains(k.BuildMetadata, types.OriginAnnotations); !s.keepsOrigins {
			k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
		}
	}
	if err := s.vet(folder, k); err != nil {
		return nil, fmt.Errorf("%s: %w", shown(name), err)
	}
	return k, s.countObjects(name, len(k.ConfigMapGenerator)+len(k.SecretGenerator))
}

// readKustomization encodes the kustomization anew, so that Kustomize reads exactly what was vetted.
func (s *source) readKustomization(name string) ([]byte, error) {
	k, err := s.vetKustomization(name)
	if err != nil {
		return nil, err
	}
	if path.Dir(name) != s.root && s.roles[name]&roleData != 0 {
		return s.files[name], nil
	}
	return encodeKustomization(k)
}

// encodeKustomization keeps an empty list of resources, which tells a deliberately empty kustomization from a broken one.
func encodeKustomization(k *types.Kustomization) ([]byte, error) {
	return json.Marshal(struct {
		*types.Kustomization
		Resources []string `json:"resources"`
	}{k, k.Resources})
}

func (s *source) vet(folder string, k *types.Kustomization) error {
	if len(k.HelmCharts) > 0 {
		return errHelm
	}
	s.setsSchema = s.setsSchema || len(k.OpenAPI) > 0
	for _, entry := range slices.Concat(k.Resources, k.Components) {
		if err := s.useBase(folder, entry, roleObjects); err != nil {
			return err
		}
	}
	for _, entry := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		if err := s.vetPlugins(folder, entry); err != nil {
			return err
		}
	}
	all := []loads{{Paths: slices.Concat(k.Crds, k.Configurations), Path: k.OpenAPI["path"], Replacements: k.Replacements}}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Deprecated, but it still loads files.
		all = append(all, loads{Paths: []string{string(patch)}})
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Likewise.
		all = append(all, loads{Path: patch.Path, Patch: patch.Patch})
	}
	for _, generator := range k.ConfigMapGenerator {
		all = append(all, loads{KvPairSources: generator.KvPairSources})
	}
	for _, generator := range k.SecretGenerator {
		all = append(all, loads{KvPairSources: generator.KvPairSources, Kind: secretGenerator})
	}
	for _, l := range all {
		if err := s.vetLoads(folder, l); err != nil {
			return err
		}
	}
	return nil
}

const secretGenerator = "SecretGenerator"

// loads has every field through which a built-in plugin reads a file or inline YAML.
type loads struct {
	types.KvPairSources
	Kind           string                   `json:"kind"`
	Path           string                   `json:"path"`
	Paths          []string                 `json:"paths"`
	TargetFilePath string                   `json:"targetFilePath"`
	Replacements   []types.ReplacementField `json:"replacements"`
	Patch          string                   `json:"patch"`
	Patches        string                   `json:"patches"`
	JSONOp         string                   `json:"jsonOp"`
}

func (s *source) vetLoads(folder string, l loads) error {
	files := append([]string{l.Path, l.TargetFilePath}, l.Paths...)
	for _, replacement := range l.Replacements {
		files = append(files, replacement.Path)
	}
	for _, file := range files {
		if err := s.use(folder, file, roleConfiguration); err != nil {
			return err
		}
	}
	for _, text := range append([]string{l.Patch, l.Patches, l.JSONOp}, l.Paths...) {
		if err := s.vetInline(text); err != nil {
			return err
		}
	}
	data := append([]string{l.EnvSource}, l.EnvSources...)
	for _, entry := range l.FileSources {
		data = append(data, entry[strings.Index(entry, "=")+1:])
	}
	for _, file := range data {
		if err := s.use(folder, file, roleData); err != nil {
			return err
		}
		if l.Kind == secretGenerator {
			s.secrets = append(s.secrets, string(s.files[resolve(folder, file)]))
		}
	}
	if l.Kind == secretGenerator {
		for _, literal := range l.LiteralSources {
			s.secrets = append(s.secrets, literal[strings.Index(literal, "=")+1:])
		}
	}
	return nil
}

// vetInline keeps text that may be YAML to the limits. Kustomize reports its other faults.
func (s *source) vetInline(text string) error {
	values, err := s.decoder.Values("inline YAML", []byte(text))
	if errors.Is(err, render.ErrTooLarge) {
		return err
	}
	for _, value := range values {
		s.note(value.Content)
	}
	return nil
}

func resolve(folder, entry string) string {
	if path.IsAbs(entry) {
		return path.Clean(entry)
	}
	return path.Join(folder, entry)
}

func remote(entry string) error {
	// What comes before the host or after the path may be a credential.
	address, _, _ := strings.Cut(entry[strings.LastIndex(entry, "@")+1:], "?")
	return fmt.Errorf("%.200q is remote, and a build reads only its own source; copy it in, or give it an entry of its own in the profile", address)
}

// use admits a reference to a file.
func (s *source) use(folder, entry string, as role) error {
	if urlPattern.MatchString(entry) {
		return remote(entry)
	}
	name := resolve(folder, entry)
	if !strings.HasPrefix(name+"/", mount+"/") && !strings.Contains(entry, "\n") {
		return fmt.Errorf("%.200q is outside the source", entry)
	}
	s.roles[name] |= as
	return nil
}

// useBase admits a reference to a file or folder.
func (s *source) useBase(folder, entry string, as role) error {
	if repositoryPattern.MatchString(entry) {
		return remote(entry)
	}
	if err := s.use(folder, entry, as); err != nil {
		return err
	}
	if _, _, err := s.CleanedAbs(resolve(folder, entry)); err != nil {
		first, _, _ := strings.Cut(entry, "\n")
		return fmt.Errorf("%.200q is not in the source", first)
	}
	return nil
}

// vetPlugins vets an entry of generators, transformers or validators, read as Kustomize reads it: inline if it parses.
func (s *source) vetPlugins(folder, entry string) error {
	if err := s.vetInline(entry); err != nil {
		return err
	}
	if configurations, err := parseObjects([]byte(entry)); err == nil {
		return s.vetConfigurations(folder, configurations)
	}
	return s.vetPluginPath(folder, folder, entry, 0)
}

// vetPluginPath follows an entry in the folder from. The paths inside plugins are relative to the folder that uses them.
func (s *source) vetPluginPath(user, from, entry string, depth int) error {
	const maxDepth = 20
	name := resolve(from, entry)
	if err := cmp.Or(s.useBase(from, entry, roleConfiguration), s.count(name)); err != nil {
		return err
	}
	if _, isFile := s.files[name]; isFile {
		text, err := s.readYAML(name)
		if err != nil {
			return err
		}
		configurations, err := parseObjects(text)
		if err != nil {
			return fmt.Errorf("%s: %w", shown(name), s.explain(err))
		}
		return s.vetConfigurations(user, configurations)
	}
	for _, file := range s.kustomizationsIn(name) {
		k, err := s.parseKustomization(file)
		if err != nil {
			return err
		}
		// Anything else could rewrite a configuration after it has been vetted.
		if !reflect.DeepEqual(k, &types.Kustomization{TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources}) || depth > maxDepth {
			return fmt.Errorf("%s lists plugin configurations, so it may have only resources, at most %d folders deep", shown(file), maxDepth)
		}
		for _, entry := range k.Resources {
			if err := s.vetPluginPath(user, name, entry, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *source) vetConfigurations(folder string, configurations resmap.ResMap) error {
	for _, configuration := range configurations.Resources() {
		kind := configuration.GetKind()
		if kind == "HelmChartInflationGenerator" {
			return errHelm
		}
		if configuration.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			return fmt.Errorf("%.100s is an external plugin, and only Kustomize's built-in ones can run", kind)
		}
		var l loads
		text, err := configuration.AsYAML()
		if err != nil || yaml.Unmarshal(text, &l) != nil {
			return fmt.Errorf("the configuration of %.100s %.253s is malformed", kind, configuration.GetName())
		}
		if err := s.vetLoads(folder, l); err != nil {
			return err
		}
	}
	return nil
}
