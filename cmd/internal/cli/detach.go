package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/natronhq/natron/internal/host/logfile"
	"github.com/natronhq/natron/internal/host/platform"
)

// detach starts this program again in a session of its own. It waits a moment, to report a daemon that cannot start.
func detach(args []string, logPath string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := logfile.Append(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	daemon := exec.Command(self, args...)
	daemon.Args[0], daemon.Stdout, daemon.Stderr, daemon.SysProcAttr = "natron", log, log, platform.Detached()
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

// writePid writes the process id to a file. Until release removes that it is locked, so that a second daemon leaves it alone.
func writePid(path string) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|platform.NoFollow, 0o644)
	if err != nil {
		return nil, fmt.Errorf("cannot write the process id: %w", err)
	}
	if platform.TryLock(file) != nil {
		err = fmt.Errorf("%s belongs to a daemon that is running", path)
	} else if err = file.Truncate(0); err == nil {
		_, err = fmt.Fprintln(file, os.Getpid())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() {
		err := os.Remove(path) // while it is locked, or it might be the next daemon's
		_ = file.Close()
		if err != nil {
			_ = os.Remove(path) // Windows removes no open file
		}
	}, nil
}
