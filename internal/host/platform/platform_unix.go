//go:build unix

package platform

import (
	"errors"
	"os"
	"syscall"
)

// Flags of os.OpenFile.
const (
	NoFollow  = syscall.O_NOFOLLOW
	Directory = syscall.O_DIRECTORY
)

func lock(file *os.File, wait bool) error {
	how := syscall.LOCK_EX
	if !wait {
		how |= syscall.LOCK_NB
	}
	err := syscall.Flock(int(file.Fd()), how)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// Unlock ends a lock, also for a child that has been forked and has not yet started.
func Unlock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }

// Detached starts a process that outlives this one and its terminal.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Grouped starts a process that KillGroup can end.
func Grouped() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// KillGroup ends a process at once, with those that it has started.
func KillGroup(process *os.Process) error { return syscall.Kill(-process.Pid, syscall.SIGKILL) }

// Alive reports whether a process has the id.
func Alive(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// NobodyListens reports whether a local socket could not be reached because no process serves it.
func NobodyListens(err error) bool {
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
}

// PreparePrivate sees to it that the modes 0700 and 0600 keep other users out below a folder. On Unix they do.
func PreparePrivate(string) error { return nil }
