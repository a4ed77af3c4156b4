package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// sliceLog is a Log in memory, with one position for each frame.
type sliceLog struct {
	mu      sync.Mutex
	frames  [][]byte
	trimmed uint64
}

func (l *sliceLog) Bounds(context.Context) (first, last uint64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trimmed + 1, uint64(len(l.frames)), nil
}

func (l *sliceLog) Append(_ context.Context, after uint64, frame []byte) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.frames = append(l.frames, slices.Clone(frame))
	return after + 1, nil
}

func (l *sliceLog) Read(_ context.Context, from, end uint64) (frame []byte, first, last uint64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if from > end {
		return nil, 0, 0, io.EOF
	} else if from <= l.trimmed {
		return nil, 0, 0, errors.New("trimmed")
	}
	return l.frames[from-1], from, from, nil
}

func (l *sliceLog) Trim(_ context.Context, before uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trimmed = before - 1
	return nil
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replayed(t *testing.T, dir string, log Log) *Store {
	t.Helper()
	s, err := Open(dir)
	noError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	s.Attach(log)
	noError(t, s.Replay(t.Context(), nil))
	return s
}

// commitNow commits one frame with no writer's loop, and so with no checkpoint that the test did not ask for.
func commitNow(t *testing.T, s *Store, bodies ...record.Body) {
	t.Helper()
	_, _, err := s.commit(t.Context(), Leader{}, []func(*Tx){func(tx *Tx) {
		for _, body := range bodies {
			tx.Append(record.Cause{}, body)
		}
	}})
	noError(t, err)
}

func finishedJob(jid string, owner record.Owner) []record.Body {
	return []record.Body{
		&record.Job{JID: jid, Minions: []string{"a"}, AtOnce: 1, Owner: owner},
		&record.Return{Return: wire.Return{JID: jid, Minion: "a", Verdict: wire.Returned}},
		&record.JobEnd{JID: jid},
	}
}

// contents checkpoints a store and returns all that is then on disk.
func contents(t *testing.T, s *Store) map[string]any {
	t.Helper()
	noError(t, s.checkpointNow())
	all := map[string]any{"position": s.Saved()}
	for name := range s.state.tables() {
		for key, row := range (&Archive[map[int]any]{name: name, db: s.db}).Scan("", false) {
			all[name+" "+key] = *row
		}
	}
	return all
}

func TestCheckpointAndTailEqualAFullReplay(t *testing.T) {
	for seed := range uint64(5) {
		random, log, dir := rand.New(rand.NewPCG(seed, 0)), &sliceLog{}, t.TempDir()
		s := replayed(t, dir, log)
		for step := range 200 {
			id, live := string(rune('a'+random.IntN(3))), s.state.Jobs.Keys()
			switch choice := random.IntN(10); {
			case choice == 0:
				noError(t, s.checkpointNow())
			case choice == 1:
				noError(t, s.Close())
				s = replayed(t, dir, log)
				commitNow(t, s, &record.Lead{})
			case choice == 2:
				states := []record.KeyState{record.Pending, record.Accepted, record.Deleted}
				commitNow(t, s, &record.Key{ID: id, Public: "k", State: states[random.IntN(3)]}, &record.Denied{ID: id, Public: "other"})
			case choice == 3:
				commitNow(t, s, &record.Expire{Before: s.state.Time - random.Int64N(20000)}, &record.Bookmark{Bookmark: wire.Bookmark{Name: id}})
			case choice < 6 || live == nil:
				commitNow(t, s, &record.Job{JID: fmt.Sprintf("%04d", step), Minions: []string{"a", "b", "c"}, AtOnce: 2, Spec: wire.Spec{TTL: time.Hour}})
			case len(s.state.Jobs.Get(live[0]).Turns) == 0:
				commitNow(t, s, &record.JobEnd{JID: live[0]})
			default:
				commitNow(t, s, &record.Return{Return: wire.Return{JID: live[0], Minion: id, Verdict: wire.Lost}})
			}
		}
		if got, want := contents(t, s), contents(t, replayed(t, t.TempDir(), log)); !reflect.DeepEqual(got, want) || len(want) < 10 {
			t.Errorf("seed %d: after restarts the store holds\n%v\nand after a full replay\n%v", seed, got, want)
		}
	}
}

func TestScanMergesDiskAndMemory(t *testing.T) {
	s, random, model := replayed(t, t.TempDir(), &sliceLog{}), rand.New(rand.NewPCG(1, 0)), map[string]uint64{}
	table := &s.state.senders
	var write func() error
	for round := range uint64(12) {
		for range 300 {
			key := fmt.Sprintf("%c/%03d", 'a'+random.IntN(3), random.IntN(200))
			if delete(model, key); random.IntN(3) == 0 {
				table.delete(key)
			} else {
				table.put(key, &Sent{Counter: round, JID: strings.Repeat("x", 600)})
				model[key] = round
			}
		}
		// Every other round leaves rows on their way to the disk.
		if write == nil {
			write = s.freeze()
		} else {
			noError(t, write())
			write = nil
		}
		for _, c := range []struct{ prefix, after string }{{"", ""}, {"b/", ""}, {"c/", ""}, {"z", ""}, {"b/", "b/100"}, {"", "c/999"}} {
			for _, falling := range []bool{false, true} {
				want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(key string) bool {
					return !strings.HasPrefix(key, c.prefix) || c.after != "" && (key == c.after || (key < c.after) != falling)
				})
				if falling {
					slices.Reverse(want)
				}
				var got []string
				for key, row := range table.ScanAfter(c.prefix, c.after, falling) {
					if got = append(got, key); row.Counter != model[key] {
						t.Fatalf("round %d: %s is from round %d, want %d", round, key, row.Counter, model[key])
					}
				}
				if !slices.Equal(got, want) {
					t.Fatalf("round %d, %+v, falling %v: got %v, want %v", round, c, falling, got, want)
				}
			}
		}
	}
}

