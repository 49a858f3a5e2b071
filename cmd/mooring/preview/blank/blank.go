// Package blank is a cluster that holds nothing, and that answers from memory.
// With it, the hub's own code renders where there is no API server to ask.
package blank

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
)

type server struct {
	version   string
	resources map[schema.GroupVersion][]metav1.APIResource
}

// Config returns the configuration of a blank cluster. It serves the built-in APIs
// of a Kubernetes version, and the further ones, each group/version or group/version/Kind.
func Config(kubeVersion string, apis []string) (*rest.Config, error) {
	parsed, err := utilversion.ParseSemantic(kubeVersion)
	if err != nil {
		parsed, err = utilversion.ParseSemantic(kubeVersion + ".0")
	}
	if err != nil {
		return nil, fmt.Errorf("--kube-version %q is not a version such as 1.34 or v1.34.2", kubeVersion)
	}
	s := &server{version: "v" + parsed.String(), resources: builtIn(parsed)}
	for _, api := range apis {
		if err := s.add(strings.TrimSpace(api)); err != nil {
			return nil, err
		}
	}
	return &rest.Config{Host: "http://offline.invalid", QPS: -1, WrapTransport: func(http.RoundTripper) http.RoundTripper { return s }}, nil
}

// add lists a kind without verbs: that it exists is known, and its scope is not.
func (s *server) add(api string) error {
	name, kind := api, "List"
	if slash := strings.LastIndexByte(api, '/'); slash > 0 && strings.ToLower(api[slash:]) != api[slash:] {
		name, kind = api[:slash], api[slash+1:]
	}
	groupVersion, err := schema.ParseGroupVersion(name)
	if err != nil || !strings.HasPrefix(groupVersion.Version, "v") || groupVersion.Group == "" && groupVersion.Version != "v1" {
		return fmt.Errorf("--api-versions %q is neither group/version nor group/version/Kind", api)
	}
	if !slices.ContainsFunc(s.resources[groupVersion], func(known metav1.APIResource) bool { return known.Kind == kind }) {
		s.resources[groupVersion] = append(s.resources[groupVersion], metav1.APIResource{Name: strings.ToLower(kind) + "s", Kind: kind, Namespaced: true})
	}
	return nil
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	response := &http.Response{StatusCode: http.StatusOK, Request: request, Header: http.Header{"Content-Type": {"application/json"}}}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	if request.URL.Query().Get("watch") == "true" {
		events, end := io.Pipe()
		context.AfterFunc(request.Context(), func() { _ = end.Close() })
		response.Body = events
		return response, nil
	}
	answer := s.answer(request.URL.Path)
	if answer == nil {
		response.StatusCode = http.StatusNotFound
		answer = metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
			Status:   metav1.StatusFailure, Reason: metav1.StatusReasonNotFound, Code: http.StatusNotFound, Message: "there is no cluster to ask",
		}
	}
	body, err := json.Marshal(answer)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}

// answer returns nil for what does not exist.
func (s *server) answer(path string) any {
	named := func(kind, name string) metav1.PartialObjectMetadata {
		return metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}, ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	switch path {
	case "/version":
		return version.Info{GitVersion: s.version}
	case "/api":
		return metav1.APIVersions{Versions: []string{"v1"}}
	case "/apis":
		return s.groups()
	case "/apis/authorization.k8s.io/v1/subjectaccessreviews":
		return authorizationv1.SubjectAccessReview{
			TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SubjectAccessReview"},
			Status:   authorizationv1.SubjectAccessReviewStatus{Allowed: true},
		}
	// A new connection looks for these two.
	case "/api/v1/namespaces/kube-system":
		return named("Namespace", metav1.NamespaceSystem)
	case "/api/v1/namespaces/default/services/kubernetes":
		return named("Service", "kubernetes")
	}
	parts := strings.Split(strings.Replace(path, "/api/", "/apis//", 1), "/")
	if len(parts) < 4 {
		return nil
	}
	groupVersion, rest := schema.GroupVersion{Group: parts[2], Version: parts[3]}, parts[4:]
	resources, served := s.resources[groupVersion]
	if served && len(rest) == 0 {
		return metav1.APIResourceList{GroupVersion: groupVersion.String(), APIResources: resources}
	}
	if len(rest) == 3 && rest[0] == "namespaces" {
		rest = rest[2:]
	}
	for _, resource := range resources {
		if len(rest) == 1 && resource.Name == rest[0] {
			return metav1.PartialObjectMetadataList{
				TypeMeta: metav1.TypeMeta{APIVersion: groupVersion.String(), Kind: resource.Kind + "List"},
				ListMeta: metav1.ListMeta{ResourceVersion: "1"}, Items: []metav1.PartialObjectMetadata{},
			}
		}
	}
	return nil
}

func (s *server) groups() (list metav1.APIGroupList) {
	versions := map[string][]metav1.GroupVersionForDiscovery{}
	for served := range s.resources {
		versions[served.Group] = append(versions[served.Group], metav1.GroupVersionForDiscovery{GroupVersion: served.String(), Version: served.Version})
	}
	delete(versions, "")
	for name, all := range versions {
		list.Groups = append(list.Groups, metav1.APIGroup{Name: name, Versions: all, PreferredVersion: all[0]})
	}
	return list
}
