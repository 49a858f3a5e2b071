package provision

import (
	"context"
	"io"
	"path"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/problem"
)

const (
	watchDuration = 2 * time.Hour
	// calm is how long a watch must last for the next to follow without delay.
	calm = 10 * time.Second
)

// watch tells seen an object's resourceVersion, or a later one if it is absent, now and after each change.
//
// These are most of a hub's watches and hardly ever fire, so they are not those of
// package follow: with no decoder and half the goroutines, they take a third of the memory.
func (a address) watch(ctx context.Context, cluster *connect.Connection, seen func(resourceVersion string)) {
	for attempts := 1; ctx.Err() == nil; attempts++ {
		started, slowest := time.Now(), calm
		if events, err := a.open(ctx, cluster, seen); err == nil {
			// Whatever arrives, be it an error or the end, calls for another look.
			if n, _ := events.Read(make([]byte, 1)); n > 0 {
				slowest = time.Second
			}
			_ = events.Close()
		}
		if time.Since(started) > calm {
			attempts = 1
		}
		select {
		case <-ctx.Done():
		case <-time.After(problem.Backoff(attempts, 10*time.Millisecond, slowest)):
		}
	}
}

func (a address) open(ctx context.Context, cluster *connect.Connection, seen func(string)) (io.ReadCloser, error) {
	named := fields.OneTermEqualSelector("metadata.name", a.name).String()
	list, err := cluster.Metadata.Resource(a.resource).Namespace(a.namespace).List(ctx, metav1.ListOptions{FieldSelector: named})
	if err != nil {
		return nil, err
	}
	if len(list.Items) > 0 {
		seen(list.Items[0].ResourceVersion)
	} else {
		seen(list.ResourceVersion)
	}
	root := "/apis"
	if a.resource.Group == "" {
		root = "/api"
	}
	return cluster.Core.RESTClient().Get().AbsPath(path.Join(root, a.resource.GroupVersion().String())).
		NamespaceIfScoped(a.namespace, a.namespace != "").Resource(a.resource.Resource).
		Param("watch", "true").Param("fieldSelector", named).Param("resourceVersion", list.ResourceVersion).
		Param("timeoutSeconds", strconv.Itoa(int(watchDuration.Seconds()))).Stream(ctx)
}
