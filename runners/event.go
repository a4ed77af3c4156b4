package runners

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
)

func eventRunners() []*Func {
	return []*Func{
		fn.New("event.send", "Send an event from the master.", eventSend, fn.Atomic),
		fn.New("state.event", "Print events as they happen. As a step or a reaction, wait for a count of them.", stateEvent, fn.ReadOnly),
	}
}

type sendArgs struct {
	Tag  modules.EventTag `arg:"tag,required" doc:"The event's tag."`
	Data *value.Dict      `arg:"data" doc:"The event's data."`
}

func eventSend(_ context.Context, env *Env, a sendArgs) (bool, error) {
	err := env.SendEvent(env.Tx, env.User, wire.Event{Tag: string(a.Tag), Data: value.Box{V: a.Data.Clone()}}, env.Effect)
	return err == nil, err
}

// EventArgs are those of state.event, which salt-run reads itself in order to print the events.
type EventArgs struct {
	Tag    string     `arg:"tagmatch" default:"*" doc:"Glob of the events' tag."`
	Count  int        `arg:"count" default:"-1" doc:"Stop after so many events."`
	Quiet  bool       `arg:"quiet" doc:"Print nothing."`
	Pretty bool       `arg:"pretty,keyword" doc:"Indent the data."`
	_      fn.Ignores `arg:"sock_dir,node"`
}

func stateEvent(ctx context.Context, env *Env, a EventArgs) (any, error) {
	if a.Count < 0 {
		return nil, errors.New("without a terminal to print to, it needs a count")
	}
	for after := env.Effect.Seq; a.Count > 0; {
		records, err := env.Store.Read(ctx, after)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			if tag := r.Tag(); tag != "" && glob.Match(a.Tag, tag) {
				a.Count--
			}
			after = r.Seq
		}
	}
	return true, nil
}
