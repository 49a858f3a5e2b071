package tree

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"strings"
)

const (
	tarBlock = 512
	// maxStream leaves room for each entry's header and padding.
	maxStream = MaxBytes + 4*tarBlock*MaxEntries
)

// IsGzip reports whether data starts as a gzip stream does.
func IsGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

// Unpack returns the files of a tar archive, which may be gzipped.
func Unpack(data []byte, budget *Budget) (Files, error) {
	stream, err := open(data)
	if err != nil {
		return nil, err
	}
	if !isTar(stream) {
		return nil, Invalid("the content is not a tar archive")
	}
	return untar(stream, budget)
}

// Expand is Unpack for data that may instead be a single file, which gets the name given.
func Expand(name string, data []byte, budget *Budget) (Files, error) {
	stream, err := open(data)
	if err != nil {
		return nil, err
	}
	if isTar(stream) {
		return untar(stream, budget)
	}
	// Measuring first refuses a bomb without holding it.
	size, err := io.Copy(io.Discard, io.LimitReader(stream, MaxBytes+1))
	if err != nil {
		return nil, damaged(err)
	}
	if err := budget.Spend(size); err != nil {
		return nil, err
	}
	if stream, err = open(data); err != nil {
		return nil, err
	}
	builder := NewBuilder(budget)
	if err := addFile(builder, name, stream, size); err != nil {
		return nil, err
	}
	return builder.Files()
}

func open(data []byte) (*bufio.Reader, error) {
	if !IsGzip(data) {
		return bufio.NewReader(bytes.NewReader(data)), nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, damaged(err)
	}
	return bufio.NewReader(unzipped), nil
}

// isTar looks for a header's magic, or for the zeros of an empty archive.
func isTar(stream *bufio.Reader) bool {
	head, _ := stream.Peek(tarBlock)
	return len(head) == tarBlock &&
		(string(head[257:263]) == "ustar\x00" || string(head[257:265]) == "ustar  \x00" || len(bytes.Trim(head, "\x00")) == 0)
}

func untar(stream io.Reader, budget *Budget) (Files, error) {
	limited := &io.LimitedReader{R: stream, N: maxStream}
	builder, archive := NewBuilder(budget), tar.NewReader(limited)
	for {
		before := limited.N
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The library takes an archive that is cut between two entries for a whole one.
			if before-limited.N < 2*tarBlock {
				return nil, damaged(io.ErrUnexpectedEOF)
			}
			break
		}
		if err != nil {
			return nil, damaged(err)
		}
		if err := addEntry(builder, header, archive); err != nil {
			return nil, err
		}
	}
	// Gzip's checksum comes last.
	if _, err := io.Copy(io.Discard, limited); err != nil {
		return nil, damaged(err)
	}
	if limited.N == 0 {
		return nil, budget.Spend(maxStream)
	}
	return builder.Files()
}

func addEntry(builder *Builder, header *tar.Header, body io.Reader) error {
	if err := builder.budget.Spend(header.Size); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		// The tar of macOS adds a binary twin with each file's attributes.
		if strings.HasPrefix(path.Base(header.Name), "._") {
			return nil
		}
		return addFile(builder, header.Name, body, header.Size)
	case tar.TypeSymlink:
		return builder.Link(header.Name, header.Linkname)
	case tar.TypeLink:
		if path.IsAbs(header.Linkname) {
			return builder.Link(header.Name, header.Linkname)
		}
		// A hard link's target is relative to the root.
		return builder.Link(header.Name, strings.Repeat("../", strings.Count(path.Clean(header.Name), "/"))+header.Linkname)
	}
	return nil
}

func addFile(builder *Builder, name string, body io.Reader, size int64) error {
	data := make([]byte, size)
	if _, err := io.ReadFull(body, data); err != nil {
		return damaged(err)
	}
	return builder.File(name, data)
}

func damaged(err error) error { return Invalid("the archive is damaged: %v", err) }
