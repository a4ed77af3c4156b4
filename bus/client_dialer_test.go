package bus

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

// tlsPeer returns an address, and what the first connection to it brings with each read.
func tlsPeer(t *testing.T) (string, <-chan [][]byte) {
	certificate, err := NewKey().certificate("", "")
	if err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	result := make(chan [][]byte, 1)
	go func() {
		var reads [][]byte
		defer func() { result <- reads }()
		conn, err := listener.Accept()
		for buffer := make([]byte, 1<<16); err == nil; {
			var n int
			n, err = conn.Read(buffer)
			reads = append(reads, bytes.Clone(buffer[:n]))
		}
	}()
	return listener.Addr().String(), result
}

func TestAMinionsLargeWriteArrivesWholeInSmallRecords(t *testing.T) {
	address, result := tlsPeer(t)
	d := &dialer{ctx: t.Context(), timeout: time.Minute, minion: true, check: func(Identity) error { return nil }}
	conn, err := d.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	sent := make([]byte, 1<<20)
	_, _ = rand.Read(sent)
	if n, err := conn.Write(sent); n != len(sent) || err != nil {
		t.Fatalf("wrote %d bytes: %v", n, err)
	}
	_ = conn.(smallRecords).Conn.(*tls.Conn).CloseWrite()
	reads := <-result
	for _, read := range reads {
		if len(read) > recordSize {
			t.Fatalf("a record has %d bytes", len(read))
		}
	}
	if !bytes.Equal(bytes.Join(reads, nil), sent) {
		t.Error("other bytes arrived than were sent")
	}
}

func TestARefusedMasterIsReportedWhateverItsOtherAddressesDo(t *testing.T) {
	address, _ := tlsPeer(t)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = closed.Close()
	d := &dialer{ctx: t.Context(), timeout: time.Minute, check: func(Identity) error { return io.ErrNoProgress }}
	for _, next := range []string{address, closed.Addr().String()} {
		if _, err := d.Dial("tcp", next); !errors.Is(err, io.ErrNoProgress) {
			t.Errorf("%s: got %v", next, err)
		}
	}
}
