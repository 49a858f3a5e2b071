package source

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source/remote"
	"mooring.dev/mooring/test/servers"
)

func TestDownloadedForms(t *testing.T) {
	r := newRig(t)
	server := r.files(servers.Options{})
	for _, c := range []struct {
		name string
		body []byte
		want texts
	}{
		{"a.json", []byte("{}"), texts{"a.json": "{}"}},
		{"latest", []byte("a: 1"), texts{"latest.yaml": "a: 1"}},
		{"a.yml.gz", servers.Gzip([]byte("a: 1")), texts{"a.yml": "a: 1"}},
		{"bundle", servers.Archive(texts{"x/a.yaml": "a: 1"}), texts{"x/a.yaml": "a: 1"}},
	} {
		content := r.fetcher(urlRef(server.Put(c.name, c.body), nil)).content()
		r.Expect(textsOf(content)).To(Equal(c.want))
		r.Expect(content.Version).To(Equal(servers.Digest(c.body)))
	}
}

func TestOneDownloadServesEveryUserAndNobodyWaits(t *testing.T) {
	r := newRig(t)
	server := r.files(servers.Options{})
	ref := v1alpha1.SourceRef{RemoteURL: &v1alpha1.RemoteURL{URL: server.Put("a.yaml", []byte("a: 1"))}}
	server.Fail(servers.Hang)
	var users []*user
	for i := range 20 {
		users = append(users, r.fetcher(ref))
		r.Expect(users[i].pass()).Error().To(MatchError(ErrPending))
	}
	server.Fail(servers.None)
	for _, u := range users {
		r.Eventually(r.bell(u.User)).Should(Receive())
		r.Expect(u.pass()).To(BeIdenticalTo(users[0].content()))
	}
	r.Expect(server.Count("")).To(Equal(1))
}

func TestUsersAreWokenOnlyByChange(t *testing.T) {
	r := newRig(t)
	server := r.files(servers.Options{})
	u := r.fetcher(urlRef(server.Put("a.yaml", []byte("a: 1")), nil))
	before := u.content()
	r.awaitPolls(server.Server, "")
	r.Expect(u.pass()).To(BeIdenticalTo(before))
	r.awaitPolls(server.Server, "")
	r.Expect(r.bell(u.User)).To(BeEmpty())

	server.Put("a.yaml", []byte("a: 2"))
	u.awaitFiles(texts{"a.yaml": "a: 2"})

	server.Fail(servers.Unavailable)
	u.awaitError(beUnavailable("503"))
	r.awaitPolls(server.Server, "")
	r.Expect(r.bell(u.User)).To(BeEmpty())
}

func TestAnOutageIsNeverEmptyContent(t *testing.T) {
	files := texts{"a.yaml": strings.Repeat("a: 1\n---\n", 50)}
	sources := map[string]func(*rig) (*servers.Server, v1alpha1.SourceRef){
		"HTTP": func(r *rig) (*servers.Server, v1alpha1.SourceRef) {
			server := r.files(servers.Options{})
			return server.Server, urlRef(server.Put("a.yaml", []byte(files["a.yaml"])), nil)
		},
		"OCI": func(r *rig) (*servers.Server, v1alpha1.SourceRef) {
			server := r.registry(servers.Options{})
			must(server.PushArtifact("app", "v1", files))
			return server.Server, plainRef(server.Address("app:v1"))
		},
		"Git": func(r *rig) (*servers.Server, v1alpha1.SourceRef) {
			server := r.git(servers.Options{})
			must(server.Commit(files))
			return server.Server, gitRef(server.RepositoryURL, "", nil)
		},
	}
	faults := map[string]servers.Fault{"503": servers.Unavailable, "404": servers.NotFound, "a web page": servers.WebPage, "a cut-off body": servers.CutOff}
	for sort, start := range sources {
		for name, fault := range faults {
			t.Run(sort+" with "+name, func(t *testing.T) {
				t.Parallel()
				r := newRig(t)
				server, ref := start(r)
				server.Fail(fault)
				u := r.fetcher(ref)
				r.Expect(u.failure()).To(beUnavailable(Describe(ref, "")))
				server.Fail(servers.None)
				u.awaitFiles(files)
			})
		}
	}
}

func TestAnOutageAfterGoodContentIsAnError(t *testing.T) {
	r := newRig(t)
	server := r.files(servers.Options{})
	u := r.fetcher(urlRef(server.Put("a.yaml", []byte("a: 1\n---\nb: 2\n")), nil))
	good := u.content()
	for text, fault := range map[string]servers.Fault{"503": servers.Unavailable, "web page": servers.WebPage, "cut off": servers.CutOff} {
		server.Fail(fault)
		u.awaitError(beUnavailable(text))
	}
	server.Fail(servers.None)
	r.Expect(u.awaitFiles(textsOf(good))).To(BeIdenticalTo(good))
}

