package outbox

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// fakeMaster drops the numbers that it has seen, and the returns that it has.
type fakeMaster struct {
	seen   map[uint64]uint64
	stored []int
}

func (m *fakeMaster) take(b wire.Batch) {
	for i, item := range b.Items {
		if n := b.First.Counter + uint64(i); n > m.seen[b.First.Epoch] {
			m.seen[b.First.Epoch] = n
			if item.Event != nil {
				serial, _ := strconv.Atoi(item.Event.Tag)
				m.stored = append(m.stored, serial)
			} else if !slices.Contains(m.stored, item.Return.Code) {
				m.stored = append(m.stored, item.Return.Code)
			}
		}
	}
}

// Whatever mix of sends, outages, lost acknowledgements and restarts, every event reaches one master once and every
// return its own, also when there are more than fit in memory. A lone master gets all in order.
func TestEveryItemArrivesOnce(t *testing.T) {
	dir, files := t.TempDir(), 0
	ended, end := context.WithCancel(t.Context())
	end()
	rapid.Check(t, func(t *rapid.T) {
		files++
		path := filepath.Join(dir, strconv.Itoa(files))
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		var db *DB
		var box *Outbox
		open := func() {
			var err error
			db, err = Open(path)
			check(err)
			box, err = New(db)
			check(err)
		}
		masters := make([]fakeMaster, rapid.IntRange(1, 2).Draw(t, "masters"))
		for i := range masters {
			masters[i].seen = map[uint64]uint64{}
		}
		// deliver stores so many batches, and loses the acknowledgement of the last.
		deliver := func(to Master, batches int) {
			err := box.Deliver(ended, to, func(b wire.Batch) error {
				masters[to].take(b)
				batches--
				if batches == 0 {
					return context.Canceled
				}
				return nil
			})
			if !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
		}
		open()
		var meant []Master
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 10), 1, 16).Draw(t, "steps") {
			master := Master(rapid.IntRange(0, len(masters)-1).Draw(t, "master"))
			data := value.Box{V: strings.Repeat("x", step/10*memoryBytes*2/3)}
			switch step {
			case 0:
				check(db.Close())
				open()
			case 1, 2:
				deliver(master, step)
			case 3:
				box.Renew()
				box.SetReady(master, false)
			case 4, 5:
				box.SetReady(master, true)
			case 6, 7:
				check(box.Add(master, wire.Item{Return: &wire.Return{Code: len(meant), Value: data}}, nil))
				meant = append(meant, master)
			default:
				check(box.Share(master-Master(step%2), wire.Item{Event: &wire.Event{Tag: strconv.Itoa(len(meant)), Data: data}}, nil))
				meant = append(meant, Any)
			}
		}
		for i := range masters {
			box.SetReady(Master(i), true)
		}
		for round := 0; box.Busy() && round < 100; round++ {
			deliver(Master(round%len(masters)), -1)
		}
		check(db.Close())
		arrivals := make([]int, len(meant))
		for i, m := range masters {
			for _, serial := range m.stored {
				arrivals[serial]++
				if meant[serial] != Any && meant[serial] != Master(i) {
					t.Fatalf("master %d got the return %d", i, serial)
				}
			}
		}
		if slices.ContainsFunc(arrivals, func(n int) bool { return n != 1 }) || len(masters) == 1 && !slices.IsSorted(masters[0].stored) {
			t.Fatalf("the items were meant for %v, and the masters have %v", meant, masters)
		}
	})
}
