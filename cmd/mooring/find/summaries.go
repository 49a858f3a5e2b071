package find

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
)

// largeFleet is the number of ClusterSummaries from which a list from etcd takes a noticeable time.
const largeFleet = 500

// Glance returns the options for a list that need not be exact. Where the namespace, or else the fleet, is
// large, they ask for the API server's cache, which may be a moment behind. An exact list can have
// the server decode every object from etcd, whatever the selector, which takes seconds.
func (h Hub) Glance(ctx context.Context, namespace string) metav1.ListOptions {
	var page v1alpha1.ClusterSummaryList
	// A failure is left for the list itself to report.
	if h.List(ctx, &page, client.InNamespace(namespace), client.Limit(1)) == nil && ptr.Deref(page.RemainingItemCount, 0) >= largeFleet {
		return metav1.ListOptions{ResourceVersion: "0"}
	}
	return metav1.ListOptions{}
}

// Summaries returns all of a profile's ClusterSummaries, at a Glance.
func (h Hub) Summaries(ctx context.Context, profile types.NamespacedName) ([]*v1alpha1.ClusterSummary, error) {
	return h.summariesIn(ctx, profile.Namespace, profile, h.Glance(ctx, profile.Namespace))
}

// ExactSummaries is Summaries for a caller that must see a write that has just been made.
func (h Hub) ExactSummaries(ctx context.Context, profile types.NamespacedName) ([]*v1alpha1.ClusterSummary, error) {
	return h.summariesIn(ctx, profile.Namespace, profile, metav1.ListOptions{})
}

func (h Hub) summariesIn(ctx context.Context, namespace string, profile types.NamespacedName, options metav1.ListOptions) ([]*v1alpha1.ClusterSummary, error) {
	options.LabelSelector = v1alpha1.ProfileLabel + "=" + profile.Name
	summaries, err := h.ListSummaries(ctx, namespace, options)
	// A ClusterProfile and a Profile of one name share the label.
	return slices.DeleteFunc(summaries, func(summary *v1alpha1.ClusterSummary) bool { return summary.ProfileKey() != profile }), err
}

// Summary returns a profile's ClusterSummary for one cluster, or nil if it has none.
func (h Hub) Summary(ctx context.Context, profile types.NamespacedName, cluster *v1alpha1.WorkloadCluster) (*v1alpha1.ClusterSummary, error) {
	summary := &v1alpha1.ClusterSummary{}
	key := client.ObjectKey{Namespace: cluster.Namespace, Name: match.SummaryName(v1alpha1.ProfileID(profile), cluster.Name)}
	switch err := h.Get(ctx, key, summary); {
	case client.IgnoreNotFound(err) != nil:
		return nil, fmt.Errorf("cannot read ClusterSummary %s: %w", key, err)
	case summary.ProfileKey() != profile: // One that was not found has none.
		return nil, nil
	}
	return summary, nil
}

// ListSummaries lists the ClusterSummaries of a namespace or, without one, of all.
func (h Hub) ListSummaries(ctx context.Context, namespace string, options metav1.ListOptions) (summaries []*v1alpha1.ClusterSummary, err error) {
	body, err := h.streamSummaries(ctx, namespace, options)
	if err == nil {
		defer func() { _ = body.Close() }()
		summaries, err = decodeSummaries(body)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list ClusterSummaries: %w", err)
	}
	return summaries, nil
}

func (h Hub) streamSummaries(ctx context.Context, namespace string, options metav1.ListOptions) (io.ReadCloser, error) {
	config := rest.CopyConfig(h.Config)
	config.APIPath, config.GroupVersion = "/apis", new(v1alpha1.GroupVersion())
	config.NegotiatedSerializer = serializer.NewCodecFactory(h.Scheme()).WithoutConversion()
	api, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return api.Get().NamespaceIfScoped(namespace, namespace != "").Resource("clustersummaries").
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).SetHeader("Accept", "application/json").Stream(ctx)
}

// decodeSummaries decodes each summary as it arrives, while the server still encodes the
// next. The usual client waits for the last byte, and then parses everything twice.
func decodeSummaries(list io.Reader) (summaries []*v1alpha1.ClusterSummary, err error) {
	decoder := json.NewDecoder(list)
	skip := func() {
		if err == nil {
			_, err = decoder.Token()
		}
	}
	for skip(); err == nil && decoder.More(); {
		var field json.Token
		if field, err = decoder.Token(); err != nil {
			break
		}
		if field != "items" {
			err = decoder.Decode(&json.RawMessage{})
			continue
		}
		for skip(); err == nil && decoder.More(); {
			summary := &v1alpha1.ClusterSummary{}
			err = decoder.Decode(summary)
			summary.ManagedFields = nil
			summaries = append(summaries, summary)
		}
		skip()
	}
	skip() // Without its closing brace, the list was cut short.
	if err != nil {
		return nil, err
	}
	return summaries, nil
}
