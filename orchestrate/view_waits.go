package orchestrate

import (
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// lockHolders finds who holds a lock from the state alone, as a new leader would.
type lockHolders struct {
	state *store.State
	// first holds the first claim of each queue. It is filled when first needed.
	first map[string]claim
}

func (h *lockHolders) add(c claim) {
	key := c.queue(h.state)
	if first, ok := h.first[key]; !ok || c.ticket < first.ticket {
		h.first[key] = c
	}
}

func (h *lockHolders) fill() {
	h.first = map[string]claim{}
	for jid, stored := range h.state.Runs.All() {
		if name := stored.Record.Lock; name != "" && !stored.Record.Test {
			h.add(claim{&liveRun{jid: jid, stored: stored}, wholeRun, name, stored.Effect.Seq})
		}
	}
	for _, step := range h.state.LiveSteps() {
		if isActive(step) && step.Lock != "" {
			h.add(claim{&liveRun{jid: step.Run, stored: h.state.Runs.Get(step.Run)}, step.Index, step.Lock, step.Ticket})
		}
	}
}

// waitOf describes the wait of a live run, or of one of its steps, for a lock. It is nil if they hold that themselves.
func (h *lockHolders) waitOf(run *store.Run, step int, name string) *wire.Wait {
	if h.first == nil {
		h.fill()
	}
	holder, held := h.first[claim{run: &liveRun{stored: run}, step: step, name: name}.queue(h.state)]
	if !held || holder.run.jid == run.Record.JID && holder.step == step {
		return nil
	}
	wait := &wire.Wait{Lock: name, HolderRun: holder.run.jid}
	if holder.step != wholeRun {
		wait.HolderStep = shown(h.state.Step(holder.run.jid, holder.step).ID.V)
	}
	return wait
}

// stepWait describes what a waiting step of a live run waits for, given its filled arguments.
func stepWait(locks *lockHolders, step *record.Step, args *value.Dict) *wire.Wait {
	s, wait := locks.state, &wire.Wait{}
	switch step.Phase {
	case record.ForLock:
		return locks.waitOf(s.Runs.Get(step.Run), step.Index, step.Lock)
	case record.ForApproval:
		wait.Question = shown(args.Get("name"))
		if asked := step.Approval; asked != nil {
			wait.Approvers, wait.NotRequester = asked.Approvers, asked.NotRequester
		}
	case record.ForEvent:
		wait.Tag, wait.Missing = shown(args.Get("name")), missingIDs(args, s.Seen(step.Run, step.Index))
	default:
	}
	wait.Deadline = s.Clock.Wall(step.Deadline)
	return wait
}

func missingIDs(args *value.Dict, seen []any) (missing []string) {
	known := value.NewDict()
	for _, id := range seen {
		known.Set(id, true)
	}
	ids, _ := fn.Convert[[]any](args.Get("id_list")) // the step would not wait if they did not convert
	for _, id := range ids {
		if !known.Has(id) {
			known.Set(id, true)
			missing = append(missing, shown(id))
		}
	}
	return missing
}
