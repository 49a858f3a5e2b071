// Package audit reads a kube-apiserver's audit log, to count requests exactly.
//
// Each request appears once: a watch when it is opened, any other when it has
// been answered. The API server's requests to itself are left out.
package audit
