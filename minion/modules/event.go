package modules

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

var eventFunctions = []*Func{
	fn.New("event.send", "Send an event to the master. It is kept until the master has it.", eventSend, fn.InDaemon),
	fn.New("event.fire_master", "Send an event to the master, with the data first.", eventFireMaster, fn.InDaemon),
}

type sendArgs struct {
	Tag        string      `arg:"tag,required" doc:"The event's tag."`
	Data       *value.Dict `arg:"data" doc:"The event's data."`
	WithGrains any         `arg:"with_grains,keyword" doc:"Add all grains, or those of a list."`
	More       *value.Dict `arg:"**" doc:"Further keys of the data."`
	_          fn.Lacks    `arg:"preload,with_env,with_pillar,with_env_opts"`
}

func eventSend(ctx context.Context, env *Env, a sendArgs) (bool, error) {
	data := value.NewDict()
	if value.Truth(a.WithGrains) {
		data.Set("grains", pick(env.Grains.Get(), a.WithGrains))
	}
	data.Update(a.More)
	data.Update(a.Data)
	return true, env.Fire(ctx, wire.Event{Tag: a.Tag, Data: value.Box{V: data}})
}

// pick returns the keys of all that a list names, or all for anything but a list.
func pick(all *value.Dict, names any) *value.Dict {
	list, ok := value.Items(names)
	if !ok {
		return all
	}
	picked := value.NewDict()
	for _, name := range list {
		if e, ok := all.Entry(name); ok {
			picked.Put(e)
		}
	}
	return picked
}

type fireArgs struct {
	Data any    `arg:"data,required" doc:"The event's data."`
	Tag  string `arg:"tag,required" doc:"The event's tag."`
}

func eventFireMaster(ctx context.Context, env *Env, a fireArgs) (bool, error) {
	return true, env.Fire(ctx, wire.Event{Tag: a.Tag, Data: value.Box{V: a.Data}})
}

// Fire sends an event to the master, as an effect of the job.
func (e *Env) Fire(ctx context.Context, event wire.Event) error {
	if e.Send == nil {
		return errors.New("this minion has no master to send events to")
	}
	event.JID, event.Data.V = e.JID, value.Copy(event.Data.V)
	return e.Send(ctx, wire.Item{Event: &event})
}
