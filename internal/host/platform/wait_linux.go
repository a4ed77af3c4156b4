package platform

import (
	"errors"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// Wait is cmd.Wait, but holds no thread while the program runs. Before Linux 5.10 it does hold one.
func Wait(cmd *exec.Cmd) error {
	awaitExit(cmd.Process.Pid)
	return cmd.Wait()
}

// awaitExit has Go's poller wait for a child to end, and does not reap it. If that cannot be done it returns early.
func awaitExit(pid int) {
	descriptor, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(descriptor), "pidfd")
	defer file.Close()
	conn, err := file.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Read(func(descriptor uintptr) (done bool) {
		var info unix.Siginfo
		return !errors.Is(unix.Waitid(unix.P_PIDFD, int(descriptor), &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EAGAIN)
	})
}
