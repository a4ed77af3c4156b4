package events

import (
	"cmp"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// waitingReactions holds, by id, the reactions of a tree that have not ended. No record says what each waits for,
// since a pause that begins later would need one for each.
type waitingReactions map[uint64]*record.Match

// note is given every record that is read, after the tree.
func (w waitingReactions) note(tree *causeTree, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Match:
		if tree.bySeq[r.Seq] != nil {
			w[r.Seq] = body
		}
	case *record.Reacted:
		delete(w, body.Reaction)
	case *record.Withdrawn:
		delete(w, body.Reaction)
	}
}

// show says below each reaction what it waits for now.
func (w waitingReactions) show(tree *causeTree, state *store.State) {
	for id, match := range w {
		node := tree.bySeq[id]
		link := wire.Link{Seq: id, Time: node.Time, Kind: "waiting", Text: "for its turn", Fields: value.NewDict("rule", match.Rule, "waits_for", "turn")}
		if pause := state.PauseOf(match.Rule, cmp.Or(match.Key, match.KeyValue)); pause != nil {
			link.Text = "for resume: " + pause.State() + " by " + pause.User
			if pause.Reason != "" {
				link.Text += "; " + pause.Reason
			}
			link.Fields.Update(value.NewDict("waits_for", "resume", "user", pause.User))
		}
		node.add(link)
	}
}
