// Package mosquittotest runs a Mosquitto broker on loopback for a test.
package mosquittotest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/freeport"
)

// timeout bounds every wait. No test depends on it unless it fails.
const timeout = time.Minute

// Broker is a Mosquitto with a port and a folder of its own.
type Broker struct {
	// Address is the host and port of a listener that admits everybody.
	Address string

	t       testing.TB
	dir     string
	process *exec.Cmd
	exited  chan struct{}
}

// Start starts a broker that queues without limit, and saves its sessions when it is stopped. The lines are added to its
// configuration. It ends with the test.
func Start(t testing.TB, lines ...string) *Broker {
	t.Helper()
	account, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	port := Port(t)
	b := &Broker{Address: "127.0.0.1:" + port, t: t, dir: t.TempDir()}
	settings := append([]string{
		"per_listener_settings true",
		"user " + account.Username,
		"persistence true",
		"persistence_location " + b.dir + "/",
		"max_queued_messages 0",
		"set_tcp_nodelay true",
		"listener " + port + " 127.0.0.1",
		"allow_anonymous true",
	}, lines...)
	if err := os.WriteFile(b.path("mosquitto.conf"), []byte(strings.Join(settings, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Kill)
	b.Restart()
	return b
}

// Port returns a free port, such as for one more listener.
func Port(t testing.TB) string {
	t.Helper()
	port, err := freeport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	return strconv.Itoa(port)
}

// URL returns the broker's address as the option "broker" takes it.
func (b *Broker) URL() string { return "mqtt://" + b.Address }

// Stop ends the broker with SIGTERM, upon which it saves its sessions and their messages.
func (b *Broker) Stop() { b.end(syscall.SIGTERM) }

// Kill ends the broker with SIGKILL. Mosquitto has no journal, so it forgets what it took since it last saved, and sends
// again what it has delivered since.
func (b *Broker) Kill() { b.end(syscall.SIGKILL) }

func (b *Broker) end(signal os.Signal) {
	if b.process == nil {
		return
	}
	_ = b.process.Process.Signal(signal) // it may have ended by itself
	<-b.exited
	b.process = nil
}

// Restart starts the broker on the same port and folder, and waits until it listens. One that runs is stopped first.
func (b *Broker) Restart() {
	b.t.Helper()
	b.Stop()
	program, err := exec.LookPath("mosquitto")
	if err != nil {
		program = "/usr/sbin/mosquitto" // not on an ordinary user's PATH
	}
	log, err := os.Create(b.path("log"))
	if err != nil {
		b.t.Fatal(err)
	}
	defer log.Close()
	process := exec.Command(program, "-c", b.path("mosquitto.conf"))
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		b.t.Fatalf("this test needs Mosquitto: %v", err)
	}
	exited := make(chan struct{})
	b.process, b.exited = process, exited
	go func() {
		_ = process.Wait() // a signal ends it
		close(exited)
	}()
	if err := b.awaitListener(); err != nil {
		output, _ := os.ReadFile(b.path("log"))
		b.t.Fatalf("%v\n%s", err, output)
	}
}

func (b *Broker) awaitListener() error {
	deadline := time.After(timeout)
	for {
		conn, err := net.Dial("tcp", b.Address)
		if err == nil {
			return conn.Close()
		}
		select {
		case <-b.exited:
			return fmt.Errorf("Mosquitto has exited: %w", err)
		case <-deadline:
			return fmt.Errorf("Mosquitto does not listen: %w", err)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (b *Broker) path(name string) string { return filepath.Join(b.dir, name) }
