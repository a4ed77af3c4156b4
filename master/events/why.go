package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

const (
	jidDigits = 20
	// maxLinks is the most records in one tree of causes.
	maxLinks = 20000
)

// Why returns the chain that led to a record, and all that followed from it.
func (s *Service) Why(ctx context.Context, subject string) ([]wire.Link, error) {
	seq, err := s.seqOf(subject)
	if err != nil {
		return nil, err
	}
	tree := causeTree{subject: seq, folded: map[uint64]wire.Link{}, bySeq: map[uint64]*causeNode{}, steps: map[record.Owner]*causeNode{}, runs: map[string]*record.Record{}}
	var chain []*record.Record
	for cause := seq; cause != 0; cause = chain[len(chain)-1].Cause.Seq {
		records, err := s.store.Read(ctx, cause-1)
		if gap := new(store.Gap); errors.As(err, &gap) && cause != seq {
			text := "the cause is past retention"
			if gap.Damaged {
				text = "the cause is damaged in the log"
			}
			tree.bySeq[cause] = tree.root.add(wire.Link{Seq: cause, Kind: "omitted", Text: text})
			break
		} else if err != nil {
			return nil, err
		}
		chain = append(chain, records[0])
	}
	for _, r := range slices.Backward(chain) {
		tree.add(r)
	}
	tree.bySeq = map[uint64]*causeNode{seq: tree.bySeq[seq]} // the other effects of its causes are left out
	waiting := waitingReactions{}
	waiting.note(&tree, chain[0])
	for end := s.store.Latest(); seq < end; {
		records, last, err := s.store.Skim(ctx, seq, tree.skimmer(waiting))
		if gap := new(store.Gap); errors.As(err, &gap) {
			tree.root.add(wire.Link{Seq: seq + 1, Kind: "omitted", Text: "effects may be missing: " + gap.Error()})
			seq = gap.First - 1
			clear(waiting)
		} else if err != nil {
			return nil, err
		}
		for _, r := range records {
			if tree.parent(r) != nil {
				tree.add(r)
			}
			waiting.note(&tree, r)
		}
		seq = max(seq, last)
		if len(tree.bySeq) > maxLinks {
			tree.root.add(wire.Link{Seq: seq, Kind: "omitted", Text: "later effects are too many to show; ask about one branch"})
			clear(waiting)
			break
		}
	}
	err = s.store.View(func(state *store.State) {
		tree.updateSteps(state)
		waiting.show(&tree, state)
	})
	return tree.root.flatten(nil, 0), err
}

func (s *Service) seqOf(subject string) (seq uint64, err error) {
	if len(subject) == jidDigits {
		var damage error
		err = s.store.View(func(state *store.State) {
			if job := state.Job(subject); job != nil {
				seq = job.Effect.Seq
			}
			damage = state.JobDamage(subject)
		})
		if err == nil && seq == 0 {
			err = cmp.Or(damage, error(jobs.UnknownJob(subject)))
		}
		return seq, err
	}
	if seq, err = strconv.ParseUint(subject, 10, 64); err != nil || seq == 0 || seq > s.store.Latest() {
		return 0, fmt.Errorf("%q is neither a job id nor a seq from 1 to %d", subject, s.store.Latest())
	}
	return seq, nil
}

type causeNode struct {
	wire.Link
	effects []*causeNode
}

func (n *causeNode) add(link wire.Link) *causeNode {
	n.effects = append(n.effects, &causeNode{Link: link})
	return n.effects[len(n.effects)-1]
}

func (n *causeNode) flatten(links []wire.Link, depth int) []wire.Link {
	for _, effect := range n.effects {
		effect.Depth = depth
		links = effect.flatten(append(links, effect.Link), depth+1)
	}
	return links
}

type causeTree struct {
	// subject is the seq that was asked about.
	subject uint64
	// folded holds the lines of the events that are not shown so far.
	folded map[uint64]wire.Link
	// children says, by run, where the children of its steps with for_each are.
	children map[string][]record.Children
	root     causeNode
	// bySeq holds the node under which each record's effects go.
	bySeq map[uint64]*causeNode
	steps map[record.Owner]*causeNode
	runs  map[string]*record.Record
}

// parent returns the node that a record goes under, or nil. What somebody asks of a run, and so all that a retry does, has
// a cause of its own, and goes under the run unless that cause is in the tree.
func (t *causeTree) parent(r *record.Record) *causeNode {
	if cause := t.bySeq[r.Cause.Seq]; cause != nil {
		return cause
	}
	var run *record.Record
	switch body := r.Body.(type) {
	case *record.Steer:
		run = t.runs[body.JID]
	case *record.Rerun:
		run = t.runs[body.JID]
	}
	if run == nil {
		return nil
	}
	return t.bySeq[run.Seq]
}

