package source

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/tenant"
	"mooring.dev/mooring/test/servers"
)

const patience = 20 * time.Second

type texts = map[string]string

// rig is a store, and users who look again only when it wakes them.
type rig struct {
	*WithT
	t       *testing.T
	store   *Store
	secrets sync.Map
	wakes   sync.Map
}

func newRig(t *testing.T) *rig { return newRigWith(t, Config{}) }

func newRigWith(t *testing.T, config Config) *rig {
	r := &rig{WithT: NewWithT(t), t: t}
	r.SetDefaultEventuallyTimeout(patience)
	config.Live, config.Wake = secretReader{secrets: &r.secrets}, func(user User) { r.bell(user) <- struct{}{} }
	r.store = NewStore(t.Context(), config)
	r.store.rangeInterval = minInterval
	return r
}

func (r *rig) bell(user User) chan struct{} {
	bell, _ := r.wakes.LoadOrStore(user, make(chan struct{}, 1000))
	return bell.(chan struct{})
}

type secretReader struct {
	client.Reader
	secrets *sync.Map
}

func (s secretReader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	data, found := s.secrets.Load(key.String())
	if !found {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	into.(*corev1.Secret).Data = data.(map[string][]byte)
	return nil
}

// secret writes a Secret in the namespace that users read from.
func (r *rig) secret(name string, data texts) *v1alpha1.SecretRef {
	r.secrets.Store("fleet/"+name, contentOf(data).Files)
	for _, user := range r.store.Changed(Ref{v1alpha1.KindSecret, "fleet", name}) {
		r.store.config.Wake(user)
	}
	return &v1alpha1.SecretRef{Name: name}
}

type user struct {
	*rig
	User
	read    func(*Reading) (*Content, error)
	account tenant.Account
}

func (r *rig) user(read func(*Reading) (*Content, error)) *user {
	id := User{ObjectKey: client.ObjectKey{Name: rand.Text()}}
	return &user{rig: r, User: id, read: read}
}

func (r *rig) fetcher(ref v1alpha1.SourceRef) *user {
	return r.user(func(reading *Reading) (*Content, error) { return reading.Fetch(r.t.Context(), ref, "fleet") })
}

func (r *rig) installer(chart v1alpha1.HelmChart) *user {
	return r.user(func(reading *Reading) (*Content, error) { return reading.Chart(r.t.Context(), chart, "fleet") })
}

func (u *user) pass() (*Content, error) {
	for len(u.bell(u.User)) > 0 {
		<-u.bell(u.User)
	}
	reading := u.store.BeginAs(u.User, u.account)
	defer reading.End()
	return u.read(reading)
}

// until makes a pass, and another on each wake, until it is content.
func (u *user) until(done func(*Content, error) bool) (*Content, error) {
	u.t.Helper()
	deadline := time.After(patience)
	for {
		content, err := u.pass()
		if done(content, err) {
			return content, err
		}
		select {
		case <-u.bell(u.User):
		case <-deadline:
			u.t.Fatalf("not woken again after %v, with the error %v", textsOf(content), err)
		}
	}
}

func (u *user) first() (*Content, error) {
	u.t.Helper()
	return u.until(func(_ *Content, err error) bool { return !errors.Is(err, ErrPending) })
}

// content is the first outcome, which must be good.
func (u *user) content() *Content {
	u.t.Helper()
	content, err := u.first()
	u.Expect(err).NotTo(HaveOccurred())
	return content
}

// failure is the first outcome's error.
func (u *user) failure() error {
	u.t.Helper()
	_, err := u.first()
	return err
}

func (u *user) awaitFiles(want texts) *Content {
	u.t.Helper()
	content, _ := u.until(func(content *Content, err error) bool { return err == nil && maps.Equal(textsOf(content), want) })
	return content
}

func (u *user) awaitError(matcher types.GomegaMatcher) {
	u.t.Helper()
	_, _ = u.until(func(_ *Content, err error) bool {
		matches, _ := matcher.Match(err)
		return err != nil && matches
	})
}

func beProblem(sort problem.Sort, reason, text string) types.GomegaMatcher {
	return And(HaveOccurred(), Not(MatchError(ErrMissing)), WithTransform(problem.From,
		And(HaveField("Message", ContainSubstring(text)), HaveField("Sort", sort), HaveField("Reason", reason))))
}

func beUnavailable(text string) types.GomegaMatcher {
	return beProblem(problem.Retry, v1alpha1.ReasonSourceUnavailable, text)
}

func beInvalid(text string) types.GomegaMatcher {
	return beProblem(problem.Stalled, v1alpha1.ReasonInvalidSource, text)
}

func contentOf(files texts) *Content {
	data := map[string][]byte{}
	for name, text := range files {
		data[name] = []byte(text)
	}
	return NewContent(data)
}

func textsOf(content *Content) texts {
	if content == nil {
		return nil
	}
	files := texts{}
	for name, data := range content.Files {
		files[name] = string(data)
	}
	return files
}

func merged(all ...texts) texts {
	files := texts{}
	for _, more := range all {
		maps.Copy(files, more)
	}
	return files
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func started[S interface{ Close() }](r *rig, server S) S {
	r.t.Cleanup(server.Close)
	return server
}

func (r *rig) files(options servers.Options) *servers.Files {
	return started(r, servers.NewFiles(options))
}

func (r *rig) git(options servers.Options) *servers.Git {
	return started(r, must(servers.NewGit(options)))
}

func (r *rig) registry(options servers.Options) *servers.Registry {
	return started(r, servers.NewRegistry(options))
}

func (r *rig) repository(options servers.Options, charts ...texts) *servers.ChartRepository {
	repository := started(r, servers.NewChartRepository(options))
	for _, chart := range charts {
		r.Expect(repository.Add(chart)).To(Succeed())
	}
	return repository
}

func often() v1alpha1.Polling {
	return v1alpha1.Polling{Interval: &metav1.Duration{Duration: minInterval}}
}

func urlRef(address string, secret *v1alpha1.SecretRef) v1alpha1.SourceRef {
	return v1alpha1.SourceRef{RemoteURL: &v1alpha1.RemoteURL{URL: address, SecretRef: secret, Polling: often()}}
}

func plainRef(address string) v1alpha1.SourceRef {
	ref := urlRef(address, nil)
	ref.RemoteURL.PlainHTTP = true
	return ref
}

func gitRef(address, ref string, secret *v1alpha1.SecretRef) v1alpha1.SourceRef {
	return v1alpha1.SourceRef{Git: &v1alpha1.GitSource{URL: address, Ref: ref, SecretRef: secret, Polling: often()}}
}

// awaitPolls returns once at least one more poll has begun and ended.
func (r *rig) awaitPolls(server *servers.Server, part string) {
	r.t.Helper()
	before := server.Count(part)
	r.Eventually(server.Count).WithArguments(part).Should(BeNumerically(">=", before+2))
}

func (r *rig) room() int64 {
	r.store.quota.mu.Lock()
	defer r.store.quota.mu.Unlock()
	return r.store.quota.free
}
