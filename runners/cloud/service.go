package cloud

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/saltify"
)

// maxUploads is how many machines are sent the binary at a time.
const maxUploads = 8

// Site is what the service reaches of the master.
type Site struct {
	Config      *config.Master
	Store       *store.Store
	Jobs        *jobs.Service
	Host        *runtime.Host
	Fingerprint string
	Log         *slog.Logger
}

// Service creates and destroys machines on the leader. The work belongs to the machine and not to the job that asked
// for it: any number of jobs can wait for it, and a creation goes on until all of them have been aborted.
type Service struct {
	Site
	tasks   *tasks.Group
	uploads *semaphore.Weighted
	// workers holds the latest worker of each machine that has one. It belongs to the writer's loop.
	workers map[string]*workerHandle
}

type workerHandle struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// Caller is the job on whose behalf something is done.
type Caller struct {
	JID    string
	Effect record.Cause
}

// NewService returns a service that works until the group's context ends.
func NewService(group *tasks.Group, site Site) *Service {
	return &Service{site, group, semaphore.NewWeighted(maxUploads), map[string]*workerHandle{}}
}

// Observe resumes the work that an earlier leader left.
func (s *Service) Observe(tx *store.Tx, r *record.Record) {
	if _, leads := r.Body.(*record.Lead); leads {
		for _, m := range tx.BusyMachines.All() {
			s.work(tx, m)
		}
	}
}

// work starts a machine's worker after the commit, once the one that it replaces has stopped.
func (s *Service) work(tx *store.Tx, m *record.Machine) {
	ctx, cancel := context.WithCancel(s.tasks.Context())
	before, own := s.workers[m.Name], &workerHandle{cancel, make(chan struct{})}
	s.workers[m.Name] = own
	if before != nil {
		before.cancel()
	}
	tx.After(func() {
		s.tasks.Go("cloud machine", func() {
			if before != nil {
				<-before.done
			}
			(&worker{Service: s, Machine: *m, ctx: ctx}).run()
			cancel()
			close(own.done)
			s.Store.Go(func(*store.Tx) {
				if s.workers[m.Name] == own {
					delete(s.workers, m.Name)
				}
			})
		})
	})
}

// await returns a machine's record once no work on it is live.
func (s *Service) await(ctx context.Context, name string) (m *record.Machine, err error) {
	for {
		var current *workerHandle
		err = s.Store.Do(func(tx *store.Tx) error {
			m, current = tx.Machine(name), s.workers[name]
			return s.tasks.Context().Err()
		})
		if err != nil || !busy(m) {
			return m, err
		}
		select {
		case <-current.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func busy(m *record.Machine) bool { return m != nil && m.Ended == 0 }

func (s *Service) machine(name string) (m *record.Machine, err error) {
	err = s.Store.View(func(state *store.State) { m = state.Machine(name) })
	return m, err
}

// sameWork reports whether two records of a machine are of one piece of work, both live or both ended.
func sameWork(a, b *record.Machine) bool {
	return a == b || a != nil && b != nil && a.JID == b.JID && a.Ended == b.Ended
}

// machines returns the records of all machines that there may be, by name.
func machines(state *store.State) map[string]*record.Machine {
	all := maps.Collect(state.IdleMachines.Scan("", false))
	maps.Insert(all, state.BusyMachines.All())
	maps.DeleteFunc(all, func(_ string, m *record.Machine) bool { return m.Gone() })
	return all
}

func (s *Service) open(p *Provider) (driver.Driver, error) {
	return p.open(func() (nodes []driver.Node, err error) {
		err = s.Store.View(func(state *store.State) { nodes = adoptedBy(state, p) })
		return nodes, err
	})
}

// adoptedBy lists a saltify provider's machines: those with a record, and minions whose grain says that Salt took
// them on.
func adoptedBy(state *store.State, p *Provider) (nodes []driver.Node) {
	all, recorded := machines(state), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		m := all[name]
		recorded[name], recorded[m.Minion] = true, true
		if m.Provider == p.String() && m.NodeID != "" {
			node := saltify.NodeAt(name, m.Address, m.Label)
			if busy(m) || m.Error != "" {
				node.State = "unfinished"
			}
			nodes = append(nodes, node)
		}
	}
	for _, id := range state.Minions.Keys() {
		if !recorded[id] && state.Minions.Get(id).Grains.Dict("salt-cloud").Str("provider") == p.String() {
			nodes = append(nodes, saltify.NodeAt(id, "", ""))
		}
	}
	return nodes
}

// keyIsFree refuses an id that has an accepted key other than this one, or a rejected key.
func keyIsFree(state *store.State, id, public string) error {
	key := state.Keys.Get(id)
	if key == nil || key.State == record.Pending || key.State == record.Accepted && key.Public == public {
		return nil
	}
	return fmt.Errorf("the id %s already has a key, which is %s; if its minion is gone, delete it with salt-key -d", id, key.State)
}

// deleteKey deletes an id's key if it is the one meant.
func deleteKey(tx *store.Tx, user string, cause record.Cause, id, public string) {
	if key := tx.Keys.Get(id); key != nil && key.Public == public {
		tx.AppendBy(user, cause, &record.Key{ID: id, Public: public, State: record.Deleted})
	}
}

// Query lists the machines of some providers. A provider that cannot be asked has an Error in their place.
func (s *Service) Query(ctx context.Context, providers []*Provider, describe func(driver.Node) *value.Dict) (listed *value.Dict, failed bool) {
	listed = value.NewDict()
	for i, p := range providers {
		p, err := p.resolved()
		if err != nil {
			providers[i].File(listed, failure(err, nil))
			failed = true
			continue
		}
		nodes, err := s.list(ctx, p)
		entries := value.NewDict()
		for _, node := range nodes {
			if entries.Has(node.Name) {
				entries.Set(node.Name+" ("+node.ID+")", describe(node))
			} else {
				entries.Set(node.Name, describe(node))
			}
		}
		if err != nil {
			entries, failed = failure(err, p.Options), true
		}
		p.File(listed, entries)
	}
	return listed, failed
}

// failure returns an error as Salt's results have it, without the secrets of some options.
func failure(err error, options *value.Dict) *value.Dict {
	return value.NewDict("Error", value.Scrub(err.Error(), options.Clone()))
}
