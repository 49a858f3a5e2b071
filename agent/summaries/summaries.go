// Package summaries is the client for ResourceSummaries that the hub and the agent share.
//
// A report of drift crosses it twice on its way to a repair, inside a summary of several
// kilobytes. client-go would read each such event seven times over, and this reads it twice.
package summaries

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"mooring.dev/mooring/api/v1alpha1"
)

const metadataOnly = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

// Client reads and writes the summaries of one namespace.
type Client struct {
	// REST may be that of any API group.
	REST      rest.Interface
	Namespace string
}

func (c Client) request(verb string, options runtime.Object) *rest.Request {
	return c.REST.Verb(verb).AbsPath("/apis", v1alpha1.GroupVersion().String()).Namespace(c.Namespace).Resource("resourcesummaries").
		SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		SetHeader("Accept", runtime.ContentTypeJSON)
}

func answer[T any](ctx context.Context, request *rest.Request) (decoded T, err error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return decoded, err
	}
	body, _ := result.Raw() // Its error is the one above.
	err = json.Unmarshal(body, &decoded)
	return decoded, err
}

// received is a summary as it arrives, or else the Status that ends a watch.
type received struct {
	v1alpha1.ResourceSummary
	Status json.RawMessage `json:"status"`

	Code    int32               `json:"code"`
	Reason  metav1.StatusReason `json:"reason"`
	Message string              `json:"message"`
}

// summary takes a status that cannot be read for none, so that it cannot hide the inventory.
func (r *received) summary() *v1alpha1.ResourceSummary {
	if json.Unmarshal(r.Status, &r.ResourceSummary.Status) != nil {
		r.ResourceSummary.Status = v1alpha1.ResourceSummaryStatus{}
	}
	return &r.ResourceSummary
}

// List returns a page of summaries.
func (c Client) List(ctx context.Context, options metav1.ListOptions) (*v1alpha1.ResourceSummaryList, error) {
	page, err := answer[struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []received      `json:"items"`
	}](ctx, c.request(http.MethodGet, &options))
	list := &v1alpha1.ResourceSummaryList{ListMeta: page.Metadata}
	for i := range page.Items {
		list.Items = append(list.Items, *page.Items[i].summary())
	}
	return list, err
}

// Watch follows the summaries.
func (c Client) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	body, err := c.request(http.MethodGet, &options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	return watch.NewStreamWatcher(events{body, json.NewDecoder(body)},
		apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

type events struct {
	body    io.Closer
	decoder *json.Decoder
}

func (e events) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object received        `json:"object"`
	}
	if err := e.decoder.Decode(&event); err != nil {
		return "", nil, err
	}
	if failure := &event.Object; event.Type == watch.Error {
		return event.Type, &metav1.Status{Status: metav1.StatusFailure, Code: failure.Code, Reason: failure.Reason, Message: failure.Message}, nil
	}
	return event.Type, event.Object.summary(), nil
}

func (e events) Close() { _ = e.body.Close() }

func encode(summary v1alpha1.ResourceSummary) []byte {
	summary.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion().String(), Kind: "ResourceSummary"}
	body, _ := json.Marshal(summary) // Our own types always encode.
	return body
}

// Report replaces the status of a summary that still has the UID and resourceVersion given, and returns
// its next resourceVersion. An update that leaves out the spec costs the API server far less than a patch.
func (c Client) Report(ctx context.Context, seen metav1.ObjectMeta, status v1alpha1.ResourceSummaryStatus) (string, error) {
	written, err := answer[metav1.PartialObjectMetadata](ctx, c.request(http.MethodPut, &metav1.UpdateOptions{FieldManager: v1alpha1.AgentName}).
		Name(seen.Name).SubResource("status").SetHeader("Accept", metadataOnly).SetHeader("Content-Type", runtime.ContentTypeJSON).
		Body(encode(v1alpha1.ResourceSummary{ObjectMeta: seen, Status: status})))
	return written.ResourceVersion, err
}

// Apply writes a summary's spec and labels, whether it exists or not.
func (c Client) Apply(ctx context.Context, summary v1alpha1.ResourceSummary) (*v1alpha1.ResourceSummary, error) {
	return c.patch(ctx, summary, types.ApplyPatchType, &metav1.PatchOptions{FieldManager: v1alpha1.FieldManager, Force: new(true)})
}

// Rewrite is Apply for a summary that is thought to exist. It clears managedFields,
// after which the API server stops keeping them, and each report costs it less.
func (c Client) Rewrite(ctx context.Context, summary v1alpha1.ResourceSummary) (*v1alpha1.ResourceSummary, error) {
	cleared := summary
	cleared.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	written, err := c.patch(ctx, cleared, types.MergePatchType, &metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
	if apierrors.IsNotFound(err) {
		return c.Apply(ctx, summary)
	}
	return written, err
}

func (c Client) patch(ctx context.Context, summary v1alpha1.ResourceSummary, how types.PatchType, options *metav1.PatchOptions) (*v1alpha1.ResourceSummary, error) {
	written, err := answer[received](ctx, c.request(http.MethodPatch, options).Name(summary.Name).SetHeader("Content-Type", string(how)).Body(encode(summary)))
	return written.summary(), err
}

// Delete removes a summary.
func (c Client) Delete(ctx context.Context, name string) error {
	return c.request(http.MethodDelete, &metav1.DeleteOptions{}).Name(name).Do(ctx).Error()
}
