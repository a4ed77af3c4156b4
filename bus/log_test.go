package bus

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestTheLogIsFenced(t *testing.T) {
	log := newTwoMinions(t).log
	end, err := log.Append(t.Context(), 0, []byte("first"))
	fatalIf(t, err)
	if _, err := log.Append(t.Context(), 0, []byte("rival")); !errors.Is(err, ErrFenced) {
		t.Fatalf("a writer that was behind got %v", err)
	}
	if _, last, err := log.Bounds(t.Context()); last != end || err != nil {
		t.Fatalf("the log ends at %d (%v), want %d", last, err, end)
	}
}

func TestAFrameIsWholeOrAbsent(t *testing.T) {
	log := newTwoMinions(t).log
	torn, err := log.js.Publish(t.Context(), logSubject, []byte{firstPart, 'x'})
	fatalIf(t, err)
	if _, _, _, err := log.Read(t.Context(), 1, torn.Sequence); !errors.Is(err, io.EOF) {
		t.Fatalf("reading a frame that was cut short gave %v", err)
	}
	large := bytes.Repeat([]byte("0123456789"), partSize/4)
	end, err := log.Append(t.Context(), torn.Sequence, large)
	fatalIf(t, err)
	frame, first, last, err := log.Read(t.Context(), 1, end)
	if err != nil || !bytes.Equal(frame, large) || first != 2 || last != 4 {
		t.Fatalf("got %d bytes at %d to %d (%v), want %d at 2 to 4", len(frame), first, last, err, len(large))
	}
}

func TestALostFileOfTheLogIsOneHole(t *testing.T) {
	dir := t.TempDir()
	open := func() (*Server, *Log) {
		server, err := Listen(ServerOptions{Dir: dir, Host: "127.0.0.1", Port: -1, Log: slog.New(slog.DiscardHandler)})
		fatalIf(t, err)
		log, err := server.OpenLog(t.Context())
		fatalIf(t, err)
		return server, log
	}
	server, log := open()
	for position := range uint64(20) {
		_, err := log.Append(t.Context(), position, make([]byte, partSize))
		fatalIf(t, err)
	}
	server.Close()
	fatalIf(t, os.Remove(filepath.Join(dir, "jetstream", "$G", "streams", streamName, "msgs", "2.blk")))
	server, log = open()
	defer server.Close()
	if first, last, err := log.Bounds(t.Context()); err != nil || first != 1 || last != 20 {
		t.Fatalf("the log holds %d to %d (%v)", first, last, err)
	}
	var holes []Hole
	for position := uint64(1); position <= 20; position++ {
		_, _, _, err := log.Read(t.Context(), position, 20)
		if hole := new(Hole); errors.As(err, &hole) {
			holes, position, err = append(holes, *hole), hole.Next-1, nil
		}
		fatalIf(t, err)
	}
	if len(holes) != 1 || holes[0].From == 1 || holes[0].Next > 20 {
		t.Errorf("the holes are %v, want the second of three files", holes)
	}
}
