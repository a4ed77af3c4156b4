package orchestrate_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

var errCrash = errors.New("crash")

// memoryLog is a store.Log. Crash, if set, says for each frame whether the master dies before or after it is stored.
type memoryLog struct {
	frames [][]byte
	bytes  int
	crash  func() (before, after bool)
}

func (l *memoryLog) Bounds(context.Context) (first, last uint64, err error) {
	return 1, uint64(len(l.frames)), nil
}

func (l *memoryLog) Append(_ context.Context, _ uint64, frame []byte) (uint64, error) {
	var before, after bool
	if l.crash != nil {
		before, after = l.crash()
	}
	if !before {
		l.frames, l.bytes = append(l.frames, frame), l.bytes+len(frame)
	}
	if before || after {
		return 0, errCrash
	}
	return uint64(len(l.frames)), nil
}

func (l *memoryLog) Read(_ context.Context, from, end uint64) (frame []byte, first, last uint64, err error) {
	if from > end {
		return nil, 0, 0, io.EOF
	}
	return l.frames[from-1], from, from, nil
}

func (*memoryLog) Trim(context.Context, uint64) error { return nil }

// site is a master that restarts whenever it crashes, over the real store and job service, with the minions web1, web2
// and web3 played by the test. A minion knows one function, work(label, seconds=0, fails=0, mute=False): it answers
// with its label after so long, and fails the first so many times. The master knows the runners send(tag, id),
// state.orch(name, lock=, deadline=) and orch.retry(jid).
type site struct {
	t     testing.TB
	log   memoryLog
	files map[string]string

	mu    sync.Mutex
	store *store.Store

	changed chan struct{}
	crashes int
	down    map[string]bool
	started map[string]bool
	outbox  map[string]*wire.Return
	// journal holds "MINION LABEL" for each start of work, and spans when its latest began and ends.
	journal []string
	counts  map[string]int
	spans   map[string][2]time.Time
	kill    context.CancelFunc
}

func newSite(t testing.TB, files map[string]string) *site {
	s := &site{
		t: t, files: files, changed: make(chan struct{}), down: map[string]bool{}, started: map[string]bool{},
		outbox: map[string]*wire.Return{}, counts: map[string]int{}, spans: map[string][2]time.Time{},
	}
	dir := t.TempDir()
	ctx, stop := context.WithCancel(context.Background())
	var master sync.WaitGroup
	t.Cleanup(func() {
		stop()
		master.Wait()
	})
	master.Go(func() {
		for ctx.Err() == nil {
			if err := s.lead(ctx, dir); err != nil && !errors.Is(err, errCrash) {
				panic(err)
			}
		}
	})
	s.mustDo(func(tx *store.Tx) error {
		for _, id := range []string{"web1", "web2", "web3"} {
			tx.Append(record.Cause{}, &record.Key{ID: id, Public: id, State: record.Accepted})
		}
		return nil
	})
	return s
}

func (s *site) lead(ctx context.Context, dir string) error {
	st, err := store.Open(dir)
	if err != nil {
		return err
	}
	defer st.Close()
	st.Attach(&s.log)
	if err := st.Replay(ctx, nil); err != nil {
		return err
	}
	cfg := &config.Master{Common: config.Common{Files: &config.Files{}}, GatherJobTimeout: 10 * time.Second}
	service := &jobs.Service{Config: cfg, Store: st, Link: s}
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	driver := &orchestrate.Driver{
		Store: st, Jobs: dispatcher{service}, Tasks: tasks.NewGroup(ctx), NoMatch: jobs.ErrNoMatch, MasterID: "hq", Timeout: time.Hour,
	}
	st.Go(func(tx *store.Tx) { tx.Append(record.Cause{}, &record.Lead{Master: "hq"}) })
	s.mu.Lock()
	if s.store != nil {
		s.crashes++
	}
	s.store, s.kill = st, kill
	for key, ret := range s.outbox {
		s.deliver(key, ret)
	}
	s.signal()
	s.mu.Unlock()
	return st.Lead(ctx, store.Leader{
		Observers: []store.Observer{service.Observe, func(tx *store.Tx, r *record.Record) { s.runRunner(tx, service, r) }, driver.Observe},
		Committed: func(*record.Frame) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.signal()
		},
	})
}

