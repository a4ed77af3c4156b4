package states

import "syscall"

// detachUmask gives the calling thread a mask of its own, and reports whether it could.
func detachUmask() bool { return syscall.Unshare(syscall.CLONE_FS) == nil }
