package remote

import (
	"context"
	_ "crypto/sha256" // for the digest package
	_ "crypto/sha512"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"

	"mooring.dev/mooring/hub/source/tree"
)

// File downloads a tar archive or a single file, either of which may be gzipped.
func (c *Client) File(ctx context.Context, address *url.URL, mark string) (Result, error) {
	page, err := c.Get(ctx, address, mark)
	if err != nil || page.Unchanged {
		return Result{Mark: mark}, err
	}
	files, err := tree.Expand(manifestName(path.Base(address.Path)), page.Data, &tree.Budget{})
	return Result{Files: files, Version: digest.FromBytes(page.Data).String(), Mark: page.ETag}, err
}

// Archive downloads a tar archive that must have a digest, such as "sha256:…".
func (c *Client) Archive(ctx context.Context, address *url.URL, want string) (Result, error) {
	page, err := c.Get(ctx, address, "")
	if err != nil {
		return Result{}, err
	}
	if err := CheckDigest(page.Data, want); err != nil {
		return Result{}, err
	}
	files, err := tree.Unpack(page.Data, &tree.Budget{})
	return Result{Files: files, Version: want}, err
}

// CheckDigest refuses data that does not have a digest.
func CheckDigest(data []byte, want string) error {
	parsed, err := digest.Parse(want)
	if err != nil {
		return tree.Invalid("the digest %.80q cannot be checked; it must be sha256, sha384 or sha512", want)
	}
	if parsed.Algorithm().FromBytes(data) != parsed {
		return fmt.Errorf("the download does not have the digest %s", want)
	}
	return nil
}

// manifestName names a lone file so that a reader who goes by extensions does not skip it.
func manifestName(base string) string {
	base = strings.TrimSuffix(base, ".gz")
	switch path.Ext(base) {
	case ".yaml", ".yml", ".json":
		return base
	}
	if strings.Trim(base, "./") == "" {
		base = "content"
	}
	return base + ".yaml"
}
