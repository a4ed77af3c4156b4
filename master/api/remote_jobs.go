package api

import (
	"cmp"
	"crypto/hmac"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// routedRunners are those that have a route of their own, which netapi_enable_clients does not govern.
const routedRunners = "orch.approve orch.deny orch.pause orch.resume orch.cancel orch.retry natron.pauses natron.pause natron.resume " +
	"reactor.pause reactor.mute reactor.resume reactor.queue reactor.drop reactor.dismiss"

// consulted are the functions that commands call without a job. Any other needs one, so that its caller is on record.
const consulted = "runner:reactor.queue wheel:key.list wheel:key.print wheel:key.finger wheel:key.kinds wheel:listener.list"

// runsRemote admits the jobs that the caller could also start with POST /.
func runsRemote(asked wire.Spec) permission {
	return runsCommands(func(x *exchange) ([]*command, error) {
		c, err := x.remoteCommand(asked)
		return []*command{c}, err
	})
}

// remoteCommand takes from a job only what a command of POST / can say, so never its user, groups or marks.
func (x *exchange) remoteCommand(asked wire.Spec) (*command, error) {
	if err := cmp.Or(asked.Check(), refuseCompound(asked.Call.Fun)); err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	if err := x.checkClient(asked); err != nil {
		return nil, err
	}
	given := asked.Call.Arguments()
	positional, _ := value.Items(plain(value.NewList(given.Positional...)))
	keywords := plain(given.Keywords).(*value.Dict)
	keywords.Delete("__kwarg__")
	hidePassword(keywords)
	// Salt's minions would read such an argument as a keyword, which no limit has seen.
	if rest, _ := yaml.Keywords(positional); len(rest) != len(positional) && x.caller.may.Limited() != nil {
		return nil, forbid(x.caller, "give a keyword as a positional argument, since their permissions limit arguments")
	}
	s := wire.Spec{Kind: asked.Kind, Call: wire.CallOf(asked.Call.Fun, fn.Args{Positional: positional, Keywords: keywords})}
	if s.Kind == wire.Local {
		s.Target.V, s.TargetType, s.Delimiter = plain(asked.Target.V), asked.TargetType, asked.Delimiter
		s.Batch, s.BatchWait, s.Failhard = asked.Batch, max(asked.BatchWait, 0), asked.Failhard
		s.TTL, s.Subset, s.Options = max(asked.TTL, 0), asked.Subset, jobOptions(plain(asked.Options).(*value.Dict))
	}
	return &command{spec: s}, nil
}

// checkClient holds a job to netapi_enable_clients.
func (x *exchange) checkClient(spec wire.Spec) error {
	name := string(spec.Kind)
	switch {
	case spec.Kind != wire.Local && spec.Kind != wire.Runner && spec.Kind != wire.Wheel:
		return refuse(http.StatusBadRequest, "there is no client %.40q", name)
	case spec.Kind == wire.Runner && slices.Contains(strings.Fields(routedRunners), spec.Call.Fun):
		return nil
	case spec.Kind == wire.Local && spec.Subset != 0:
		name = "local_subset"
	case spec.Kind == wire.Local && spec.Batch != "" && !x.config.enables("local"): // which takes a batch too
		name = "local_batch"
	}
	return x.config.checkEnabled(name)
}

// plain returns a copy of a value as it could have been written in a request: with no marks, and with no spelling of a
// number that says something else than the number.
func plain(v any) any {
	v = value.MapLeaves(v, func(leaf any) any {
		if _, marked := leaf.(*value.Text); marked {
			text, _ := value.String(leaf)
			return text
		}
		return leaf
	})
	wire.Item{Event: &wire.Event{Data: value.Box{V: v}}}.Distrust()
	dropFalseSpellings(v)
	return v
}

func dropFalseSpellings(v any) {
	items, _ := value.Items(v)
	for _, item := range items {
		dropFalseSpellings(item)
	}
	d, _ := v.(*value.Dict)
	for _, e := range d.Entries() {
		dropFalseSpellings(e.Value)
		if e.Raw != "" && !value.Equal(yaml.Argument(e.Raw), e.Value) {
			d.Put(value.Entry{Key: e.Key, Value: e.Value})
		}
	}
}

// ownEpoch turns a number that the caller chose into one that nobody else has, and that is the same for a repeat.
// A request for another purpose is no repeat, since it would get the earlier job with its own permission.
func (x *exchange) ownEpoch(chosen uint64, purpose string) uint64 {
	return binary.BigEndian.Uint64(sign(x.proofKey, binary.BigEndian.AppendUint64([]byte("epoch "+x.caller.Hash+purpose), chosen)))
}

// jobAccess is how much of a job is shown to the token that started it.
type jobAccess string

const (
	wholeResult jobAccess = "job "
	// statusOnly is for a retry, whose result is that of the whole run. Only POST / gives that to who may not read jobs.
	statusOnly jobAccess = "status "
)

// jobProof returns what shows that the caller's token started a job.
func (x *exchange) jobProof(access jobAccess, jid string) string {
	return hex.EncodeToString(sign(x.proofKey, []byte(string(access)+x.caller.Hash+jid)))
}

func (x *exchange) proves(access jobAccess, jid string) bool {
	return hmac.Equal([]byte(x.r.Header.Get(client.JobHeader)), []byte(x.jobProof(access, jid)))
}

func (x *exchange) remoteSubmit(order wire.Order) (wire.Started, error) {
	c := x.commands[0]
	c.number = wire.Number{Epoch: x.ownEpoch(order.Number.Epoch, string(c.spec.Kind)+":"+c.spec.Call.Fun), Counter: 1}
	started, err := x.submit(c, false)
	if err != nil || started.JID == "" {
		return started, err
	}
	access := wholeResult
	if c.spec.Kind == wire.Runner && c.spec.Call.Fun == orchestrate.RetryRunner && !x.config.enables("runner") && !x.holdsAlso(readsJobs) {
		access = statusOnly
	}
	x.w.Header().Set(client.JobHeader, x.jobProof(access, started.JID))
	return started, nil
}

func ownsOrReadsJob(progress *wire.Progress) permission {
	return permission{check: func(x *exchange) error {
		if x.proves(wholeResult, progress.JID) || x.proves(statusOnly, progress.JID) {
			return nil
		}
		return readsJobs.check(x)
	}}
}

// remoteAwait gives whoever did not start the job its verdicts as readers get them, without pillar.
func (x *exchange) remoteAwait(progress wire.Progress) (wire.Verdicts, error) {
	if progress.Have < 0 {
		return wire.Verdicts{}, refuse(http.StatusBadRequest, "the count of verdicts is %d, want 0 or more", progress.Have)
	}
	next, err := poll(x, wire.Await, progress)
	if x.proves(wholeResult, progress.JID) {
		return next, err
	}
	onlyStatus := x.proves(statusOnly, progress.JID)
	for i := 0; i < len(next.Returns) && err == nil; i++ {
		if onlyStatus {
			next.Returns[i] = withoutResult(next.Returns[i])
		} else {
			next.Returns[i], err = ask(x, wire.JobReturn, wire.ReturnQuery{JID: progress.JID, Minion: next.Returns[i].Minion})
		}
	}
	return next, err
}

// withoutResult leaves of a retry's verdict only whether it succeeded, or why it was refused.
func withoutResult(ret wire.Return) wire.Return {
	const needs = " Its result needs the permission @jobs."
	switch {
	case ret.Raised:
	case ret.Code == 0:
		ret.Value.V = "The run has succeeded." + needs
	default:
		ret.Value.V = "The run has not succeeded." + needs
	}
	return ret
}

// previews admits whoever could learn the same by starting the job. With no function, that is test.ping.
func previews(spec *wire.Spec) permission {
	spec.Kind, spec.Call.Fun = wire.Local, cmp.Or(spec.Call.Fun, "test.ping")
	return runsRemote(*spec)
}

func (x *exchange) remotePreview(wire.Spec) ([]string, error) {
	if _, err := x.submit(x.commands[0], true); err != nil {
		return nil, err
	}
	return ask(x, wire.Preview, x.commands[0].spec)
}

// remoteConsult answers the call that the gate has authorized, however the request spelt it.
func remoteConsult[Request any](x *exchange, _ Request) (value.Box, error) {
	spec := x.commands[0].spec
	if !slices.Contains(strings.Fields(consulted), string(spec.Kind)+":"+spec.Call.Fun) {
		return value.Box{}, refuse(http.StatusBadRequest, "the %s function %.80q needs a job", spec.Kind, spec.Call.Fun)
	}
	return ask(x, wire.Consult, spec)
}

// sendsEvents admits a batch if the caller may give each of its events to the runner event.send. It leaves only their
// tags and data in the batch.
func sendsEvents(batch *wire.Batch) permission {
	return permission{check: func(x *exchange) error {
		if len(batch.Items) == 0 {
			return refuse(http.StatusBadRequest, "the batch holds no event")
		}
		for i, item := range batch.Items {
			if item.Event == nil {
				return refuse(http.StatusBadRequest, "a command can send only events")
			}
			call := wire.CallOf("event.send", fn.Call(item.Event.Tag, item.Event.Data.V))
			if err := runsRemote(wire.Spec{Kind: wire.Runner, Call: call}).check(x); err != nil {
				return err
			}
			data := x.commands[0].spec.Call.Args.Items[1]
			batch.Items[i] = wire.Item{Event: &wire.Event{Tag: item.Event.Tag, Data: value.Box{V: data}}}
		}
		return nil
	}}
}

func (x *exchange) remoteSend(batch wire.Batch) (wire.Receipt, error) {
	batch.First.Epoch, batch.User = x.ownEpoch(batch.First.Epoch, "send"), x.caller.name()
	return ask(x, wire.Send, batch)
}
