package reactor_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/reactions"
	"github.com/natronhq/natron/master/simulation"
	"github.com/natronhq/natron/reactor"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// folder is a master's configuration in etc, and its state tree in srv.
type folder string

func newFolder(t testing.TB, files ...string) folder {
	f := folder(t.TempDir())
	f.write("etc/master", "id: hq\nroot_dir: $DIR\nfile_roots: {base: [$DIR/srv], dev: [$DIR/dev]}\n")
	for pair := range slices.Chunk(files, 2) {
		f.write(pair[0], pair[1])
	}
	return f
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) write(name, text string) {
	check(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	check(os.WriteFile(f.path(name), []byte(strings.ReplaceAll(text, "$DIR", string(f))), 0o644))
}

func (f folder) site(effect func(wire.Call)) (*config.Master, *reactor.Site) {
	cfg := must(config.LoadMaster(f.path("etc")))
	return cfg, must(reactions.DrySite(must(simulation.NewSite(cfg, slog.New(slog.DiscardHandler), simulation.Dry{Effect: effect}))))
}

// frames is a log in memory.
type frames struct{ all [][]byte }

func (l *frames) Bounds(context.Context) (uint64, uint64, error) { return 1, uint64(len(l.all)), nil }
func (*frames) Trim(context.Context, uint64) error               { return nil }

func (l *frames) Append(_ context.Context, _ uint64, frame []byte) (uint64, error) {
	l.all = append(l.all, frame)
	return uint64(len(l.all)), nil
}

func (l *frames) Read(_ context.Context, from, end uint64) ([]byte, uint64, uint64, error) {
	if from > end {
		return nil, 0, 0, io.EOF
	}
	return l.all[from-1], from, from, nil
}

// leader is a reactor over a real store. Its jobs go nowhere and end when a test says so, but event.send does send.
type leader struct {
	folder
	*reactor.Reactor
	log  frames
	stop func()
	// called is told of a template's calls to functions with effects, and may block.
	called func(wire.Call)
	// recording guards records, to which a timer may add after a test has read them.
	recording sync.Mutex
	records   []*record.Record
}

// lead runs a test on a fake clock, with the given rules and files.
func lead(t *testing.T, rules string, files []string, test func(*leader)) {
	synctest.Test(t, func(t *testing.T) {
		l := &leader{folder: newFolder(t, append(files, "etc/master.d/rules.conf", "reactor:"+rules)...)}
		l.start()
		defer func() { l.stop() }()
		synctest.Wait()
		test(l)
	})
}

func (l *leader) start() {
	cfg, site := l.site(func(call wire.Call) { l.called(call) })
	ctx, cancel := context.WithCancel(context.Background())
	st := must(store.Open(l.path("data")))
	st.Attach(&l.log)
	check(st.Replay(ctx, nil))
	configured := must(reactor.ReadRules(cfg.Files))
	r := &reactor.Reactor{Tasks: tasks.NewGroup(ctx), Configured: configured, Site: site, Store: st, Jobs: l, Log: slog.New(slog.DiscardHandler)}
	st.Go(func(tx *store.Tx) { tx.Append(record.Cause{}, &record.Lead{}) })
	done := make(chan error)
	go func() { done <- st.Lead(ctx, store.Leader{Observers: []store.Observer{r.Observe, l.observe}}) }()
	go r.ReloadRules(cfg.Dir, configured)
	l.Reactor, l.stop = r, func() {
		cancel()
		check(<-done)
		check(st.Close())
	}
}

// restart starts a new leader, from the checkpoint or from the log alone.
func (l *leader) restart(checkpoint bool) {
	l.stop()
	if !checkpoint {
		check(os.RemoveAll(l.path("data")))
	}
	l.start()
	synctest.Wait()
}

func (*leader) Start(tx *store.Tx, spec wire.Spec, cause record.Cause, owner record.Owner) (*record.Job, error) {
	job := &record.Job{JID: fmt.Sprintf("%020d", tx.Seq), Spec: spec, Minions: []string{""}, AtOnce: 1, Owner: owner}
	tx.Append(cause, job)
	return job, nil
}

func (*leader) NeedsResolve(*wire.Spec) bool { return false }

func (*leader) Commit(func(*store.Tx) error, ...*wire.Spec) error {
	panic("no target here has a regular expression")
}

func (l *leader) observe(tx *store.Tx, r *record.Record) {
	l.recording.Lock()
	l.records = append(l.records, r)
	l.recording.Unlock()
	if job, ok := r.Body.(*record.Job); ok && job.Spec.Call.Fun == "event.send" {
		tx.Append(r.Effect(), &record.Event{Name: job.Spec.Call.Kwargs.Str("tag"), Fields: job.Spec.Call.Kwargs.Dict("data").Clone()})
		tx.Append(r.Effect(), &record.JobEnd{JID: job.JID, Owner: job.Owner})
	}
}

func (l *leader) recorded() []*record.Record {
	l.recording.Lock()
	defer l.recording.Unlock()
	return l.records
}

// do commits something, and waits for all that follows from it.
func (l *leader) do(f func(*store.Tx)) {
	l.Store.Go(f)
	synctest.Wait()
}

func (l *leader) send(tag string, data ...any) {
	l.do(func(tx *store.Tx) {
		tx.Append(record.Cause{}, &record.Event{Name: tag, Fields: value.NewDict(data...)})
	})
}

func (l *leader) end(job *record.Job) {
	l.do(func(tx *store.Tx) { tx.Append(record.Cause{}, &record.JobEnd{JID: job.JID, Owner: job.Owner}) })
}

func (l *leader) retry(id, request uint64) (as uint64, err error) {
	l.do(func(tx *store.Tx) { as, err = l.Retry(tx, wire.ReactionRetry{Reaction: id, Request: request}) })
	return as, err
}

func (l *leader) status(rule int) (row *value.Dict) {
	l.do(func(tx *store.Tx) { row = l.Status(tx).Items[rule].(*value.Dict) })
	return row
}

func bodies[T record.Body](l *leader) (found []T) {
	for _, r := range l.recorded() {
		if body, ok := r.Body.(T); ok {
			found = append(found, body)
		}
	}
	return found
}

// echoed returns the texts of the test.echo jobs so far.
func (l *leader) echoed() string {
	var texts []string
	for _, job := range bodies[*record.Job](l) {
		if job.Spec.Call.Fun == "test.echo" {
			texts = append(texts, job.Spec.Call.Kwargs.Str("text"))
		}
	}
	return strings.Join(texts, " ")
}

// reports returns the causes of the events with a tag.
func (l *leader) reports(tag string) (causes []string) {
	for _, event := range bodies[*record.Event](l) {
		if event.Name == tag {
			causes = append(causes, event.Fields.Str("cause"))
		}
	}
	return causes
}

func echo(id, text string) string {
	return id + ":\n  local.test.echo:\n    - tgt: web1\n    - args:\n      - text: " + text + "\n"
}

func sends(id, tag string) string { return id + ":\n  runner.event.send:\n    - tag: " + tag + "\n" }

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func expectIn(t *testing.T, what string, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("%s: got %v, want it to have %q", what, got, want)
	}
}
