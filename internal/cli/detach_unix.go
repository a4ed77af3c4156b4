//go:build unix

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// detach starts this program again in a session of its own. It waits a moment, to report a daemon that cannot start.
func detach(args []string, logPath string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := openLog(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	daemon := exec.Command(self, args...)
	daemon.Args[0], daemon.Stdout, daemon.Stderr, daemon.SysProcAttr = "natron", log, log, &syscall.SysProcAttr{Setsid: true}
	if err := daemon.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- daemon.Wait() }()
	select {
	case err := <-ended:
		return fmt.Errorf("the daemon ended at once (%w); %s says why", err, logPath)
	case <-time.After(2 * time.Second):
		return nil
	}
}

// writePid writes the process id to a file, and keeps that locked so that a second daemon leaves it alone.
func writePid(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_CLOEXEC|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return fmt.Errorf("%s belongs to a daemon that is running", path)
	}
	return os.WriteFile(path, fmt.Appendln(nil, os.Getpid()), 0o644)
}
