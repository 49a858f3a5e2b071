// Package verbosity provides the process's logger, and lets a
// DebuggingConfiguration change its level while the process runs.
package verbosity

import (
	"context"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
)

// From level 6 client-go logs requests, and later their bodies.
const highest = 5

// Component is a field of DebuggingConfigurationSpec.
type Component string

// The components.
const (
	Hub   Component = "hub"
	Agent Component = "agent"
)

// Dial is the adjustable level of a logger. Its zero value is level 0.
type Dial struct {
	level slog.LevelVar
}

// Logger returns a JSON logger that obeys the dial.
func (d *Dial) Logger(out io.Writer) logr.Logger {
	return logr.FromSlogHandler(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: &d.level}))
}

// Follow keeps the dial at the component's level until ctx ends.
func (d *Dial) Follow(ctx context.Context, client dynamic.Interface, component Component) {
	set := func(verbosity int64) {
		if level := slog.Level(-min(max(verbosity, 0), highest)); level != d.level.Level() {
			d.level.Set(level)
			logr.FromContextOrDiscard(ctx).Info("Log verbosity changed", "verbosity", -int(level))
		}
	}
	resource := client.Resource(v1alpha1.GroupVersion().WithResource("debuggingconfigurations"))
	follow.Run(ctx, resource, follow.Stream[*unstructured.Unstructured, int64]{
		Name: v1alpha1.DebuggingConfigurationName,
		Reduce: func(configuration *unstructured.Unstructured) int64 {
			verbosity, _, _ := unstructured.NestedInt64(configuration.Object, "spec", string(component))
			return verbosity
		},
		Listed:  func(found []int64, _ string) { set(append(found, 0)[0]) },
		Changed: set,
		Deleted: func(int64) { set(0) },
	})
}
