// Package jobs is the leader's side of a job: choosing its targets, sending it, and ending it with a verdict for each.
package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
)

// Link reaches minions.
type Link interface {
	Connected(minion wire.Minion) bool
	// Push sends the same jobs to some minions. It goes on past one that it cannot reach.
	Push(minions []wire.Minion, backlog *wire.Backlog) error
}

// Service runs jobs. The methods that take a Tx run in the writer's loop.
type Service struct {
	Config *config.Master
	Store  *store.Store
	Link   Link
	// Guard may refuse a job for minions once its targets are known. It may be nil.
	Guard func(*store.State, *record.Job) error
	// Inspector prepares some jobs for Guard. It may be nil.
	Inspector Inspector

	// These belong to the writer's loop.
	offers  map[string][]offer
	reviews map[string]lastReview
	// rejoined holds, by live job, the ids that Rejoin has returned for it.
	rejoined map[string]map[string]bool
	// halted holds the live jobs whose targets have been given up because one failed.
	halted map[string]bool
	// These are changed only while a frame is filled, so a View may read them.
	contacts contacts
	open     openJobs

	// leading is set once this master has begun to lead.
	leading atomic.Bool

	waitersMu sync.Mutex
	waiters   map[string]chan struct{}
}

// Plan returns the record of a job, for the caller to append at once. A job that NeedsResolve is planned from Commit.
func (s *Service) Plan(tx *store.Tx, spec wire.Spec) (*record.Job, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	spec.Call = spec.Call.Concealed()
	job := &record.Job{JID: nextJID(tx), Spec: spec, Minions: []string{""}, AtOnce: 1}
	if spec.Kind != wire.Local {
		return job, nil
	}
	job.Spec.TargetType, job.Spec.TTL = cmp.Or(spec.TargetType, "glob"), cmp.Or(spec.TTL, wire.DefaultTTL)
	job.Spec.Resolution = nil
	minions, err := s.CheckedTargets(tx.State, spec)
	if err != nil {
		return nil, err
	}
	if spec.TargetType == "list" {
		names, _ := fn.Convert[fn.Names](spec.Target.V) // Targets has read it
		job.Unknown = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(id string) bool { return tx.Accepted(id) != "" })
	}
	if s.Guard != nil { // it sees all that a subset is picked from, so that chance decides nothing
		job.Minions = minions
		if err := s.Guard(tx.State, job); err != nil {
			return nil, err
		}
	}
	job.Spec.Inspection = nil
	if spec.Subset < 0 {
		return nil, fmt.Errorf("the subset is %d, want a number above 0", spec.Subset)
	}
	if spec.Subset > 0 && spec.Subset < len(minions) {
		minions = batch.Subset(minions, spec.Subset, func(id string) bool { return s.Connected(tx.State, id) })
		slices.Sort(minions)
	}
	job.Minions = minions
	job.AtOnce, err = batch.Size(spec.Batch, len(minions))
	return job, err
}

// CheckedTargets is Targets, but refuses a target that selects nobody, or more than the job's max_targets.
func (s *Service) CheckedTargets(state *store.State, spec wire.Spec) ([]string, error) {
	minions, err := s.Targets(state, spec)
	if err != nil {
		return nil, err
	}
	if len(minions) == 0 {
		return nil, fmt.Errorf("the target %s %w", value.Show(spec.Target.V), ErrNoMatch)
	}
	return minions, target.Max(spec.MaxTargets).Check(spec.Target.V, len(minions), "minions")
}

// Start commits a job with the frame.
func (s *Service) Start(tx *store.Tx, spec wire.Spec, cause record.Cause, owner record.Owner) (*record.Job, error) {
	job, err := s.Plan(tx, spec)
	if err != nil {
		return nil, err
	}
	job.Owner = owner
	tx.Append(cause, job)
	return job, nil
}

// nextJID returns the wall clock's time as 20 digits, or the microsecond after the last job id.
func nextJID(tx *store.Tx) string {
	jid := wire.JID(time.UnixMicro(tx.Wall()))
	if jid <= tx.LastJID {
		last, _ := time.Parse(wire.JIDLayout, tx.LastJID[:14]+"."+tx.LastJID[14:])
		jid = wire.JID(last.Add(time.Microsecond))
	}
	return jid
}

// Connected reports whether an accepted minion is listening for jobs.
func (s *Service) Connected(state *store.State, id string) bool {
	return s.Link.Connected(wire.Minion{ID: id, Key: state.Accepted(id)})
}
