package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/orchestrate"
)

// lastLookTime is how long a cancelled job gives the provider to say what it has. It is below jobs.AbortGrace.
const lastLookTime = 3 * time.Second

// runsOf returns the run of which a live job is a part, and the runs around that.
func runsOf(state *store.State, jid string) (runs []string) {
	for run, _ := orchestrate.Parent(state, jid); run != nil; run, _ = orchestrate.Parent(state, run.Job) {
		runs = append(runs, run.Record.JID)
	}
	return runs
}

// joined returns the callers of a creation, with one more job among them.
func joined(state *store.State, callers record.MachineCallers, jid string) record.MachineCallers {
	with := func(have []string, more ...string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(have, more))))
	}
	callers.Jobs, callers.Runs = with(callers.Jobs, jid), with(callers.Runs, runsOf(state, jid)...)
	return callers
}

// wantedBy reports whether a job has begun or joined a machine's last work.
func wantedBy(m *record.Machine, jid string) bool {
	return m != nil && (m.JID == jid || slices.Contains(m.Callers.Jobs, jid))
}

// Withdraw takes an aborted job off the creations that it waits for, and cancels those that no other job wants. That is
// committed with the abort, so no restart comes between. Nothing is destroyed.
func (s *Service) Withdraw(tx *store.Tx, jid string) {
	for _, name := range tx.BusyMachines.Keys() {
		last := tx.BusyMachines.Get(name)
		if last.Phase == record.MachineDestroying || !wantedBy(last, jid) || slices.Contains(last.Callers.Withdrawn, jid) {
			continue
		}
		m := *last
		m.Callers = joined(tx.State, m.Callers, m.JID) // a record of an earlier release lists no callers
		m.Callers.Withdrawn = append(slices.Clip(m.Callers.Withdrawn), jid)
		if len(m.Callers.Withdrawn) == len(m.Callers.Jobs) {
			s.cancel(tx, &m)
		}
		tx.Append(m.Cause, &m)
	}
}

// cancel ends a creation where it stands.
func (s *Service) cancel(tx *store.Tx, m *record.Machine) {
	if current := s.workers[m.Name]; current != nil {
		current.cancel()
	}
	if job := tx.Jobs.Get(m.StartJob); job != nil {
		s.Jobs.AbortOnMinions(tx, job)
	}
	m.Ended, m.Error, m.Cancelled = tx.Now, "its creation was cancelled", true
	announce(tx, m, "cancelled", "cancelled create")
}

// wasWithdrawn reports whether a batch's job had been aborted before a crash.
func (s *Service) wasWithdrawn(b Batch) bool {
	return slices.ContainsFunc(b.Orders, func(order Order) bool {
		m, _ := s.machine(order.Name) // if the store has stopped, so has the job
		return m != nil && slices.Contains(m.Callers.Withdrawn, b.JID)
	})
}

// cancelledResult says what there is of a machine whose job was aborted.
func (s *Service) cancelledResult(jid string, spec *Spec) (*value.Dict, error) {
	m, err := s.machine(spec.Name)
	if err != nil {
		return nil, err
	} else if !wantedBy(m, jid) {
		return nil, errors.New("the call was cancelled before it did anything to this machine")
	}
	if m.Cancelled && m.Sends > 0 {
		m = s.lastLook(m, spec)
	}
	var exists any = m.NodeID != "" && !m.Gone()
	if m.NodeID == "" && !m.Gone() {
		exists = nil
	}
	return merge(m.Node, value.NewDict("exists", exists, "phase", string(m.Phase))), fmt.Errorf("the call was cancelled, and the machine %s", m.Describe())
}

// lastLook records what the provider has of a cancelled creation, whose request may have been cut off. If the provider
// does not say, the record stands.
func (s *Service) lastLook(m *record.Machine, spec *Spec) *record.Machine {
	ctx, cancel := context.WithTimeout(s.tasks.Context(), lastLookTime)
	defer cancel()
	d, err := s.open(spec.provider)
	if err != nil {
		return m
	}
	nodes, err := d.Find(ctx, m.Name, m.Label)
	node, found := nodeOf(nodes, m)
	if err != nil || !found {
		return m
	}
	seen := *m
	seen.NodeID, seen.Node = node.ID, merge(node.Details, node.Summary())
	_ = s.Store.Do(func(tx *store.Tx) error { // if this fails, the next creation finds the machine by its label
		if sameWork(tx.Machine(m.Name), m) {
			tx.Append(m.Cause, &seen)
		}
		return nil
	})
	return &seen
}
