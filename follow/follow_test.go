package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// server is a client whose faults a test decides.
type server struct {
	// mu orders what a test does before a timer fires and what the stream does after.
	mu sync.Mutex

	listErr error
	list    metav1.PartialObjectMetadataList
	watcher *watch.FakeWatcher
	lists   []metav1.ListOptions
	watches []metav1.ListOptions
}

func (s *server) List(_ context.Context, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lists = append(s.lists, options)
	return s.list.DeepCopy(), s.listErr
}

func (s *server) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches, s.watcher = append(s.watches, options), watch.NewFake()
	return s.watcher, nil
}

func (s *server) holds(resourceVersion string, names ...string) {
	s.list = metav1.PartialObjectMetadataList{ListMeta: metav1.ListMeta{ResourceVersion: resourceVersion}}
	for _, name := range names {
		s.list.Items = append(s.list.Items, *object(name, resourceVersion))
	}
}

func object(name, resourceVersion string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: resourceVersion}}
}

type stream = Stream[*metav1.PartialObjectMetadata, string]

// start follows the server until the test ends. after lets time pass, and returns all that the stream has heard.
func start(t *testing.T, s *server, edits ...func(*stream)) (after func(time.Duration) []string) {
	t.Helper()
	var heard []string
	hear := func(what string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		heard = append(heard, what)
	}
	followed := stream{
		Labels: "a=b", Name: "n",
		Reduce:  (*metav1.PartialObjectMetadata).GetName,
		Listed:  func(names []string, at string) { hear(fmt.Sprint("listed ", names, " at ", at)) },
		Changed: func(name string) { hear("changed " + name) },
		Deleted: func(name string) { hear("deleted " + name) },
		Failed:  func(error) { hear("failed") },
	}
	for _, edit := range edits {
		edit(&followed)
	}
	go Run(t.Context(), s, followed)
	snapshot := func() []string {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.Clone(heard)
	}
	return func(fakeTime time.Duration) []string {
		snapshot()
		<-time.After(fakeTime)
		synctest.Wait()
		return snapshot()
	}
}

func TestRunListsAfreshAfterAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s := NewWithT(t), &server{}
		s.holds("5", "a", "b")
		after := start(t, s)
		after(time.Second)

		s.watcher.Add(object("c", "6"))
		s.watcher.Modify(object("a", "7"))
		s.watcher.Delete(object("b", "8"))
		s.holds("20", "c")
		s.watcher.Error(&apierrors.NewResourceExpired("too old").ErrStatus)

		g.Expect(after(time.Second)).To(HaveExactElements("listed [a b] at 5", "changed c", "changed a", "deleted b", "listed [c] at 20"))
		g.Expect(s.lists).To(HaveEach(HaveField("ResourceVersion", "")), "no list may come from a cache")
		g.Expect(s.watches).To(HaveExactElements(HaveField("ResourceVersion", "5"), HaveField("ResourceVersion", "20")))
		g.Expect(append(s.lists, s.watches...)).To(HaveEach(And(HaveField("LabelSelector", "a=b"), HaveField("FieldSelector", "metadata.name=n"))))
	})
}

func TestRunResumesAClosedWatchWithoutAList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s := NewWithT(t), &server{}
		s.holds("5")
		after := start(t, s)
		after(time.Hour)

		s.watcher.Add(object("a", "6"))
		s.watcher.Stop()

		g.Expect(after(time.Second)).To(HaveExactElements("listed [] at 5", "changed a"))
		g.Expect(s.watches).To(HaveExactElements(HaveField("ResourceVersion", "5"), HaveField("ResourceVersion", "6")))
	})
}

func TestRunOutlastsRefusalsAtABoundedPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s := NewWithT(t), &server{listErr: errors.New("forbidden")}
		s.holds("5", "a")
		after := start(t, s)

		g.Expect(after(time.Hour)).To(HaveEach("failed"))
		g.Expect(len(s.lists)).To(BeNumerically("<", 400))

		s.listErr = nil
		g.Expect(after(15 * time.Second)).To(ContainElement("listed [a] at 5"))
	})
}

func TestNewer(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"10", "9", true}, {"9", "10", false}, {"7", "7", false},
		{"1", "", true}, {"", "1", false}, {"", "", false}, {"x", "1", false},
		{"100000000000000000000", "99999999999999999999", true},
	} {
		if got := Newer(c.a, c.b); got != c.want {
			t.Errorf("Newer(%q, %q) = %v", c.a, c.b, got)
		}
	}
}

func TestAnUnlistedStreamListsOnlyAfterAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s := NewWithT(t), &server{}
		s.holds("5", "b")
		after := start(t, s, func(followed *stream) { followed.From = Unlisted })
		after(time.Second)

		s.watcher.Add(object("a", "4"))
		g.Expect(after(time.Minute)).To(HaveExactElements("changed a"))
		g.Expect(s.lists).To(BeEmpty())

		s.watcher.Stop()
		g.Expect(after(time.Second)).To(HaveExactElements("changed a", "listed [b] at 5"), "a may have gone in the gap")
	})
}

func TestAStreamGoesOnFromTheCallersListUntilThereIsAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s := NewWithT(t), &server{}
		s.holds("9", "b")
		after := start(t, s, func(followed *stream) { followed.From = "3" })
		after(time.Second)

		s.watcher.Add(object("a", "4"))
		after(time.Minute)
		s.watcher.Stop()
		g.Expect(after(time.Second)).To(HaveExactElements("changed a"))
		g.Expect(s.lists).To(BeEmpty(), "a watch that has had its time is no gap")
		g.Expect(s.watches).To(HaveExactElements(HaveField("ResourceVersion", "3"), HaveField("ResourceVersion", "4")))

		s.watcher.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
		g.Expect(after(time.Second)).To(HaveExactElements("changed a", "listed [b] at 9"))
	})
}
