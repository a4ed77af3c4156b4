package thorium

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// maxInChain is how often an action may be among the causes of the event that it acts on.
const maxInChain = 8

func actionFunctions() []*fn.Func[*State] {
	return []*fn.Func[*State]{
		fn.New("local.cmd", "Start a job on minions.", localCmd),
		fn.New("runner.cmd", "Start a runner.", masterCmd(wire.Runner)),
		fn.New("wheel.cmd", "Start a wheel function.", masterCmd(wire.Wheel)),
		fn.New("key.timeout", "Delete or reject the keys of minions whose status beacon has gone silent.", keyTimeout),
	}
}

// act starts a job, unless the state has already acted on its news. One that rests on nothing acts once.
func (s *State) act(spec wire.Spec) (bool, error) {
	key, at := "acted/"+value.Str(s.chunk.Key()), max(s.news.at, 1)
	if s.note(key) >= at {
		return true, nil
	}
	s.notes.Set(key, at)
	hash := fnv.New64a()
	hash.Write([]byte(key))
	cause, earlier := s.news.cause, 0
	for _, link := range cause.Trail {
		if link == hash.Sum64() {
			earlier++
		}
	}
	if earlier > maxInChain {
		return false, fmt.Errorf("the action has triggered itself %d times in one chain, and is cut off", maxInChain)
	}
	cause.Trail, spec.User = append(slices.Clip(cause.Trail), hash.Sum64()), User
	s.jobs = append(s.jobs, job{spec, cause, s.chunk.Origin})
	s.changes.Set("started", spec.Call.Fun)
	return true, nil
}

func callOf(function string, arg []any, keywords ...*value.Dict) wire.Call {
	positional, all := yaml.Keywords(arg)
	all = all.Clone()
	for _, more := range keywords {
		all.Update(more)
	}
	return wire.CallOf(function, fn.Args{Positional: positional, Keywords: all})
}

type localArgs struct {
	labelArgs
	Target     any           `arg:"tgt,required" doc:"The minions."`
	Function   string        `arg:"func,required" doc:"The execution function."`
	Arg        []any         `arg:"arg" doc:"Its positional arguments."`
	TargetType string        `arg:"tgt_type" default:"glob" doc:"The type of the target."`
	Returner   string        `arg:"ret" doc:"Returners that are given each return."`
	Kwarg      *value.Dict   `arg:"kwarg" doc:"Its keyword arguments."`
	TTL        time.Duration `arg:"ttl,keyword" doc:"Time within which the job must start."`
	Metadata   *value.Dict   `arg:"metadata,keyword" doc:"Data that is kept with the job."`
	_          fn.Ignores    `arg:"timeout"`
}

func localCmd(_ context.Context, s *State, a localArgs) (bool, error) {
	options := value.NewDict()
	if a.Returner != "" {
		options.Set("ret", a.Returner)
	}
	if a.Metadata != nil {
		options.Set("metadata", a.Metadata)
	}
	return s.act(wire.Spec{
		Kind: wire.Local, Call: callOf(a.Function, a.Arg, a.Kwarg), Target: value.Box{V: a.Target}, TargetType: a.TargetType, TTL: a.TTL, Options: options,
	})
}

type masterArgs struct {
	Name   string      `arg:"name,required" doc:"The function, unless func names it."`
	Func   string      `arg:"func" doc:"The function."`
	Arg    []any       `arg:"arg" doc:"Its positional arguments."`
	Fun    string      `arg:"fun,keyword" doc:"Another name for func."`
	Kwarg  *value.Dict `arg:"kwarg,keyword" doc:"Its keyword arguments."`
	Kwargs *value.Dict `arg:"kwargs,keyword" doc:"Another name for kwarg."`
	More   *value.Dict `arg:"**" doc:"Further keyword arguments."`
}

func masterCmd(kind wire.Kind) func(context.Context, *State, masterArgs) (bool, error) {
	return func(_ context.Context, s *State, a masterArgs) (bool, error) {
		return s.act(wire.Spec{Kind: kind, Call: callOf(cmp.Or(a.Func, a.Fun, a.Name), a.Arg, a.More, a.Kwargs, a.Kwarg)})
	}
}

type timeoutArgs struct {
	labelArgs
	Delete time.Duration `arg:"delete" doc:"Silence after which a key is deleted."`
	Reject time.Duration `arg:"reject" doc:"Silence after which a key is rejected."`
}

// keyTimeout counts only the silence that this leader has witnessed, or a master's own downtime would cost every key.
func keyTimeout(_ context.Context, s *State, a timeoutArgs) (bool, error) {
	heard := s.rows[Key("status")].Dict("val")
	if heard == nil {
		return false, fmt.Errorf("there is no register %q: it needs status.reg before it", "status")
	}
	maps.DeleteFunc(s.silentSince, func(id string, _ time.Time) bool {
		_, accepted := slices.BinarySearch(s.accepted, id)
		return !accepted
	})
	remaining := heard.Clone()
	for _, id := range s.accepted {
		if s.silentSince[id].IsZero() {
			s.silentSince[id] = s.now
		}
		seconds, _ := value.Number(heard.Dict(id).Get("recv_time"))
		received := time.UnixMicro(s.clock.LogTime(int64(seconds*1e6), s.now.UnixMicro()))
		silence := min(s.now.Sub(s.silentSince[id]), s.now.Sub(received))
		var call wire.Call
		switch {
		case s.more: // its sign of life may be among the events that are still to be read
			continue
		case s.paused: // it may be back before a held job would start
			continue
		case a.Delete > 0 && silence > a.Delete:
			call = wire.CallOf("key.delete", fn.Call(id))
		case a.Reject > 0 && silence > a.Reject:
			call = wire.CallOf("key.reject", fn.Call(id).With("include_accepted", true))
		default:
			continue
		}
		remaining.Delete(id)
		s.silentSince[id] = s.now // the key stays accepted until the job has run, and needs no second one
		s.jobs = append(s.jobs, job{spec: wire.Spec{Kind: wire.Wheel, Call: call, User: User}, origin: s.chunk.Origin})
		s.changes.Set(id, call.Fun)
	}
	if remaining.Len() < heard.Len() {
		s.rows[Key("status")] = value.NewDict("val", remaining)
		s.changed("status", s.news.cause)
	}
	return true, nil
}
