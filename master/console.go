package master

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// stateFunctions are those whose return is the results of states.
var stateFunctions = []string{"state.apply", "state.sls", "state.sls_id", "state.highstate", "state.top", "state.single"}

func (m *master) wireConsole() error {
	bus.Handle(m.bus, wire.OutlineRun, bus.Commands, m.outlineRun)
	bus.Handle(m.bus, wire.ShowStep, bus.Commands, func(_ context.Context, _ bus.Peer, query wire.StepQuery) (step wire.StepDetail, err error) {
		stopped := m.Store.View(func(s *store.State) { step, err = orchestrate.ShowStep(s, query) })
		return step, errors.Join(stopped, err)
	})
	bus.Handle(m.bus, wire.JobOutcomes, bus.Commands, m.jobOutcomes)
	bus.Handle(m.bus, wire.JobReturn, bus.Commands, m.jobReturn)
	bus.Handle(m.bus, wire.ShowFleet, bus.Commands, m.showFleet)
	bus.Handle(m.bus, wire.TryEvent, bus.Commands, (&trials{master: m}).try)
	return nil
}

func (m *master) outlineRun(_ context.Context, _ bus.Peer, jid string) (run wire.RunView, err error) {
	stopped := m.Store.View(func(s *store.State) { run, err = orchestrate.Show(s, wire.RunQuery{JID: jid}) })
	for i := range run.Steps {
		run.Steps[i].Result = nil
	}
	return run, errors.Join(stopped, err)
}

func (m *master) jobOutcomes(ctx context.Context, _ bus.Peer, progress wire.Progress) (outcomes wire.Outcomes, err error) {
	verdicts, job, err := m.Jobs.Await(ctx, progress, 0)
	if err != nil {
		return outcomes, err
	}
	if progress.Have == 0 {
		outcomes.Targets = job.Minions
	}
	states := slices.Contains(stateFunctions, job.Spec.Call.Fun)
	for _, ret := range verdicts.Returns {
		outcomes.Next = append(outcomes.Next, wire.Outcome{Minion: ret.Minion, Status: orchestrate.OutcomeOf(&ret, states)})
	}
	err = m.Store.View(func(s *store.State) {
		found := s.Job(job.JID)
		outcomes.More = found != nil && len(found.Answered) > progress.Have+len(outcomes.Next)
	})
	return outcomes, err
}

func (m *master) jobReturn(_ context.Context, _ bus.Peer, query wire.ReturnQuery) (ret wire.Return, err error) {
	stopped := m.Store.View(func(s *store.State) {
		job, found := s.Job(query.JID), s.Return(query.JID, query.Minion)
		if job == nil || found == nil {
			err = fmt.Errorf("the job %q has no verdict for %q", query.JID, query.Minion)
			return
		}
		ret = found.ForReaders(job.Record.Spec.Call)
	})
	ret.Value.V = value.Mask(ret.Value.V)
	return ret, errors.Join(stopped, err)
}

func (m *master) showFleet(context.Context, bus.Peer, wire.Nothing) (fleet wire.Fleet, err error) {
	addresses, err := m.Addresses()
	if err != nil {
		return fleet, err
	}
	err = m.Store.View(func(s *store.State) {
		for _, id := range s.Keys.Keys() {
			switch key := s.Keys.Get(id); key.State {
			case record.Pending:
				fleet.Pending = append(fleet.Pending, wire.PendingKey{ID: id, Public: key.Public})
			case record.Accepted:
				row := wire.FleetMinion{ID: id, Connected: m.Jobs.Connected(s, id), Address: addresses[bus.Peer{Minion: id, Key: key.Public}]}
				if known := s.Minions.Get(id); known != nil {
					row.OS = osLabel(known.Grains)
				}
				fleet.Minions = append(fleet.Minions, row)
			}
		}
	})
	return fleet, err
}

// osLabel names a minion's system in a few words, however long the grains that it reports.
func osLabel(grains *value.Dict) string {
	var words []string
	for _, name := range []string{"os", "osrelease"} {
		if word := grains.Get(name); word != nil {
			words = append(words, fmt.Sprintf("%.40s", value.Str(value.Mask(word))))
		}
	}
	return strings.Join(words, " ")
}
