package states

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

func eventStates() []*Func {
	return []*Func{
		New("event.send", "Send an event to the master.", eventSend),
		New("event.fire_master", "Send an event to the master.", eventSend),
		New("event.wait", "Send an event to the master if something that it watches has changed.", whenWatched(eventSend)),
	}
}

type eventArgs struct {
	Name        fn.Text     `arg:"name,required" doc:"The event's tag."`
	Data        *value.Dict `arg:"data" doc:"The event's data."`
	ShowChanged bool        `arg:"show_changed,keyword" default:"True" doc:"Report the event as a change."`
	More        *value.Dict `arg:"**" doc:"Further arguments of the function event.send."`
}

func eventSend(_ context.Context, env *Env, a eventArgs) (Plan, error) {
	var changes *value.Dict
	if a.ShowChanged {
		changes = value.NewDict("tag", a.Name.V, "data", nil)
		if a.Data != nil {
			changes.Set("data", a.Data)
		}
	}
	return Change("The event", "sent", changes, func(ctx context.Context) error {
		args := fn.Args{Positional: []any{a.Name.V}, Keywords: a.More}
		if a.Data != nil {
			args = args.With("data", a.Data)
		}
		_, err := env.Call(ctx, "event.send", args)
		return err
	}), nil
}
