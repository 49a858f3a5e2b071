package source

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source/remote"
	"mooring.dev/mooring/hub/tenant"
	"mooring.dev/mooring/test/servers"
)

func beFencedOff() types.GomegaMatcher {
	return beProblem(problem.Stalled, v1alpha1.ReasonForbidden, "--tenant-allowed-urls")
}

// asTenant returns a user who reads the same as a tenant, from a new store that allows the prefixes.
func (u *user) asTenant(prefixes ...string) *user {
	u.t.Helper()
	var config Config
	u.Expect(config.Tenancy.AllowedURLs.Set(strings.Join(prefixes, ","))).To(Succeed())
	confined := newRigWith(u.t, config).user(u.read)
	confined.account = tenant.Account{Namespace: "fleet", Name: "default"}
	return confined
}

func TestATenantFetchesOnlyWhatIsAllowed(t *testing.T) {
	r := newRig(t)
	files, git, registry := r.files(servers.Options{}), r.git(servers.Options{}), r.registry(servers.Options{})
	repository := r.repository(servers.Options{}, app("1.0.0"))
	must(git.Commit(texts{"a.yaml": "a: 1"}))
	must(registry.PushArtifact("team/app", "1", texts{"a.yaml": "a: 1"}))
	r.Expect(registry.PushChart("charts", app("1.0.0"))).To(Succeed())
	for _, one := range []struct {
		user   *user
		server *servers.Server
		prefix string
	}{
		{r.fetcher(urlRef(files.Put("team/a.yaml", []byte("a: 1")), nil)), files.Server, files.URL + "/team"},
		{r.fetcher(gitRef(git.RepositoryURL, "", nil)), git.Server, git.RepositoryURL},
		{r.fetcher(plainRef(registry.Address("team/app:1"))), registry.Server, registry.Address("team/app")},
		{r.installer(published(registry.Address("charts"), "1.x")), registry.Server, registry.Address("charts")},
		{r.installer(published(repository.URL, "1.0.0")), repository.Server, repository.URL + "/"},
	} {
		before := one.server.Count("")
		r.Expect(one.user.asTenant().failure()).To(beFencedOff())
		r.Expect(one.user.asTenant(one.prefix + "other").failure()).To(beFencedOff())
		r.Expect(one.server.Count("")).To(Equal(before))
		pinned := one.user.asTenant(one.prefix)
		pinned.content()
		pinned.store.Release(pinned.User)
	}
}

func TestNothingLeadsATenantElsewhere(t *testing.T) {
	r := newRig(t)
	allowed, git := r.repository(servers.Options{}), r.git(servers.Options{})
	elsewhere, registry := r.repository(servers.Options{}, servers.Chart("db", "1.0.0", nil)), r.registry(servers.Options{})
	packed := must(servers.Pack(app("1.0.0"), nil))
	r.Expect(allowed.List(packed, elsewhere.Put(packed.File, packed.Archive))).To(Succeed())
	r.Expect(registry.PushChart("charts", app("2.0.0"))).To(Succeed())
	r.Expect(allowed.List(must(servers.Pack(app("2.0.0"), nil)), registry.Address("charts/app:2.0.0"))).To(Succeed())
	must(git.Commit(servers.In("app", needing("app", fmt.Sprintf("name: db, version: 1.0.0, repository: %q", elsewhere.URL)))))
	users := []*user{
		r.fetcher(urlRef(allowed.Handle("moved", http.RedirectHandler(elsewhere.Put("a.yaml", []byte("a: 1")), http.StatusFound)), nil)),
		r.installer(published(allowed.URL, "1.0.0")),
		r.installer(published(allowed.URL, "2.0.0")),
		r.installer(inGit(git, "app")),
	}
	for _, u := range users {
		r.Expect(u.asTenant(allowed.URL, git.URL).failure()).To(beFencedOff())
	}
	r.Expect(elsewhere.Count("") + registry.Count("")).To(BeZero())
	for _, u := range users {
		u.asTenant(allowed.URL, git.URL, elsewhere.URL, registry.Address("charts")).content()
	}
}

func TestAFenceHoldsForSSHAndAdmitsARegistrysOwnTokenService(t *testing.T) {
	r := newRig(t)
	fence := func(prefix string) *remote.Fence {
		var prefixes remote.Prefixes
		r.Expect(prefixes.Set(prefix)).To(Succeed())
		return prefixes.For("fleet")
	}
	git := r.git(servers.Options{})
	must(git.Commit(texts{"a": "1"}))
	access := remote.Access{Identity: []byte(git.SSH.Identity), KnownHosts: []byte(git.SSH.KnownHosts), Fence: fence(git.URL)}
	for _, address := range []string{git.SSH.URL, "git@127.0.0.1:team/repo.git"} {
		r.Expect(remote.Git(t.Context(), access, address, "", "")).Error().To(beFencedOff())
	}
	access.Fence = fence("ssh://" + must(remote.ParseURL(git.SSH.URL)).Host)
	r.Expect(remote.Git(t.Context(), access, git.SSH.URL, "", "")).To(HaveField("Files", HaveKey("a")))

	registry := r.registry(servers.Options{Username: "me", Password: "dummy"})
	must(registry.PushArtifact("team/app", "latest", texts{"a": "1"}))
	address := must(remote.ParseURL(registry.Address("team/app")))
	access = remote.Access{Login: remote.Login{Username: "me", Password: "dummy"}, PlainHTTP: true, Fence: fence(registry.Address("team"))}
	r.Expect(remote.With(access, address, func(client *remote.Client) (remote.Result, error) {
		return client.Artifact(t.Context(), address, "")
	})).To(HaveField("Files", HaveKey("a")))
}
