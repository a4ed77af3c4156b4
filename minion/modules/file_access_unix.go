//go:build unix

package modules

import "syscall"

// accessible reports whether this process may read (4), write (2) or run (1) a file.
func accessible(path string, bits uint32) bool { return syscall.Access(path, bits) == nil }
