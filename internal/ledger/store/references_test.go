package store

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

const returned = "what the minion returned"

// referringRun is a store with a run whose one step refers to a return. Each of those is a frame.
type referringRun struct {
	*Store
	t         *testing.T
	dir       string
	log       *sliceLog
	reference record.Reference
}

func newReferringRun(t *testing.T) *referringRun {
	r := &referringRun{t: t, dir: t.TempDir(), log: &sliceLog{}}
	r.Store = replayed(t, r.dir, r.log)
	commitNow(t, r.Store, &record.Job{JID: "run", Minions: []string{""}, AtOnce: 1}, &record.Run{JID: "run", Plan: make(requisite.Plan, 1)})
	job := finishedJob("step", record.Owner{Run: "run"})
	job[1].(*record.Return).Return.Value.V = returned
	commitNow(t, r.Store, job...)
	r.reference = record.Reference{At: []int{1}, JID: "step", Minion: "a", Seq: r.Latest() - 1}
	commitNow(t, r.Store, &record.Step{
		Run: "run", Started: 1, References: []record.Reference{r.reference},
		Result: &requisite.Result{Status: requisite.Succeeded, Changes: value.NewDict("small", 1, "large", returned)},
	})
	return r
}

func (r *referringRun) end() {
	report := wire.Return{JID: "run", Verdict: wire.Returned, Value: value.Box{V: value.NewDict("small", 1, "large", returned)}}
	commitNow(r.t, r.Store, &record.RunEnd{JID: "run"},
		&record.Return{Return: report, Where: wire.Runner, References: []record.Reference{r.reference}}, &record.JobEnd{JID: "run"})
}

// reopen leaves nothing in memory.
func (r *referringRun) reopen() {
	noError(r.t, errors.Join(r.checkpointNow(), r.Close()))
	r.Store = replayed(r.t, r.dir, r.log)
}

func (r *referringRun) expect(what string, got any, large string) {
	r.t.Helper()
	if want := "{'small': 1, 'large': '" + large + "'}"; !strings.Contains(value.Repr(got), want) {
		r.t.Errorf("%s is %s, want %s in it", what, value.Repr(got), want)
	}
}

// expectEvents reads the step's event and the run's from the log, forwards and backwards.
func (r *referringRun) expectEvents(large string) {
	r.t.Helper()
	r.reopen()
	for _, seq := range []uint64{r.reference.Seq + 2, r.reference.Seq + 4} {
		records, err := r.Read(r.t.Context(), seq-1)
		noError(r.t, err)
		r.expect(records[0].Tag(), records[0].Event().Data, large)
		log, err := r.ReadBackward(r.t.Context(), seq)
		noError(r.t, err)
		frame, _, err := log.Events(r.t.Context(), func(tag string) bool { return tag == records[0].Tag() })
		noError(r.t, err)
		r.expect("the event that was searched for", frame.Records[0].Event().Data, large)
	}
}

func TestAReferredReturnIsStoredOnce(t *testing.T) {
	r := newReferringRun(t)
	r.reopen()
	r.expect("the live step", r.state.Step("run", 0).Result.Changes, returned)
	r.end()
	r.expectEvents(returned)
	for _, s := range []*Store{r.Store, replayed(t, t.TempDir(), r.log)} {
		r.expect("the ended step", s.state.EndedRun("run").Steps[0].Result.Changes, returned)
		r.expect("the run's result", s.state.Return("run", "").Value.V, returned)
		noError(t, s.ReadJobs(func(h *JobHistory) { r.expect("the result in the history", h.Return("run", "").Value.V, returned) }))
	}
	copied, err := r.Copy()
	noError(t, err)
	defer copied.Close()
	var rows []byte
	noError(t, boltfile.Check(copied, copied.Size, func(_ string, _, row []byte) error {
		rows = append(rows, row...)
		return nil
	}))
	for name, stored := range map[string][]byte{"log": bytes.Join(r.log.frames, nil), "checkpoint": rows} {
		if count := bytes.Count(stored, []byte(returned)); count != 1 {
			t.Errorf("the %s has the return %d times", name, count)
		}
	}
}

func TestAJobIsKeptForAsLongAsAnythingRefersToIt(t *testing.T) {
	r := newReferringRun(t)
	r.end()
	ended := r.state.Time
	expire := func(expire record.Expire) {
		for range 3 {
			commitNow(t, r.Store, &expire)
		}
	}
	noError(t, r.log.Trim(t.Context(), 3)) // the step's record is now the first

	expire(record.Expire{Before: ended, RunsBefore: new(ended + 1)})
	if r.state.EndedRun("run") != nil {
		t.Error("the run is kept")
	}
	r.expect("the result of a job that outlives its run", r.state.Return("run", "").Value.V, returned)

	begins, err := r.Begins(t.Context())
	noError(t, err)
	expire(record.Expire{Before: ended + 1, LogBegins: begins})
	if r.state.Job("run") != nil {
		t.Error("the run's job is kept")
	}
	r.expectEvents(returned)

	expire(record.Expire{Before: ended + 1, LogBegins: ended + 1})
	if r.state.Return("step", "a") != nil {
		t.Error("the return is kept, though nothing refers to it")
	}
	r.expectEvents(returnGone)
}

