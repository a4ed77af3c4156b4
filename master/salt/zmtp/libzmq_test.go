//go:build integration

package zmtp

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"
)

// subscriber gives its handshake a second, where a minion gives it 30.
const subscriber = `
import sys
import zmq

jobs = zmq.Context().socket(zmq.SUB)
jobs.setsockopt(zmq.HANDSHAKE_IVL, 1000)
jobs.setsockopt(zmq.IDENTITY, b"web1")
jobs.setsockopt(zmq.SUBSCRIBE, b"")
jobs.connect("tcp://" + sys.argv[1])
jobs.recv()
`

func TestLibzmqKeepsItsConnectionPastTheTimeForAHandshake(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer listener.Close()
	// Debian's python3-zmq is installed for this Python alone.
	python := exec.CommandContext(t.Context(), "/usr/bin/python3", "-c", subscriber, listener.Addr().String())
	python.Stderr = t.Output()
	must(python.Start())
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(python.Wait(), listener.Close()) }()
	socket, err := listener.Accept()
	must(err)
	defer socket.Close()
	conn, err := Greet(socket, Pub, "")
	must(err)
	if conn.IdentityLength != len("web1") {
		t.Errorf("the identity has the length %d", conn.IdentityLength)
	}
	_, err = conn.ReadMessage(1)
	must(err)
	must(conn.SetReadDeadline(time.Now().Add(2 * time.Second)))
	if err := conn.Await(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the connection ended: %v", err)
	}
	must(conn.WriteMessage([]byte("job")))
	must(<-ended)
}
