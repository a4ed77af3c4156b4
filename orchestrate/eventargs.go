package orchestrate

import (
	"cmp"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/wire"
)

// request is a call as a step's author asked for it, before any wrapping such as that for SSH.
type request struct {
	spec wire.Spec
	// written are the maps from which its keywords were put together.
	written []any
}

// CheckEventArgs refuses a move in whose calls event text decides more than it may in a reaction.
func (m *Machine) CheckEventArgs(move Move, functions eventargs.Functions) error {
	for _, r := range move.requests {
		given := func() any { return m.given(move.Step) }
		if err := cmp.Or(eventargs.CheckNames(&r.spec, functions, r.written...), eventargs.CheckPositions(&r.spec, functions, given)); err != nil {
			return err
		}
	}
	return nil
}

// given returns all that a step has which its author did not write: the run's pillar, and the values of its slots.
func (m *Machine) given(step *record.Step) any {
	given := value.NewDict("pillar", m.run.Pillar)
	filled, _ := m.arguments(step) // a step whose arguments cannot be had has no job
	collectSlots(given, m.plan[step.Index].Chunk.Args, filled)
	return given
}

// collectSlots adds what stands in filled at each place where written has text.
func collectSlots(into *value.Dict, written, filled any) {
	if _, isText := value.String(written); isText {
		into.Set(int64(into.Len()), filled)
	}
	before, _ := written.(*value.Dict)
	after, _ := filled.(*value.Dict)
	for key, v := range before.All() {
		collectSlots(into, v, after.Get(key))
	}
	was, _ := value.Items(written)
	is, _ := value.Items(filled)
	for i := range min(len(was), len(is)) {
		collectSlots(into, was[i], is[i])
	}
}
