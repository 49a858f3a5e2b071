package source

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/servers"
)

func app(version string) texts {
	return servers.Chart("app", version, texts{"templates/a.yaml": "a: " + version})
}

func published(address, version string) v1alpha1.HelmChart {
	return v1alpha1.HelmChart{
		RepositoryURL: address, RepositoryName: "team", ChartName: "team/app", ChartVersion: version,
		RegistryCredentialsConfig: &v1alpha1.RegistryCredentialsConfig{Transport: v1alpha1.Transport{PlainHTTP: true}},
	}
}

func inGit(server *servers.Git, folder string) v1alpha1.HelmChart {
	chart := published("", "")
	chart.Git, chart.ChartName, chart.Options.DependencyUpdate = gitRef(server.RepositoryURL, "", nil).Git, folder, true
	return chart
}

func needing(name string, dependencies ...string) texts {
	text := "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\ndependencies:\n"
	for _, dependency := range dependencies {
		text += "- {" + dependency + "}\n"
	}
	return texts{"Chart.yaml": text}
}

// subcharts lists what Helm's own loader finds below a chart.
func subcharts(content *Content) (names []string) {
	var files []*archive.BufferedFile
	for _, name := range content.Names() {
		files = append(files, &archive.BufferedFile{Name: name, Data: content.Files[name]})
	}
	var walk func(string, *chartv2.Chart)
	walk = func(prefix string, chart *chartv2.Chart) {
		for _, sub := range chart.Dependencies() {
			names = append(names, prefix+sub.Name()+" "+sub.Metadata.Version)
			walk(prefix+sub.Name()+"/", sub)
		}
	}
	walk("", must(loader.LoadFiles(files)))
	return names
}

// eachPublisher runs a test against a chart repository and against a registry.
func eachPublisher(t *testing.T, options servers.Options, test func(r *rig, server *servers.Server, address string, add func(texts))) {
	t.Run("repository", func(t *testing.T) {
		r := newRig(t)
		server := r.repository(options)
		test(r, server.Server, server.URL, func(chart texts) { r.Expect(server.Add(chart)).To(Succeed()) })
	})
	t.Run("registry", func(t *testing.T) {
		r := newRig(t)
		server := r.registry(options)
		test(r, server.Server, server.Address("charts"), func(chart texts) { r.Expect(server.PushChart("charts", chart)).To(Succeed()) })
	})
}

func TestChartVersions(t *testing.T) {
	eachPublisher(t, servers.Options{}, func(r *rig, _ *servers.Server, address string, add func(texts)) {
		for _, version := range []string{"1.2.0", "1.10.0", "1.11.0-rc.1", "v2.0.0", "3.0.0+a"} {
			add(app(version))
		}
		for wanted, version := range (texts{"1.2.0": "1.2.0", "1.x": "1.10.0", "1.11.0-rc.1": "1.11.0-rc.1", "2.0.0": "v2.0.0", "3.0.0+a": "3.0.0+a"}) {
			content := r.installer(published(address, wanted)).content()
			r.Expect(content.Version).To(Equal(version))
			r.Expect(textsOf(content)).To(Equal(app(version)))
		}
		r.Expect(r.installer(published(address, "3.0.0+b")).failure()).To(beUnavailable("no version 3.0.0+b"))
		r.Expect(r.installer(published(address, "newest")).failure()).To(beInvalid("nor a range"))
		r.Expect(r.installer(published(address, "")).failure()).To(beInvalid("chartVersion"))

		ranged, early := r.installer(published(address, "1.x")), r.installer(published(address, "1.12.0"))
		ranged.content()
		r.Expect(early.failure()).To(beUnavailable("no version"))
		add(app("1.12.0"))
		ranged.awaitFiles(app("1.12.0"))
		early.awaitFiles(app("1.12.0"))
	})
}

func TestAPinnedChartIsDownloadedOnce(t *testing.T) {
	r := newRig(t)
	pinned, ranged := r.repository(servers.Options{}, app("1.0.0")), r.repository(servers.Options{}, app("1.0.0"))
	for range 5 {
		r.installer(published(pinned.URL, "1.0.0")).content()
	}
	r.installer(published(ranged.URL, "1.x")).content()
	r.Expect(ranged.Add(app("2.0.0"))).To(Succeed())
	r.awaitPolls(ranged.Server, "index.yaml")
	r.Expect(pinned.Requests("")).To(HaveExactElements(HaveField("URI", "/index.yaml"), HaveField("URI", "/app-1.0.0.tgz")))
	r.Expect(ranged.Count(".tgz")).To(Equal(1))
}

func TestAChartThatArrivesDamagedIsAnError(t *testing.T) {
	for _, c := range []struct {
		part  string
		fault servers.Fault
		want  string
	}{
		{"index", servers.WebPage, "web page"}, {"index", servers.CutOff, "cut off"},
		{".tgz", servers.Corrupt, "digest"}, {".tgz", servers.NotFound, "404"},
	} {
		r := newRig(t)
		server := r.repository(servers.Options{}, app("1.0.0"))
		server.FailOnly(c.part, c.fault)
		r.Expect(r.installer(published(server.URL, "1.0.0")).failure()).To(beUnavailable(c.want))
	}
}

