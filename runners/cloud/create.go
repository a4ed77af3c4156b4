package cloud

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/runners/cloud/saltify"
)

// Action is what a machine needs.
type Action string

// The actions.
const (
	Nothing Action = "nothing"
	Create  Action = "create"
	// Finish is for a creation that is live, or that stopped short.
	Finish Action = "finish"
)

// Batch is a call that wants machines.
type Batch struct {
	Caller
	Config   *Config
	Renderer *render.Renderer
	// Orders come after those that they require.
	Orders   []Order
	Parallel bool
	// Test only reports each machine's merged options. With Assess its provider is asked what it needs.
	Test, Assess bool
}

// Ensure brings up the machines of a batch, and returns each one's result by name. A failure keeps back only the
// machines that require that one.
func (s *Service) Ensure(ctx context.Context, b Batch) (results *value.Dict, failed bool) {
	type outcome struct {
		result *value.Dict
		done   chan struct{}
	}
	outcomes := map[string]*outcome{}
	for _, order := range b.Orders {
		outcomes[order.Name] = &outcome{done: make(chan struct{})}
	}
	specs, errs := b.specs(ctx, s.Fingerprint)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.wasWithdrawn(b) {
		cancel()
	}
	var group sync.WaitGroup
	for i, order := range b.Orders {
		group.Go(func() {
			own := outcomes[order.Name]
			defer close(own.done)
			for _, name := range order.Requires {
				<-outcomes[name].done
				if outcomes[name].result.Has("Error") && !b.Test && ctx.Err() == nil {
					own.result = failure(fmt.Errorf("it requires %s, which failed", name), nil)
					return
				}
			}
			if err := panics.Contain(func() { own.result = s.serve(ctx, b, specs[i], errs[i]) }); err != nil {
				own.result = failure(err, nil)
			}
		})
		if !b.Parallel {
			group.Wait()
		}
	}
	group.Wait()
	results = value.NewDict()
	for _, order := range b.Orders {
		result := outcomes[order.Name].result
		results.Set(order.Name, result)
		failed = failed || result.Has("Error")
	}
	return results, failed
}

// specs checks every machine's options before any machine is touched. A spec may come with an error.
func (b Batch) specs(ctx context.Context, fingerprint string) ([]*Spec, []error) {
	specs, errs := make([]*Spec, len(b.Orders)), make([]error, len(b.Orders))
	for i, order := range b.Orders {
		specs[i], errs[i] = b.Config.Spec(ctx, order, b.Renderer, fingerprint)
	}
	hub := slices.IndexFunc(specs, func(spec *Spec) bool { return spec != nil && spec.master != nil })
	for i, spec := range specs {
		if hub >= 0 && errs[i] == nil && spec.minion != nil && spec.minion.Get("master") == nil {
			errs[i] = fmt.Errorf("its minion names no master; Natron lacks handing it to the new one on %s", specs[hub].Name)
		}
	}
	return specs, errs
}

// dryRun returns a machine's merged options, and what is wrong with them.
func (s *Service) dryRun(ctx context.Context, b Batch, spec *Spec, err error) (*value.Dict, error) {
	result := value.NewDict("options", value.Mask(spec.Merged))
	if err == nil && b.Assess {
		var action Action
		if action, _, _, err = s.assess(ctx, b.Config, spec); err == nil {
			result.Set("action", string(action))
		}
	}
	return result, err
}

func (s *Service) serve(ctx context.Context, b Batch, spec *Spec, err error) *value.Dict {
	var result *value.Dict
	switch {
	case spec == nil:
		return failure(err, nil)
	case b.Test:
		result, err = s.dryRun(ctx, b, spec, err)
	case err == nil:
		if result, err = s.ensure(ctx, b, spec); err != nil && ctx.Err() != nil {
			result, err = s.cancelledResult(b.JID, spec)
		}
	}
	if err != nil {
		return merge(result, failure(err, spec.Merged))
	}
	if spec.notes != nil {
		earlier, _ := value.Items(result.Get("notes"))
		result.Set("notes", value.NewList(append(value.Strings(spec.notes).Items, earlier...)...))
	}
	return result
}

// assess returns what a machine needs, its record, and whether its provider has the machine of that record.
func (s *Service) assess(ctx context.Context, cfg *Config, spec *Spec) (_ Action, last *record.Machine, there bool, err error) {
	if last, err = s.machine(spec.Name); err != nil {
		return "", nil, false, err
	}
	known, label := last, ""
	if last == nil || last.Gone() {
		known = nil
	} else {
		label = last.Label
	}
	if known != nil && last.Provider != spec.provider.String() {
		if _, renamed := cfg.Provider(last.Provider); renamed == nil || busy(last) {
			return "", nil, false, fmt.Errorf("%s has a machine of this name; destroy that first", last.Provider)
		}
	}
	if err := checkRegion(known, spec); err != nil {
		return "", nil, false, err
	}
	if busy(last) {
		return Finish, last, true, nil
	}
	d, err := s.open(spec.provider)
	if err != nil {
		return "", nil, false, err
	}
	nodes, err := d.Find(ctx, spec.Name, label)
	own, others := split(nodes, known)
	switch {
	case err != nil:
		return "", nil, false, err
	case own != nil && known.Error == "" && (!spec.Deploy || known.Phase == record.MachineAnswering && s.alive(ctx, known)):
		return Nothing, last, true, nil
	case own == nil && others != nil && (known == nil || known.NodeID != ""):
		return Nothing, last, false, nil
	}
	if stopped := s.Store.View(func(state *store.State) { err = mayEnrol(state, spec, last) }); stopped != nil {
		err = stopped
	}
	if own != nil {
		return Finish, last, true, err
	}
	return Create, last, false, err
}

