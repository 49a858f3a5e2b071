package feed

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

type refusingHub struct{ client.WithWatch }

func (refusingHub) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role"))
}

func TestWhatAListLacksIsGone(t *testing.T) {
	g := NewWithT(t)
	a, b := &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: "b"}}
	var last Changes
	var tried, denied error
	s := &source{hub: refusingHub{}, Feed: Feed{
		Empty: &v1alpha1.ClusterProfileList{}, Changed: func(changes Changes) { last = changes }, Tried: func(err error) { tried = err },
	}}

	s.replace([]client.Object{a, b})
	s.replace([]client.Object{b})
	g.Expect(last).To(Equal(Changes{{Name: "a"}: nil, {Name: "b"}: b}))

	_, err := s.List(t.Context(), metav1.ListOptions{})
	g.Expect(tried).To(MatchError(err))
	g.Expect(last).To(HaveLen(2), "a refusal alone takes nothing away")

	s.Denied = func(err error) { denied = err }
	_, err = s.List(t.Context(), metav1.ListOptions{})
	g.Expect(denied).To(MatchError(err))
	g.Expect(last).To(Equal(Changes{{Name: "b"}: nil}))
}
