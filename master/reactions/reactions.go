// Package reactions sets up the reactor and Thorium on a master, and tries rules without effects.
package reactions

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/localjobs"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
	"github.com/natronhq/natron/runners"
)

// pillarAge is for how long reactions go on with a pillar that has read more than its files, such as a program's output.
const pillarAge = 10 * time.Second

// Service is the reactor of one term, and what commands can ask of it.
type Service struct {
	reactor *reactor.Reactor
	config  *config.Master
	store   *store.Store
	jobs    *jobs.Service
	host    *runtime.Host
	tasks   *tasks.Group
	log     *slog.Logger
	trials  trials
	// stale is set if the configuration may have been edited since it was loaded.
	stale bool
}

// New returns the service for one term, and gives its reactor to the runners.
// Stale says that the master may come to lead long after it loaded its configuration.
func New(master *runners.Master, stale bool, group *tasks.Group, log *slog.Logger) (*Service, error) {
	configured, err := reactor.ReadRules(master.Config.Files)
	if err != nil {
		return nil, err
	}
	site, err := reactionSite(master, master.Host)
	if err != nil {
		return nil, err
	}
	r := &reactor.Reactor{
		Tasks: group, Configured: configured, Site: site, Store: master.Store, Jobs: localjobs.NewDispatcher(master), Log: log,
	}
	master.Reactor = r
	s := &Service{reactor: r, config: master.Config, store: master.Store, jobs: master.Jobs, host: master.Host, tasks: group, log: log, stale: stale}
	site.Shadow = sync.OnceValues(func() (*reactor.Site, error) { return s.drySite(func(wire.Call) {}) })
	return s, nil
}

// Rules returns the rules in force.
func (s *Service) Rules() *rules.Set { return s.reactor.Rules() }

// Begin has edits of the rules loaded, from the commit on.
func (s *Service) Begin(tx *store.Tx) {
	tx.After(func() {
		configured := s.reactor.Configured
		s.tasks.Go("rule reload", func() { s.reactor.ReloadRules(s.config.Dir, configured) })
	})
}

// Observe passes a record to the reactor. A new leader begins with the rules as they are now.
func (s *Service) Observe(tx *store.Tx, r *record.Record) {
	if _, leads := r.Body.(*record.Lead); leads && s.stale {
		s.rereadRules()
	}
	s.reactor.Observe(tx, r)
}

// rereadRules ignores a broken edit, which the reload that Begin starts reports.
func (s *Service) rereadRules() {
	files, err := config.Load(s.config.Dir, "master")
	if err != nil {
		return
	}
	if edited, err := reactor.ReadRules(files); err == nil {
		s.reactor.Configured = edited
	}
}

// Status returns the counts of each rule.
func (s *Service) Status(context.Context, wire.Nothing) (value.Box, error) {
	return store.Decide(s.store, func(tx *store.Tx) (value.Box, error) { return value.Box{V: s.reactor.Status(tx)}, nil })
}

// Retry queues a failed reaction again.
func (s *Service) Retry(_ context.Context, retry wire.ReactionRetry) (uint64, error) {
	return store.Decide(s.store, func(tx *store.Tx) (uint64, error) { return s.reactor.Retry(tx, retry) })
}

// Failures returns the latest reactions that failed.
func (s *Service) Failures(_ context.Context, count int) (rows value.Box, err error) {
	err = s.store.View(func(state *store.State) { rows.V = reactor.Failures(state, count) })
	return rows, err
}

// Grains returns a minion's grains as conditions see them, masked.
func (s *Service) Grains(_ context.Context, id string) (grains value.Box, err error) {
	err = s.store.View(func(state *store.State) {
		if known := state.Minions.Get(id); known != nil {
			grains.V = value.Mask(value.From(known.Grains))
		}
	})
	return grains, err
}

// reactionSite returns a site whose jobs are checked against a master's functions, and whose templates run on a host.
func reactionSite(m *runners.Master, templates *runtime.Host) (*reactor.Site, error) {
	options, err := config.Section[reactor.Options](m.Config.Files)
	if err == nil && options.RenderTimeout <= 0 {
		err = m.Config.Errorf("reactor_render_timeout", "reactor_render_timeout is 0, want a time such as 60s")
	}
	return &reactor.Site{
		Options: options, Functions: localjobs.NewDispatcher(m), Files: templates.Files,
		Renderer: func(ctx context.Context, files *reactions.Files) *render.Renderer {
			env := templates.Env("", "Reactor")
			env.Files = files.Source
			env.SharePillar(pillar.Freshness{Since: files.Opened, MaxAge: pillarAge})
			return env.Renderer(ctx)
		},
	}, err
}
