package source

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh/knownhosts"

	"mooring.dev/mooring/test/servers"
)

const gitFetch = ".git/git-upload-pack"

func TestGitFetchesOnlyOnChange(t *testing.T) {
	r := newRig(t)
	server := r.git(servers.Options{})
	first := must(server.Commit(texts{"a.yaml": "1"}))
	u := r.fetcher(gitRef(server.RepositoryURL, "", nil))
	r.Expect(u.content().Version).To(Equal(first))
	must(server.CommitTo("other", texts{"b.yaml": "1"}))
	r.awaitPolls(server.Server, "info/refs")
	r.Expect(server.Count(gitFetch)).To(Equal(1))

	// Similar files make Git send deltas.
	text := strings.Repeat("a line that repeats\n", 200)
	second := must(server.Commit(texts{"base/a.yaml": text + "1", "base/b.yaml": text + "2", "app": servers.Link + "base"}))
	content := u.awaitFiles(texts{"base/a.yaml": text + "1", "base/b.yaml": text + "2", "app/a.yaml": text + "1", "app/b.yaml": text + "2"})
	r.Expect(content.Version).To(Equal(second))
	r.Expect(server.Count(gitFetch)).To(Equal(2))
}

func TestGitRefs(t *testing.T) {
	r := newRig(t)
	server := r.git(servers.Options{})
	r.Expect(r.fetcher(gitRef(server.RepositoryURL, "early", nil)).failure()).To(beUnavailable("empty"))
	untagged := must(server.Commit(texts{"a": "untagged"}))
	tagged := must(server.Commit(texts{"a": "tagged"}))
	head := must(server.Commit(texts{"a": "head"}))
	branch := must(server.CommitTo("team/next", texts{"a": "branch"}))
	must(server.Run("tag", "-a", "-m", "Release", "v1", tagged))
	must(server.Run("tag", "both", head))
	must(server.Run("branch", "both", branch))
	for ref, want := range map[string][2]string{
		"": {head, "head"}, "main": {head, "head"}, head: {head, "head"}, "refs/tags/both": {head, "head"},
		"team/next": {branch, "branch"}, "v1": {tagged, "tagged"}, untagged: {untagged, "untagged"},
	} {
		u := r.fetcher(gitRef(server.RepositoryURL, ref, nil))
		content := u.content()
		r.Expect([2]string{content.Version, textsOf(content)["a"]}).To(Equal(want), ref)
		r.store.Release(u.User)
	}
	r.Expect(r.fetcher(gitRef(server.RepositoryURL, "both", nil)).failure()).To(beInvalid("both a branch and a tag"))
	r.Expect(r.fetcher(gitRef(server.RepositoryURL, "absent", nil)).failure()).To(beUnavailable(`no branch or tag "absent"`))
	r.Expect(r.fetcher(gitRef(server.RepositoryURL, strings.Repeat("1", 40), nil)).failure()).To(beUnavailable("no commit"))
}

func TestGitLeavesHistoryOnTheServer(t *testing.T) {
	r := newRig(t)
	server := r.git(servers.Options{})
	must(server.Run("config", "fastimport.unpackLimit", "1000"))
	must(server.Run("config", "uploadpack.allowReachableSHA1InWant", "true"))
	must(server.Commit(texts{"a": "lost"}))
	lost := must(server.Run("rev-parse", "main:a"))
	older := must(server.Commit(texts{"a": "older"}))
	must(server.Commit(texts{"a": "head"}))
	// Without this blob the server cannot send the whole history.
	r.Expect(os.Remove(filepath.Join(must(server.Run("rev-parse", "--absolute-git-dir")), "objects", lost[:2], lost[2:]))).To(Succeed())
	r.Expect(textsOf(r.fetcher(gitRef(server.RepositoryURL, "", nil)).content())).To(Equal(texts{"a": "head"}))
	r.Expect(textsOf(r.fetcher(gitRef(server.RepositoryURL, older, nil)).content())).To(Equal(texts{"a": "older"}))
}

func TestGitOverHTTPS(t *testing.T) {
	r := newRig(t)
	server := r.git(servers.Options{TLS: true, Username: "me", Password: "secret", Token: "token"})
	must(server.Commit(texts{"a": "1"}))
	with := func(name string, login texts) *user {
		return r.fetcher(gitRef(server.RepositoryURL, "", r.secret(name, merged(login, texts{"caFile": server.CA()}))))
	}
	with("password", texts{"username": "me", "password": "secret"}).content()
	with("token", texts{"token": "token"}).content()
	r.Expect(with("none", nil).failure()).To(beUnavailable("401"))
	r.Expect(r.fetcher(gitRef(server.RepositoryURL, "", nil)).failure()).To(beUnavailable("certificate"))
}

