//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/wire"
)

// product is Natron's one binary, or a folder of Salt's commands and the Python that they run on.
type product struct {
	name, binary, folder, python string
}

// site is a folder with the configuration, trees and data of a master and its minions, and their processes.
type site struct {
	product
	dir string
	// ctx ends, with the cause, when a daemon does so by itself.
	ctx     context.Context
	fail    context.CancelCauseFunc
	daemons []*daemon
	// ports are ret_port and publish_port.
	ports [2]int
}

// withSite runs f on a new site, and removes that afterwards. In the files, $DIR is the site's folder.
func withSite(ctx context.Context, p product, files map[string]string, f func(*site) error) (err error) {
	s := &site{product: p}
	if s.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", p.name, cmp.Or(context.Cause(s.ctx), err))
		}
		s.fail(nil)
		for _, d := range s.daemons {
			d.stop(syscall.SIGKILL)
		}
		err = errors.Join(err, os.RemoveAll(s.dir))
	}()
	for i := range s.ports {
		if s.ports[i], err = freeport.Reserve(); err != nil {
			return err
		}
	}
	err = s.configure("master", "master", fmt.Sprintf("interface: 127.0.0.1\nret_port: %d\nauto_accept: True\n", s.ports[0])+
		"file_roots: {base: [$DIR/salt]}\npillar_roots: {base: [$DIR/pillar]}\n")
	for name, text := range files {
		err = errors.Join(err, s.write(name, text))
	}
	for _, name := range []string{"salt", "salt-call", "salt-master", "salt-minion", "salt-run"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(s.dir, "bin"), 0o755),
			os.Symlink(cmp.Or(p.binary, filepath.Join(p.folder, name)), filepath.Join(s.dir, "bin", name)))
	}
	if err != nil {
		return err
	}
	return f(s)
}

func (s *site) write(name, text string) error {
	path := filepath.Join(s.dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(strings.ReplaceAll(text, "$DIR", s.dir)), 0o644))
}

// configure gives a host a folder, which is both its root_dir and that of its configuration.
func (s *site) configure(host, role, options string) error {
	current, err := user.Current()
	if err != nil {
		return err
	}
	return s.write(host+"/"+role, fmt.Sprintf("id: %s\nroot_dir: $DIR/%[1]s\nuser: %s\npublish_port: %d\nenable_fqdns_grains: False\n%s",
		host, current.Username, s.ports[1], options))
}

func (s *site) configureMinion(id string) error {
	return s.configure(id, "minion", fmt.Sprintf("master: 127.0.0.1\nmaster_port: %d\nacceptance_wait_time: 1\n", s.ports[0]))
}

// command returns one of Salt's commands, or a program with a path, as it runs on a host.
func (s *site) command(ctx context.Context, host, program string, args ...string) *exec.Cmd {
	if strings.HasPrefix(program, "salt") {
		program = filepath.Join(s.dir, "bin", program)
	}
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(os.Environ(), "SALT_CONFIG_DIR="+filepath.Join(s.dir, host))
	return command
}

// expect runs a command on the master, and fails unless its JSON has a word at least so many times.
func (s *site) expect(word string, times int, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(s.ctx, maxWait)
	defer cancel()
	out, err := s.command(ctx, "master", program, append(args, "--out=json")...).CombinedOutput()
	if found := bytes.Count(out, []byte(word)); err == nil && found < times {
		err = fmt.Errorf("%s is there %d times, want %d", word, found, times)
	}
	if err != nil {
		return fmt.Errorf("%s %v: %w\n%.2000s", program, args, err, out)
	}
	return nil
}

// daemon is a process with a session of its own, by which its children are found.
type daemon struct {
	pid           int
	asked, exited chan struct{}
}

func (s *site) start(command *exec.Cmd) (*daemon, error) {
	log, err := os.CreateTemp(s.dir, "log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stderr, command.SysProcAttr = log, &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}
	d := &daemon{pid: command.Process.Pid, asked: make(chan struct{}, 1), exited: make(chan struct{})}
	go func() {
		defer close(d.exited)
		if err := command.Wait(); len(d.asked) == 0 {
			text, _ := os.ReadFile(log.Name())
			s.fail(fmt.Errorf("%s has ended (%w)\n%s", filepath.Base(command.Path), cmp.Or(err, errors.New("exit status 0")), text))
			_ = syscall.Kill(-d.pid, syscall.SIGKILL) // it may have left no children
		}
	}()
	s.daemons = append(s.daemons, d)
	return d, nil
}

// startDaemon starts a command that only stop ends.
func (s *site) startDaemon(host, program string) (*daemon, error) {
	return s.start(s.command(context.Background(), host, program))
}

func (d *daemon) stop(signal syscall.Signal) {
	select {
	case <-d.exited:
	default:
		d.asked <- struct{}{}
		_ = syscall.Kill(-d.pid, signal) // it may have ended just now
		<-d.exited
	}
}

// startMaster starts Natron's master, and returns a command's connection once that has had an answer.
func (s *site) startMaster() (d *daemon, c *client.Client, err error) {
	cfg, err := config.LoadMaster(filepath.Join(s.dir, "master"))
	if err != nil {
		return nil, nil, err
	}
	if d, err = s.startDaemon("master", "salt-master"); err != nil {
		return nil, nil, err
	}
	err = retry(s.ctx, 2*time.Millisecond, func() (err error) {
		c, err = client.Dial(cfg, nil)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(s.ctx, c.Close)
	_, err = bus.Call(s.ctx, c.Client, wire.Follow, wire.Cursor{Latest: true})
	return d, c, err
}

// stat returns the fields of a process's status that follow its name, or none if it has ended.
func stat(pid string) []string {
	text, _ := os.ReadFile("/proc/" + pid + "/stat")
	return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
}

// memory returns in MiB the sum of one line of a file in /proc, over the daemon and its children.
func (d *daemon) memory(file, label string) (mebibytes float64, err error) {
	const session = 3
	processes, err := os.ReadDir("/proc")
	for _, process := range processes {
		if fields := stat(process.Name()); len(fields) > session && fields[session] == strconv.Itoa(d.pid) {
			text, _ := os.ReadFile(filepath.Join("/proc", process.Name(), file))
			_, line, _ := strings.Cut(string(text), "\n"+label+":")
			var kibibytes float64
			_, _ = fmt.Sscan(line, &kibibytes) // a child that has ended counts for nothing
			mebibytes += kibibytes / 1024
		}
	}
	if mebibytes == 0 {
		return 0, cmp.Or(err, fmt.Errorf("/proc/%d/%s has no %s", d.pid, file, label))
	}
	return mebibytes, nil
}

// proportional returns the daemon's memory, where each page is divided among the processes that share it.
func (d *daemon) proportional() (float64, error) { return d.memory("smaps_rollup", "Pss") }

// processorTime returns what the daemon's own process has used so far.
func (d *daemon) processorTime() (used time.Duration) {
	const inUser, inKernel, tick = 11, 12, 10 * time.Millisecond
	if fields := stat(strconv.Itoa(d.pid)); len(fields) > inKernel {
		for _, field := range fields[inUser : inKernel+1] {
			ticks, _ := strconv.Atoi(field)
			used += time.Duration(ticks) * tick
		}
	}
	return used
}
