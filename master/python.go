package master

import (
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/runners"
)

// PythonOptions say which events a master gives to custom returners.
type PythonOptions struct {
	EventReturn fn.Names `arg:"event_return" doc:"Custom returners that are given events."`
	Whitelist   []string `arg:"event_return_whitelist" doc:"Globs of the only tags that they are given."`
	Blacklist   []string `arg:"event_return_blacklist" doc:"Globs of tags that they are not given."`
}

// builtinEngines are not looked for in _engines.
var builtinEngines = []string{"reactor", "thorium"}

// An event returner stores its position when it has passed over so many records, or those of so long a time. Retention
// takes what lies beyond the stored position for unread.
const (
	bookmarkLag   = 10_000
	bookmarkDelay = time.Second
)

func (m *master) wirePython() error {
	options, err := config.Section[PythonOptions](m.Config.Files)
	if err != nil {
		return err
	}
	m.Host.MasterTables = m.PythonTables
	engines, err := minion.ReadEngines(m.Config.Files)
	if err != nil {
		return err
	}
	var chores []func()
	for _, engine := range engines {
		if !slices.Contains(builtinEngines, engine.Module) {
			chores = append(chores, func() { m.keepEngine(engine) })
		}
	}
	m.Store.Go(func(tx *store.Tx) {
		for _, name := range options.EventReturn {
			r := &eventReturner{master: m, PythonOptions: options, name: name, mark: wire.Bookmark{Name: "event_return." + name, After: tx.Seq}}
			if kept := tx.Bookmarks.Get(r.mark.Name); kept != nil {
				r.mark = *kept
			} else {
				tx.Append(record.Cause{}, &record.Bookmark{Bookmark: r.mark})
			}
			chores = append(chores, func() { m.persist("the event returner "+name, r.run) })
		}
		tx.After(func() {
			for _, chore := range chores {
				go chore()
			}
		})
	})
	return nil
}

// persist runs f again whenever it fails, with longer pauses while it fails soon, until the master stops leading.
func (m *master) persist(what string, f func() error) {
	for pause, missing := time.Second, ""; ; pause = min(2*pause, time.Minute) {
		began := time.Now()
		err := panics.Catch(f)
		if err == nil || m.ctx.Err() != nil {
			return
		}
		if errors.Is(err, fn.ErrUnknown) { // a sync may bring the module at any moment
			if err.Error() != missing {
				missing = err.Error()
				m.options.Log.Error(what+" is not there, and is waited for", "cause", err)
			}
			if pause = time.Second; modules.Sleep(m.ctx, 2*pause) != nil {
				return
			}
			continue
		}
		if missing = ""; time.Since(began) > time.Minute {
			pause = time.Second
		}
		m.options.Log.Error(what+" failed, and is tried again", "in", pause, "cause", err)
		if modules.Sleep(m.ctx, pause) != nil {
			return
		}
	}
}

func (m *master) keepEngine(engine minion.Engine) {
	m.persist("the engine "+engine.Name, func() error {
		_, err := m.Host.Env("", "Engine").CallCustom(m.ctx, "engines", engine.Module+".start", fn.Args{Keywords: engine.Options})
		if err == nil {
			err = errors.New("its start returned")
		}
		return err
	})
}

// eventReturner gives the log's events to a returner, each at least once and in order.
type eventReturner struct {
	*master
	PythonOptions
	name string
	mark wire.Bookmark
}

func (r *eventReturner) wants(tag string) bool {
	matches := func(pattern string) bool { return glob.Match(pattern, tag) }
	return tag != "" && (len(r.Whitelist) == 0 || slices.ContainsFunc(r.Whitelist, matches)) && !slices.ContainsFunc(r.Blacklist, matches)
}

func (r *eventReturner) run() error {
	env := r.Host.Env("", "")
	for stored, storedAt := r.mark.After, r.Store.Folded().Time; ; {
		records, err := r.Store.Read(r.ctx, r.mark.After)
		if gap := new(store.Gap); errors.As(err, &gap) {
			r.options.Log.Error("an event returner has missed events", "name", r.name, "cause", err)
			r.mark.After = gap.First - 1
			continue
		} else if err != nil {
			return err
		}
		var events []any
		for _, entry := range records {
			if r.wants(entry.Tag()) {
				events = append(events, runners.EventForPython(entry))
			}
		}
		if events != nil {
			if _, err := env.CallCustom(r.ctx, "returners", r.name+".event_return", fn.Call(events)); err != nil {
				return err
			}
		}
		last := records[len(records)-1]
		// Bookmarks alone are no reason for another, or returners would keep each other writing.
		_, idle := last.Body.(*record.Bookmark)
		overdue := !idle && last.Time-storedAt > bookmarkDelay.Microseconds()
		if r.mark.After = last.Seq; events != nil || overdue || r.mark.After-stored > bookmarkLag {
			mark := &record.Bookmark{Bookmark: r.mark}
			r.Store.Go(func(tx *store.Tx) { tx.Append(record.Cause{}, mark) })
			stored, storedAt = last.Seq, last.Time
		}
	}
}
