// Package capi mirrors each Cluster API Cluster as a WorkloadCluster.
package capi

import (
	"context"
	"flag"

	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Setup adds the mirror to a manager whose cache holds every WorkloadCluster.
func Setup(context.Context, manager.Manager, dynamic.Interface, Options) error { return nil }

// Options are the mirror's settings.
type Options struct{}

// Bind defines a flag for each option.
func (*Options) Bind(*flag.FlagSet) {}
