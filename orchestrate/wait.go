package orchestrate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
)

// maxUnlisted is how many ids a wait notes while its id_list is a slot that is not yet filled.
const maxUnlisted = 100_000

type waitArgs struct {
	Tag     string        `arg:"name,required" doc:"Glob of the events' tag."`
	IDs     []any         `arg:"id_list,required" doc:"Ids that must each be seen."`
	Field   string        `arg:"event_id" default:"id" doc:"Key of the event's data that holds the id."`
	Timeout time.Duration `arg:"timeout" default:"300" doc:"How long to wait."`
	_       fn.Ignores    `arg:"node"`
}

func waitStep(_ context.Context, _ *stepContext, a waitArgs) (action, error) {
	return action{phase: record.ForEvent, timeout: &a.Timeout}, nil
}

// listener is a salt.wait_for_event step. It listens from the moment that the step before it begins, so it cannot miss
// an event which that step causes.
type listener struct {
	waitArgs
	// wanted is nil while the ids are not known.
	wanted, seen *value.Dict
	missing      int
}

func (m *Machine) isWait(i int) bool {
	chunk := &m.plan[i].Chunk
	return chunk.State == "salt" && chunk.Fun == "wait_for_event" && !m.dry(i)
}

// listen brings a step's listener up to date with its state. A tag that is a slot matches nothing until it is filled.
func (m *Machine) listen(i int) {
	step := m.steps[i]
	if !m.isWait(i) || step.Phase == "" {
		return
	}
	w := m.waits[i]
	if w == nil {
		w = &listener{seen: value.NewDict()}
		m.waits[i] = w
	}
	o, _ := m.optionsOf(i)
	args := o.args.Clone()
	if step.Phase == record.ForEvent {
		args, _ = m.arguments(step) // they were filled before the step got here
	} else {
		args.Delete("timeout")
	}
	w.waitArgs, _ = fn.Bind[waitArgs](fn.Args{Keywords: args, Warn: func(string) {}}) // an error fails the step in its turn
	w.wanted, w.missing = nil, 0
	if slotsIn(args.Get("id_list"), slotPrefix) == nil {
		w.want()
	}
	m.inheritSeen(i)
}

// inheritSeen gives a child what its parent, which has listened for longer, saw of the same events.
func (m *Machine) inheritSeen(i int) {
	w, parent := m.waits[i], m.waits[m.planIndex(i)]
	if w == parent || parent == nil || parent.Tag != w.Tag || parent.Field != w.Field {
		return
	}
	for id := range w.wanted.All() {
		if parent.seen.Has(id) {
			m.See(i, []any{id})
		}
	}
}

// want takes the ids of a wait, once they are known.
func (w *listener) want() {
	w.wanted = value.NewDict()
	for _, id := range w.IDs {
		if !w.wanted.Has(id) && !w.seen.Has(id) {
			w.missing++
		}
		w.wanted.Set(id, true)
	}
}

// Arm returns the waits that begin to listen because step i has begun: the one after it, and those that need it. For
// the run's own beginning, i is -1.
func (m *Machine) Arm(i int) (armed []*record.Step) {
	if m.isChild(i) {
		return nil
	}
	candidates := []int{i + 1}
	if i >= 0 {
		candidates = append(candidates, m.order.Dependents(i)...)
	}
	slices.Sort(candidates)
	for _, next := range slices.Compact(candidates) {
		if next < len(m.run.Plan) && m.isWait(next) && m.waits[next] == nil && m.steps[next].Status() == record.NotStarted {
			step := m.copyStep(next)
			step.Phase = record.Listening
			armed = append(armed, step)
		}
	}
	return armed
}

// argsTag is the tag of Salt's event that announces the arguments of a run's step.
func argsTag(jid string) string { return "salt/run/" + jid + "/args" }

// Match returns what an event adds to a wait that listens for its tag, given the event's ids, or nil. A run does not see
// the events about itself.
func (m *Machine) Match(i int, tag string, ids []any) *record.Seen {
	jid, w := m.run.JID, m.waits[i]
	if w == nil || strings.HasPrefix(tag, record.RunTag(jid)) || tag == argsTag(jid) {
		return nil
	}
	fresh := value.NewDict()
	for _, id := range ids {
		if !w.seen.Has(id) && (w.wanted.Has(id) || w.wanted == nil && w.seen.Len() < maxUnlisted) {
			fresh.Set(id, true)
		}
	}
	if fresh.Len() == 0 {
		return nil
	}
	return &record.Seen{Run: jid, Index: i, IDs: value.NewList(fresh.Keys()...)}
}

// See takes the ids that a wait has seen, once they are in the log.
func (m *Machine) See(i int, ids []any) {
	w := m.waits[i]
	for _, id := range ids {
		if w.wanted.Has(id) && !w.seen.Has(id) {
			w.missing--
		}
		w.seen.Set(id, true)
	}
}

// Satisfied returns the end of a wait whose turn has come and that has seen every id.
func (m *Machine) Satisfied(i int, now int64) (Move, bool) {
	if w := m.waits[i]; w == nil || w.missing > 0 || m.steps[i].Phase != record.ForEvent {
		return Move{}, false
	}
	return m.Expire(i, now), true
}

func (w *listener) result() *requisite.Result {
	result := requisite.Resultf(requisite.Succeeded, "Every event was seen.")
	var missing []string
	for id := range w.wanted.All() {
		if !w.seen.Has(id) {
			missing = append(missing, value.Str(value.Mask(id)))
		}
	}
	if missing != nil {
		result = requisite.Resultf(requisite.Failed, "No event came from %s within %v.", strings.Join(missing, ", "), w.Timeout)
	}
	seen := value.NewList()
	for id := range w.seen.All() {
		if e, ok := w.wanted.Entry(id); ok {
			seen.Items = append(seen.Items, e.Key)
		}
	}
	if len(seen.Items) > 0 {
		result.Changes = value.NewDict("minions_seen", seen)
	}
	return result
}
