package zmtp

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
)

// recorded is a peer that has said all that it will, and keeps what it is sent.
type recorded struct {
	net.Conn
	said io.Reader
	sent bytes.Buffer
}

func (r *recorded) Read(b []byte) (int, error)  { return r.said.Read(b) }
func (r *recorded) Write(b []byte) (int, error) { return r.sent.Write(b) }

// reqGreeting is what libzmq's REQ socket says if it is named "me".
var reqGreeting = "\xff\x00\x00\x00\x00\x00\x00\x00\x03\x7f\x03\x01NULL" + strings.Repeat("\x00", 48) +
	"\x04\x28\x05READY\x0bSocket-Type\x00\x00\x00\x03REQ\x08Identity\x00\x00\x00\x02me"

func greeted(t *testing.T, rest string) (*Conn, *recorded) {
	t.Helper()
	peer := &recorded{said: strings.NewReader(reqGreeting + rest)}
	conn, err := Greet(peer, Router, "")
	if err != nil || conn.IdentityLength != len("me") {
		t.Fatalf("got %+v, %v", conn, err)
	}
	peer.sent.Reset()
	return conn, peer
}

func TestMessagesAreReadAsWritten(t *testing.T) {
	for _, size := range []int{0, 1, 255, 256, 100_000} {
		body := bytes.Repeat([]byte{'x'}, size)
		writer, peer := greeted(t, "")
		if err := writer.WriteMessage(nil, body); err != nil {
			t.Fatal(err)
		}
		reader, _ := greeted(t, strings.Repeat(peer.sent.String(), 2))
		if frames, err := reader.ReadMessage(size); err != nil || !slices.EqualFunc(frames, [][]byte{nil, body}, bytes.Equal) {
			t.Errorf("%d bytes: got %d frames, %v", size, len(frames), err)
		}
		announced, err := reader.BeginRequest(size)
		if rest, _ := io.ReadAll(reader); err != nil || announced != size || !bytes.Equal(rest, body) {
			t.Errorf("%d bytes: a request has %d, %v", size, announced, err)
		}
	}
}

func TestMessagesBeyondTheLimit(t *testing.T) {
	for _, said := range []string{"\x00\x0b", "\x01\x06123456\x00\x05", "\x02\xff\xff\xff\xff\xff\xff\xff\xff", strings.Repeat("\x01\x00", 100)} {
		conn, _ := greeted(t, said)
		if _, err := conn.ReadMessage(10); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%q: got %v", said, err)
		}
	}
}

func FuzzConn(f *testing.F) {
	f.Add([]byte(reqGreeting + "\x01\x00\x00\x02hi\x01\x00\x02\x00\x00\x00\x00\x00\x00\x00\x01x"))
	f.Add([]byte(reqGreeting + "\x04\x05READY"))
	f.Fuzz(func(t *testing.T, said []byte) {
		const limit = 100
		conn, err := Greet(&recorded{said: bytes.NewReader(said)}, Router, "")
		for err == nil {
			var frames [][]byte
			if frames, err = conn.ReadMessage(limit); len(frames) > maxFrames || len(slices.Concat(frames...)) > limit {
				t.Fatalf("got %q", frames)
			}
			size, _ := conn.BeginRequest(limit)
			if size < 0 || size > limit {
				t.Fatalf("a request has %d bytes", size)
			}
			_, _ = io.CopyN(io.Discard, conn, int64(size))
		}
	})
}
