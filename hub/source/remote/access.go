package remote

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"mooring.dev/mooring/hub/source/tree"
)

// Login is a user's name and password, or a token.
type Login struct {
	Username, Password, Token string
	// identityToken comes from a Docker config, and is exchanged for a token.
	identityToken string
}

// Access says how to reach a server.
type Access struct {
	// Login is for the server at a client's own address.
	Login Login
	// Logins are those of a Docker config, by host and optional path.
	Logins map[string]Login
	// Everywhere sends the login to other servers too, though never through a redirect.
	Everywhere bool

	// CA is trusted as well as the system's authorities.
	CA                  []byte
	Insecure, PlainHTTP bool

	Identity, KnownHosts []byte

	// Fence is set for a tenant.
	Fence *Fence
}

// ReadAccess reads the keys of a Secret. dockerKey names a Docker config in it, if that is not under a usual key.
func ReadAccess(secret map[string][]byte, dockerKey string) (Access, error) {
	access := Access{
		Login: Login{
			Username: strings.TrimSpace(string(secret["username"])), Password: string(secret["password"]),
			Token: strings.TrimSpace(string(secret["token"])),
		},
		CA:       slices.Concat(secret["caFile"], []byte("\n"), secret["ca.crt"]),
		Identity: secret["identity"], KnownHosts: secret["known_hosts"],
	}
	keys := []string{".dockerconfigjson", "config.json"}
	if dockerKey != "" {
		if _, found := secret[dockerKey]; !found {
			return Access{}, tree.Invalid("the Secret with the credentials has no key %s", dockerKey)
		}
		keys = []string{dockerKey}
	}
	for _, key := range keys {
		if config, found := secret[key]; found {
			if access.Logins = readDockerConfig(config); len(access.Logins) == 0 {
				return Access{}, tree.Invalid("the Secret's key %s is not a Docker config with logins under auths", key)
			}
			break
		}
	}
	return access, nil
}

func readDockerConfig(data []byte) map[string]Login {
	var config struct {
		Auths map[string]struct{ Auth, Username, Password, IdentityToken, RegistryToken string }
	}
	if json.Unmarshal(data, &config) != nil {
		return nil
	}
	logins := map[string]Login{}
	for _, server := range slices.Sorted(maps.Keys(config.Auths)) {
		entry := config.Auths[server]
		login := Login{entry.Username, entry.Password, entry.RegistryToken, entry.IdentityToken}
		if pair, err := base64.StdEncoding.DecodeString(entry.Auth); err == nil && len(pair) > 0 {
			login.Username, login.Password, _ = strings.Cut(string(pair), ":")
		}
		if login != (Login{}) {
			logins[dockerScope(server)] = login
		}
	}
	return logins
}

// dockerScope gives the many spellings of one server the same name.
func dockerScope(server string) string {
	if _, rest, found := strings.Cut(server, "://"); found {
		server = rest
	}
	host, path, _ := strings.Cut(strings.TrimSuffix(server, "/"), "/")
	if host = strings.ToLower(host); host == "index.docker.io" || host == "registry-1.docker.io" {
		host = "docker.io"
	}
	if path == "" || path == "v1" || path == "v2" {
		return host
	}
	return host + "/" + path
}

// loginFor returns what a client whose own address is home may show to a target.
func (a Access) loginFor(home, target *url.URL) Login {
	downgrade := target.Scheme == "http" && home.Scheme != "http"
	if downgrade && !a.Everywhere {
		return Login{}
	}
	if login := a.dockerLogin(target); login != (Login{}) {
		return login
	}
	if a.Everywhere || SameServer(home, target) {
		return cmp.Or(a.dockerLogin(home), a.Login)
	}
	return Login{}
}

func (a Access) dockerLogin(target *url.URL) Login {
	for scope := dockerScope(target.Host + target.Path); ; {
		if login, found := a.Logins[scope]; found {
			return login
		}
		parent := strings.LastIndex(scope, "/")
		if parent < 0 {
			return Login{}
		}
		scope = scope[:parent]
	}
}

// SameServer reports whether two addresses have one scheme, host and port.
func SameServer(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Scheme == "http" {
			return cmp.Or(u.Port(), "80")
		}
		return cmp.Or(u.Port(), "443")
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// secrets lists what must not appear in an error.
func (a Access) secrets() (secrets []string) {
	for _, login := range append(slices.Collect(maps.Values(a.Logins)), a.Login) {
		secrets = append(secrets, login.Password, login.Token, login.identityToken)
		if login != (Login{}) {
			secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(login.Username+":"+cmp.Or(login.Password, login.Token))))
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}
