package events

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// A job's end, and most changes of a step, have no line of their own. One that is an event gets it when it is asked
// about or a rule has met it, since else those lines would seem to be about the job or the step.

// fold has the effects of a record go under another's node.
func (t *causeTree) fold(r *record.Record, under *causeNode) {
	t.bySeq[r.Seq] = under
	if under.Seq == r.Seq {
		return
	}
	if r.Seq == t.subject {
		t.bySeq[r.Seq] = under.add(plainLink(r))
	} else if r.Tag() != "" {
		t.folded[r.Seq] = plainLink(r)
	}
}

// unfold gives a line to the event that a rule's record is about, if it has none.
func (t *causeTree) unfold(r *record.Record) {
	switch r.Body.(type) {
	case *record.Match, *record.Decided, *record.ReactionFailed:
		if link, ok := t.folded[r.Cause.Seq]; ok && t.bySeq[r.Cause.Seq] != nil {
			t.bySeq[r.Cause.Seq] = t.bySeq[r.Cause.Seq].add(link)
			delete(t.folded, r.Cause.Seq)
		}
	}
}

// plainLink returns the line of a record that has no wording of its own: its tag, or else its kind.
func plainLink(r *record.Record) wire.Link {
	link := wire.Link{Seq: r.Seq, Time: r.Wall(), Kind: "event", Text: r.Tag(), Fields: tagged(r)}
	if link.Text == "" {
		link.Kind = r.Body.Kind()
	} else if r.Sender != "" {
		link.Text += " from " + r.Sender
	} else if source, ok := wire.SourceOfUser(r.User); ok && wire.IsSourceTag(r.Tag()) {
		link.Text += " from the source " + source
	}
	return link
}

// tagged returns the fields of a link, with the record's tag if it is an event.
func tagged(r *record.Record, pairs ...any) *value.Dict {
	fields := value.NewDict(pairs...)
	if tag := r.Tag(); tag != "" {
		fields.Set("tag", tag)
	}
	return fields
}
