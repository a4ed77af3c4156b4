package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/reactor"
)

// maxAttempts is the attempt at which a step counts as retrying for ever.
const maxAttempts = 10_000

// player plays one test: it is the minions, the people and the master's own jobs. One thing happens at a time, so a test
// always goes the same way.
type player struct {
	*Test
	site   *Site
	master *master
	tasks  *tasks.Group
	byID   map[string]statedMinion
	// jid is the run's id.
	jid string
	// work is what has to be done outside the writer's loop, in order.
	work []func(context.Context)
	// pushed holds the jobs that each minion has been sent and has not begun.
	pushed map[string][]wire.Job
	envs   map[string]*runtime.Env
	// jobs holds the jobs of steps by id, and jobsOf by step.
	jobs   map[string]*seenJob
	jobsOf map[record.Owner][]*seenJob
	// endless is set once a step has made maxAttempts.
	endless bool
	faults  []string
	// mu guards the uses of the returns, which templates count too.
	mu sync.Mutex
}

// Run plays a test, and returns a row that says how it went. An error means that it could not be played.
func (s *Site) Run(ctx context.Context, t *Test) (row *value.Dict, err error) {
	m, err := s.newMaster()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, m.simulation.Close()) }()
	p := s.newPlayer(ctx, t, m)
	s.test = p
	if err := p.play(ctx); err != nil {
		return nil, err
	}
	s.test = nil
	return p.report()
}

func (s *Site) newPlayer(ctx context.Context, t *Test, m *master) *player {
	p := &player{
		Test: t, site: s, master: m, tasks: tasks.NewGroup(ctx), byID: map[string]statedMinion{}, pushed: map[string][]wire.Job{},
		envs: map[string]*runtime.Env{}, jobs: map[string]*seenJob{}, jobsOf: map[record.Owner][]*seenJob{},
	}
	for _, minion := range t.minions {
		p.byID[minion.id] = minion
	}
	m.Jobs.Link, m.Addresses = p, p.addresses
	driver := &orchestrate.Driver{
		Store: m.Store, Jobs: s.dispatcher(m), Tasks: p.tasks, NoMatch: jobs.ErrNoMatch, MasterID: s.config.ID, Timeout: s.config.Timeout,
	}
	m.simulation.Leader.Observers = []store.Observer{m.Jobs.Observe, p.observe, driver.Observe}
	return p
}

func (p *player) observe(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Step:
		if body.Attempt >= maxAttempts && body.Result == nil && !p.endless {
			p.endless = true
			p.faultf(p.line, "the step %s is still retrying after %d attempts", value.Show(body.ID.V), body.Attempt)
		}
	case *record.Job:
		p.noteJob(tx.State, body)
		switch job := tx.Jobs.Get(body.JID); {
		case job == nil:
		case body.Spec.Kind != wire.Local:
			p.startOnMaster(tx, job)
		case !isStep(body.Owner): // a function waits for it, and no time passes meanwhile
			for _, minion := range body.Minions {
				if p.byID[minion].Down {
					p.master.Jobs.GiveUp(tx, job, minion, "the minion was not connected")
				}
			}
		}
	}
}

func isStep(owner record.Owner) bool { return owner.Run != "" && owner.Step != record.NoStep }

func (p *player) faultf(line int, format string, args ...any) {
	p.faults = append(p.faults, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
}

func (p *player) play(ctx context.Context) (err error) {
	p.master.Store.Go(func(tx *store.Tx) { tx.Append(record.Cause{}, &record.Lead{Master: p.site.config.ID}) })
	p.master.Store.Go(p.enrol)
	args := fn.Call(value.Strings(p.Mods)).With("pillar", p.Pillar, "saltenv", p.Saltenv, "pillarenv", p.Pillarenv, "test", p.Test.Test, "deadline", p.Deadline)
	if p.jid, err = p.call(ctx, wire.Spec{Call: wire.CallOf("state.orchestrate", args), User: p.User}, record.Owner{Key: p.Key}); err != nil {
		return err
	}
	for _, event := range p.events {
		until := p.master.Store.Now() + event.After.Microseconds()
		if err := p.passTime(ctx, until); err != nil {
			return err
		}
		p.master.simulation.AdvanceTo(until)
		if err := p.happen(ctx, event); err != nil {
			return err
		}
	}
	return p.passTime(ctx, math.MaxInt64)
}

// call starts a runner for a person, and returns its job's id once nothing more happens without time passing.
func (p *player) call(ctx context.Context, spec wire.Spec, owner record.Owner) (jid string, err error) {
	spec.Kind = wire.Runner
	p.master.Store.Go(func(tx *store.Tx) {
		var job *record.Job
		if job, err = p.master.Jobs.Start(tx, spec, record.Cause{}, owner); err == nil {
			jid = job.JID
		}
	})
	failure := p.settle(ctx)
	return jid, cmp.Or(failure, err)
}

// settle does all that happens without time passing.
func (p *player) settle(ctx context.Context) error {
	for {
		next, idle := func() { p.tasks.Wait(century) }, len(p.work) == 0
		if !idle {
			work := p.work[0]
			next, p.work = func() { work(ctx) }, p.work[1:]
		}
		if worked, err := p.master.simulation.During(ctx, next); err != nil || idle && !worked {
			return err
		}
	}
}

// passTime does all that happens up to a time.
func (p *player) passTime(ctx context.Context, until int64) error {
	for !p.endless && p.master.simulation.FireTimer(until) {
		if err := p.settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

// happen sends an event or gives a command, and compares the run with what is expected of it then.
func (p *player) happen(ctx context.Context, e statedEvent) (err error) {
	switch {
	case e.Tag != "":
		data := reactor.NewEvent(e.Tag, e.Data, e.ID, time.Time{}).Data
		data.Delete("_stamp")
		p.master.Store.Go(func(tx *store.Tx) {
			tx.AppendRecord(&record.Record{Sender: e.ID, Body: &record.Event{Name: e.Tag, Fields: data}})
		})
		err = p.settle(ctx)
	case e.command.Fun != "":
		err = p.command(ctx, e)
	}
	if err != nil || e.Status == "" && e.Expect == nil {
		return err
	}
	run, err := p.describe()
	if err == nil {
		p.compare(e.line, run, e.expectation)
	}
	return err
}

func (p *player) command(ctx context.Context, e statedEvent) error {
	call := wire.CallOf(e.command.Fun, e.command.Arguments().With("jid", p.jid))
	jid, err := p.call(ctx, wire.Spec{Call: call, User: cmp.Or(e.User, p.User), Groups: e.Groups}, record.Owner{})
	if err != nil {
		return err
	}
	return p.master.Store.View(func(s *store.State) {
		refusal := ""
		if ret := s.Return(jid, ""); ret != nil && ret.Raised {
			refusal = value.Str(value.Mask(ret.Value.V))
		}
		switch {
		case refusal == "" && e.Error != "":
			p.faultf(e.line, "%s is accepted, want the error %q", e.command.Fun, e.Error)
		case refusal != "" && (e.Error == "" || !strings.Contains(refusal, e.Error)):
			p.faultf(e.line, "refused: %s", refusal)
		}
	})
}
