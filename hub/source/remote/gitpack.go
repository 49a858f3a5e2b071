package remote

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"

	"mooring.dev/mooring/hub/source/tree"
)

// checkout returns the files of a commit in a pack. Submodules are left out.
func checkout(pack []byte, commit plumbing.Hash) (tree.Files, error) {
	if err := measurePack(pack); err != nil {
		return nil, err
	}
	objects := memory.NewStorage()
	if err := packfile.UpdateObjectStorage(objects, bytes.NewReader(pack)); err != nil {
		return nil, damagedPack(err)
	}
	found, err := object.GetCommit(objects, commit)
	if err != nil {
		return nil, fmt.Errorf("the repository has no commit %s", commit)
	}
	budget := &tree.Budget{}
	walk := treeWalk{objects, budget, tree.NewBuilder(budget)}
	if err := walk.folder("", found.TreeHash); err != nil {
		return nil, err
	}
	return walk.builder.Files()
}

// measurePack refuses a pack that would unpack beyond the limits, before any of it is held.
func measurePack(pack []byte) error {
	scanner, budget := packfile.NewScanner(bytes.NewReader(pack)), &tree.Budget{}
	_, count, err := scanner.Header()
	if err != nil {
		return damagedPack(err)
	}
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return damagedPack(err)
		}
		if err := budget.Spend(header.Length); err != nil {
			return err
		}
		var start head
		if _, _, err := scanner.NextObject(&start); err != nil {
			return damagedPack(err)
		}
		if header.Type.IsDelta() {
			// A delta starts with the sizes of its base and of its result.
			sizes := bytes.NewReader(start)
			_, baseErr := binary.ReadUvarint(sizes)
			size, err := binary.ReadUvarint(sizes)
			if err := errors.Join(baseErr, err); err != nil {
				return damagedPack(err)
			}
			if err := budget.Spend(int64(size)); err != nil {
				return err
			}
		}
	}
	return nil
}

// head keeps the first few bytes that are written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), 2*binary.MaxVarintLen64-len(*h))]...)
	return len(data), nil
}

type treeWalk struct {
	objects *memory.Storage
	budget  *tree.Budget
	builder *tree.Builder
}

func (w treeWalk) folder(prefix string, hash plumbing.Hash) error {
	folder, err := object.GetTree(w.objects, hash)
	if err != nil {
		return damagedPack(err)
	}
	for _, entry := range folder.Entries {
		name := prefix + entry.Name
		if err := tree.CheckDepth(name); err != nil {
			return err
		}
		switch entry.Mode {
		case filemode.Submodule:
			err = w.budget.Spend(0)
		case filemode.Dir:
			if err = w.budget.Spend(0); err == nil {
				err = w.folder(name+"/", entry.Hash)
			}
		default:
			err = w.file(name, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w treeWalk) file(name string, entry object.TreeEntry) error {
	blob, err := object.GetBlob(w.objects, entry.Hash)
	if err != nil {
		return damagedPack(err)
	}
	if err := w.budget.Spend(blob.Size); err != nil {
		return err
	}
	body, err := blob.Reader()
	if err != nil {
		return damagedPack(err)
	}
	defer func() { _ = body.Close() }()
	data := make([]byte, blob.Size)
	if _, err := io.ReadFull(body, data); err != nil {
		return damagedPack(err)
	}
	if entry.Mode == filemode.Symlink {
		return w.builder.Link(name, string(data))
	}
	return w.builder.File(name, data)
}

func damagedPack(err error) error { return fmt.Errorf("the server sent a damaged pack: %w", err) }