func (s *site) signal() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// restart stops the master, and returns once the next leads.
func (s *site) restart() {
	s.mu.Lock()
	old := s.store
	s.kill()
	s.mu.Unlock()
	s.until(func(st *store.Store) bool { return st != old && st.Do(func(*store.Tx) error { return nil }) == nil })
}

// until calls f after each commit and restart, until it holds.
func (s *site) until(f func(*store.Store) bool) {
	for {
		s.mu.Lock()
		st, changed := s.store, s.changed
		s.mu.Unlock()
		if st != nil && f(st) {
			return
		}
		<-changed
	}
}

// do commits f, again if the master crashes meanwhile.
func (s *site) do(f func(*store.Tx) error) (err error) {
	s.until(func(st *store.Store) bool {
		err = st.Do(f)
		return !errors.Is(err, store.ErrStopped)
	})
	return err
}

func (s *site) mustDo(f func(*store.Tx) error) {
	if err := s.do(f); err != nil {
		s.t.Errorf("a commit failed: %v", err)
	}
}

func (s *site) Connected(minion wire.Minion) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.down[minion.ID]
}

type workArgs struct {
	Label  any           `arg:"label"`
	Length time.Duration `arg:"seconds"`
	Fails  int           `arg:"fails"`
	Mute   bool          `arg:"mute"`
}

func (s *site) Push(minions []wire.Minion, backlog *wire.Backlog) error {
	for _, minion := range minions {
		s.receive(minion, backlog)
	}
	return nil
}

func (s *site) receive(peer wire.Minion, backlog *wire.Backlog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, job := range backlog.Jobs {
		key := job.JID + peer.ID
		if s.started[key] || s.down[peer.ID] || job.Call.Fun == "" {
			continue
		}
		a, err := fn.Bind[workArgs](job.Call.Arguments())
		if err != nil {
			s.t.Error(err)
		}
		entry := peer.ID + " " + value.Str(a.Label)
		s.started[key], s.journal = true, append(s.journal, entry)
		s.spans[entry] = [2]time.Time{time.Now(), time.Now().Add(a.Length)}
		ret := &wire.Return{JID: job.JID, Minion: peer.ID, Verdict: wire.Returned, Value: value.Box{V: a.Label}}
		if s.counts[entry]++; s.counts[entry] <= a.Fails {
			ret.Code = 1
		} else if a.Mute && s.counts[entry] == 1 {
			continue
		}
		time.AfterFunc(a.Length, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.outbox[key] = ret
			s.deliver(key, ret)
		})
	}
}

func (s *site) deliver(key string, ret *wire.Return) {
	s.store.Go(func(tx *store.Tx) {
		if r := jobs.Answer(tx, ret); r != nil {
			tx.AppendRecord(r)
		}
		tx.After(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.outbox, key)
		})
	})
}

type dispatcher struct{ *jobs.Service }

func (dispatcher) Check(spec wire.Spec) error {
	if spec.Call.Fun == "panic" {
		panic("a bug in the dispatcher")
	}
	return nil
}

func (dispatcher) Params(wire.Kind, string) []fn.Param { return nil }

func (d dispatcher) Abort(tx *store.Tx, jid string) {
	job := tx.Jobs.Get(jid)
	for len(job.Queue) > 0 {
		d.GiveUp(tx, job, job.Queue[0], "cancelled")
	}
	for minion := range job.Turns {
		d.GiveUp(tx, job, minion, "cancelled")
	}
}

func planOf(text string) (requisite.Plan, error) {
	data, err := yaml.Document{File: "test.sls", Text: text}.Parse()
	if err != nil {
		return nil, err
	}
	declarations, err := sls.Declare(data, sls.Origin{SLS: "test", Env: "base", File: "test.sls"})
	if err != nil {
		return nil, err
	}
	chunks, err := sls.Chunks(declarations)
	if err != nil {
		return nil, err
	}
	plan, err := requisite.Build(chunks, false)
	if err != nil {
		return nil, err
	}
	return plan, orchestrate.Check(plan)
}

