package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"mooring.dev/mooring/hub/source/tree"
	"mooring.dev/mooring/version"
)

const (
	connectTimeout = 15 * time.Second
	answerTimeout  = time.Minute
	maxRedirects   = 10
)

// Client makes the requests of one download.
type Client struct {
	access Access
	// home is the server that the login is for.
	home      *url.URL
	transport http.RoundTripper
}

// ParseURL parses an address. Its error does not repeat the address, which may hold a password.
func ParseURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return nil, tree.Invalid("the address is not a URL with a host")
	}
	return parsed, nil
}

// With runs a download whose credentials are for the server at home, and explains its error.
func With(access Access, home *url.URL, download func(*Client) (Result, error)) (Result, error) {
	if home.User != nil && access.Login == (Login{}) {
		access.Login.Username = home.User.Username()
		access.Login.Password, _ = home.User.Password()
	}
	config := &tls.Config{InsecureSkipVerify: access.Insecure}
	if len(bytes.TrimSpace(access.CA)) > 0 {
		system, _ := x509.SystemCertPool()
		if config.RootCAs = cmp.Or(system, x509.NewCertPool()); !config.RootCAs.AppendCertsFromPEM(access.CA) {
			return Result{}, tree.Invalid("the certificate authority in the Secret is not in PEM form")
		}
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig: config, TLSHandshakeTimeout: connectTimeout, ResponseHeaderTimeout: answerTimeout, ForceAttemptHTTP2: true,
		// Some servers label a .tgz as an encoding, and undoing that would break its digest.
		DisableCompression: true,
	}
	defer transport.CloseIdleConnections()
	result, err := download(&Client{access, home, transport})
	if err != nil {
		return Result{}, access.Explain(err)
	}
	return result, nil
}

// http returns a client that stays within the fence, or on the host of a registry that has passed it.
func (c *Client) http(registry string) *http.Client {
	return &http.Client{Transport: fenced{c.transport, c.access.Fence, registry}, CheckRedirect: checkRedirect}
}

// checkRedirect is stricter than net/http, which shows credentials to other ports and to subdomains.
func checkRedirect(next *http.Request, via []*http.Request) error {
	switch {
	case len(via) >= maxRedirects:
		return errors.New("the server redirects too often")
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("the server redirects from HTTPS to HTTP")
	}
	next.Header.Del("Referer")
	if !SameServer(via[0].URL, next.URL) {
		next.Header.Del("Authorization")
	}
	return nil
}

// Page is the body of a response.
type Page struct {
	Data []byte
	ETag string
	// Unchanged says that the ETag given still holds, and that there is no data.
	Unchanged bool
}

// Get downloads a file, unless it still has the ETag given.
func (c *Client) Get(ctx context.Context, address *url.URL, etag string) (Page, error) {
	header := http.Header{}
	if etag != "" {
		header.Set("If-None-Match", etag)
	}
	response, err := c.do(ctx, http.MethodGet, address, header, nil)
	if err != nil {
		return Page{}, err
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode == http.StatusNotModified && etag != "":
		return Page{ETag: etag, Unchanged: true}, nil
	case response.StatusCode != http.StatusOK:
		return Page{}, statusError(response.StatusCode)
	}
	data, err := readAll(response.Body, response.ContentLength)
	switch {
	case err != nil:
		return Page{}, err
	case isMarkup(data):
		return Page{}, errWebPage
	case response.ProtoMajor < 2 && response.ContentLength < 0 && len(response.TransferEncoding) == 0 && !tree.IsGzip(data):
		return Page{}, errors.New("the server sent no length, so the download may have been cut off")
	}
	return Page{Data: data, ETag: response.Header.Get("ETag")}, nil
}

var errWebPage = errors.New("the server answered with a web page")

// isMarkup goes by the body, since servers mislabel YAML. Of YAML, only a merge key starts with "<".
func isMarkup(data []byte) bool {
	data = bytes.TrimLeft(data, "\ufeff \t\r\n")
	return bytes.HasPrefix(data, []byte("<")) && !bytes.HasPrefix(data, []byte("<<"))
}

func (c *Client) do(ctx context.Context, method string, address *url.URL, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), userAgent()))
	switch login := c.access.loginFor(c.home, address); {
	case login.Username != "" || login.Password != "":
		request.SetBasicAuth(login.Username, cmp.Or(login.Password, login.Token))
	case login.Token != "":
		header.Set("Authorization", "Bearer "+login.Token)
	}
	return c.http("").Do(request)
}

func userAgent() string { return "mooring-hub/" + version.String() }