// alive reports whether a finished machine still is one. A provider says so of its own; a saltify machine is nothing
// but its minion, which is given the time to connect that it needs after a restart.
func (s *Service) alive(ctx context.Context, m *record.Machine) bool {
	if !strings.HasSuffix(m.Provider, ":"+saltify.Name) || m.Minion == "" {
		return true
	}
	for deadline := time.Now().Add(s.Config.Timeout); ; {
		var accepted, connected bool
		err := s.Store.View(func(state *store.State) {
			accepted, connected = state.Accepted(m.Minion) == m.Public, s.Jobs.Connected(state, m.Minion)
		})
		if err != nil || !accepted || connected || time.Now().After(deadline) || clock.Sleep(ctx, 50*time.Millisecond) != nil {
			return accepted && connected
		}
	}
}

// mayEnrol refuses a minion's id that something else has.
func mayEnrol(state *store.State, spec *Spec, last *record.Machine) error {
	id, public := spec.minionID(), ""
	if last != nil {
		public = last.Public
	}
	for name, other := range state.BusyMachines.All() {
		if id != "" && other.Minion == id && name != spec.Name {
			return fmt.Errorf("the id %s is that of the machine %s", id, name)
		}
	}
	return keyIsFree(state, id, public)
}

func (s *Service) ensure(ctx context.Context, b Batch, spec *Spec) (*value.Dict, error) {
	last, err := s.machine(spec.Name)
	// A job that is run again after a crash finds its own work.
	for begun := wantedBy(last, b.JID); !begun && err == nil; {
		var action Action
		var there bool
		action, last, there, err = s.assess(ctx, b.Config, spec)
		switch {
		case err != nil:
		case action == Nothing:
			return value.NewDict("Message", "Already running"), nil
		case busy(last) && last.Phase == record.MachineDestroying:
			_, err = s.await(ctx, spec.Name)
		default:
			err = s.Store.Do(func(tx *store.Tx) error {
				// Another call may have come first while the provider was asked.
				if current := tx.Machine(spec.Name); ctx.Err() == nil && sameWork(current, last) {
					begun = true
					return s.begin(tx, b.Caller, spec, current, there)
				}
				return ctx.Err()
			})
		}
	}
	if err == nil {
		last, err = s.await(ctx, spec.Name)
	}
	switch {
	case err != nil:
		return nil, err
	case last == nil || slices.Contains([]record.MachinePhase{record.MachineDestroying, record.MachineDestroyed}, last.Phase):
		return nil, errors.New("it was destroyed before it was up")
	case last.Error != "":
		return nil, errors.New(last.Error)
	}
	started, err := s.startActionResult(last)
	result := merge(last.Node, value.NewDict("deployed", last.Phase == record.MachineAnswering), started)
	if notes := commandNotes(last); notes != nil {
		result.Set("notes", value.Strings(notes))
	}
	return result, err
}

// begin records a creation, which keeps the label and the key of one that went before. Live work is joined, unless it
// is still trying to deploy with options that have been changed since.
func (s *Service) begin(tx *store.Tx, caller Caller, spec *Spec, last *record.Machine, there bool) error {
	var callers record.MachineCallers
	if busy(last) {
		callers = joined(tx.State, last.Callers, last.JID)
	}
	callers = joined(tx.State, callers, caller.JID)
	if busy(last) && (last.Phase != record.MachineAddressed || value.Equal(last.Options, spec.stored()) && value.Equal(last.Script.V, spec.script)) {
		m := *last
		m.Callers = callers
		tx.Append(m.Cause, &m)
		return nil
	}
	if err := mayEnrol(tx.State, spec, last); err != nil {
		return err
	}
	m := &record.Machine{
		Name: spec.Name, Phase: record.MachineRequested, JID: caller.JID, Cause: caller.Effect, Provider: spec.provider.String(),
		Profile: spec.Profile, Options: spec.stored(), Script: value.Box{V: spec.script}, Minion: spec.minionID(), Callers: callers,
	}
	if last != nil && last.Phase != record.MachineDestroyed && last.Seed != nil {
		m.Label, m.Sends, m.Seed, m.Public = last.Label, last.Sends, last.Seed, last.Public
		if last.NodeID == "" {
			m.Sent = last.Sent
		} else if there && spec.provider.Driver != saltify.Name {
			m.NodeID = last.NodeID
		}
		if last.NodeID == "" || there {
			m.Made, m.Login, m.LoginReplaces = last.Made, last.Login, last.LoginReplaces
		}
		if there && (spec.provider.Driver != saltify.Name || last.Options.Str("ssh_host") == m.Options.Str("ssh_host")) {
			m.Copied, m.Commands = last.Copied, last.Commands
			m.StartJob = earlierStartJob(tx.State, last)
		}
		if last.Minion != m.Minion {
			deleteKey(tx, tx.UserOfJob(m.JID), m.Cause, last.Minion, last.Public)
		}
	} else {
		key := bus.NewKey()
		m.Label, m.Seed, m.Public = "natron:"+strings.ToLower(rand.Text()), key.Seed(), key.Public()
	}
	tx.Append(m.Cause, m)
	if !busy(last) {
		announce(tx, m, "creating", "starting create")
	}
	s.work(tx, m)
	return nil
}
