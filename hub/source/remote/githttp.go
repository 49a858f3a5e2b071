package remote

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// httpWire speaks Git's smart HTTP protocol.
type httpWire struct {
	client     *Client
	repository *url.URL
}

func gitOverHTTP(ctx context.Context, access Access, repository *url.URL, ref, mark string) (Result, error) {
	// Git hosts take a token as a password, and most ignore the name.
	if access.Login.Token != "" {
		access.Login.Username = cmp.Or(access.Login.Username, repository.User.Username(), "x-access-token")
	}
	return With(access, repository, func(client *Client) (Result, error) {
		return fetchCommit(ctx, &httpWire{client, repository}, ref, mark)
	})
}

func (w *httpWire) advertisement(ctx context.Context) (io.Reader, error) {
	address := w.repository.JoinPath("info/refs")
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&service=git-upload-pack", "&")
	data, final, err := w.call(ctx, http.MethodGet, address, http.Header{}, nil)
	if err != nil {
		return nil, err
	}
	// A repository that has moved redirects only this first request.
	if moved, found := strings.CutSuffix(final.Path, "/info/refs"); found {
		w.repository = &url.URL{Scheme: final.Scheme, Host: final.Host, Path: moved, RawQuery: w.repository.RawQuery}
	}
	return bytes.NewReader(data), nil
}

func (w *httpWire) exchange(ctx context.Context, request []byte) ([]byte, error) {
	header := http.Header{"Content-Type": {"application/x-git-upload-pack-request"}, "Accept": {"application/x-git-upload-pack-result"}}
	data, _, err := w.call(ctx, http.MethodPost, w.repository.JoinPath("git-upload-pack"), header, request)
	return data, err
}

func (w *httpWire) call(ctx context.Context, method string, address *url.URL, header http.Header, body []byte) ([]byte, *url.URL, error) {
	// Some hosts speak Git only to a client that says it is Git.
	header.Set("User-Agent", "git/2.0 "+userAgent())
	response, err := w.client.do(ctx, method, address, header, body)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, nil, statusError(response.StatusCode)
	}
	data, err := readAll(response.Body, response.ContentLength)
	if isMarkup(data) {
		err = errWebPage
	}
	return data, response.Request.URL, err
}
