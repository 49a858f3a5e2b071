package tree

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// maxHops is how many links one path may pass through, as on Linux.
const maxHops = 40

// Builder gathers files and symbolic links, and then replaces each link with what it leads to.
type Builder struct {
	budget *Budget
	root   *node
}

// node is a folder if it has children, else a link if it has a target, else a file.
type node struct {
	parent   *node
	children map[string]*node
	target   string
	data     []byte
}

// NewBuilder returns a builder that charges the budget for the copies that links make.
// The caller charges it for each entry, before reading that.
func NewBuilder(budget *Budget) *Builder {
	return &Builder{budget: budget, root: &node{children: map[string]*node{}}}
}

// File adds a file, or replaces one.
func (b *Builder) File(name string, data []byte) error { return b.add(name, &node{data: data}) }

// Link adds a symbolic link.
func (b *Builder) Link(name, target string) error {
	if target == "" || len(target) > maxPath {
		return Invalid("the link %.200q has no usable target", name)
	}
	return b.add(name, &node{target: target})
}

func (b *Builder) add(name string, leaf *node) error {
	clean, err := Clean(name)
	if err != nil {
		return err
	}
	if clean == "" || path.IsAbs(name) {
		return Invalid("the path %.200q is not inside the source", name)
	}
	if err := CheckDepth(clean); err != nil {
		return err
	}
	parts := strings.Split(clean, "/")
	folder, last := b.root, parts[len(parts)-1]
	for _, part := range parts[:len(parts)-1] {
		if folder.children[part] == nil {
			if err := b.budget.Spend(0); err != nil {
				return err
			}
			folder.children[part] = &node{parent: folder, children: map[string]*node{}}
		}
		if folder = folder.children[part]; folder.children == nil {
			return Invalid("the path %q lies below a file or link", name)
		}
	}
	if old := folder.children[last]; old != nil && old.children != nil {
		return Invalid("the path %q is both a file and a folder", name)
	}
	leaf.parent, folder.children[last] = folder, leaf
	return nil
}

// CheckDepth refuses a path that is too deep or too long.
func CheckDepth(name string) error {
	if strings.Count(name, "/") >= MaxDepth || len(name) > maxPath {
		return Invalid("the path %.80q is beyond the limit of %d levels or %d characters", name, MaxDepth, maxPath)
	}
	return nil
}

// Files returns the result. A link to nothing, or to a folder that holds it, adds no files.
func (b *Builder) Files() (Files, error) {
	files := Files{}
	if err := b.collect(files, "", []*node{b.root}, false); err != nil {
		return nil, err
	}
	return files, nil
}

// collect copies the last of the open folders to a prefix.
func (b *Builder) collect(files Files, prefix string, open []*node, linked bool) error {
	folder := open[len(open)-1]
	for _, base := range slices.Sorted(maps.Keys(folder.children)) {
		name, hops := prefix+base, 0
		found, inside := resolve(folder.children[base], &hops)
		if !inside {
			return Invalid("the link %q leads outside the source", name)
		}
		copied := linked || hops > 0
		if copied {
			if err := b.chargeCopy(name, found); err != nil {
				return err
			}
		}
		switch {
		case found == nil || slices.Contains(open, found):
		case found.children == nil:
			files[name] = found.data
		default:
			if err := b.collect(files, name+"/", append(open, found), copied); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Builder) chargeCopy(name string, found *node) error {
	if err := CheckDepth(name); err != nil {
		return err
	}
	if found == nil {
		return b.budget.Spend(0)
	}
	return b.budget.Spend(int64(len(found.data)))
}

// resolve follows links to a file or folder, or to nil if there is none.
func resolve(start *node, hops *int) (found *node, inside bool) {
	if start == nil || start.target == "" {
		return start, true
	}
	if *hops++; *hops > maxHops {
		return nil, true
	}
	if path.IsAbs(start.target) {
		return nil, false
	}
	found = start.parent
	for part := range strings.SplitSeq(start.target, "/") {
		switch part {
		case "", ".":
		case "..":
			if found = found.parent; found == nil {
				return nil, false
			}
		default:
			if found, inside = resolve(found.children[part], hops); found == nil {
				return nil, inside
			}
		}
	}
	return found, true
}