func (s *site) runRunner(tx *store.Tx, service *jobs.Service, r *record.Record) {
	job, ok := r.Body.(*record.Job)
	if !ok || job.Spec.Kind != wire.Runner {
		return
	}
	args := job.Spec.Call.Arguments()
	first, err := value.Str(append(args.Positional, args.Keywords.Get("jid"))[0]), error(nil)
	switch job.Spec.Call.Fun {
	case "send":
		tx.Append(r.Effect(), &record.Event{Name: first, Fields: value.NewDict("id", args.Positional[1])})
		service.Finish(tx, wire.ReturnOf(job.JID, fn.Outcome{Result: true}))
	case orchestrate.RetryRunner:
		err = orchestrate.Retry(tx, r.Effect(), orchestrate.RetryRequest{
			JID: first, Job: job.JID, User: "ada", From: args.Keywords.Str("from"), FailedOnly: args.Keywords.Has("failed_only"),
			ReadOnly: func(name string) bool { return name == "look" },
		})
	default:
		run := &record.Run{JID: job.JID, Mods: []string{first}, Lock: args.Keywords.Str("lock"), Pillar: args.Keywords.Dict("pillar")}
		run.Deadline, _ = orchestrate.ParseDeadline(args.Keywords.Get("deadline")) // the tests give right ones
		if run.Plan, err = planOf(s.files[first]); err != nil {
			s.t.Error(err)
		} else {
			orchestrate.Inherit(tx.State, run)
			tx.Append(r.Effect(), orchestrate.Stored(tx.State, run, args.Keywords.Dict("pillar")))
		}
	}
	if err != nil {
		service.Finish(tx, wire.ReturnOf(job.JID, fn.Conclude(nil, err)))
	}
}

// call starts a runner, and returns its job's id.
func (s *site) call(name string, args fn.Args) (jid string) {
	s.mustDo(func(tx *store.Tx) error {
		job, err := (&jobs.Service{}).Start(tx, wire.Spec{Kind: wire.Runner, Call: wire.CallOf(name, args)}, record.Cause{}, record.Owner{})
		jid = job.JID
		return err
	})
	return jid
}

func (s *site) begin(name string, keywords ...any) string {
	return s.call("state.orch", fn.Call(name).With(keywords...))
}

func (s *site) steer(jid string, verb record.Verb) {
	s.t.Helper()
	if err := s.do(func(tx *store.Tx) error {
		return orchestrate.Steer(tx, record.Cause{}, &record.Steer{JID: jid, Verb: verb, User: "ada"}, "")
	}); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) show(jid string) (view wire.RunView) {
	s.t.Helper()
	if err := s.do(func(tx *store.Tx) (err error) {
		view, err = orchestrate.Show(tx.State, wire.RunQuery{JID: jid})
		return err
	}); err != nil {
		s.t.Fatal(err)
	}
	return view
}

// await returns a run once it has ended.
func (s *site) await(jid string) wire.RunView {
	s.until(func(st *store.Store) (ended bool) {
		_ = st.View(func(state *store.State) { ended = state.Runs.Get(jid) == nil })
		return ended
	})
	return s.show(jid)
}

// expect compares a run's status and those of its steps.
func (s *site) expect(run wire.RunView, want string) {
	s.t.Helper()
	words := []string{run.Status + ":"}
	for _, step := range run.Steps {
		words = append(words, step.Status)
	}
	if got := strings.Join(words, " "); got != want {
		s.t.Errorf("the run is %q, want %q", got, want)
	}
}

func (s *site) expectWork(want string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.ReplaceAll(strings.Join(s.journal, ", "), "web1 ", ""); got != want {
		s.t.Errorf("the work was %q, want %q", got, want)
	}
}

// work returns a step that has web1 work under the step's id as its label.
func work(id, kwarg string, more ...string) string {
	return id + ": {salt.function: [{name: work}, {tgt: web1}, {arg: [" + id + "]}, {kwarg: {" + kwarg + "}}, {" + strings.Join(more, ", ") + "}]}\n"
}
