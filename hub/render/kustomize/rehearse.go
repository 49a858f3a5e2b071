package kustomize

import "slices"

// rehearse reads the resources and components of a build, to refuse at once one that is over a limit.
// Kustomize compares each object with all before it as it reads, and would take long to come to the last.
func rehearse(files map[string][]byte, folder string, components []string) error {
	s, err := newSource(files, folder, components)
	if err != nil {
		return err
	}
	return s.rehearse(s.root, nil)
}

// rehearse reads a file or folder. It leaves a folder that is among those above it for Kustomize to report.
func (s *source) rehearse(name string, above []string) error {
	if _, isFile := s.files[name]; isFile {
		err := s.count(name)
		if err == nil {
			_, err = s.decode(name)
		}
		return err
	}
	found := s.kustomizationsIn(name)
	if len(found) != 1 || slices.Contains(above, name) {
		return nil
	}
	if err := s.count(found[0]); err != nil {
		return err
	}
	k, err := s.vetKustomization(found[0])
	if err != nil {
		return err
	}
	for _, entry := range slices.Concat(k.Resources, k.Components) {
		if err := s.rehearse(resolve(name, entry), append(above, name)); err != nil {
			return err
		}
	}
	return nil
}
