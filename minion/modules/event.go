package modules

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func eventFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("event.send", "Send an event to the master. It is kept until the master has it.", eventSend),
		fn.New("event.fire_master", "Send an event to the master, with the data first.", eventFireMaster, fn.InDaemon),
		fn.New("event.fire", "Put an event on this machine's own bus, for its reactor. It returns False if no daemon runs.", eventFire, fn.InDaemon),
	}
}

// EventTag is the tag of an event to send. Every subscriber sees a tag, so a secret in it is masked permanently.
type EventTag string

// SetArg takes text.
func (t *EventTag) SetArg(e value.Entry) error {
	var text fn.Text
	err := text.SetArg(e)
	*t = EventTag(value.Str(value.Mask(text.V)))
	return err
}

type sendArgs struct {
	Tag         EventTag    `arg:"tag,required" doc:"The event's tag."`
	Data        *value.Dict `arg:"data" doc:"The event's data."`
	WithGrains  any         `arg:"with_grains,keyword" doc:"Add all grains, or those of a list."`
	WithPillar  any         `arg:"with_pillar,keyword" doc:"Add all of the pillar, or the keys of a list."`
	WithEnv     any         `arg:"with_env,keyword" doc:"Add all of the caller's environment variables, or those of a list."`
	WithEnvOpts bool        `arg:"with_env_opts,keyword" doc:"Add the configured saltenv and pillarenv."`
	More        *value.Dict `arg:"**" doc:"Further keys of the data."`
	_           fn.Lacks    `arg:"preload"`
}

func eventSend(ctx context.Context, env *runtime.Env, a sendArgs) (bool, error) {
	data := value.NewDict()
	if value.Truth(a.WithEnv) {
		data.Set("environ", runtime.Pick(env.Environ.All(), a.WithEnv))
	}
	if value.Truth(a.WithGrains) {
		data.Set("grains", runtime.Pick(env.Grains.Get(), a.WithGrains))
	}
	if value.Truth(a.WithPillar) {
		all, err := env.LoadPillar(ctx)
		if err != nil {
			return false, err
		}
		data.Set("pillar", runtime.Pick(all, a.WithPillar))
	}
	if a.WithEnvOpts {
		data.Update(value.NewDict("saltenv", env.Config.Opts.Get("saltenv"), "pillarenv", env.Config.Opts.Get("pillarenv")))
	}
	data.Update(a.More)
	data.Update(a.Data)
	// The data is gathered here, since a daemon has neither salt-call's variables nor a state run's pillar.
	return true, env.SendEvent(ctx, runtime.ToMasterOrLocalBus, string(a.Tag), data)
}

type fireArgs struct {
	Data any      `arg:"data,required" doc:"The event's data."`
	Tag  EventTag `arg:"tag,required" doc:"The event's tag."`
}

func eventFireMaster(ctx context.Context, env *runtime.Env, a fireArgs) (bool, error) {
	return true, env.SendEvent(ctx, runtime.ToMaster, string(a.Tag), a.Data)
}

func eventFire(ctx context.Context, env *runtime.Env, a fireArgs) (bool, error) {
	err := env.SendEvent(ctx, runtime.ToLocalBus, string(a.Tag), a.Data)
	if errors.Is(err, runtime.ErrNoDaemon) {
		return false, nil
	}
	return err == nil, err
}
