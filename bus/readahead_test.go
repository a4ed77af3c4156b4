package bus

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"
)

func TestAReaderInOrderIsFetchedLongRuns(t *testing.T) {
	server, err := Listen(ServerOptions{Dir: t.TempDir(), Host: "127.0.0.1", Port: -1, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	log, err := server.OpenLog(t.Context())
	const frames = 100
	for position := uint64(0); position < frames && err == nil; position++ {
		_, err = log.Append(t.Context(), position, []byte{byte(position + 1)})
	}
	if err != nil {
		t.Fatal(err)
	}
	longest := 0
	for position := uint64(1); position <= frames; position++ {
		frame, _, _, err := log.Read(t.Context(), position, frames)
		if err != nil || len(frame) != 1 || uint64(frame[0]) != position {
			t.Fatalf("position %d holds %v, %v", position, frame, err)
		}
		longest = max(longest, len(log.ahead.runs[0].messages))
	}
	if longest < frames/2 {
		t.Errorf("the longest run had %d messages", longest)
	}
}

func TestMoreReadersThanAConnectionHasSubscriptions(t *testing.T) {
	log := newTwoMinions(t).log
	_, err := log.Append(t.Context(), 0, make([]byte, partSize/4))
	fatalIf(t, err)
	var readers sync.WaitGroup
	for range 8 * maxSubscriptions {
		readers.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if log.fetch(ctx, 1, 1) == nil {
				t.Error("a reader got nothing:", log.js.Conn().LastError())
			}
		})
	}
	readers.Wait()
}

func TestTheTailEndsWithAWholeFrame(t *testing.T) {
	var latest tail
	for i, part := range []struct {
		flags byte
		end   uint64
	}{{firstPart | lastPart, 1}, {firstPart, 1}, {0, 1}, {lastPart, 4}} {
		latest.add(uint64(i+1), []byte{part.flags, 'x'})
		if latest.end() != part.end {
			t.Errorf("after the message %d it ends at %d, want %d", i+1, latest.end(), part.end)
		}
	}
}
