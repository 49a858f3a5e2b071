package remote

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// hostKeys are the keys that one server may have. The knownhosts package reads only files on disk.
type hostKeys []ssh.PublicKey

func knownKeys(file []byte, server string) hostKeys {
	var keys, revoked hostKeys
	host := strings.ToLower(knownhosts.Normalize(server))
	for line := range bytes.Lines(file) {
		marker, patterns, key, _, _, err := ssh.ParseKnownHosts(line)
		switch {
		case err != nil:
		case marker == "revoked":
			revoked = append(revoked, key)
		case marker == "" && matchesHost(patterns, host):
			keys = append(keys, key)
		}
	}
	return slices.DeleteFunc(keys, revoked.holds)
}

func matchesHost(patterns []string, host string) (matches bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matchesPattern(pattern, host) {
			if negated {
				return false
			}
			matches = true
		}
	}
	return matches
}

func matchesPattern(pattern, host string) bool {
	if hashed, found := strings.CutPrefix(pattern, "|1|"); found {
		salt, want, _ := strings.Cut(hashed, "|")
		key, err := base64.StdEncoding.DecodeString(salt)
		mac := hmac.New(sha1.New, key)
		mac.Write([]byte(host))
		return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == want
	}
	matches, _ := path.Match(strings.NewReplacer("[", `\[`, "]", `\]`, `\`, `\\`).Replace(strings.ToLower(pattern)), host)
	return matches
}

func (k hostKeys) holds(key ssh.PublicKey) bool {
	return slices.ContainsFunc(k, func(known ssh.PublicKey) bool { return bytes.Equal(known.Marshal(), key.Marshal()) })
}

func (k hostKeys) check(_ string, _ net.Addr, key ssh.PublicKey) error {
	if !k.holds(key) {
		return fmt.Errorf("the server's key %s is not in the Secret's known_hosts", ssh.FingerprintSHA256(key))
	}
	return nil
}

// algorithms makes a server with several keys show one that is known.
func (k hostKeys) algorithms() (names []string) {
	for _, key := range k {
		if key.Type() == ssh.KeyAlgoRSA {
			names = append(names, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			names = append(names, key.Type())
		}
	}
	return names
}
