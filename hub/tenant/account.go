// Package tenant says whose rights a Profile has.
//
// The limits themselves are where the work is done: hub/source confines what a
// tenant reads and fetches, hub/connect impersonates it, and hub/plan keeps its
// objects apart from those of ClusterProfiles.
package tenant

import (
	"cmp"

	"mooring.dev/mooring/api/v1alpha1"
)

const defaultName = "default"

// Account is the ServiceAccount that a Profile acts as. The zero Account is the hub itself.
type Account struct {
	Namespace, Name string
}

// AccountOf returns a Profile's account, and the zero Account for a ClusterProfile.
func AccountOf(profile *v1alpha1.AnyProfile) Account {
	if profile.Namespace == "" {
		return Account{}
	}
	return Account{profile.Namespace, cmp.Or(profile.Spec.ServiceAccountName, defaultName)}
}

// IsTenant reports whether the account is a tenant's rather than the hub's.
func (a Account) IsTenant() bool { return a != Account{} }

// Username is the account's name to an API server.
func (a Account) Username() string { return "system:serviceaccount:" + a.Namespace + ":" + a.Name }

// Groups are those that an API server gives the account.
func (a Account) Groups() []string {
	return []string{"system:serviceaccounts", "system:serviceaccounts:" + a.Namespace, "system:authenticated"}
}

func (a Account) String() string { return "ServiceAccount " + a.Namespace + "/" + a.Name }
