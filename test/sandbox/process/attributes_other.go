//go:build !linux

package process

import "syscall"

// attributes leave the child in the parent's process group: with no
// parent-death signal, that at least lets Ctrl-C reach it.
func attributes() *syscall.SysProcAttr {
	return nil
}
