// Package views shows runs, jobs and the fleet to the commands and the console. It changes nothing.
package views

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// stateFunctions are those whose return is the results of states.
var stateFunctions = []string{"state.apply", "state.sls", "state.sls_id", "state.highstate", "state.top", "state.single"}

// Service reads the state for people.
type Service struct {
	store     *store.Store
	jobs      *jobs.Service
	addresses func() (map[wire.Caller]string, error)
}

// New returns the service for one term.
func New(st *store.Store, jobService *jobs.Service, addresses func() (map[wire.Caller]string, error)) *Service {
	return &Service{store: st, jobs: jobService, addresses: addresses}
}

// ListRuns returns the runs that a filter selects.
func (s *Service) ListRuns(_ context.Context, filter wire.RunFilter) (views []wire.RunView, err error) {
	err = s.store.View(func(state *store.State) { views = orchestrate.List(state, filter) })
	return views, err
}

// ShowRun returns a run with its steps.
func (s *Service) ShowRun(_ context.Context, query wire.RunQuery) (view wire.RunView, err error) {
	if stopped := s.store.View(func(state *store.State) { view, err = orchestrate.Show(state, query) }); stopped != nil {
		return view, stopped
	}
	return view, err
}

// ShowStep returns one step of a run.
func (s *Service) ShowStep(_ context.Context, query wire.StepQuery) (step wire.StepDetail, err error) {
	stopped := s.store.View(func(state *store.State) { step, err = orchestrate.ShowStep(state, query) })
	return step, errors.Join(stopped, err)
}

// OutlineRun returns a run without its steps' results and arguments.
func (s *Service) OutlineRun(_ context.Context, jid string) (run wire.RunView, err error) {
	stopped := s.store.View(func(state *store.State) { run, err = orchestrate.Show(state, wire.RunQuery{JID: jid}) })
	for i := range run.Steps {
		run.Steps[i].Result, run.Steps[i].Items, run.Steps[i].Args = nil, nil, nil
	}
	return run, errors.Join(stopped, err)
}

// JobOutcomes returns how a job's next targets fared, without their returns.
func (s *Service) JobOutcomes(ctx context.Context, progress wire.Progress) (outcomes wire.Outcomes, err error) {
	verdicts, job, err := s.jobs.Await(ctx, progress, 0)
	if err != nil {
		return outcomes, err
	}
	if progress.Have == 0 {
		outcomes.Targets = job.Minions
	}
	states := slices.Contains(stateFunctions, job.Spec.Call.Fun)
	for _, ret := range verdicts.Returns {
		outcomes.Next = append(outcomes.Next, wire.Outcome{Minion: ret.Minion, Status: outcomeOf(&ret, states)})
	}
	err = s.store.View(func(state *store.State) {
		found := state.Job(job.JID)
		outcomes.More = found != nil && len(found.Answered) > progress.Have+len(outcomes.Next)
		if found != nil && !outcomes.More {
			outcomes.Running = s.atWork(found)
		}
	})
	return outcomes, err
}

// JobReturn returns one minion's verdict, masked.
func (s *Service) JobReturn(_ context.Context, query wire.ReturnQuery) (ret wire.Return, err error) {
	stopped := s.store.View(func(state *store.State) {
		job, found := state.Job(query.JID), state.Return(query.JID, query.Minion)
		if job == nil || found == nil {
			err = fmt.Errorf("the job %q has no verdict for %q", query.JID, query.Minion)
			return
		}
		ret = found.ForReaders(job.Record.Spec.Call)
	})
	ret.Value.V = value.Mask(ret.Value.V)
	return ret, errors.Join(stopped, err)
}

// ShowFleet returns the accepted minions and the pending keys.
func (s *Service) ShowFleet(context.Context, wire.Nothing) (fleet wire.Fleet, err error) {
	addresses, err := s.addresses()
	if err != nil {
		return fleet, err
	}
	err = s.store.View(func(state *store.State) {
		for _, id := range state.Keys.Keys() {
			switch key := state.Keys.Get(id); key.State {
			case record.Pending:
				fleet.Pending = append(fleet.Pending, wire.PendingKey{ID: id, Public: key.Public})
			case record.Accepted:
				fleet.Minions = append(fleet.Minions, s.fleetMinion(state, id, addresses))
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