func TestFeedReadsFromAnySeqAndTime(t *testing.T) {
	s := replayed(t, t.TempDir(), &sliceLog{})
	event := &record.Event{Name: "e", Fields: value.NewDict("pad", strings.Repeat("x", 40<<10))}
	for frame := range 60 {
		commitNow(t, s, slices.Repeat([]record.Body{event}, 1+frame%3)...)
	}
	if s.feed.bytes > feedBytes || s.feed.frames[0].records[0].Seq == 1 {
		t.Fatalf("the feed holds %d bytes, want only the log's end", s.feed.bytes)
	}
	var times []int64
	for after := range s.Latest() {
		records, err := s.Read(t.Context(), after)
		noError(t, err)
		if last := records[len(records)-1]; records[0].Seq != after+1 || last.Seq != after+uint64(len(records)) || len(records) > 12 {
			t.Fatalf("after %d came %d records from %d to %d", after, len(records), records[0].Seq, last.Seq)
		}
		times = append(times, records[0].Time)
	}
	for _, since := range append(times, 1, s.state.Time+1) {
		want, _ := slices.BinarySearch(times, since)
		if got, err := s.Seek(t.Context(), since); got != uint64(want) || err != nil {
			t.Fatalf("Seek(%d) = %d, %v; want %d", since, got, err, want)
		}
	}
}

func TestTrimStaysBelowTheCheckpoint(t *testing.T) {
	log, dir := &sliceLog{}, t.TempDir()
	s := replayed(t, dir, log)
	for frame := range 10 {
		if commitNow(t, s, &record.Tick{}); frame == 5 {
			if trimmed, err := s.Trim(t.Context(), s.state.Time+1, 1, math.MaxUint64); trimmed || err != nil {
				t.Fatalf("with no checkpoint, Trim = %v, %v", trimmed, err)
			}
			noError(t, s.checkpointNow())
		}
	}
	if trimmed, err := s.Trim(t.Context(), 1, 0, math.MaxUint64); trimmed || err != nil {
		t.Fatalf("with nothing old, Trim = %v, %v", trimmed, err)
	}
	_, err := s.Trim(t.Context(), s.state.Time+1, 0, math.MaxUint64)
	noError(t, errors.Join(err, s.Close()))
	s = replayed(t, dir, log)
	var gap *Gap
	if _, err := s.Read(t.Context(), 2); !errors.As(err, &gap) || gap.First != 6 || s.Latest() != 10 {
		t.Errorf("got %v with the log's end at %d, want a gap before 6, and 10", err, s.Latest())
	}
}