func dockerConfig(host string) string {
	return fmt.Sprintf(`{"auths": {"https://%s/v1/": {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:secret")))
}

func TestChartCredentials(t *testing.T) {
	eachPublisher(t, servers.Options{TLS: true, Username: "me", Password: "secret"}, func(r *rig, server *servers.Server, address string, add func(texts)) {
		add(app("1.0.0"))
		home := r.t.TempDir()
		r.Expect(os.WriteFile(filepath.Join(home, "config.json"), []byte(dockerConfig(server.Host())), 0o600)).To(Succeed())
		r.t.Setenv("DOCKER_CONFIG", home)
		r.t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(home, "config.json"))
		ca := r.secret("ca", texts{"ca.crt": server.CA()})
		with := func(credentials *v1alpha1.SecretRef, key string) *user {
			chart := published(address, "1.0.0")
			chart.RegistryCredentialsConfig = &v1alpha1.RegistryCredentialsConfig{Credentials: credentials, Key: key, CA: ca}
			return r.installer(chart)
		}
		with(r.secret("basic", texts{"username": "me", "password": "secret"}), "").content()
		with(r.secret("docker", texts{".dockerconfigjson": dockerConfig(server.Host())}), "").content()
		named := r.secret("named", texts{"mine": dockerConfig(server.Host())})
		with(named, "mine").content()
		r.Expect(with(named, "other").failure()).To(beInvalid("no key other"))
		r.Expect(with(r.secret("elsewhere", texts{"config.json": dockerConfig("example.com")}), "").failure()).To(beUnavailable("401"))
		r.Expect(with(nil, "").failure()).To(beUnavailable("401"))
	})
}

func TestCredentialsReachOtherHostsOnlyIfAsked(t *testing.T) {
	r := newRig(t)
	login := servers.Options{Username: "me", Password: "secret"}
	index, storage := r.repository(login), r.files(login)
	packed := must(servers.Pack(app("1.0.0"), nil))
	r.Expect(index.List(packed, storage.Put(packed.File, packed.Archive))).To(Succeed())
	chart := published(index.URL, "1.0.0")
	chart.RegistryCredentialsConfig.Credentials = r.secret("login", texts{"username": "me", "password": "secret"})
	r.Expect(r.installer(chart).failure()).To(beUnavailable("401"))
	r.Expect(storage.Requests("")).To(HaveEach(HaveField("Authorization", "")))
	chart.Options.PassCredentialsAll = true
	r.installer(chart).content()
}

func TestAnIndexMayListARegistry(t *testing.T) {
	r := newRig(t)
	index, registry := r.repository(servers.Options{}), r.registry(servers.Options{})
	r.Expect(registry.PushChart("charts", app("1.0.0"))).To(Succeed())
	r.Expect(index.List(must(servers.Pack(app("1.0.0"), nil)), registry.Address("charts/app:1.0.0"))).To(Succeed())
	r.Expect(textsOf(r.installer(published(index.URL, "1.0.0")).content())).To(Equal(app("1.0.0")))
}

func (r *rig) verifying(chart v1alpha1.HelmChart, name string, keyring []byte) *user {
	chart.ProvenanceVerification = &v1alpha1.ProvenanceVerification{KeyringSecretRef: *r.secret(name, texts{"keyring.gpg": string(keyring)})}
	return r.installer(chart)
}

func TestProvenance(t *testing.T) {
	signer, stranger := must(servers.NewSigner()), must(servers.NewSigner())
	eachPublisher(t, servers.Options{Signer: signer}, func(r *rig, _ *servers.Server, address string, add func(texts)) {
		add(app("1.0.0"))
		chart := published(address, "1.0.0")
		r.verifying(chart, "signer", signer.Keyring).content()
		r.Expect(r.verifying(chart, "stranger", stranger.Keyring).failure()).To(beInvalid("does not verify"))
		r.Expect(r.verifying(chart, "empty", nil).failure()).To(beInvalid("keyring.gpg"))
	})
	eachPublisher(t, servers.Options{}, func(r *rig, _ *servers.Server, address string, add func(texts)) {
		add(app("1.0.0"))
		r.installer(published(address, "1.0.0")).content()
		r.Expect(r.verifying(published(address, "1.0.0"), "signer", signer.Keyring).failure()).To(MatchError(ContainSubstring("provenance")))
	})

	r := newRig(t)
	server := r.repository(servers.Options{Signer: signer}, app("1.0.0"), app("2.0.0"))
	altered := must(servers.Pack(merged(app("2.0.0"), texts{"extra": ""}), nil))
	r.Expect(server.List(altered, server.Put(altered.File, altered.Archive))).To(Succeed())
	r.Expect(r.verifying(published(server.URL, "2.0.0"), "signer", signer.Keyring).failure()).To(beInvalid("does not match"))
	server.Put("index.yaml", []byte(`{"entries": {"app": [{"version": "3.0.0", "urls": ["app-1.0.0.tgz"]}]}}`))
	r.Expect(r.verifying(published(server.URL, "3.0.0"), "signer", signer.Keyring).failure()).To(beInvalid("the signed chart is app 1.0.0"))
	r.Expect(r.verifying(inGit(r.git(servers.Options{}), "app"), "signer", signer.Keyring).failure()).To(beInvalid("can be verified only"))
}

func TestAChartInGit(t *testing.T) {
	r := newRig(t)
	server := r.git(servers.Options{})
	kept := merged(app("1.0.0"), texts{".helmignore": "*.md\nci/\n", "values.yaml": "a: 1", "files/ci": "not a folder"})
	files := servers.In("charts/app", merged(kept, texts{"README.md": "", "ci/deep/x": "", "templates/.swp": "", "values.yaml": "\ufeffa: 1"}))
	must(server.Commit(files))
	u := r.installer(inGit(server, "charts/app"))
	before := u.content()
	r.Expect(textsOf(before)).To(Equal(kept))
	r.Expect(u.pass()).To(BeIdenticalTo(before))

	commit := must(server.Commit(merged(files, texts{"unrelated": "", "charts/app/README.md": "new"})))
	after, _ := u.until(func(content *Content, err error) bool { return err == nil && content.Version == commit })
	r.Expect(after.Digest).To(Equal(before.Digest))
	r.Expect(r.installer(inGit(server, "absent")).failure()).To(beInvalid("no Chart.yaml"))
	r.Expect(r.installer(inGit(server, "../app")).failure()).To(beInvalid(".."))
}

func TestDependencies(t *testing.T) {
	r := newRig(t)
	server, registry := r.git(servers.Options{}), r.registry(servers.Options{})
	repository := r.repository(servers.Options{}, servers.Chart("db", "1.0.0", nil), servers.Chart("db", "1.1.0", nil))
	r.Expect(registry.PushChart("charts", servers.Chart("cache", "2.0.0", nil))).To(Succeed())
	db := func(version string) string {
		return fmt.Sprintf("name: db, version: %s, repository: %q", version, repository.URL)
	}
	lock := func(version string) texts { return texts{"Chart.lock": "dependencies: [{" + db(version) + "}]"} }
	must(server.Commit(merged(
		servers.In("app", needing("app", db("1.x"), `name: common, version: 1.x, repository: "file://../common"`, "name: held, version: 1.0.0, repository: '@gone'")),
		texts{"app/charts/held-1.0.0.tgz": string(must(servers.Pack(servers.Chart("held", "1.0.0", nil), nil)).Archive)},
		servers.In("common", needing("common", fmt.Sprintf("name: cache, version: 2.0.0, repository: %q", registry.Address("charts")))),
		servers.In("locked", merged(needing("locked", db("1.x")), lock("1.0.0"))),
		servers.In("stale", merged(needing("stale", db("1.1.x")), lock("1.0.0"))),
		servers.In("old", texts{"Chart.yaml": "apiVersion: v1\nname: old\nversion: 1.0.0", "requirements.yaml": "dependencies: [{" + db("1.0.0") + "}]"}),
		servers.In("outside", needing("outside", `name: x, repository: "file://../../x"`)),
		servers.In("cycle", needing("cycle", `name: cycle, repository: "file://."`)),
		servers.In("alias", needing("alias", `name: x, repository: "@stable"`)),
	)))
	chart := inGit(server, "app")
	chart.RegistryCredentialsConfig.Credentials = r.secret("login", texts{"username": "me", "password": "secret"})
	u := r.installer(chart)
	r.Expect(subcharts(u.content())).To(ConsistOf("db 1.1.0", "common 1.0.0", "common/cache 2.0.0", "held 1.0.0"))
	r.Expect(u.pass()).To(BeIdenticalTo(u.content()))
	r.Expect(repository.Requests("")).To(HaveEach(HaveField("Authorization", "")))

	chart.Options.DependencyUpdate = false
	r.Expect(subcharts(r.installer(chart).content())).To(ConsistOf("held 1.0.0"))
	for _, folder := range []string{"locked", "old"} {
		r.Expect(subcharts(r.installer(inGit(server, folder)).content())).To(ConsistOf("db 1.0.0"))
	}
	for folder, want := range (texts{"stale": "out of date", "outside": "outside the source", "cycle": "nested", "alias": "not in charts/"}) {
		r.Expect(r.installer(inGit(server, folder)).failure()).To(beInvalid(want))
	}

	r.Expect(repository.Add(needing("app", db("1.0.0")))).To(Succeed())
	thin := published(repository.URL, "1.0.0")
	thin.Options.DependencyUpdate = true
	r.Expect(subcharts(r.installer(thin).content())).To(ConsistOf("db 1.0.0"))
}

func TestChartsNestedTooDeeply(t *testing.T) {
	r := newRig(t)
	chart := app("1.0.0")
	for range 12 {
		chart = merged(app("1.0.0"), texts{"charts/inner.tgz": string(must(servers.Pack(chart, nil)).Archive)})
	}
	r.Expect(r.installer(published(r.repository(servers.Options{}, chart).URL, "1.0.0")).failure()).To(beInvalid("nested"))
}
