// Package thorium gathers events into registers, and starts jobs when checks on them hold.
//
// It follows the log from a cursor, and runs its states over each batch of events outside the writer's loop. The new
// cursor, the changes of the registers and the jobs of such a pass are one commit.
package thorium

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// User is who Thorium's jobs are said to come from.
	User = "Thorium"
	// maxBatch is the number of events at which a pass takes no more.
	maxBatch = 10_000
	// retryTime is the pause after the tree did not compile, or the log could not be read.
	retryTime = 2 * time.Second
	// cursorLag is how many records the stored cursor may fall behind while passes change nothing.
	cursorLag = 1000
)

// Options are the master's.
type Options struct {
	Roots     config.Roots  `arg:"thorium_roots" default:"{base: [/srv/thorium]}" doc:"Folders of the Thorium tree, by environment."`
	Top       string        `arg:"thorium_top" default:"top.sls" doc:"Name of its top file."`
	Env       string        `arg:"thoriumenv" doc:"The one environment of it that is read."`
	Interval  time.Duration `arg:"thorium_interval" default:"0.5" doc:"Least time between two passes."`
	Recompile time.Duration `arg:"thorium_recompile" default:"300" doc:"Time after which the tree is read again."`
	CacheDir  string        `arg:"cachedir" default:"/var/cache/salt/master" doc:"Folder below which Thorium's file.save puts a relative name."`
}

// Dispatcher starts jobs.
type Dispatcher interface {
	Start(tx *store.Tx, spec wire.Spec, cause record.Cause, owner record.Owner) (*record.Job, error)
	// Commit is Store.Do for work that starts some jobs. It runs their targets' regular expressions first.
	Commit(f func(*store.Tx) error, specs ...*wire.Spec) error
}

// Engine is the Thorium of one leader.
type Engine struct {
	Options
	Store *store.Store
	Jobs  Dispatcher
	Log   *slog.Logger
	// Self is the master as the top file's targets see it.
	Self     target.Minion
	Renderer func(ctx context.Context) *render.Renderer
	// Saves is the folder of the relative names of file.save.
	Saves string

	program  *program
	compiled time.Time
	// silentSince holds when this leader first knew of each accepted minion.
	silentSince map[string]time.Time
	// written holds what each file was last given, and problems what was last logged of each subject.
	written, problems map[string]string
}

// Begin starts the engine once the frame is committed. The first time, it takes the events from then on.
func (e *Engine) Begin(group *tasks.Group, tx *store.Tx) {
	if tx.Thorium().Cursor == 0 {
		tx.Append(record.Cause{}, &record.ThoriumPass{Cursor: tx.Seq + 1})
	}
	e.silentSince, e.written, e.problems = map[string]time.Time{}, map[string]string{}, map[string]string{}
	cursor := tx.Thorium().Cursor
	tx.After(func() { group.Go("thorium", func() { e.run(group.Context(), cursor) }) })
}

// Retire notes that a leader runs without Thorium, so that a later one does not act on the events in between.
func Retire(tx *store.Tx) {
	if tx.Thorium().Cursor != 0 {
		tx.Append(record.Cause{}, &record.ThoriumPass{})
	}
}

func (e *Engine) run(ctx context.Context, cursor uint64) {
	for again := true; ctx.Err() == nil; {
		if err := panics.Catch(e.release); ctx.Err() == nil {
			e.logError("the jobs that were held", err)
		}
		e.compile(ctx)
		if e.program == nil { // the events wait in the log until the tree is fixed
			pause(ctx, retryTime)
			continue
		}
		timeout := max(time.Until(e.compiled.Add(e.Recompile)), time.Second)
		if again {
			timeout = 0
		} else if e.program.timed {
			timeout = max(e.Interval, 100*time.Millisecond)
		}
		var events []event
		var end uint64
		err := panics.Catch(func() (err error) {
			events, end, err = e.gather(ctx, cursor, timeout)
			return err
		})
		if err == nil {
			cursor, again, err = e.work(batch{events: events, after: cursor, end: end, more: len(events) >= maxBatch},
				func(b batch) (bool, error) { return e.pass(ctx, b) })
		}
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errStale) {
			again = true
			continue
		}
		e.logError("a pass", err)
		if err != nil {
			pause(ctx, retryTime)
		} else if len(events) > 0 && len(events) < maxBatch {
			pause(ctx, e.Interval)
		}
	}
}