func TestExpireWorksInSlicesAndSparesLiveWork(t *testing.T) {
	s := replayed(t, t.TempDir(), &sliceLog{})
	old := []record.Body{&record.Key{ID: "a", Public: "k", State: record.Accepted}, &record.Run{JID: "run"}, &record.Job{JID: "live", Minions: []string{"a"}, AtOnce: 1}}
	old = append(old, finishedJob("0 step", record.Owner{Run: "run"})...)
	for n := range 3 * sweepRows {
		old = append(old, finishedJob(fmt.Sprintf("1 %05d", n), record.Owner{})...)
	}
	slow := finishedJob("2 slow", record.Owner{})
	commitNow(t, s, append(old, slow[0])...)
	before := s.state.Time + 1
	s.state.Time = before
	commitNow(t, s, slow[1:]...)
	s.state.senders.put(senderKey("", 1), &Sent{Counter: 1, Time: before - time.Hour.Microseconds()})
	s.state.senders.put(senderKey("a", 1), &Sent{Counter: 1, Time: before - time.Hour.Microseconds()})

	ctx, stop := context.WithCancel(t.Context())
	done, first := make(chan error), s.Latest()
	go func() { done <- s.Lead(ctx, Leader{}) }()
	err := s.Expire(record.Expire{Before: before, RunsBefore: &before})
	stop()
	noError(t, errors.Join(err, <-done))

	if slices := s.Latest() - first; slices < 6 {
		t.Errorf("%d rows went in %d slices", 6*sweepRows, slices)
	}
	jobs, returns := maps.Collect(s.state.EndedJobs.Scan("", false)), maps.Collect(s.state.returns.Scan("", false))
	if len(jobs) != 2 || jobs["0 step"] == nil || jobs["2 slow"] == nil || len(returns) != 2 {
		t.Errorf("%d jobs and %d returns are left, want those of the live run and of the job that ended late", len(jobs), len(returns))
	}
	if s.state.Job("live") == nil || s.state.Accepted("a") == "" || s.state.LastSent("a", 1).Counter != 1 || s.state.LastSent("", 1).Counter != 0 {
		t.Error("want the live job, the key and the minion's epoch kept, and the command's epoch gone")
	}
}

func TestAnEndedRunKeepsItsJobs(t *testing.T) {
	s := replayed(t, t.TempDir(), &sliceLog{})
	commitNow(t, s, &record.Run{JID: "run"})
	commitNow(t, s, finishedJob("run", record.Owner{})...)
	commitNow(t, s, finishedJob("step", record.Owner{Run: "run"})...)
	commitNow(t, s, finishedJob("other", record.Owner{})...)
	commitNow(t, s, &record.RunEnd{JID: "run", Status: record.RunSucceeded})
	later := s.state.Time + 1
	kept := func() (names []string) {
		for _, jid := range []string{"run", "step", "other"} {
			if s.state.Job(jid) != nil {
				names = append(names, jid)
			}
		}
		return names
	}

	commitNow(t, s, &record.Expire{Before: later, RunsBefore: new(int64(0))})
	if got := fmt.Sprint(kept()); got != "[run step]" || s.state.EndedRun("run") == nil {
		t.Errorf("the jobs %s are left, want the run with its own job and its step's", got)
	}
	both := &record.Expire{Before: later, RunsBefore: &later}
	commitNow(t, s, both, both)
	if got := kept(); got != nil || s.state.EndedRun("run") != nil {
		t.Errorf("the jobs %s are left, want them gone with their run", got)
	}
}

func TestALostCheckpointIsRebuiltOnlyFromAWholeLog(t *testing.T) {
	log, dir := &sliceLog{}, t.TempDir()
	s := replayed(t, dir, log)
	commitNow(t, s, &record.Key{ID: "a", Public: "k", State: record.Accepted})
	commitNow(t, s, &record.Key{ID: "a", Public: "k", State: record.Deleted})
	noError(t, errors.Join(s.checkpointNow(), s.Close(), os.Remove(filepath.Join(dir, "checkpoint.db"))))
	for want, damaged := range map[string]*sliceLog{
		"ends at position 0, and had reached 2": {},
		"ends at position 1, and had reached 2": {frames: log.frames[:1]},
		"nothing to continue it with before 2":  {frames: log.frames, trimmed: 1},
	} {
		s, err := Open(dir)
		noError(t, err)
		s.Attach(damaged)
		if err := errors.Join(s.Replay(t.Context(), nil), s.Close()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if s = replayed(t, dir, log); s.Latest() != 2 {
		t.Errorf("the rebuilt state stands at %d, want 2", s.Latest())
	}
}

// A listener's key must work, or be refused, once the command that added or revoked it has returned.
func TestAnAnswerFollowsTheEffectsOfObservers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := replayed(t, t.TempDir(), &sliceLog{})
		var acted atomic.Bool
		slow := func(tx *Tx, _ *record.Record) {
			tx.After(func() {
				time.Sleep(time.Second)
				acted.Store(true)
			})
		}
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- s.Lead(ctx, Leader{Observers: []Observer{slow}}) }()
		err := s.Do(func(tx *Tx) error {
			tx.Append(record.Cause{}, &record.Tick{})
			return nil
		})
		if !acted.Load() {
			t.Error("the answer came first")
		}
		stop()
		noError(t, errors.Join(err, <-done))
	})
}