func TestGitFollowsAMovedRepository(t *testing.T) {
	r := newRig(t)
	server, old := r.git(servers.Options{}), r.files(servers.Options{})
	must(server.Commit(texts{"a": "1"}))
	old.Handle("old/info/refs", http.RedirectHandler(server.RepositoryURL+"/info/refs?service=git-upload-pack", http.StatusMovedPermanently))
	r.Expect(textsOf(r.fetcher(gitRef(old.URL+"/old", "", r.secret("token", texts{"token": "secret"}))).content())).To(Equal(texts{"a": "1"}))
	r.Expect(server.Requests("")).To(HaveEach(HaveField("Authorization", "")))
}

func TestGitOverSSH(t *testing.T) {
	r := newRig(t)
	server, other := r.git(servers.Options{}), r.git(servers.Options{})
	must(server.Commit(texts{"a": "1"}))
	with := func(address, identity, knownHosts string) *user {
		return r.fetcher(gitRef(address, "", r.secret(rand.Text(), texts{"identity": identity, "known_hosts": knownHosts})))
	}
	ssh := server.SSH
	u := with(ssh.URL, ssh.Identity, "# comment\n"+other.SSH.KnownHosts+ssh.KnownHosts)
	r.Expect(textsOf(u.content())).To(Equal(texts{"a": "1"}))
	must(server.Commit(texts{"a": "2"}))
	u.awaitFiles(texts{"a": "2"})

	host, key, _ := strings.Cut(ssh.KnownHosts, " ")
	_, otherKey, _ := strings.Cut(other.SSH.KnownHosts, " ")
	with(ssh.URL, ssh.Identity, knownhosts.HashHostname(host)+" "+key).content()
	with(ssh.URL, ssh.Identity, "[127.0.0.?]:* "+key).content()
	r.Expect(with(ssh.URL, ssh.Identity, host+" "+otherKey).failure()).To(beUnavailable("not in the Secret's known_hosts"))
	for _, knownHosts := range []string{"example.com " + key, ssh.KnownHosts + "@revoked * " + key, "*,!" + host + " " + key} {
		r.Expect(with(ssh.URL, ssh.Identity, knownHosts).failure()).To(beInvalid("has no key for"))
	}
	r.Expect(with(ssh.URL, ssh.Identity, "").failure()).To(beInvalid("identity and known_hosts"))
	r.Expect(with(ssh.URL, other.SSH.Identity, ssh.KnownHosts).failure()).To(beUnavailable("unable to authenticate"))
	r.Expect(with(ssh.URL+"x", ssh.Identity, ssh.KnownHosts).failure()).To(beUnavailable("repository not found"))
	r.Expect(with("git@127.0.0.1:team/repo.git", ssh.Identity, ssh.KnownHosts).failure()).To(beInvalid("no key for 127.0.0.1:22"))
}

func TestGitReadsNothingLocal(t *testing.T) {
	r := newRig(t)
	server := r.git(servers.Options{})
	must(server.Commit(texts{"a": "1"}))
	folder := must(server.Run("rev-parse", "--absolute-git-dir"))
	for _, address := range []string{folder, "file://" + folder, "file://localhost" + folder} {
		r.Expect(r.fetcher(gitRef(address, "", nil)).failure()).To(beInvalid("the address must be"))
	}
	must(server.Commit(texts{"a": servers.Link + folder + "/HEAD"}))
	r.Expect(r.fetcher(gitRef(server.RepositoryURL, "", nil)).failure()).To(beInvalid("leads outside"))
}

func TestGitRefusesATreeThatMultiplies(t *testing.T) {
	r := newRig(t)
	server := r.git(servers.Options{})
	entry := "100644 blob " + must(server.Pipe("x", "hash-object", "-w", "--stdin"))
	var hash string
	for range 9 {
		var listing string
		for i := range 10 {
			listing += fmt.Sprintf("%s\t%d\n", entry, i)
		}
		hash = must(server.Pipe(listing, "mktree"))
		entry = "040000 tree " + hash
	}
	must(server.Run("branch", "main", must(server.Run("commit-tree", "-m", "Many", hash))))
	r.Expect(r.fetcher(gitRef(server.RepositoryURL, "", nil)).failure()).To(beInvalid("100000 files"))
}

func TestGitRefusesADamagedPack(t *testing.T) {
	r := newRig(t)
	server := r.git(servers.Options{})
	must(server.Commit(texts{"a": rand.Text()}))
	server.FailOnly(gitFetch, servers.Corrupt)
	r.Expect(r.fetcher(gitRef(server.RepositoryURL, "", nil)).failure()).To(MatchError(ContainSubstring("pack")))
}
