package chaos

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/wire"
)

var seed = flag.Uint64("seed", 1, "what chooses the faults and the hostile values")

// maxWait bounds a wait that is expected to end soon.
const maxWait = 2 * time.Minute

// recovered is what a daemon logs of a panic that has failed one piece of work.
const recovered = "recovered from a panic"

// batchOf returns an item as the only one of a new sender.
func batchOf(item wire.Item) wire.Batch {
	return wire.Batch{First: wire.Number{Epoch: rand.Uint64(), Counter: 1}, Items: []wire.Item{item}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually repeats f until it succeeds, and else returns its last error.
func eventually(limit time.Duration, f func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(100 * time.Millisecond) {
		if err := f(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
