package jobs

import (
	"fmt"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// simulated is a service whose writer runs only in commit. Its minions have a rack for every two.
type simulated struct {
	*Service
	tb         testing.TB
	simulation *store.Simulation
}

func minionID(i int) string { return fmt.Sprintf("web%05d.r%d", i, i/2) }

func simulate(tb testing.TB, minions int, link Link) *simulated {
	tb.Helper()
	simulation, err := store.NewSimulation(time.Now())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { simulation.Close() })
	cfg, err := config.LoadMaster(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	s := &simulated{&Service{Config: cfg, Store: simulation.Store, Link: link}, tb, simulation}
	simulation.Leader.Observers = []store.Observer{s.Observe}
	s.commit(func(tx *store.Tx) {
		for i := range minions {
			id, rack := minionID(i), fmt.Sprint("r", i/2)
			tx.Append(record.Cause{}, &record.Key{ID: id, Public: id, State: record.Accepted})
			tx.AppendRecord(&record.Record{Sender: id, Body: &record.Grains{Grains: value.NewDict("os", "Debian", "rack", rack)}})
			tx.AppendRecord(&record.Record{Sender: id, Body: &record.Pillar{Pillar: value.NewDict("site", value.NewDict("rack", rack))}})
		}
	})
	return s
}

func (s *simulated) commit(f func(*store.Tx)) {
	s.tb.Helper()
	s.Store.Go(f)
	if _, err := s.simulation.Commit(s.tb.Context()); err != nil {
		s.tb.Fatal(err)
	}
}

func ping(target string) wire.Spec {
	return wire.Spec{Kind: wire.Local, Call: wire.Call{Fun: "test.ping"}, Target: value.Box{V: target}, TargetType: "compound"}
}

// BenchmarkPlan plans a job for one rack.
func BenchmarkPlan(b *testing.B) {
	for _, size := range []int{300, 3000, 30_000} {
		s := simulate(b, size, nil)
		for _, target := range []string{"L@web00014.r7,web00015.r7", "web*.r7", "G@rack:r7", "I@site:rack:r7", "G@os:Debian and G@rack:r7", "*b0001[45]*"} {
			b.Run(fmt.Sprint(target, "/", size), func(b *testing.B) {
				s.commit(func(tx *store.Tx) {
					for b.Loop() {
						if job, err := s.Plan(tx, ping(target)); err != nil || len(job.Minions) != 2 {
							b.Fatal(job, err)
						}
					}
				})
			})
		}
	}
}
