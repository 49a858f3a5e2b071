package credential

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
)

// claims is what a ServiceAccount token says of itself. The signature is the cluster's to check.
type claims struct {
	Subject    string `json:"sub"`
	Issued     int64  `json:"iat"`
	Expires    int64  `json:"exp"`
	Kubernetes struct {
		Account struct {
			UID string `json:"uid"`
		} `json:"serviceaccount"`
	} `json:"kubernetes.io"`
}

const subjectPrefix = "system:serviceaccount:"

// claimsOf returns none for any other sort of token.
func claimsOf(token string) claims {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return claims{}
	}
	var found claims
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &found) != nil || !strings.HasPrefix(found.Subject, subjectPrefix) {
		return claims{}
	}
	return found
}

func (c claims) sameAccount(other claims) bool {
	return c.Subject != "" && c.Subject == other.Subject && c.Kubernetes == other.Kubernetes
}

// account names the ServiceAccount that the next token is for.
func (c claims) account(option *v1alpha1.TokenRenewal) (namespace, name string) {
	namespace, name, _ = strings.Cut(strings.TrimPrefix(c.Subject, subjectPrefix), ":")
	return cmp.Or(option.SANamespace, namespace), cmp.Or(option.SAName, name)
}

// end is zero if the token has none.
func (c claims) end() time.Time {
	if c.Expires == 0 {
		return time.Time{}
	}
	return time.Unix(c.Expires, 0)
}

// service is how long the token is used. At least half of its life remains, to outlast an outage.
func (c claims) service(option *v1alpha1.TokenRenewal) time.Duration {
	return max(min(option.RenewTokenRequestInterval.Duration, time.Duration(c.Expires-c.Issued)*time.Second/2), time.Second)
}

// due is zero for credentials that are not yet a bounded token of the right account.
func (c claims) due(option *v1alpha1.TokenRenewal) time.Time {
	if namespace, name := c.account(option); c.Issued == 0 || c.Expires == 0 || c.Subject != subjectPrefix+namespace+":"+name {
		return time.Time{}
	}
	return time.Unix(c.Issued, 0).Add(c.service(option))
}
