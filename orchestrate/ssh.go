package orchestrate

import (
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// SSHRunner is the runner that does the work of a step with "ssh: True". Its result has an SSHEntry for each host.
const SSHRunner = "ssh.cmd"

// SSHEntry returns one host's part of that result.
func SSHEntry(fun string, ret *wire.Return) *value.Dict {
	return value.NewDict("id", ret.Minion, "fun", fun, "return", ret.Value.V, "retcode", int64(ret.Code), "verdict", string(ret.Verdict))
}

// route returns a step's action as it is, or with its job for minions turned into one job of the master. The hosts'
// results are then judged like those of minions.
func (a *fleetArgs) route(act action) (action, error) {
	if !a.SSH {
		return act, nil
	}
	if act.review != nil {
		return action{}, errors.New("Natron lacks fail_function together with ssh")
	}
	spec, judge := act.jobs[0], act.judge
	if spec.Options != nil {
		return action{}, errors.New("Natron lacks ret together with ssh")
	}
	args := fn.Args{Keywords: value.NewDict("tgt", a.Target, "fun", spec.Call.Fun)}
	for name, v := range value.NewDict(
		"arg", value.NewList(spec.Call.Arguments().Positional...), "kwarg", spec.Call.Kwargs.Clone(), "tgt_type", a.TargetType, "roster", a.Roster,
		"timeout", a.Timeout.Seconds(), "batch", a.Batch, "batch_wait", a.BatchWait.Seconds(), "subset", int64(a.Subset), "failhard", spec.Failhard,
		"max_targets", int64(a.MaxTargets),
	).All() {
		if value.Truth(v) {
			args.Keywords.Set(name, v)
		}
	}
	act.jobs = []wire.Spec{{Kind: wire.Runner, Call: wire.CallOf(SSHRunner, args)}}
	act.judge = func(returns [][]*wire.Return) *requisite.Result {
		whole := returns[0][0]
		hosts, ok := whole.Value.V.(*value.Dict)
		switch {
		case !ok:
			return &requisite.Result{Status: requisite.Failed, Comment: whole.Value, Extra: value.NewDict("__jid__", whole.JID)}
		case hosts.Len() == 0 && act.mayMatchNobody:
			return requisite.Resultf(requisite.Succeeded, "The target %s matches no host of the roster, and none was expected.", value.Show(a.Target))
		case hosts.Len() == 0:
			return requisite.Resultf(requisite.Failed, "The target %s matches no host of the roster.", value.Show(a.Target))
		}
		var each []*wire.Return
		for id := range hosts.All() {
			entry := hosts.Dict(id)
			code, _ := value.Number(entry.Get("retcode"))
			each = append(each, &wire.Return{
				JID: whole.JID, Minion: value.Str(id), Verdict: wire.Verdict(entry.Str("verdict")), Value: value.Box{V: entry.Get("return")}, Code: int(code),
			})
		}
		return judge([][]*wire.Return{each})
	}
	return act, nil
}
