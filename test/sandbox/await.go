package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"mooring.dev/mooring/test/sandbox/process"
)

const (
	// startTimeout is generous, as many API servers may be starting on few cores.
	startTimeout = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// awaitServing waits until url answers 200, and gives up at once if the server exits.
func awaitServing(ctx context.Context, server *process.Process, client *http.Client, url string) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = get(ctx, client, url)
		return last == nil, server.Err()
	})
	if err != nil {
		return fmt.Errorf("%s is not serving (%w): %w", url, last, err)
	}
	return nil
}

func get(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return nil
}
