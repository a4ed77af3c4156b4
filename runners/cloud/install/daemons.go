package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/host/platform"
)

// stopTime is how long a daemon gets to end before it is killed.
const stopTime = 30 * time.Second

// underSystemd reports whether systemd runs the system below the plan's root.
func (p *Plan) underSystemd() bool {
	info, err := os.Stat(p.path("run", "systemd", "system"))
	return err == nil && info.IsDir()
}

func (p *Plan) logFile(role string) string { return p.path("var", "log", "natron", role) }

func systemctl(ctx context.Context, args ...string) error {
	if said, err := exec.CommandContext(ctx, "systemctl", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(said))
	}
	return nil
}

// restart starts a daemon, in place of the one that an earlier deployment started.
func (p *Plan) restart(ctx context.Context, role string) error {
	if err := p.stopDetached(ctx, role); err != nil {
		return err
	}
	if !p.underSystemd() {
		return p.startDetached(role)
	}
	// The unit bears Salt's name, so that states which manage the service go on working.
	name, dir := "salt-"+role+".service", p.path("etc", "systemd", "system")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, name), Unit(role, p.program()), 0o644); err != nil {
		return err
	}
	for _, args := range [][]string{{"daemon-reload"}, {"enable", name}, {"restart", name}} {
		if err := systemctl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) disable(ctx context.Context, role string) error {
	name := "salt-" + role + ".service"
	if _, err := os.Stat(p.path("etc", "systemd", "system", name)); err == nil && p.underSystemd() {
		return systemctl(ctx, "disable", "--now", name)
	}
	return p.stopDetached(ctx, role)
}

// startDetached returns once the daemon holds its pid file, so that the next deployment finds it.
func (p *Plan) startDetached(role string) error {
	if err := os.MkdirAll(filepath.Dir(p.logFile(role)), 0o755); err != nil {
		return err
	}
	log, err := os.OpenFile(p.logFile(role), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	pidFile := p.stateFile(role + ".pid")
	daemon := exec.Command(p.program(), role, "--config-dir", p.configDir(), "--pid-file", pidFile)
	daemon.Dir, daemon.Stdout, daemon.Stderr, daemon.SysProcAttr = "/", log, log, platform.Detached()
	if err := daemon.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- daemon.Wait() }()
	for deadline := time.After(p.AnswerTimeout); readPid(pidFile) != daemon.Process.Pid; {
		select {
		case <-ended:
			return fmt.Errorf("the %s ended at once; %s", role, p.logTail(role))
		case <-deadline:
			return errors.Join(fmt.Errorf("the %s did not start within %s", role, p.AnswerTimeout), daemon.Process.Kill())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

func readPid(path string) int {
	text, _ := os.ReadFile(path) // no file means no daemon
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return pid
}

// stopDetached ends the daemon that holds the lock on its pid file. A file that nobody holds is stale.
func (p *Plan) stopDetached(ctx context.Context, role string) error {
	path := p.stateFile(role + ".pid")
	pid := readPid(path)
	file, err := os.Open(path)
	if err != nil || pid <= 1 {
		return nil
	}
	defer file.Close()
	daemon, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	began, sent := time.Now(), syscall.Signal(0)
	for platform.TryLock(file) != nil {
		due := syscall.SIGTERM
		if waited := time.Since(began); waited > 2*stopTime {
			return fmt.Errorf("the %s with the process id %d does not end", role, pid)
		} else if waited > stopTime {
			due = syscall.SIGKILL
		}
		if due != sent {
			sent, _ = due, daemon.Signal(due) // it may just have ended
		}
		if err := clock.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// logTail says where a daemon logs, and what it logged last.
func (p *Plan) logTail(role string) string {
	if p.underSystemd() {
		return "see journalctl -u salt-" + role
	}
	text, _ := os.ReadFile(p.logFile(role))
	text = bytes.TrimSpace(text)
	return fmt.Sprintf("%s ends with %.300q", p.logFile(role), text[bytes.LastIndexByte(text, '\n')+1:])
}

// lockFile waits for a lock, which lasts until the file is closed.
func lockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("%w; log in as root, or set sudo", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := platform.Lock(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
