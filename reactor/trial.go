package reactor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

// Effects collects the calls that a dry run's templates were kept from making.
type Effects struct {
	mu    sync.Mutex
	calls []any
}

// Add notes a call.
func (e *Effects) Add(call wire.Call) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls = append(e.calls, describeCall(value.NewDict(), call))
}

// Take returns the calls since it was last called.
func (e *Effects) Take() (calls []any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	calls, e.calls = e.calls, nil
	return calls
}

// Trial tries rules on a simulated clock. It renders their reactions and dispatches none.
type Trial struct {
	// Failed is set once a rule or a reaction has failed.
	Failed bool
	// CheckTarget, if set, refuses a job for minions as a master would for the minions that it has.
	CheckTarget func(wire.Spec) error
	set         *rules.Set
	simulation  *rules.Simulation
	tree        *Tree
	effects     *Effects
}

// NewTrial returns a trial in which nothing has happened. The site's templates report their calls to effects.
func NewTrial(site *Site, list []*rules.Rule, effects *Effects) *Trial {
	set := rules.NewSet(list)
	return &Trial{set: set, simulation: rules.NewSimulation(set), tree: site.Open(), effects: effects}
}

// NewEvent returns an event as a master would have it. A minion's data goes under "data", as event.send puts it,
// unless the tag is one of Salt's own.
func NewEvent(tag string, data *value.Dict, minion string, at time.Time) *wire.Logged {
	switch data = data.Clone(); {
	case minion == "":
	case strings.HasPrefix(tag, "salt/"):
		data.Set("id", minion)
	default:
		data = value.NewDict("id", minion, "tag", tag, "data", data, "cmd", "_minion_event", "pretag", nil)
	}
	return new((&record.Record{Time: at.UnixMicro(), Sender: minion, Body: &record.Event{Name: tag, Fields: data}}).Event())
}

// Alone returns a row for every rule, or for each of its items: what it would make of an event if no other followed.
func (t *Trial) Alone(ctx context.Context, event *wire.Logged, grains *value.Dict) *value.List {
	type subject struct {
		rule string
		item int
	}
	byRule, places := map[string][]rules.Outcome{}, map[subject]int{}
	for _, o := range t.simulation.Send(event, grains) {
		places[subject{o.Rule, o.Item.Ordinal()}] = len(byRule[o.Rule])
		byRule[o.Rule] = append(byRule[o.Rule], o)
	}
	for _, o := range t.simulation.Advance(math.MaxInt64) {
		byRule[o.Rule][places[subject{o.Rule, o.Item.Ordinal()}]] = o
	}
	rows := value.NewList()
	for _, rule := range t.set.All() {
		outcomes := byRule[rule.Name]
		if len(outcomes) == 0 {
			outcomes = []rules.Outcome{{Decision: rules.Decision{Rule: rule.Name, Why: "the tag does not match " + strings.Join(rule.Tags, " or ")}}}
		} else if rule.Short { // short rules may share their name
			outcomes, byRule[rule.Name] = outcomes[:1], outcomes[1:]
		}
		for _, o := range outcomes {
			rows.Items = append(rows.Items, t.row(ctx, o))
		}
	}
	return rows
}

// Send delivers an event at its time, and returns a row for each rule that has reacted, failed or cancelled since the last call.
func (t *Trial) Send(ctx context.Context, event *wire.Logged, grains *value.Dict) []any {
	return t.rows(ctx, t.simulation.Send(event, grains))
}

// Advance is Send without an event.
func (t *Trial) Advance(ctx context.Context, to time.Time) []any {
	return t.rows(ctx, t.simulation.Advance(to.UnixMicro()))
}

func (t *Trial) rows(ctx context.Context, outcomes []rules.Outcome) (rows []any) {
	for _, o := range outcomes {
		if o.Match != nil || o.Err != nil || o.Cancels {
			row := t.row(ctx, o)
			row.Update(value.NewDict("tag", o.Event.Tag, "seq", o.Event.Seq, "time", stamp(o.Time)))
			rows = append(rows, row)
		}
	}
	return rows
}

func (t *Trial) row(ctx context.Context, o rules.Outcome) *value.Dict {
	var reactions, faults, warnings []any
	if o.Err != nil {
		faults = append(faults, o.Err.Error())
	}
	if o.Match != nil {
		for _, a := range t.tree.Render(ctx, o.Match, o.Event) {
			for _, warning := range a.Warnings {
				warnings = append(warnings, warning.Error())
			}
			if a.Err == nil { // a master finds this as it resolves the target
				a.fail(target.CheckEventText(a.Spec.Target.V, a.Spec.TargetType))
			}
			if a.Err == nil && a.Spec.Kind == wire.Local && !o.Match.Shadow && t.CheckTarget != nil {
				a.fail(t.CheckTarget(a.Spec))
			}
			if a.Err != nil {
				faults = append(faults, a.Err.Error())
			} else {
				reactions = append(reactions, a.describe())
			}
		}
	}
	row := value.NewDict("rule", o.Rule, "matched", o.Match != nil, "reactions", reactions)
	if o.Cancels {
		row.Set("cancels", o.Key)
	}
	var delay float64
	if o.Timed {
		delay = float64(o.Time-o.Event.Time) / 1e6
	}
	for name, v := range value.NewDict("item", o.Item.Ordinal(), "items", o.Items, "shadow", o.Match != nil && o.Match.Shadow,
		"key", o.Key, "why", o.Why, "delay", delay, "errors", faults, "warnings", warnings, "effects", t.effects.Take()).All() {
		if value.Truth(v) {
			row.Set(name, v)
		}
	}
	t.Failed = t.Failed || faults != nil
	return value.Mask(row).(*value.Dict)
}

func (a *Action) describe() *value.Dict {
	d := value.NewDict("id", a.ID, "type", string(a.Spec.Kind))
	if a.Spec.Kind == wire.Local {
		d.Update(value.NewDict("tgt", a.Spec.Target.V, "tgt_type", cmp.Or(a.Spec.TargetType, "glob")))
	}
	describeCall(d, a.Spec.Call).Set("file", fmt.Sprintf("%s:%d", a.Origin.File, a.Origin.Line))
	return d
}

func describeCall(into *value.Dict, call wire.Call) *value.Dict {
	into.Update(value.NewDict("fun", call.Fun, "arg", call.Args, "kwarg", call.Kwargs))
	return into
}
