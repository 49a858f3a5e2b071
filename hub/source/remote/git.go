package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"mooring.dev/mooring/hub/source/tree"
)

var scpAddress = regexp.MustCompile(`^([^@/:\s]+)@(\[[^\]]+\]|[^@/:\s]+):(.+)$`)

// gitWire carries Git's upload-pack protocol. The transports of go-git are not used:
// they are set up through globals, read ~/.ssh/config, and bound nothing that they read.
type gitWire interface {
	advertisement(ctx context.Context) (io.Reader, error)
	exchange(ctx context.Context, request []byte) ([]byte, error)
}

// IsCommit reports whether a ref is a full commit hash, which never moves.
func IsCommit(ref string) bool { return len(ref) == 40 && plumbing.IsHash(ref) }

// Git downloads the files of one commit, unless that is still the commit in mark.
func Git(ctx context.Context, access Access, address, ref, mark string) (Result, error) {
	if parts := scpAddress.FindStringSubmatch(address); parts != nil {
		return gitOverSSH(ctx, access, &url.URL{User: url.User(parts[1]), Host: parts[2], Path: parts[3]}, ref, mark)
	}
	parsed, err := ParseURL(address)
	switch {
	case err == nil && parsed.Scheme == "ssh":
		if strings.HasPrefix(parsed.Path, "/~") {
			parsed.Path = parsed.Path[1:]
		}
		return gitOverSSH(ctx, access, parsed, ref, mark)
	case err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http"):
		return gitOverHTTP(ctx, access, parsed, ref, mark)
	}
	return Result{}, tree.Invalid("the address must be https://, http://, ssh:// or user@host:path")
}

func fetchCommit(ctx context.Context, wire gitWire, ref, mark string) (Result, error) {
	listing, err := wire.advertisement(ctx)
	if err != nil {
		return Result{}, err
	}
	refs := packp.NewAdvRefs()
	err = refs.Decode(listing)
	switch {
	case errors.Is(err, packp.ErrEmptyAdvRefs) || err == nil && refs.IsEmpty():
		return Result{}, errors.New("the repository is empty")
	case err != nil:
		return Result{}, fmt.Errorf("cannot list the repository: %w", err)
	}
	commit, request, err := planFetch(refs, ref)
	if err != nil || commit.String() == mark {
		return Result{Mark: mark}, err
	}
	pack, err := fetchPack(ctx, wire, request)
	if err != nil {
		return Result{}, fmt.Errorf("cannot fetch the commit %s: %w", commit, err)
	}
	files, err := checkout(pack, commit)
	return Result{Files: files, Version: commit.String(), Mark: commit.String()}, err
}

// planFetch finds a ref's commit, and the smallest request that brings it.
func planFetch(refs *packp.AdvRefs, ref string) (plumbing.Hash, *packp.UploadPackRequest, error) {
	request := packp.NewUploadPackRequestFromCapabilities(refs.Capabilities)
	request.Capabilities.Delete(capability.ThinPack)
	want, commit, err := resolveRef(refs, ref)
	if err != nil {
		return commit, nil, err
	}
	if refs.Capabilities.Supports(capability.NoProgress) {
		err = request.Capabilities.Set(capability.NoProgress)
	}
	if IsCommit(ref) && !refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) &&
		!slices.Contains(slices.Collect(maps.Values(refs.References)), commit) {
		// This server hands out an older commit only as part of the history.
		for name, hash := range refs.References {
			if name := plumbing.ReferenceName(name); name.IsBranch() || name.IsTag() {
				request.Wants = append(request.Wants, hash)
			}
		}
		return commit, request, err
	}
	request.Wants = []plumbing.Hash{want}
	if refs.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		err = errors.Join(err, request.Capabilities.Set(capability.Shallow))
	}
	return commit, request, err
}

// resolveRef returns the object that a ref names, and its commit. They differ for an annotated tag.
func resolveRef(refs *packp.AdvRefs, ref string) (object, commit plumbing.Hash, err error) {
	switch {
	case IsCommit(ref):
		return plumbing.NewHash(ref), plumbing.NewHash(ref), nil
	case (ref == "" || ref == "HEAD") && refs.Head == nil:
		return object, commit, errors.New("the repository has no default branch; give a ref")
	case ref == "" || ref == "HEAD":
		return *refs.Head, *refs.Head, nil
	}
	for _, name := range []string{ref, "refs/heads/" + ref, "refs/tags/" + ref} {
		hash, found := refs.References[name]
		if !found {
			continue
		}
		peeled, annotated := refs.Peeled[name]
		if !annotated {
			peeled = hash
		}
		if !commit.IsZero() && commit != peeled {
			return object, commit, tree.Invalid("%[1]s is both a branch and a tag; write refs/heads/%[1]s or refs/tags/%[1]s", ref)
		}
		object, commit = hash, peeled
	}
	if commit.IsZero() {
		err = fmt.Errorf("the repository has no branch or tag %q", ref)
	}
	return object, commit, err
}

func fetchPack(ctx context.Context, wire gitWire, request *packp.UploadPackRequest) ([]byte, error) {
	var encoded bytes.Buffer
	if err := request.UploadRequest.Encode(&encoded); err != nil {
		return nil, err
	}
	encoded.WriteString("0009done\n")
	answer, err := wire.exchange(ctx, encoded.Bytes())
	if err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(io.NopCloser(bytes.NewReader(answer))); err != nil {
		return nil, err
	}
	switch {
	case request.Capabilities.Supports(capability.Sideband64k):
		return readAll(sideband.NewDemuxer(sideband.Sideband64k, response), 0)
	case request.Capabilities.Supports(capability.Sideband):
		return readAll(sideband.NewDemuxer(sideband.Sideband, response), 0)
	}
	return readAll(response, 0)
}
