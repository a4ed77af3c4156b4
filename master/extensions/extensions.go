// Package extensions runs the master's custom engines and event returners.
package extensions

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/runtime"
)

// Options say which events a master gives to custom returners.
type Options struct {
	EventReturn fn.Names `arg:"event_return" doc:"Custom returners that are given events."`
	Whitelist   []string `arg:"event_return_whitelist" doc:"Globs of the only tags that they are given."`
	Blacklist   []string `arg:"event_return_blacklist" doc:"Globs of tags that they are not given."`
}

// builtinEngines are not looked for in _engines.
var builtinEngines = []string{"reactor", "thorium"}

// Service keeps engines and event returners running on the leader.
type Service struct {
	options Options
	engines []minion.Engine
	store   *store.Store
	host    *runtime.Host
	tasks   *tasks.Group
	log     *slog.Logger
}

// New returns the service for one term.
func New(options Options, engines []minion.Engine, st *store.Store, host *runtime.Host, group *tasks.Group, log *slog.Logger) *Service {
	return &Service{options: options, engines: engines, store: st, host: host, tasks: group, log: log}
}

// Begin starts the engines and returners after the commit. A new returner gets the events from here on.
func (s *Service) Begin(tx *store.Tx) {
	for _, engine := range s.engines {
		if !slices.Contains(builtinEngines, engine.Module) {
			tx.After(func() { s.tasks.Go("engine "+engine.Name, func() { s.runEngine(engine) }) })
		}
	}
	for _, name := range s.options.EventReturn {
		r := &eventReturner{Service: s, name: name, mark: wire.Bookmark{Name: "event_return." + name, After: tx.Seq}}
		if kept := tx.Bookmarks.Get(r.mark.Name); kept != nil {
			r.mark = *kept
		} else {
			tx.Append(record.Cause{}, &record.Bookmark{Bookmark: r.mark})
		}
		tx.After(func() { s.tasks.Go("event returner "+name, func() { s.supervise("the event returner "+name, r.run) }) })
	}
}

// supervise runs f again whenever it fails, with longer pauses while it fails soon, until the master stops leading.
func (s *Service) supervise(what string, f func() error) {
	for pause, missing := time.Second, ""; ; pause = min(2*pause, time.Minute) {
		began := time.Now()
		err := panics.Catch(f)
		if err == nil || s.tasks.Context().Err() != nil {
			return
		}
		if errors.Is(err, fn.ErrUnknown) { // a sync may bring the module at any moment
			if err.Error() != missing {
				missing = err.Error()
				s.log.Error(what+" is not there, and is waited for", "cause", err)
			}
			pause = time.Second
			if clock.Sleep(s.tasks.Context(), 2*pause) != nil {
				return
			}
			continue
		}
		missing = ""
		if time.Since(began) > time.Minute {
			pause = time.Second
		}
		s.log.Error(what+" failed, and is tried again", "in", pause, "cause", err)
		if clock.Sleep(s.tasks.Context(), pause) != nil {
			return
		}
	}
}

func (s *Service) runEngine(engine minion.Engine) {
	s.supervise("the engine "+engine.Name, func() error {
		_, err := s.host.Env("", "Engine").CallCustom(s.tasks.Context(), "engines", engine.Module+".start", fn.Args{Keywords: engine.Options})
		if err == nil {
			err = errors.New("its start returned")
		}
		return err
	})
}