func TestResponsesThatAreRefused(t *testing.T) {
	r := newRig(t)
	server := r.files(servers.Options{})
	huge := server.Handle("huge", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(remote.MaxDownload+1))
	}))
	r.Expect(r.fetcher(urlRef(huge, nil)).failure()).To(beInvalid("128 MiB"))

	unframed := server.Handle("unframed", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Transfer-Encoding", "identity")
		_, _ = io.WriteString(w, "a: 1")
	}))
	r.Expect(r.fetcher(urlRef(unframed, nil)).failure()).To(beUnavailable("no length"))

	secure := r.files(servers.Options{TLS: true})
	downgrade := secure.Handle("a", http.RedirectHandler(server.Put("a", nil), http.StatusFound))
	r.Expect(r.fetcher(urlRef(downgrade, r.secret("ca", texts{"caFile": secure.CA()}))).failure()).To(beUnavailable("HTTPS to HTTP"))
}

func TestTLSIsVerified(t *testing.T) {
	r := newRig(t)
	server := r.files(servers.Options{TLS: true})
	address := server.Put("a.yaml", []byte("a: 1"))
	r.fetcher(urlRef(address, r.secret("ca", texts{"caFile": server.CA()}))).content()
	insecure := urlRef(address, nil)
	insecure.RemoteURL.InsecureSkipTLSVerify = true
	r.fetcher(insecure).content()
	r.Expect(r.fetcher(urlRef(address, nil)).failure()).To(beUnavailable("certificate"))
	r.Expect(r.fetcher(urlRef(address, r.secret("junk", texts{"caFile": "junk"}))).failure()).To(beInvalid("PEM"))
}

func TestCredentialsServeOnlyTheirOwner(t *testing.T) {
	r := newRig(t)
	server := r.files(servers.Options{Username: "me", Password: "right-secret", Token: "token-secret"})
	address := server.Put("a.yaml", []byte("a: 1"))
	login := texts{"username": "me", "password": "right-secret"}
	owner := r.fetcher(urlRef(address, r.secret("owner", login)))
	r.Expect(owner.content()).To(BeIdenticalTo(r.fetcher(urlRef(address, r.secret("copy", login))).content()))
	r.fetcher(urlRef(address, r.secret("token", texts{"token": "token-secret\n"}))).content()

	r.Expect(r.fetcher(urlRef(address, nil)).failure()).To(beUnavailable("401"))
	stranger := r.fetcher(urlRef(address, r.secret("stranger", texts{"token": "wrong-secret"})))
	r.Expect(stranger.failure()).To(And(beUnavailable("401"), Not(MatchError(ContainSubstring("secret")))))
	r.secret("stranger", login)
	stranger.awaitFiles(texts{"a.yaml": "a: 1"})

	absent := r.fetcher(urlRef(address, &v1alpha1.SecretRef{Name: "absent"}))
	r.Expect(absent.failure()).To(beProblem(problem.Stalled, v1alpha1.ReasonSourceMissing, "Secret fleet/absent does not exist"))
}

func TestARedirectCarriesNoCredentials(t *testing.T) {
	r := newRig(t)
	home, other := r.files(servers.Options{Token: "secret"}), r.files(servers.Options{})
	address := home.Handle("a.yaml", http.RedirectHandler(other.Put("b.yaml", []byte("a: 1")), http.StatusFound))
	r.fetcher(urlRef(address, r.secret("token", texts{"token": "secret"}))).content()
	r.Expect(other.Requests("")).To(HaveEach(HaveField("Authorization", "")))
}

func TestErrorsHoldNothingSecretOfAnAddress(t *testing.T) {
	r := newRig(t)
	server := r.files(servers.Options{TLS: true})
	for _, rest := range []string{"me:hunter2@%s/a?sig=hunter2", "me:hunter2/@%s/a", "%s/%%zz?sig=hunter2"} {
		address := "https://" + fmt.Sprintf(rest, server.Host())
		for _, u := range []*user{
			r.fetcher(urlRef(address, nil)), r.fetcher(gitRef(address, "", nil)),
			r.installer(v1alpha1.HelmChart{RepositoryURL: address, ChartName: "app", ChartVersion: "1.0.0"}),
		} {
			r.Expect(u.failure()).To(MatchError(And(ContainSubstring(server.Host()), Not(ContainSubstring("hunter2")))))
		}
	}
}

