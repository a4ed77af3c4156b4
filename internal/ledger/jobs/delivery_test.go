package jobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// discardLog is a store.Log that keeps nothing.
type discardLog struct{}

func (discardLog) Bounds(context.Context) (first, last uint64, err error) { return 1, 0, nil }

func (discardLog) Append(_ context.Context, after uint64, _ []byte) (uint64, error) {
	return after + 1, nil
}

func (discardLog) Read(context.Context, uint64, uint64) (frame []byte, first, last uint64, err error) {
	return nil, 0, 0, io.EOF
}

func (discardLog) Trim(context.Context, uint64) error { return nil }

// trace is a Link to the minions a and b. It notes what they are sent and their verdicts, each with its time.
type trace struct {
	began  time.Time
	absent map[string]bool
	lines  []string
}

func (tr *trace) note(what string) {
	tr.lines = append(tr.lines, fmt.Sprint(time.Since(tr.began), " ", what))
}

func (tr *trace) Connected(peer wire.Minion) bool { return !tr.absent[peer.ID] }

func (tr *trace) Push(minions []wire.Minion, backlog *wire.Backlog) error {
	for _, minion := range minions {
		for _, job := range backlog.Jobs {
			if job.Call.Fun == "" {
				tr.note("ask " + minion.ID)
			} else {
				tr.note(fmt.Sprint("send ", minion.ID, " for ", job.Remaining))
			}
		}
	}
	return nil
}

func (tr *trace) committed(frame *record.Frame) {
	for _, r := range frame.Records {
		switch body := r.Body.(type) {
		case *record.Return:
			tr.note(string(body.Return.Verdict) + " " + body.Return.Minion)
		case *record.Tick:
			tr.note("tick")
		}
	}
}

// reviewAction is something that happens to a job, a number of seconds after its start.
type reviewAction struct {
	second int
	do     func(s *Service, tx *store.Tx, jid string)
}

func TestReview(t *testing.T) {
	returns := func(s *Service, tx *store.Tx, jid string) {
		s.Finish(tx, &wire.Return{JID: jid, Minion: "a", Verdict: wire.Returned})
	}
	reports := func(s *Service, tx *store.Tx, jid string) { s.Sync(tx, "a", wire.Pulse{Running: []string{jid}}) }
	catchesUp := func(s *Service, tx *store.Tx, _ string) { s.Sync(tx, "a", wire.Pulse{CatchUp: true}) }
	reviewed := func(s *Service, tx *store.Tx, jid string) { s.review(tx, jid) }
	newLeader := func(s *Service, tx *store.Tx, _ string) { s.resume(tx) }

	// Each job has 20 seconds to start, and a minion 10 to answer a question.
	for name, c := range map[string]struct {
		target, absent string
		batchWait      time.Duration
		actions        []reviewAction
		want           string
	}{
		"a return ends it":              {target: "a", actions: []reviewAction{{3, returns}, {4, reviewed}}, want: "0s send a for 20s, 3s returned a"},
		"an absent minion expires":      {target: "a", absent: "a", want: "20s expired a"},
		"a silent minion is lost":       {target: "a", want: "0s send a for 20s, 20s ask a, 30s lost a"},
		"each target is judged alone":   {target: "*", absent: "a", want: "0s send b for 20s, 20s expired a, 20s ask b, 30s lost b"},
		"verdicts are in order of name": {target: "*", absent: "a b", want: "20s expired a, 20s expired b"},
		"a second review repeats nothing": {
			target: "a", actions: []reviewAction{{5, reviewed}, {25, reviewed}},
			want: "0s send a for 20s, 20s ask a, 30s lost a",
		},
		"a minion that caught up may have the job": {
			target: "a", absent: "a", actions: []reviewAction{{5, catchesUp}},
			want: "20s ask a, 30s lost a",
		},
		"a heartbeat puts off the question": {
			target: "a", actions: []reviewAction{{18, reports}},
			want: "0s send a for 20s, 23s ask a, 33s lost a",
		},
		"an answer to the question keeps it open": {
			target: "a", actions: []reviewAction{{22, reports}, {35, returns}},
			want: "0s send a for 20s, 20s ask a, 30s ask a, 35s returned a",
		},
		"a new leader sends again, and waits for minions to reconnect": {
			target: "a", absent: "a", actions: []reviewAction{{5, newLeader}},
			want: "5s tick, 5s send a for 15s, 40s ask a, 50s lost a",
		},
		"a turn after batch_wait is committed before it is sent": {
			target: "*", batchWait: 7 * time.Second, actions: []reviewAction{{3, returns}},
			want: "0s send a for 20s, 3s returned a, 10s tick, 10s send b for 20s, 30s ask b, 40s lost b",
		},
		"a new leader knows that a waiting turn was not sent": {
			target: "*", absent: "b", batchWait: 7 * time.Second, actions: []reviewAction{{3, returns}, {5, newLeader}},
			want: "0s send a for 20s, 3s returned a, 10s tick, 30s expired b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tr := &trace{began: time.Now(), absent: map[string]bool{}}
				for minion := range strings.FieldsSeq(c.absent) {
					tr.absent[minion] = true
				}
				spec := wire.Spec{Kind: wire.Local, Call: wire.Call{Fun: "test.ping"}, Target: value.Box{V: c.target}, TTL: 20 * time.Second}
				if c.batchWait > 0 {
					spec.Batch, spec.BatchWait = "1", c.batchWait
				}
				s := leadingService(t, tr)
				job, err := store.Decide(s.Store, func(tx *store.Tx) (*record.Job, error) {
					return s.Start(tx, spec, record.Cause{}, record.Owner{})
				})
				if err != nil {
					t.Fatal(err)
				}
				for _, action := range c.actions {
					time.Sleep(time.Duration(action.second)*time.Second - time.Since(tr.began))
					s.Store.Go(func(tx *store.Tx) { action.do(s, tx, job.JID) })
				}
				time.Sleep(time.Hour)
				synctest.Wait()
				if got := strings.Join(tr.lines, ", "); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
				if len(s.reviews)+len(s.open) > 0 {
					t.Error("the job has left a timer, or is still listed")
				}
			})
		})
	}
}

func leadingService(t *testing.T, tr *trace) *Service {
	t.Helper()
	st, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	st.Attach(discardLog{})
	cfg, err := config.LoadMaster(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cfg.GatherJobTimeout = 10 * time.Second
	s := &Service{Config: cfg, Store: st, Link: tr}
	st.Go(func(tx *store.Tx) {
		for _, id := range []string{"a", "b"} {
			tx.Append(record.Cause{}, &record.Key{ID: id, Public: id, State: record.Accepted})
		}
	})
	stopped := make(chan error)
	go func() {
		stopped <- st.Lead(t.Context(), store.Leader{Observers: []store.Observer{s.Observe}, Committed: tr.committed})
	}()
	t.Cleanup(func() {
		if err := errors.Join(<-stopped, st.Close()); err != nil {
			t.Error(err)
		}
	})
	return s
}
