package simulation

import (
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// enrol accepts the test's minions.
func (p *player) enrol(tx *store.Tx) {
	for _, m := range p.minions {
		tx.Append(record.Cause{}, &record.Key{ID: m.id, Public: m.id, State: record.Accepted})
		grains := value.NewDict("id", m.id)
		grains.Update(m.Grains)
		tx.AppendRecord(&record.Record{Sender: m.id, Body: &record.Grains{Grains: grains}})
		if m.Pillar != nil {
			tx.AppendRecord(&record.Record{Sender: m.id, Body: &record.Pillar{Pillar: m.Pillar.DeepCopy()}})
		}
	}
}

// Connected is part of jobs.Link.
func (p *player) Connected(minion wire.Minion) bool { return !p.byID[minion.ID].Down }

func (p *player) addresses() (map[wire.Caller]string, error) {
	addresses := map[wire.Caller]string{}
	for _, m := range p.minions {
		if !m.Down {
			addresses[wire.MinionCaller(m.id, m.id)] = "127.0.0.1"
		}
	}
	return addresses, nil
}

// Push is part of jobs.Link. The minions of one commit begin in the order of their ids.
func (p *player) Push(minions []wire.Minion, backlog *wire.Backlog) error {
	if len(p.pushed) == 0 {
		p.master.Store.Go(p.beginPushed)
	}
	for _, minion := range minions {
		p.pushed[minion.ID] = append(p.pushed[minion.ID], backlog.Jobs...)
	}
	return nil
}

func (p *player) beginPushed(tx *store.Tx) {
	for _, minion := range slices.Sorted(maps.Keys(p.pushed)) {
		for _, sent := range p.pushed[minion] {
			if job := tx.Jobs.Get(sent.JID); job != nil && sent.Call.Fun != "" {
				p.begin(tx, job.Record, minion)
			}
		}
	}
	clear(p.pushed)
}

// begin has a minion answer a job when its time has come. No time passes for one that a function is waiting for.
func (p *player) begin(tx *store.Tx, job *record.Job, minion string) {
	call, step := job.Spec.Call, p.stepNames(tx.State, job.Owner)
	if call.Fun == "saltutil.kill_job" && step == nil {
		killed := wire.NoReturn(value.Str(call.Arguments().Positional[0]), wire.Returned, "The job was killed.")
		killed.Minion = minion
		answer(tx, killed)
	}
	if seen := p.jobs[job.JID]; seen != nil {
		seen.minions = append(seen.minions, minion)
	}
	stated := p.stated(asked{step: step, minion: minion, call: call})
	ret := stated.verdict(job.JID, minion, call)
	if step == nil {
		answer(tx, ret)
		return
	}
	p.after(tx, stated, func(tx *store.Tx) {
		if live := tx.Jobs.Get(job.JID); live != nil && live.Turns[minion] != nil {
			answer(tx, ret)
		}
	})
}

// after does something once the time that a return states has passed.
func (p *player) after(tx *store.Tx, stated *statedReturn, f func(*store.Tx)) {
	if stated.delay() == 0 {
		p.master.Store.Go(f)
	} else {
		p.master.Store.At(tx.Now+stated.delay(), f)
	}
}

func answer(tx *store.Tx, ret *wire.Return) {
	if r := jobs.Answer(tx, ret); r != nil {
		tx.AppendRecord(r)
	}
}

// sshArgs are those of orchestrate.SSHRunner that a test looks at.
type sshArgs struct {
	Target     any         `arg:"tgt"`
	Fun        string      `arg:"fun"`
	Arg        []any       `arg:"arg"`
	TargetType string      `arg:"tgt_type"`
	Kwarg      *value.Dict `arg:"kwarg"`
	Rest       *value.Dict `arg:"**"`
}

// overSSH answers a step with "ssh: True" as if the test's minions were the roster. They all work at once.
func (p *player) overSSH(job *record.Job, step []string) (ret *wire.Return, longest *statedReturn) {
	a, err := fn.Bind[sshArgs](job.Spec.Call.Arguments())
	spec := wire.Spec{Kind: wire.Local, Target: value.Box{V: a.Target}, TargetType: a.TargetType}
	var hosts []string
	if err == nil {
		p.master.Jobs.Resolve(&spec)
		_ = p.master.Store.View(func(s *store.State) { hosts, err = p.master.Jobs.Targets(s, spec) }) // a failed store ends the test
	}
	call, entries := wire.CallOf(a.Fun, fn.Args{Positional: a.Arg, Keywords: a.Kwarg}), value.NewDict()
	for _, host := range hosts {
		each := wire.Unanswered(job.JID, wire.Expired, "The host is down.")
		if each.Minion = host; !p.byID[host].Down {
			stated := p.stated(asked{step: step, minion: host, call: call})
			each = stated.verdict(job.JID, host, call)
			p.jobs[job.JID].minions = append(p.jobs[job.JID].minions, host)
			if stated.delay() > longest.delay() {
				longest = stated
			}
		}
		entries.Set(host, orchestrate.SSHEntry(a.Fun, each))
	}
	return wire.ReturnOf(job.JID, fn.Conclude(entries, err)), longest
}
