// Package proxy is a loopback TCP proxy that stands for a network which can fail.
package proxy
