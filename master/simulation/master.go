// Package simulation tries a site with no master. Its templates have no effects, and its runs are driven by the real driver and
// job service, on a store that keeps nothing and a clock that does not wait.
package simulation

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/intake"
	"github.com/natronhq/natron/master/mine"
	"github.com/natronhq/natron/master/schedules"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
	"github.com/natronhq/natron/runners"
)

// century is longer than anything that a test waits for.
const century = 100 * 365 * 24 * time.Hour

// master is what runners need of a master, on a simulated store.
type master struct {
	*runners.Master
	simulation *store.Simulation
}

// newMaster returns a master that has no minion, job or event. It has no observers either.
func (s *Site) newMaster() (_ *master, err error) {
	simulation, err := store.NewSimulation(time.Now())
	if err != nil {
		return nil, err
	}
	cfg, st := *s.config, simulation.Store
	cfg.GatherJobTimeout = 2 * century // a stated minion sends no heartbeats, and is lost only if the test says so
	m := &master{simulation: simulation, Master: &runners.Master{
		Config: s.config, Store: st, Jobs: &jobs.Service{Config: &cfg, Store: st}, Host: s.Host, Functions: runners.Tables(),
		Tree:      runners.Tree{Backends: s.Host.Own.Files, Pillars: s.Host.Own.Pillar, Restrict: s.Restrict},
		Addresses: func() (map[wire.Caller]string, error) { return nil, nil },
	}}
	m.SendEvent = intake.New(st, m.Jobs, 0, s.log).SendFromRunner
	m.Rules = func() *rules.Set {
		list, _ := reactor.ReadRules(s.config.Files) // natron rules check says what is wrong with them
		return rules.NewSet(list)
	}
	m.Schedule, _ = schedules.Read(s.config, s.Host) // natron check says what is wrong with it
	if s.Host.Mine, err = mine.New(s.config, st, s.log); err != nil {
		return nil, errors.Join(err, simulation.Close())
	}
	return m, nil
}

// call calls a built-in function for a template. The writer's loop must be running meanwhile.
func (m *master) call(ctx context.Context, env *runtime.Env, kind wire.Kind, call wire.Call) (any, error) {
	return m.Functions[kind][call.Fun].Call(ctx, &runners.Env{Master: m.Master, JID: env.JID, User: env.User}, call.Arguments())
}

// idleMaster is an empty master that answers calls outside a test. The first call makes it.
type idleMaster struct {
	mu sync.Mutex
	*master
}

// idleMaster returns it, with its writer's loop running for as long as the process does.
func (s *Site) idleMaster() (*master, error) {
	s.idle.mu.Lock()
	defer s.idle.mu.Unlock()
	if s.idle.master != nil {
		return s.idle.master, nil
	}
	m, err := s.newMaster()
	if err != nil {
		return nil, err
	}
	go func() { _, _ = m.simulation.During(context.Background(), func() { select {} }) }() // after an error, calls fail
	s.idle.master = m
	return m, nil
}

func (s *Site) callIdle(ctx context.Context, env *runtime.Env, kind wire.Kind, call wire.Call) (any, error) {
	m, err := s.idleMaster()
	if err != nil {
		return nil, err
	}
	return m.call(ctx, env, kind, call)
}
