package sandbox

import "syscall"

// childAttributes have the kernel end a child even if the sandbox itself is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