// skimmer returns what keeps, of one frame, every record that parent may place and every end of a reaction that may wait.
func (t *causeTree) skimmer(waiting waitingReactions) func(record.Encoded) bool {
	kept := map[uint64]bool{} // these are not in the tree until the frame has been read
	return func(e record.Encoded) bool {
		cause := e.Cause()
		if t.bySeq[cause] != nil || kept[cause] || e.Is((*record.Steer)(nil)) || e.Is((*record.Rerun)(nil)) {
			kept[e.Seq] = true
			return true
		}
		return len(waiting)+len(kept) > 0 && (e.Is((*record.Reacted)(nil)) || e.Is((*record.Withdrawn)(nil)))
	}
}

func (t *causeTree) add(r *record.Record) {
	t.unfold(r)
	parent := cmp.Or(t.parent(r), &t.root)
	link := wire.Link{Seq: r.Seq, Time: r.Wall()}
	switch body := r.Body.(type) {
	case *record.Match:
		link = ruleLink(link, body.Rule, body.Item)
	case *record.ReactionFailed:
		if body.Reaction == r.Seq { // the rule could not decide, so no match names it
			parent = parent.add(ruleLink(link, body.Rule, body.Item))
		}
		link.Kind, link.Text, link.Fields = "event", r.Tag(), tagged(r)
	case *record.Decided:
		for _, d := range body.Decisions {
			link.Kind, link.Text, link.Fields = "decision", d.Text(r.Offset), d.Fields(r.Offset)
			t.bySeq[r.Seq] = parent.add(link)
		}
		return
	case *record.Job:
		link.Kind, link.Text = "job", body.JID+" "+string(body.Spec.Kind)+"."+body.Spec.Call.Fun
		link.Fields = tagged(r, "jid", body.JID)
		if body.Spec.Kind == wire.Local {
			link.Text += " on " + value.Show(body.Spec.Target.V)
		}
		parent = cmp.Or(t.step(parent, r, body.Owner.Run, body.Owner.Step, record.Running), parent)
	case *record.Return:
		link.Kind, link.Text = "return", strings.TrimSpace(body.Return.Minion+" "+verdictText(&body.Return))
		link.Fields = tagged(r, "jid", body.Return.JID, "minion", body.Return.Minion)
	case *record.Run:
		t.runs[body.JID] = r
		link.Kind, link.Text, link.Fields = "run", strings.Join(body.Mods, ","), tagged(r, "jid", body.JID)
	case *record.Step:
		t.noteChildren(body)
		t.fold(r, cmp.Or(t.step(parent, r, body.Run, body.Index, body.Status()), parent))
		return
	default:
		link = plainLink(r)
	}
	if _, ends := r.Body.(*record.JobEnd); (ends || link.Text == "") && parent != &t.root {
		t.fold(r, parent) // bookkeeping is not shown, but what follows from it is
		return
	}
	t.bySeq[r.Seq] = parent.add(link)
}

func ruleLink(link wire.Link, rule string, item *record.Item) wire.Link {
	link.Kind, link.Text, link.Fields = "rule", rule, value.NewDict("rule", rule)
	if item != nil {
		link.Text += fmt.Sprint(", item ", item.Number)
		link.Fields.Set("item", int64(item.Number))
	}
	return link
}

// step returns the one node of a run's step, with its latest status, or nil if the run is not in the tree.
func (t *causeTree) step(parent *causeNode, r *record.Record, jid string, index int, status string) *causeNode {
	if t.runs[jid] == nil {
		return nil
	}
	run, key := t.runs[jid].Body.(*record.Run), record.Owner{Run: jid, Step: index}
	if index >= len(run.Plan) {
		return t.child(r, key, status)
	}
	if t.steps[key] == nil {
		t.steps[key] = parent.add(wire.Link{Seq: r.Seq, Time: r.Wall(), Kind: "step", Fields: value.NewDict("jid", jid)})
	}
	t.steps[key].Text = value.Str(value.Mask(run.Plan[index].Chunk.ID.V)) + " " + status
	return t.steps[key]
}

// updateSteps gives each step the status that it has now, where its run is still kept.
func (t *causeTree) updateSteps(s *store.State) {
	for jid, r := range t.runs {
		for index, status := range orchestrate.StepStatuses(s, jid) {
			if t.steps[record.Owner{Run: jid, Step: index}] != nil && status != "" {
				t.step(nil, r, jid, index, status)
			}
		}
	}
}

func verdictText(ret *wire.Return) string {
	switch {
	case ret.Verdict != wire.Returned:
		return string(ret.Verdict)
	case ret.Code != 0:
		return fmt.Sprint("failed with code ", ret.Code)
	}
	return "ok"
}