// compile reads the tree when that is due. A tree that does not compile leaves the last one in force.
func (e *Engine) compile(ctx context.Context) {
	if e.program != nil && time.Since(e.compiled) < e.Recompile {
		return
	}
	var compiled *program
	err := panics.Catch(func() (err error) {
		compiled, err = e.load(ctx)
		return err
	})
	e.compiled = time.Now()
	if err == nil {
		e.program = compiled
	}
	if ctx.Err() == nil {
		e.logError("the tree", err)
	}
}

// logError logs a problem, but not again for as long as it lasts.
func (e *Engine) logError(subject string, err error) {
	if err == nil {
		delete(e.problems, subject)
	} else if e.problems[subject] != err.Error() {
		e.problems[subject] = err.Error()
		e.Log.Error("Thorium has a problem with "+subject, "cause", err)
	}
}

// gather returns the events after a seq that concern the program, and the last seq that it looked at. It waits for the
// first, for a clearing or for the end of a pause, until the timeout.
func (e *Engine) gather(ctx context.Context, after uint64, timeout time.Duration) (events []event, end uint64, err error) {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	end = after
	for known, woken := e.Store.Latest(), false; len(events) < maxBatch; {
		reading := ctx
		if end >= known {
			if len(events) > 0 || woken || waiting.Err() != nil || end-after > cursorLag {
				break
			}
			reading = waiting
		}
		records, err := e.Store.Read(reading, end)
		if gap := new(store.Gap); errors.As(err, &gap) {
			e.Log.Error("Thorium has missed events", "cause", err)
			end = gap.First - 1
		} else if err != nil && (reading.Err() == nil || ctx.Err() != nil) {
			return nil, after, err
		}
		for _, r := range records {
			switch r.Body.(type) {
			case *record.ThoriumClear, *record.PauseEnd:
				woken = true
			}
			end = r.Seq
			if e.program.concerns(r.Tag()) {
				events = append(events, event{r.Event(), r.Effect()})
			}
		}
	}
	return events, end, nil
}

var errStale = errors.New("the registers were cleared during the pass")

// pass runs the program once, and commits what came of it. It reports whether a register has changed, which a check
// that comes before the change has yet to see.
func (e *Engine) pass(ctx context.Context, b batch) (again bool, err error) {
	var position store.ThoriumPosition
	p := newPass(b.events, time.UnixMicro(e.Store.Now()), e.silentSince)
	p.more = b.more
	err = e.Store.View(func(state *store.State) {
		position, p.before = state.Thorium(), maps.Collect(state.Registers.All())
		p.clock, p.paused = state.Clock, state.MasterPause() != nil
		if e.program.timed {
			p.accepted = slices.DeleteFunc(state.Keys.Keys(), func(id string) bool { return state.Accepted(id) == "" })
		}
	})
	if err != nil {
		return false, err
	}
	for i, problem := range p.run(ctx, e.program) {
		e.logError("the state "+value.Show(e.program.plan[i].Chunk.Key()), problem)
	}
	changes := p.changes()
	if len(changes) > 0 || len(p.jobs) > 0 || b.end-position.Cursor > cursorLag || len(b.events) > 0 {
		var specs []*wire.Spec
		for i := range p.jobs {
			specs = append(specs, &p.jobs[i].spec)
		}
		err = e.Jobs.Commit(func(tx *store.Tx) error {
			if tx.Thorium().Revision != position.Revision {
				return errStale
			}
			e.commit(tx, &record.ThoriumPass{Cursor: b.end, Changes: changes}, p.jobs)
			return nil
		}, specs...)
	}
	for name, content := range p.saves {
		if err == nil && e.written[name] != content {
			e.logError("the file "+name, e.save(name, content))
		}
	}
	return len(p.causes) > 0, err
}

func (e *Engine) commit(tx *store.Tx, pass *record.ThoriumPass, jobs []job) {
	seq := tx.Append(record.Cause{}, pass).Seq
	for _, job := range jobs {
		if job.cause.Seq == 0 {
			job.cause = job.cause.Effect(seq)
		}
		if err := e.start(tx, job.spec, job.cause); err != nil {
			failure := job.origin.Errorf("%w", err)
			tx.After(func() { e.Log.Error("Thorium cannot start a job", "cause", failure) })
		}
	}
}

func (e *Engine) save(name, content string) error {
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.Saves, name)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	var attrs safefile.Attrs
	if _, err := os.Lstat(path); err != nil {
		attrs.Mode = safefile.Bits(0o600)
	}
	if err := safefile.Write(path, []byte(content), attrs); err != nil {
		return fmt.Errorf("cannot save the registers: %w", err)
	}
	e.written[name] = content
	return nil
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
