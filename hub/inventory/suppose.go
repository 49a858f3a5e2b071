package inventory

import "mooring.dev/mooring/hub/connect"

// Blank returns the book of a cluster that has no records yet, for a preview.
func Blank(cluster *connect.Connection, namespace string) *Book {
	return &Book{cluster: cluster, namespace: namespace, inventories: map[string]*Inventory{}}
}

// Suppose replaces the stored render in memory alone, for a preview.
func (inv *Inventory) Suppose(stored Stored) { inv.setStored(stored, inv.storedNames) }
