package jobs

import (
	"fmt"
	"maps"
	"slices"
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

// pushCounter is a Link to minions that are all connected, or all absent.
type pushCounter struct {
	absent   bool
	messages int
	jobs     map[string][]string
}

func (p *pushCounter) Connected(wire.Minion) bool { return !p.absent }

func (p *pushCounter) Push(minions []wire.Minion, backlog *wire.Backlog) error {
	if p.jobs == nil {
		p.jobs = map[string][]string{}
	}
	p.messages++
	for _, minion := range minions {
		for _, job := range backlog.Jobs {
			p.jobs[minion.ID] = append(p.jobs[minion.ID], job.JID)
		}
	}
	return nil
}

func (s *simulated) start(tx *store.Tx, spec wire.Spec) string {
	s.tb.Helper()
	job, err := s.Start(tx, spec, record.Cause{}, record.Owner{})
	if err != nil {
		s.tb.Fatal(err)
	}
	return job.JID
}

func (s *simulated) answer(tx *store.Tx, jid, minion string) {
	s.Finish(tx, &wire.Return{JID: jid, Minion: minion, Verdict: wire.Returned})
}

// catchUp returns the ids of the jobs that a minion is told it has missed.
func (s *simulated) catchUp(minion string) (jids []string) {
	pulse := wire.Pulse{CatchUp: true}
	for more := true; more; {
		s.commit(func(tx *store.Tx) {
			backlog := s.Sync(tx, minion, pulse)
			for _, job := range backlog.Jobs {
				jids, pulse.After = append(jids, job.JID), job.JID
			}
			more = backlog.More
		})
	}
	return jids
}

func TestMinionsWithTheSameJobsShareOneMessage(t *testing.T) {
	link := &pushCounter{}
	s := simulate(t, 100, link)
	s.commit(func(tx *store.Tx) { s.start(tx, ping("*")) })
	if link.messages != 1 || len(link.jobs) != 100 {
		t.Errorf("one job took %d messages to reach %d minions", link.messages, len(link.jobs))
	}
	*link = pushCounter{}
	var jids []string
	s.commit(func(tx *store.Tx) {
		for _, target := range []string{"*", minionID(1), minionID(2), "*"} {
			jids = append(jids, s.start(tx, ping(target)))
		}
	})
	for i := range 100 {
		want := []string{jids[0], jids[3]}
		if i == 1 || i == 2 {
			want = slices.Insert(want, 1, jids[i])
		}
		if got := link.jobs[minionID(i)]; !slices.Equal(got, want) {
			t.Errorf("minion %d got %v, want %v", i, got, want)
		}
	}
	if link.messages > 5 {
		t.Errorf("three kinds of message took %d", link.messages)
	}
}

func TestAMinionCatchesUpOnItsOpenJobsInOrder(t *testing.T) {
	s, minion := simulate(t, 2, &pushCounter{absent: true}), minionID(0)
	var open []string
	s.commit(func(tx *store.Tx) {
		for range 2*catchUpJobs + 1 {
			open = append(open, s.start(tx, ping("*")))
			s.start(tx, ping(minionID(1)))
		}
	})
	for round := 0; len(open) > 0; round++ {
		if got := s.catchUp(minion); !slices.Equal(got, open) {
			t.Fatalf("round %d: got %d jobs, want %d", round, len(got), len(open))
		}
		s.commit(func(tx *store.Tx) {
			for i := len(open) - 1; i >= 0; i -= 3 {
				s.answer(tx, open[i], minion)
				open = slices.Delete(open, i, i+1)
			}
		})
		if round == 1 { // a new leader lists them from the state
			s.open = nil
			s.commit(s.resume)
		}
	}
	s.commit(func(tx *store.Tx) { tx.Append(record.Cause{}, &record.Key{ID: minionID(1), State: record.Deleted}) })
	s.commit(func(tx *store.Tx) {
		if tx.Jobs.Len()+len(s.open)+len(s.reviews) > 0 {
			t.Errorf("%d jobs, %d lists and %d timers are left", tx.Jobs.Len(), len(s.open), len(s.reviews))
		}
	})
}

func TestABatchSendsEachTurnOnceWhateverLeavesItsQueue(t *testing.T) {
	link, spec := &pushCounter{}, ping("*")
	s := simulate(t, 10, link)
	spec.Batch = "2"
	var jid string
	s.commit(func(tx *store.Tx) { jid = s.start(tx, spec) })
	hold := func(tx *store.Tx, held bool) { tx.Append(record.Cause{}, &record.JobHold{JID: jid, Held: held}) }
	for i, c := range []struct {
		do   func(*store.Tx)
		want []int
	}{
		{func(tx *store.Tx) { s.answer(tx, jid, minionID(1)) }, []int{2}},
		{func(tx *store.Tx) {
			tx.Append(record.Cause{}, &record.Key{ID: minionID(4), State: record.Deleted})
			s.answer(tx, jid, minionID(0))
		}, []int{3}},
		{func(tx *store.Tx) {
			s.answer(tx, jid, minionID(2))
			s.answer(tx, jid, minionID(3))
		}, []int{5, 6}},
		{func(tx *store.Tx) {
			hold(tx, true)
			s.answer(tx, jid, minionID(5))
		}, nil},
		{func(tx *store.Tx) { hold(tx, false) }, []int{7}},
		{func(tx *store.Tx) { s.answer(tx, jid, minionID(7)) }, []int{8}},
	} {
		link.jobs = nil
		s.commit(c.do)
		want := map[string][]string{}
		for _, minion := range c.want {
			want[minionID(minion)] = []string{jid}
		}
		if !maps.EqualFunc(link.jobs, want, slices.Equal) {
			t.Errorf("change %d sent %v, want %v", i, link.jobs, want)
		}
	}
}

// BenchmarkCatchUp has a minion ask for the jobs that have queued up for it, and answer them.
func BenchmarkCatchUp(b *testing.B) {
	for _, size := range []int{8000, 80_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s, minion := simulate(b, 1, &pushCounter{absent: true}), minionID(0)
				s.commit(func(tx *store.Tx) {
					for range size {
						s.start(tx, ping(minion))
					}
				})
				b.StartTimer()
				for jids := range slices.Chunk(s.catchUp(minion), catchUpJobs) {
					s.commit(func(tx *store.Tx) {
						for _, jid := range jids {
							s.answer(tx, jid, minion)
						}
					})
				}
			}
		})
	}
}

// BenchmarkBatch runs a job on a quarter of the fleet at a time.
func BenchmarkBatch(b *testing.B) {
	for _, size := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s, spec := simulate(b, size, &pushCounter{}), ping("*")
			spec.Batch = "25%"
			for b.Loop() {
				var jid string
				s.commit(func(tx *store.Tx) { jid = s.start(tx, spec) })
				for i := range size {
					s.commit(func(tx *store.Tx) { s.answer(tx, jid, minionID(i)) })
				}
			}
		})
	}
}
