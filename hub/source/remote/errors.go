package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"oras.land/oras-go/v2/registry/remote/errcode"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source/tree"
)

const maxMessage = 400

var (
	errTooLarge = tree.Invalid("the download is larger than the limit of %d MiB", MaxDownload>>20)
	errCutOff   = errors.New("the download was cut off")

	urlUser  = regexp.MustCompile(`://[^/\s"]*@`)
	urlQuery = regexp.MustCompile(`\?[^\s"]+`)
	// localAddress differs on each attempt, which would make the same failure look new.
	localAddress = regexp.MustCompile(`\S+:\d+->`)
)

// statusError is an HTTP status. The body is left out, as a server may echo the request in it.
type statusError int

func (s statusError) Error() string {
	text := strings.TrimSpace("the server answered " + strconv.Itoa(int(s)) + " " + http.StatusText(int(s)))
	if s == http.StatusUnauthorized || s == http.StatusForbidden {
		return text + "; check the credentials"
	}
	return text
}

// Explain turns an error of a download into a problem whose text is stable and holds no secret.
func (a Access) Explain(err error) error {
	text := err.Error()
	replace := func(part error, with string) { text = strings.Replace(text, part.Error(), with, 1) }
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		replace(response, statusError(response.StatusCode).Error())
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		replace(request, request.Err.Error())
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		replace(lookup, "cannot look up "+lookup.Name)
	}
	replace(context.DeadlineExceeded, "timed out")
	text = urlQuery.ReplaceAllString(urlUser.ReplaceAllString(text, "://"), "")
	text = localAddress.ReplaceAllString(text, "")
	for _, secret := range a.secrets() {
		text = strings.ReplaceAll(text, secret, "***")
	}
	text = problem.Clip(strings.Join(strings.Fields(text), " "), maxMessage)
	if known, ok := errors.AsType[*problem.Problem](err); ok {
		return &problem.Problem{Sort: known.Sort, Reason: known.Reason, Message: text}
	}
	return problem.Again(v1alpha1.ReasonSourceUnavailable, "%s", text)
}

// readAll reads a download within the limit. size is what the server announced, if anything.
func readAll(body io.Reader, size int64) ([]byte, error) {
	if size > MaxDownload {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(body, MaxDownload+1))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errCutOff
	case len(data) > MaxDownload:
		return nil, errTooLarge
	}
	return data, err
}
