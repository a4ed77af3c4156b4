package connect

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/events"
	"github.com/natronhq/natron/master/intake"
)

// Master is what connections need of the master that they run in.
type Master struct {
	ID string
	// Fingerprint is that of the key which the members of a cluster share.
	Fingerprint string
	Store       *store.Store
	Events      *events.Service
	Intake      *intake.Service
	Resolve     Resolver
	Tasks       *tasks.Group
	Log         *slog.Logger
}

// setup returns what the driver of a source or a sink is given.
func (m Master) setup(kind, name string) Setup {
	return Setup{Name: name, MasterID: m.ID, Log: m.Log.With(kind, name), Store: m.Store}
}

// Service runs the connections of one term, once this member leads.
type Service struct {
	master  Master
	sources []*sourceRunner
	sinks   []*sinkRunner
	cursors *cursors
	// healths has that of every source and sink. It does not change after the term has begun.
	healths []*health
}

// New returns the service for one term.
func New(master Master, sinks SinkConfig) (*Service, error) {
	s := &Service{master: master, cursors: &cursors{ctx: master.Tasks.Context(), store: master.Store}}
	for _, e := range sinks.entries {
		filter, err := events.NewFilter(master.Store, wire.Cursor{Where: e.options.When})
		if err != nil {
			return nil, err
		}
		s.sinks = append(s.sinks, &sinkRunner{
			entry: e, master: master, id: sinkID(master.Fingerprint, e.name), filter: filter, batchSize: firstBatch,
			log: master.Log.With(SinkKind, e.name), cursor: s.cursors.add(e.name), health: s.track(SinkKind, e.name, e.endpoint.Driver()),
		})
	}
	return s, nil
}

// AddSources has the service run sources too. It is called before Begin.
func (s *Service) AddSources(sources SourceConfig) {
	for _, e := range sources.entries {
		s.sources = append(s.sources, newSourceRunner(s.master, e, s.track(SourceKind, e.name, e.endpoint.Driver())))
	}
}

// track adds a connection to those that Status lists.
func (s *Service) track(kind, name, driver string) *health {
	h := newHealth(kind, name, driver)
	s.healths = append(s.healths, h)
	return h
}

// Begin starts the sources and the sinks after the commit.
func (s *Service) Begin(tx *store.Tx) {
	for _, r := range s.sources {
		tx.After(func() { s.master.Tasks.Go("source "+r.name, r.run) })
	}
	for _, r := range s.sinks {
		r.cursor.open(tx, r.options)
		tx.After(func() { s.master.Tasks.Go("sink "+r.name, r.run) })
	}
}

// Status returns the sources and then the sinks, each by name.
func (s *Service) Status(ctx context.Context) ([]Status, error) {
	marks, err := s.master.Events.Bookmarks(ctx, wire.Nothing{})
	if err != nil {
		return nil, err
	}
	var all []Status
	positions := map[string]uint64{}
	for _, h := range s.healths {
		all = append(all, h.get())
	}
	for _, r := range s.sinks {
		positions[r.name] = r.cursor.after.Load()
	}
	for _, mark := range marks {
		name, isSink := strings.CutPrefix(mark.Name, CursorPrefix)
		if _, configured := positions[name]; isSink && !configured {
			positions[name] = mark.After
			all = append(all, Status{Kind: SinkKind, Name: name, State: Removed})
		}
	}
	for i := 0; i < len(all) && err == nil; i++ {
		if all[i].Kind == SinkKind {
			err = s.measureLag(ctx, &all[i], positions[all[i].Name])
		}
	}
	slices.SortFunc(all, func(a, b Status) int { return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name)) })
	return all, err
}

func (s *Service) measureLag(ctx context.Context, status *Status, after uint64) error {
	unread := wire.Subscriber{Bookmark: wire.Bookmark{After: after}}
	err := s.master.Events.FindUnread(ctx, &unread)
	status.Lag = int64(unread.Behind - min(unread.Lost, unread.Behind))
	if unread.Oldest != 0 {
		status.LagSeconds = float64(max(0, s.master.Store.Now()-unread.OldestInLog)/1000) / 1000
	}
	return err
}
