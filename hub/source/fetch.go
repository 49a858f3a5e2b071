package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/source/remote"
	"mooring.dev/mooring/hub/source/tree"
)

// Fetch returns the whole of a source, whatever its path. namespace is the default for the
// source and for its Secret. Errors name the source.
func (r *Reading) Fetch(ctx context.Context, ref v1alpha1.SourceRef, namespace string) (content *Content, err error) {
	if content := r.store.config.StandIns.source(ref, namespace); content != nil && (ref.Kind == "" || r.reaches(cmp.Or(ref.Namespace, namespace))) {
		return content, nil
	}
	switch {
	case ref.Git != nil:
		content, err = r.git(ctx, ref.Git, namespace)
	case ref.RemoteURL != nil:
		content, err = r.remoteURL(ctx, ref.RemoteURL, namespace)
	case ref.Kind == v1alpha1.KindConfigMap || ref.Kind == v1alpha1.KindSecret:
		return r.Get(ctx, Ref{ref.Kind, cmp.Or(ref.Namespace, namespace), ref.Name})
	default:
		return r.flux(ctx, Ref{ref.Kind, cmp.Or(ref.Namespace, namespace), ref.Name})
	}
	if err != nil {
		return nil, about(Describe(ref, namespace), err)
	}
	return content, nil
}

// about puts a source's name before its error.
func about(source string, err error) error {
	if errors.Unwrap(err) == nil && errors.Is(err, ErrPending) {
		return fmt.Errorf("%s %w", source, err)
	}
	return fmt.Errorf("%s: %w", source, err)
}

func (r *Reading) git(ctx context.Context, from *v1alpha1.GitSource, namespace string) (*Content, error) {
	secret, err := r.secret(ctx, from.SecretRef, namespace)
	if err != nil {
		return nil, err
	}
	k := downloadKey{sort: "git", address: from.URL, version: from.Ref, credentials: secret.Digest}
	if !remote.IsCommit(from.Ref) {
		k.interval = intervalOf(from.Polling)
	}
	return r.download(k, func(ctx context.Context, mark string) (remote.Result, error) {
		access, err := r.access(k, secret)
		if err != nil {
			return remote.Result{}, err
		}
		return remote.Git(ctx, access, k.address, k.version, mark)
	})
}

func (r *Reading) remoteURL(ctx context.Context, from *v1alpha1.RemoteURL, namespace string) (*Content, error) {
	secret, err := r.secret(ctx, from.SecretRef, namespace)
	if err != nil {
		return nil, err
	}
	k := downloadKey{sort: "url", address: from.URL, credentials: secret.Digest, insecure: from.InsecureSkipTLSVerify, plainHTTP: from.PlainHTTP}
	if pinned := strings.HasPrefix(from.URL, "oci://") && strings.Contains(from.URL, "@sha256:"); !pinned {
		k.interval = intervalOf(from.Polling)
	}
	return r.download(k, func(ctx context.Context, mark string) (remote.Result, error) {
		access, err := r.access(k, secret)
		if err != nil {
			return remote.Result{}, err
		}
		address, err := remote.ParseURL(k.address)
		if err != nil {
			return remote.Result{}, err
		}
		return remote.With(access, address, func(client *remote.Client) (remote.Result, error) {
			switch address.Scheme {
			case "oci":
				return client.Artifact(ctx, address, mark)
			case "http", "https":
				return client.File(ctx, address, mark)
			}
			return remote.Result{}, tree.Invalid("the address must be https://, http:// or oci://")
		})
	})
}

func (r *Reading) access(k downloadKey, credentials *Content) (remote.Access, error) {
	access, err := remote.ReadAccess(credentials.Files, k.dockerKey)
	access.Insecure, access.PlainHTTP, access.Everywhere = k.insecure, k.plainHTTP, k.everywhere
	access.Fence = r.fence()
	return access, err
}

func intervalOf(polling v1alpha1.Polling) time.Duration {
	if polling.Interval == nil || polling.Interval.Duration <= 0 {
		return defaultInterval
	}
	return max(polling.Interval.Duration, minInterval)
}
