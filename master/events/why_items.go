package events

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// noteChildren remembers where the children of a step with for_each are.
func (t *causeTree) noteChildren(step *record.Step) {
	if !step.FansOut() {
		return
	}
	if t.children == nil {
		t.children = map[string][]record.Children{}
	}
	t.children[step.Run] = append(t.children[step.Run], step.Children())
}

// child returns the one node of a child, below that of its step, or nil if that is not in the tree.
func (t *causeTree) child(r *record.Record, key record.Owner, status string) *causeNode {
	for _, children := range slices.Backward(t.children[key.Run]) {
		parent := t.steps[record.Owner{Run: key.Run, Step: children.Parent}]
		if key.Step < children.First || key.Step >= children.End() || parent == nil {
			continue
		}
		if t.steps[key] == nil {
			t.steps[key] = parent.add(wire.Link{Seq: r.Seq, Time: r.Wall(), Kind: "step", Fields: value.NewDict("jid", key.Run)})
		}
		id := t.runs[key.Run].Body.(*record.Run).Plan[children.Parent].Chunk.ID.V
		t.steps[key].Text = fmt.Sprintf("%s/%d %s", value.Str(value.Mask(id)), key.Step-children.First, status)
		return t.steps[key]
	}
	return nil
}
