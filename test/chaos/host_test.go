//go:build integration && linux

package chaos

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// diskSize is well above the 128 MiB that a master keeps free.
const diskSize = 1 << 30

// host is a network namespace on the sandbox's bridge, with one daemon that is started again if it ends by itself.
type host struct {
	name, address string
	// role and args are those of the daemon.
	role string
	args []string

	mu     sync.Mutex
	daemon *os.Process   // nil while it is meant to be down
	gone   chan struct{} // closed when that process has ended
	// exits are the times at which the daemon ended by itself.
	exits []time.Time
	// damaged is set while its store has flipped bits.
	damaged atomic.Bool
}

// makeBridge makes the network, on which the test has an address that no fault cuts off.
func makeBridge() error {
	return execute(exec.Command("ip", "-batch", "-"),
		"link set lo up\nlink add name lan type bridge\naddress add 10.0.0.254/24 dev lan\nlink set lan up\n")
}

func (h *host) dir() string           { return filepath.Join(workDir, h.name) }
func (h *host) disk() string          { return filepath.Join(h.dir(), "disk") }
func (h *host) file(of string) string { return filepath.Join(h.dir(), of) }

// make gives the host its network and its disk.
func (h *host) make() error {
	return errors.Join(
		os.MkdirAll(h.disk(), 0o700),
		syscall.Mount("tmpfs", h.disk(), "tmpfs", 0, fmt.Sprint("mode=700,size=", diskSize)),
		execute(exec.Command("ip", "-batch", "-"), fmt.Sprintf(
			"netns add %s\nlink add name to-%[1]s type veth peer name eth0 netns %[1]s\nlink set to-%[1]s master lan up\n", h.name)),
		execute(h.command("ip", "-batch", "-"), "link set lo up\naddress add "+h.address+"/24 dev eth0\nlink set eth0 up\n"))
}

func (h *host) command(argv ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--net=/run/netns/" + h.name}, argv...)...)
}

// self returns a command that runs the test binary on this host.
func (h *host) self(role string, args ...string) *exec.Cmd {
	cmd := h.command(append([]string{"/proc/1/exe"}, args...)...)
	cmd.Dir, cmd.Env = h.dir(), append(os.Environ(), roleVariable+"="+role, "EFFECTS="+h.file("effects"), clockVariable+"="+h.file("clock"))
	return cmd
}

// natron runs a command with the host's configuration.
func (h *host) natron(args ...string) error {
	return execute(h.self("natron", append(args, "-c", h.dir())...), "")
}

// note adds a line to the daemon's log.
func (h *host) note(text string) {
	if log, err := appendTo(h.file("log")); err == nil {
		_, _ = fmt.Fprintf(log, "time=%s TEST: %s\n", time.Now().Format("2006-01-02T15:04:05.000Z07:00"), text)
		_ = log.Close()
	}
}

func (h *host) start() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.launch()
}

func (h *host) launch() error {
	h.note("starting")
	log, err := appendTo(h.file("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, gone := h.self(h.role, h.args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	h.daemon, h.gone = cmd.Process, gone
	go func() {
		_ = cmd.Wait()
		at := time.Now()
		h.note(cmd.ProcessState.String())
		close(gone)
		time.Sleep(time.Second)
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.daemon == cmd.Process {
			h.exits = append(h.exits, at)
			_ = h.launch() // the site then never gets well, which fails the test
		}
	}()
	return nil
}

// end signals the daemon, and waits until it has gone.
func (h *host) end(signal syscall.Signal) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	daemon := h.daemon
	if h.daemon = nil; daemon == nil {
		return nil
	}
	if err := daemon.Signal(signal); err != nil {
		h.exits = append(h.exits, time.Now())
	}
	select {
	case <-h.gone:
		return nil
	case <-time.After(maxWait):
		_ = daemon.Signal(syscall.SIGQUIT) // which logs its goroutines
		<-h.gone
		return fmt.Errorf("%s did not end on the signal %q", h.name, signal)
	}
}

func (h *host) kill() error { return h.end(syscall.SIGKILL) }

func (h *host) process() *os.Process {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.daemon
}

// frozen holds the daemon still while a function runs. A signal alone would not: the other threads go on until the one
// that it wakes has got a core.
func (h *host) frozen(meanwhile func() error) error {
	daemon := h.process()
	if err := daemon.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	err := unix.Waitid(unix.P_PID, daemon.Pid, new(unix.Siginfo), unix.WSTOPPED, nil)
	if err == nil {
		err = meanwhile()
	}
	return errors.Join(err, daemon.Signal(syscall.SIGCONT))
}

// ignore drops every packet that comes from some hosts, until a table of rules is deleted.
func (h *host) ignore(table string, from []*host) error {
	var addresses []string
	for _, other := range from {
		addresses = append(addresses, other.address)
	}
	return execute(h.command("nft", "-f", "-"), fmt.Sprintf(
		"table ip %s {\nchain input {\ntype filter hook input priority 0\nip saddr {%s} drop\n}\n}\n", table, strings.Join(addresses, ",")))
}

func (h *host) resize(size int64) error {
	return syscall.Mount("", h.disk(), "", syscall.MS_REMOUNT, fmt.Sprint("size=", size))
}

// fill takes every free block of the disk, also those that are freed meanwhile, for a time. It first shrinks the disk,
// which is quicker than writing most of it.
func (h *host) fill(hold time.Duration) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(h.disk(), &disk); err != nil {
		return err
	}
	filler, err := os.Create(filepath.Join(h.disk(), "filler"))
	if err != nil {
		return err
	}
	err = h.resize(int64(disk.Blocks-disk.Bfree)*disk.Bsize + 4<<20)
	block := make([]byte, 64<<10)
	for end := time.Now().Add(hold); time.Now().Before(end) && err == nil; {
		if _, err = filler.Write(block); errors.Is(err, syscall.ENOSPC) {
			err = nil
			time.Sleep(20 * time.Millisecond)
		}
	}
	return errors.Join(err, filler.Close(), os.Remove(filler.Name()), h.resize(diskSize))
}

// readFrom returns a file that a daemon appends to, from an offset on.
func (h *host) readFrom(of string, offset int64) string {
	file, err := os.Open(h.file(of))
	if err != nil {
		return "" // it is made with its first line
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))
	return string(text)
}

// lines returns the whole lines of such a file, each split into words.
func (h *host) lines(of string) [][]string {
	lines, _ := h.linesFrom(of, 0)
	return lines
}

// linesFrom is lines from an offset on. It also returns the offset of the next line.
func (h *host) linesFrom(of string, offset int64) (lines [][]string, next int64) {
	for line := range strings.Lines(h.readFrom(of, offset)) {
		if strings.HasSuffix(line, "\n") {
			lines = append(lines, strings.Fields(line))
			offset += int64(len(line))
		}
	}
	return lines, offset
}

// connected returns those of some hosts that have a connection to this one.
func (h *host) connected(hosts []*host) (found []*host, err error) {
	const established = "01"
	table, err := h.command("cat", "/proc/net/tcp").Output()
	for _, other := range hosts {
		address := fmt.Sprintf("%08X:", binary.NativeEndian.Uint32(net.ParseIP(other.address).To4()))
		for line := range strings.Lines(string(table)) {
			if columns := strings.Fields(line); strings.HasPrefix(columns[2], address) && columns[3] == established {
				found = append(found, other)
			}
		}
	}
	return found, err
}
