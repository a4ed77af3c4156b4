package thorium

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
)

const (
	registerPrefix = "reg/"
	// notesKey is the register in which Thorium keeps times of its own: when each register last changed, when each
	// timer began, and the news that each action has acted on.
	notesKey = "notes"
)

// Key returns the key under which a register is stored.
func Key(name string) string { return registerPrefix + name }

// Registers returns the registers by name, as Salt's __reg__ has them. The caller does not change them.
func Registers(state *store.State) *value.Dict { return named(maps.Collect(state.Registers.All())) }

func named(rows map[string]*value.Dict) *value.Dict {
	registers := value.NewDict()
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		if name, ok := strings.CutPrefix(key, registerPrefix); ok {
			registers.Set(name, rows[key])
		}
	}
	return registers
}

type event struct {
	wire.Logged
	effect record.Cause
}

// fields returns what the sender gave: a minion's event has that under "data".
func (e *event) fields() *value.Dict {
	if inner := e.Data.Dict("data"); inner != nil {
		return inner
	}
	return e.Data
}

type job struct {
	spec   wire.Spec
	cause  record.Cause
	origin sls.Origin
}

// news is the latest change that a state's result rests on. An action acts on each at most once.
type news struct {
	at    int64
	cause record.Cause
}

// pass is one run of the program over a batch of events. It does no I/O and reads no clock.
type pass struct {
	events []event
	// more is set if further events are known to wait in the log.
	more bool
	// paused is set while the master is.
	paused bool
	// now is the log's time, and clock relates it to the times of events.
	now         time.Time
	clock       store.ClockHistory
	accepted    []string
	silentSince map[string]time.Time
	// before holds the committed registers, and rows those of the pass. A register is replaced, and never changed.
	before, rows map[string]*value.Dict
	notes        *value.Dict
	// stamp is the time of this pass's news. It rises even if the clock does not.
	stamp int64
	// appended counts the items that each list has gained at its end, and causes has the registers that have changed.
	appended map[string]int
	causes   map[string]record.Cause
	jobs     []job
	saves    map[string]string
}

// State is what a Thorium function is given beside its arguments.
type State struct {
	*pass
	chunk *sls.Chunk
	// news begins as the latest of the state's requisites.
	news    news
	changes *value.Dict
}

func newPass(events []event, now time.Time, silentSince map[string]time.Time) *pass {
	return &pass{
		events: events, now: now, silentSince: silentSince,
		appended: map[string]int{}, causes: map[string]record.Cause{}, saves: map[string]string{},
	}
}

// run returns the problem of each step, or nil. A check that does not hold is no problem.
func (p *pass) run(ctx context.Context, program *program) []error {
	p.rows, p.notes, p.stamp = map[string]*value.Dict{}, p.before[notesKey].Dict("val").Clone(), p.now.UnixMicro()
	maps.Copy(p.rows, p.before)
	for key := range p.notes.All() {
		p.stamp = max(p.stamp, p.note(key)+1)
	}
	problems, states := make([]error, len(program.plan)), make([]State, len(program.plan))
	machine := program.plan.Start()
	for decision, ok := machine.Next(); ok; decision, ok = machine.Next() {
		i, result := decision.Index, decision.Result
		step, state := &program.plan[i], &states[i]
		*state = State{pass: p, chunk: &step.Chunk, changes: value.NewDict()}
		for _, need := range step.Needs {
			for _, on := range need.On {
				state.learn(states[on].news)
			}
		}
		if result == nil {
			var holds any
			holds, problems[i] = Functions()[step.Chunk.Function()].Call(ctx, state, fn.Args{Keywords: step.Chunk.Args})
			result = (&requisite.Result{Status: requisite.Failed, Changes: state.changes})
			if holds == true {
				result.Status = requisite.Succeeded
			}
			if problems[i] != nil {
				problems[i] = step.Chunk.Origin.Errorf("%w", problems[i])
			}
		}
		machine.Finish(i, result)
	}
	if p.notes.Len() > 0 {
		p.rows[notesKey] = value.NewDict("val", p.notes)
	}
	return problems
}

func (p *pass) note(key any) int64 {
	at, _ := p.notes.Get(key).(int64)
	return at
}

func (s *State) learn(n news) {
	if n.at > s.news.at || n.at == s.news.at && n.cause.Seq > s.news.cause.Seq {
		s.news = n
	}
}

// read returns a register, or nil, and makes its last change the state's news.
func (s *State) read(name string) *value.Dict {
	s.learn(news{s.note("changed/" + name), s.causes[name]})
	return s.rows[Key(name)]
}

// changed notes that a register has new content.
func (s *State) changed(name string, cause record.Cause) {
	s.notes.Set("changed/"+name, s.stamp)
	s.causes[name] = cause
	s.learn(news{s.stamp, cause})
}

// changes returns how the registers differ from the committed ones.
func (p *pass) changes() (changes []record.RegisterChange) {
	for _, key := range slices.Sorted(maps.Keys(p.before)) {
		if p.rows[key] == nil {
			changes = append(changes, record.RegisterChange{Key: key})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.rows)) {
		if before, after := p.before[key], p.rows[key]; before != after && (before == nil || !value.Equal(before, after)) {
			changes = append(changes, difference(key, before, after, p.appended[key]))
		}
	}
	return changes
}

func difference(key string, before, after *value.Dict, appended int) record.RegisterChange {
	change := record.RegisterChange{Key: key, Register: after.Clone()}
	if items, isList := value.Items(after.Get("val")); isList && appended < len(items) {
		change.Keep = len(items) - appended
		change.Register.Set("val", value.NewList(items[change.Keep:]...))
	}
	old, entries := before.Dict("val"), after.Dict("val")
	if old != nil && entries != nil && !slices.ContainsFunc(old.Keys(), func(key any) bool { return !entries.Has(key) }) {
		fresh := value.NewDict()
		for key, v := range entries.All() {
			if was, ok := old.Lookup(key); !ok || !value.Equal(was, v) {
				fresh.Set(key, v)
			}
		}
		change.Merge = true
		change.Register.Set("val", fresh)
	}
	return change
}
