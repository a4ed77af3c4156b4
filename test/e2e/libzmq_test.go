//go:build integration

package e2e

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
)

// zmqRelay carries out one command a line with libzmq's sockets, and prints in hexadecimal what it has received.
const zmqRelay = `
import sys
import zmq

context = zmq.Context()
context.setsockopt(zmq.RCVTIMEO, 90_000)
context.setsockopt(zmq.LINGER, 0)
requests, jobs = context.socket(zmq.REQ), context.socket(zmq.SUB)
requests.connect("tcp://" + sys.argv[1])
for line in sys.stdin:
    command, *args = line.split()
    received = b""
    if command == "request":
        requests.send(bytes.fromhex(args[0]))
        received = requests.recv()
    elif command == "subscribe":
        jobs.setsockopt(zmq.SUBSCRIBE, b"")
        jobs.setsockopt(zmq.IDENTITY, args[1].encode())
        jobs.connect("tcp://" + args[0])
    else:
        received = jobs.recv_multipart()[-1]
    print(received.hex(), flush=True)
`

// zmqSockets are those of the library that Salt's minions use.
type zmqSockets struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Reader
}

func startRelay(t *testing.T, address string) sockets {
	// Debian's python3-zmq is installed for this Python alone.
	relay := exec.CommandContext(t.Context(), "/usr/bin/python3", "-c", zmqRelay, address)
	relay.Stderr = t.Output()
	in, err := relay.StdinPipe()
	must(t, err)
	out, err := relay.StdoutPipe()
	must(t, err)
	must(t, relay.Start())
	t.Cleanup(func() { _ = relay.Wait() }) // the test's end kills it
	return &zmqSockets{t, in, bufio.NewReader(out)}
}

func (s *zmqSockets) do(command ...any) []byte {
	_, _ = fmt.Fprintln(s.in, command...) // the read fails too
	line, err := s.out.ReadString('\n')
	if err != nil {
		s.t.Fatalf("the relay, which needs python3-zmq, has ended at %q: %v", command[0], err)
	}
	received, err := hex.DecodeString(strings.TrimSpace(line))
	must(s.t, err)
	return received
}

func (s *zmqSockets) request(message []byte) []byte {
	return s.do("request", hex.EncodeToString(message))
}

func (s *zmqSockets) subscribe(address, id string) { s.do("subscribe", address, id) }

func (s *zmqSockets) next() []byte { return s.do("next") }

func TestLibzmqTalksToTheMaster(t *testing.T) { replayAll(t, startRelay) }
