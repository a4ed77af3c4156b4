package outbox

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

// Whatever mix of sends, lost acknowledgements and restarts, a master that drops the numbers it has seen gets every
// item once and in order, also when there are more than fit in memory.
func TestEveryItemArrivesOnceInOrder(t *testing.T) {
	dir, files := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		files++
		path := filepath.Join(dir, strconv.Itoa(files))
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		var ledger *Ledger
		var box *Outbox
		open := func() {
			var err error
			ledger, err = Open(path)
			check(err)
			box, err = New(ledger)
			check(err)
		}
		var sent, stored []string
		seen, enough := map[uint64]uint64{}, errors.New("enough")
		// deliver stores so many batches, and loses the acknowledgement of the last.
		deliver := func(batches int) {
			err := box.Deliver(t.Context(), func(b wire.Batch) error {
				for i, item := range b.Items {
					if n := b.First.Counter + uint64(i); n > seen[b.First.Epoch] {
						seen[b.First.Epoch], stored = n, append(stored, item.Event.Tag)
					}
				}
				if batches--; batches == 0 || len(stored) == len(sent) {
					return enough
				}
				return nil
			})
			if !errors.Is(err, enough) {
				t.Fatal(err)
			}
		}
		open()
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 7), 1, 12).Draw(t, "steps") {
			switch {
			case step == 0:
				check(ledger.Close())
				open()
			case step == 3:
				box.Renew()
			case step <= 2 && !box.Empty():
				deliver(step)
			default:
				sent = append(sent, strconv.Itoa(len(sent)))
				data := strings.Repeat("x", step/6*memoryBytes*2/3)
				check(box.Add(wire.Item{Event: &wire.Event{Tag: sent[len(sent)-1], Data: value.Box{V: data}}}, nil))
			}
		}
		if !box.Empty() {
			deliver(-1)
		}
		check(ledger.Close())
		if !slices.Equal(sent, stored) {
			t.Fatalf("sent %v, stored %v", sent, stored)
		}
	})
}