func TestEventsTakeFromTheLogWhatTheCheckpointHadNoRoomFor(t *testing.T) {
	r := newReferringRun(t)
	r.end()
	for range 3 {
		commitNow(t, r.Store, &record.Expire{Before: math.MaxInt64})
	}
	if r.state.Return("step", "a") != nil {
		t.Error("the return is kept")
	}
	r.expectEvents(returned)
}

func TestNoRunGoesOnWithADamagedReturn(t *testing.T) {
	for _, ended := range []bool{false, true} {
		r := newReferringRun(t)
		if ended {
			r.end()
		}
		noError(t, errors.Join(r.checkpointNow(), r.Close()))
		flipBehind(t, r.dir, returned, -1)
		if err := Salvage(r.dir); !ended {
			if !errors.Is(err, boltfile.ErrDamaged) {
				t.Errorf("a live run's result was given up: %v", err)
			}
			continue
		}
		r.Store = replayed(t, r.dir, r.log)
		if r.state.EndedRun("run") != nil || r.state.RunDamage("run") == nil {
			t.Error("the run is not reported as lost")
		}
		r.expectEvents(returned)
		if r.format() != "3" {
			t.Error("the repair has lowered the format")
		}
	}
}

// format returns the version that the checkpoint's summary gives.
func (r *referringRun) format() string {
	content, err := os.ReadFile(filepath.Join(r.dir, CheckpointFile))
	noError(r.t, err)
	if bytes.Contains(content, []byte(`{"format":3`)) {
		return "3"
	}
	return "2"
}

func TestOnlyReferencesRaiseTheCheckpointsFormat(t *testing.T) {
	dir, _ := withJobs(t, 1)
	if (&referringRun{t: t, dir: dir}).format() != "2" {
		t.Error("a checkpoint without references has format 3")
	}
	r := newReferringRun(t)
	r.reopen()
	if r.format() != "3" {
		t.Error("a checkpoint with references has format 2")
	}
}

func TestARunKeepsTheReturnsOfAJobWhoseRowIsDamaged(t *testing.T) {
	for _, ended := range []bool{false, true} {
		r := newReferringRun(t)
		if ended {
			r.end()
		}
		noError(t, r.checkpointNow())
		row, err := wire.Encoding.Marshal(r.state.Job("step"))
		noError(t, errors.Join(err, r.Close()))
		flipBehind(t, r.dir, string(row), -1)
		noError(t, Salvage(r.dir))
		r.Store = replayed(t, r.dir, r.log)
		if r.state.Job("step") != nil || r.state.JobDamage("step") == nil {
			t.Error("the job is not reported as lost")
		}
		expire := func() {
			for range 3 {
				commitNow(t, r.Store, &record.Expire{Before: math.MaxInt64})
			}
		}
		if !ended {
			expire()
			r.reopen()
			r.expect("the live step", r.state.Step("run", 0).Result.Changes, returned)
			r.end()
		}
		r.expect("the ended step", r.state.EndedRun("run").Steps[0].Result.Changes, returned)
		expire()
		if r.state.Return("step", "a") != nil || r.state.Losses.Len() > 0 {
			t.Error("the return or its loss outlives the run")
		}
	}
}

func TestNoLiveStepTakesARepairsMessageForAReturn(t *testing.T) {
	r := newReferringRun(t)
	r.state.returns.put(returnKey("step", "a"), &StoredReturn{Return: *wire.NoReturn("step", wire.Interrupted, "damaged")})
	noError(t, errors.Join(r.checkpointNow(), r.Close()))
	if _, err := Open(r.dir); !errors.Is(err, boltfile.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestOneReadDoesNotGatherLargeResults(t *testing.T) {
	r := newReferringRun(t)
	large := strings.Repeat("x", readBytes)
	before := r.Latest()
	for range 4 {
		commitNow(t, r.Store, &record.Step{
			Run: "run", Started: 1, References: []record.Reference{r.reference},
			Result: &requisite.Result{Status: requisite.Succeeded, Changes: value.NewDict("small", 1, "large", large)},
		})
	}
	if records, err := r.Read(t.Context(), before); err != nil || len(records) != 1 {
		t.Errorf("got %d records and %v, want one", len(records), err)
	}
}
