// Package steer gives the hub its orders: pause, roll back, suspend, abandon and deregister.
//
// Each order is a field or an annotation that kubectl could set too. What this package adds
// is the check that the order makes sense now, and a report of what came of it.
package steer
