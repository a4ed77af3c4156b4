package reactor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/rules"
)

// applyBusy carries out a decision's cancel_on or when_busy, before its own reaction is queued. It may turn the decision
// into one against a reaction. By is the seq of its event.
func (r *Reactor) applyBusy(tx *store.Tx, d *rules.Decision, by uint64) {
	if d.Cancels {
		r.cancelKey(tx, d, by)
		return
	}
	if d.Match == nil || d.Match.Limit == 0 || d.Match.Shadow {
		return
	}
	id := record.RuleKey(d.Rule, d.Key)
	lane, superseded := tx.Lanes.Get(id), record.Decision{Reason: record.ReasonSuperseded, By: by}
	if lane == nil {
		return
	}
	switch r.engine.Set.Named(d.Rule).WhenBusy {
	case rules.Latest: // those that the worker has are within the limit
		for range lane.Waiting - r.queueOf(d.Rule).handed[id] {
			r.withdraw(tx, id, fromBack, superseded)
		}
	case rules.Replace:
		for range lane.Waiting + 1 - d.Match.Limit {
			r.withdraw(tx, id, fromFront, superseded)
		}
	case rules.Drop:
		if lane.Busy+lane.Waiting >= d.Match.Limit {
			dropAsBusy(d)
		}
	default:
	}
}

func dropAsBusy(d *rules.Decision) {
	d.Reason, d.Detail = record.ReasonBusy, fmt.Sprintf("it is at its concurrency of %d, and when_busy is drop", d.Match.Limit)
	d.Match = nil
	if d.Change != nil {
		d.Change.Fired = 0 // only a reaction begins a throttle
	}
}

// cancelKey ends the reactions of a decision's key, and says in the decision how many there were. A shadow rule ends only shadows.
func (r *Reactor) cancelKey(tx *store.Tx, d *rules.Decision, by uint64) {
	id, cancelled := record.RuleKey(d.Rule, d.Key), record.Decision{Reason: record.ReasonCancelled, By: by}
	isShadow, waiting := r.engine.Set.Named(d.Rule).Shadow, 0
	for lane := tx.Lanes.Get(id); lane != nil && lane.Waiting > 0; lane = tx.Lanes.Get(id) {
		if isShadow && !tx.WaitingReaction(id, lane.Waiting-1).Match.Shadow {
			break
		}
		r.withdraw(tx, id, fromBack, cancelled)
		waiting++
	}
	running := r.cancelRunning(tx, id, 0, cancelled)
	if d.Displaces != "" {
		waiting++
	}
	switch {
	case isShadow:
		d.Detail = "cancel_on would cancel its reactions, but the rule is a shadow"
	case waiting+running == 0:
		d.Detail = "cancel_on finds no reaction to cancel"
	default:
		d.Detail = fmt.Sprintf("cancel_on cancels its reactions: %d waiting, %d running", waiting, running)
	}
}

// replaceRunning makes room for the waiting reactions of a lane, if its rule has "when_busy: replace". The cancelled
// ones count against the limit until their jobs have ended.
func (r *Reactor) replaceRunning(tx *store.Tx, id string) {
	if len(r.running[id]) == 0 {
		return
	}
	lane := tx.Lanes.Get(id)
	if lane == nil || lane.Waiting == 0 || lane.Limit == 0 || r.engine.Set.Named(lane.Rule).WhenBusy != rules.Replace {
		return
	}
	if pauseOfLane(tx.State, id) != nil { // nothing could take the place of the running ones yet
		return
	}
	newest := tx.WaitingReaction(id, lane.Waiting-1)
	if newest.Match.Only != nil || newest.Match.Shadow { // a retry is for an older event, and a shadow would replace them with nothing
		return
	}
	superseded := record.Decision{Reason: record.ReasonSuperseded, By: newest.Event.Seq}
	for range lane.Waiting - lane.Limit { // they were queued before the rule was edited
		r.withdraw(tx, id, fromFront, superseded)
	}
	superseded.Detail = "its jobs are cancelled"
	r.cancelRunning(tx, id, lane.Limit-lane.Waiting, superseded)
}

// cancelRunning cancels the jobs of a lane's running reactions but for the latest few, and returns the number of those reactions.
func (r *Reactor) cancelRunning(tx *store.Tx, lane string, keep int, why record.Decision) int {
	byReaction := map[uint64][]string{}
	for jid := range r.running[lane] {
		if job := tx.Jobs.Get(jid); job != nil {
			byReaction[job.Record.Owner.Reaction] = append(byReaction[job.Record.Owner.Reaction], jid)
		}
	}
	oldest := slices.Sorted(maps.Keys(byReaction))[:max(0, len(byReaction)-keep)]
	for _, reaction := range oldest {
		for _, jid := range slices.Sorted(slices.Values(byReaction[reaction])) {
			job := tx.Jobs.Get(jid)
			why.Rule, why.Key = job.Record.Owner.Rule, job.Record.Owner.Key
			tx.Append(job.Effect, &record.JobCancel{JID: jid})
			r.running.remove(jid, job.Record.Owner)
		}
		explain(tx, record.Cause{Seq: reaction}, why)
	}
	return len(oldest)
}

// runningJobs holds, by record.RuleKey, the live jobs that their rule may cancel and has not.
type runningJobs map[string]map[string]bool

// findRunning fills r.running for the rules that have just been put into force.
func (r *Reactor) findRunning(tx *store.Tx) {
	r.running = runningJobs{}
	if !slices.ContainsFunc(r.engine.Set.All(), (*rules.Rule).Cancels) {
		return
	}
	for _, job := range tx.Jobs.All() {
		if !job.Cancelled {
			r.noteRunning(job.Record)
		}
	}
}

func (r *Reactor) noteRunning(job *record.Job) {
	if !r.mayCancel(job.Owner.Rule) {
		return
	}
	lane := record.RuleKey(job.Owner.Rule, job.Owner.Key)
	if r.running[lane] == nil {
		r.running[lane] = map[string]bool{}
	}
	r.running[lane][job.JID] = true
}

func (r *Reactor) mayCancel(name string) bool {
	rule := r.engine.Set.Named(name)
	return rule != nil && rule.Cancels() && !rule.Shadow
}

func (jobs runningJobs) remove(jid string, owner record.Owner) {
	if len(jobs) == 0 {
		return
	}
	lane := record.RuleKey(owner.Rule, owner.Key)
	delete(jobs[lane], jid)
	if len(jobs[lane]) == 0 {
		delete(jobs, lane)
	}
}
