package inventory

import (
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// Expect notes a render that the profile wants and has not stored yet, or with nil that there is none. It reports a change.
func (inv *Inventory) Expect(next *render.Render) bool {
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	before := inv.expected
	inv.expected = next
	return (before == nil) != (next == nil) || next != nil && next.Revision != before.Revision
}

// ComingClaims is Claims for the renders that are expected.
func (b *Book) ComingClaims(key v1alpha1.ObjectKey, except string) []Claim {
	b.mu.Lock()
	defer b.mu.Unlock()
	var claims []Claim
	for profile, inv := range b.inventories {
		if object := inv.expected.Find(key); object != nil && profile != except {
			claims = append(claims, Claim{Profile: profile, Object: object})
		}
	}
	return claims
}
