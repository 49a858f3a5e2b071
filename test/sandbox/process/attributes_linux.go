package process

import "syscall"

// attributes give the child its own process group, so that Ctrl-C reaches only
// the parent, which then stops its children in order.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
