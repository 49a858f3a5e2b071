package command

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// completionTimeout is how long a shell may hang on each request to a cluster that does not answer.
const completionTimeout = 3 * time.Second

const kindCluster = "WorkloadCluster"

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // It fails only for a flag that does not exist.
}

// byPosition completes each argument in its own way, and none beyond them.
func byPosition(completers ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(completers) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completers[len(args)](cmd, args, prefix)
	}
}

func offer(names, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
	names = slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, prefix) || slices.Contains(given, name) || terminal.Word(name) != name
	})
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

// ask offers what the management cluster answers, and nothing if it does not.
func (m management) ask(cmd *cobra.Command, given []string, prefix string, names func(context.Context, find.Hub) []string) ([]string, cobra.ShellCompDirective) {
	hub, err := m.openWith(func(config *rest.Config) { config.Timeout = completionTimeout })
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return offer(names(cmd.Context(), hub), given, prefix)
}

func (m management) completeProfiles(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return m.ask(cmd, args, prefix, func(ctx context.Context, hub find.Hub) []string {
		return append(namesOf(ctx, hub, v1alpha1.KindClusterProfile), namesOf(ctx, hub, v1alpha1.KindProfile)...)
	})
}

func (m management) completeClusters(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return m.ask(cmd, args, prefix, func(ctx context.Context, hub find.Hub) []string { return namesOf(ctx, hub, kindCluster) })
}

// completeNamespaces offers those that have clusters, which needs no right to list namespaces.
func (m management) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return m.ask(cmd, nil, prefix, func(ctx context.Context, hub find.Hub) (namespaces []string) {
		hub.Narrowed = false
		for _, cluster := range visible(ctx, hub, kindCluster) {
			namespaces = append(namespaces, cluster.Namespace)
		}
		return namespaces
	})
}

func (m management) completeApprovals(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return m.ask(cmd, nil, prefix, func(ctx context.Context, hub find.Hub) []string {
		profile, err := hub.ProfileToChange(ctx, args[0])
		if err != nil {
			return nil
		}
		return profile.Status.AwaitingApproval
	})
}

func (m management) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	config, _ := m.flags.ToRawKubeConfigLoader().RawConfig() // A kubeconfig that does not load has none.
	return offer(slices.Collect(maps.Keys(config.Contexts)), nil, prefix)
}

// namesOf leaves out the namespace where a bare name is understood.
func namesOf(ctx context.Context, hub find.Hub, kind string) (names []string) {
	for _, object := range visible(ctx, hub, kind) {
		key := client.ObjectKeyFromObject(&object)
		if key.Namespace == hub.Namespace {
			key.Namespace = ""
		}
		names = append(names, find.Name(key))
	}
	return names
}

func visible(ctx context.Context, hub find.Hub, kind string) []metav1.PartialObjectMetadata {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion().WithKind(kind + "List"))
	if hub.Narrowed || apierrors.IsForbidden(hub.List(ctx, list)) {
		_ = hub.List(ctx, list, client.InNamespace(hub.Namespace)) // A failure leaves the list empty.
	}
	return list.Items
}
