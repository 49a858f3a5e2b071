package proposal

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/source"
	"mooring.dev/mooring/hub/source/tree"
)

// Folder is a local folder, or one file, that stands in for a source.
type Folder struct {
	Place source.Place
	// AnyRef is set if the user named no Git ref.
	AnyRef bool
	Path   string
	Files  tree.Files
}

// Covers reports whether the folder stands in for a place.
func (f *Folder) Covers(place source.Place) bool {
	return f.Place.Ref == place.Ref && (f.AnyRef || f.Place.GitRef == place.GitRef)
}

// Source names what the folder stands in for.
func (f *Folder) Source() string {
	if f.Place.Namespace == "" {
		return f.Place.Kind + " " + f.Place.Name
	}
	return f.Place.String()
}

// ReadFolder reads the folder of an argument SOURCE=FOLDER. namespace is the default.
func ReadFolder(ctx context.Context, argument, namespace string) (*Folder, error) {
	name, path, _ := strings.Cut(argument, "=")
	folder := &Folder{Path: path, AnyRef: true}
	if !folder.locate(name, namespace) || path == "" {
		return nil, errors.New("--source must be KIND/NAMESPACE/NAME=FOLDER for a ConfigMap, Secret, GitRepository, OCIRepository or Bucket, URL=FOLDER, or Chart/NAME=FOLDER")
	}
	var err error
	if folder.Files, err = readTree(ctx, path); err != nil {
		return nil, fmt.Errorf("the folder %s: %w", path, err)
	}
	return folder, nil
}

func (f *Folder) locate(name, namespace string) (valid bool) {
	if strings.Contains(name, ":") {
		address, ref, hasRef := strings.Cut(name, "#")
		f.Place, f.AnyRef = source.PlaceOf(v1alpha1.SourceRef{Git: &v1alpha1.GitSource{URL: address, Ref: ref}}, ""), !hasRef
		return true
	}
	kinds := []string{source.PlaceChart, v1alpha1.KindConfigMap, v1alpha1.KindSecret, v1alpha1.KindGitRepository, v1alpha1.KindOCIRepository, v1alpha1.KindBucket}
	parts := strings.Split(name, "/")
	at := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, parts[0]) })
	switch {
	case at < 0 || len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, ""):
		return false
	case kinds[at] == source.PlaceChart:
		namespace = ""
	case len(parts) == 3:
		namespace = parts[1]
	}
	f.Place.Ref = source.Ref{Kind: kinds[at], Namespace: namespace, Name: parts[len(parts)-1]}
	return true
}

// readTree reads a folder under the rules and limits for a repository, so no link leads outside it.
func readTree(ctx context.Context, root string) (tree.Files, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if !info.IsDir() {
		data, err := os.ReadFile(root)
		return tree.Files{filepath.Base(root): data}, err
	}
	names, err := listTree(ctx, root)
	if err != nil {
		return nil, err
	}
	var budget tree.Budget
	builder := tree.NewBuilder(&budget)
	for _, name := range names {
		if err := addToTree(builder, &budget, filepath.Join(root, name), name); err != nil {
			return nil, err
		}
	}
	return builder.Files()
}

func addToTree(builder *tree.Builder, budget *tree.Budget, path, name string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil // Git lists a deleted file until the deletion is staged.
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return errors.Join(err, budget.Spend(0), builder.Link(name, filepath.ToSlash(target)))
	case !info.Mode().IsRegular():
		return nil
	}
	if err := budget.Spend(info.Size()); err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return builder.File(name, data)
}

// listTree lists every file or, at the top of a Git checkout, those that a commit of everything would hold.
func listTree(ctx context.Context, root string) (names []string, err error) {
	_, noCheckout := os.Stat(filepath.Join(root, ".git"))
	if git, noGit := exec.LookPath("git"); noCheckout == nil && noGit == nil {
		listed, err := exec.CommandContext(ctx, git, "-C", root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
		if failure, ran := errors.AsType[*exec.ExitError](err); ran {
			return nil, fmt.Errorf("git cannot list its files: %s", failure.Stderr)
		}
		return strings.FieldsFunc(string(listed), func(r rune) bool { return r == 0 }), err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// IsKustomizeTree reports whether the folder is one that a ConfigMap or Secret would hold as an archive.
func (f *Folder) IsKustomizeTree() bool {
	var nested, kustomized bool
	for name := range f.Files {
		nested, kustomized = nested || strings.Contains(name, "/"), kustomized || isKustomization(name)
	}
	return nested && kustomized
}

// Fill returns a ConfigMap or Secret whose keys are the folder's files, as `kubectl create --from-file` makes them.
func (f *Folder) Fill(base *unstructured.Unstructured) *Object {
	o := &Object{Unstructured: base.DeepCopy(), Origin: f.Path}
	delete(o.Object, "data")
	delete(o.Object, "binaryData")
	for name, data := range f.Files {
		field, value := "data", base64.StdEncoding.EncodeToString(data)
		switch {
		case strings.Contains(name, "/"):
			continue
		case o.GetKind() == v1alpha1.KindSecret:
		case utf8.Valid(data):
			value = string(data)
		default:
			field = "binaryData"
		}
		_ = unstructured.SetNestedField(o.Object, value, field, name) // The parent is a map of our own making.
	}
	return o
}
