package bus

import (
	"log/slog"
	"testing"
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