func TestPollingEndsWithTheLastUser(t *testing.T) {
	r := newRig(t)
	server := r.files(servers.Options{})
	ref := urlRef(server.Put("a.yaml", []byte("a: 1")), nil)
	first, second := r.fetcher(ref), r.fetcher(ref)
	first.content()
	second.content()
	r.store.Release(first.User)
	r.awaitPolls(server.Server, "")
	r.Expect(r.room()).To(BeNumerically("<", maxHeld))

	r.store.Begin(second.User).End()
	// The poller gives its room back as it ends.
	r.Eventually(r.room).Should(BeEquivalentTo(maxHeld))
	r.Expect(r.store.sources).To(BeEmpty())
}

func TestPollingEndsWithTheStore(t *testing.T) {
	r := newRig(t)
	ctx, stop := context.WithCancel(t.Context())
	r.store = NewStore(ctx, r.store.config)
	r.fetcher(urlRef(r.files(servers.Options{}).Put("a.yaml", []byte("a: 1")), nil)).content()
	stop()
	r.Eventually(r.room).Should(BeEquivalentTo(maxHeld))
}

func TestTheTotalHeldIsBounded(t *testing.T) {
	r := newRig(t)
	r.store.quota.free = 1500
	server := r.files(servers.Options{})
	first, second := r.fetcher(urlRef(server.Put("a", make([]byte, 300)), nil)), r.fetcher(urlRef(server.Put("b", []byte(strings.Repeat("#", 1300))), nil))
	first.content()
	r.Expect(second.failure()).To(beUnavailable("together"))
	r.store.Release(first.User)
	second.awaitFiles(texts{"b.yaml": strings.Repeat("#", 1300)})
}

func TestAHostThatHangsBlocksNoOther(t *testing.T) {
	r := newRig(t)
	slow, quick := r.files(servers.Options{}), r.files(servers.Options{})
	slow.Fail(servers.Hang)
	var waiting []*user
	for i := range 2 * maxDownloads {
		waiting = append(waiting, r.fetcher(urlRef(slow.Put(strconv.Itoa(i), []byte("a: 1")), nil)))
		r.Expect(waiting[i].pass()).Error().To(MatchError(ErrPending))
	}
	r.Eventually(slow.Count).WithArguments("").Should(Equal(maxDownloadsPerHost))
	r.fetcher(urlRef(quick.Put("a", []byte("a: 1")), nil)).content()
	r.Consistently(slow.Count, 50*time.Millisecond).WithArguments("").Should(Equal(maxDownloadsPerHost))
	slow.Fail(servers.None)
	for _, u := range waiting {
		u.content()
	}
}

func TestArtifacts(t *testing.T) {
	r := newRig(t)
	server := r.registry(servers.Options{})
	old := must(server.PushArtifact("app", "latest", texts{"a.yaml": "a: 1"}))
	u := r.fetcher(plainRef(server.Address("app")))
	r.Expect(u.content().Version).To(Equal(old))
	r.awaitPolls(server.Server, "manifests/latest")
	r.Expect(server.Count("/blobs/")).To(Equal(1))

	moved := must(server.PushLayers("app", "latest",
		servers.Layer{Title: "b.yaml", Data: []byte("b: 1")}, servers.Layer{Data: servers.Archive(texts{"c/d.yaml": "d: 1"})}))
	r.Expect(u.awaitFiles(texts{"b.yaml": "b: 1", "c/d.yaml": "d: 1"}).Version).To(Equal(moved))
	r.Expect(textsOf(r.fetcher(plainRef(server.Address("app@" + old))).content())).To(Equal(texts{"a.yaml": "a: 1"}))

	must(server.PushArtifact("app", "bad", texts{"a.yaml": "a: 2"}))
	server.FailOnly("/blobs/", servers.Corrupt)
	r.Expect(r.fetcher(plainRef(server.Address("app:bad"))).failure()).To(beUnavailable("digest"))
	r.Expect(r.fetcher(urlRef(server.Address("app"), nil)).failure()).To(beUnavailable("HTTPS client"))
}

func TestArtifactsBehindALogin(t *testing.T) {
	r := newRig(t)
	server := r.registry(servers.Options{TLS: true, Username: "me", Password: "secret", Token: "token"})
	must(server.PushArtifact("app", "v1", texts{"a.yaml": "a: 1"}))
	with := func(name string, login texts) *user {
		return r.fetcher(urlRef(server.Address("app:v1"), r.secret(name, merged(login, texts{"caFile": server.CA()}))))
	}
	with("password", texts{"username": "me", "password": "secret"}).content()
	with("token", texts{"token": "token"}).content()
	r.Expect(with("none", nil).failure()).To(beUnavailable("401"))
}
