package runners

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

func testRunners() []*Func {
	return []*Func{
		fn.New("test.arg", "Return the arguments as they arrived.", testArg, fn.ReadOnly, fn.Atomic),
		fn.New("test.raw_arg", "Return the arguments as they arrived.", testArg, fn.ReadOnly, fn.Atomic),
		fn.New("test.sleep", "Wait, and answer True.", testSleep, fn.ReadOnly),
		fn.New("error.error", "Fail with the name of an exception and a message.", errorError, fn.ReadOnly, fn.Atomic),
	}
}

type anyArgs struct {
	Args   []any       `arg:"*" doc:"Any arguments."`
	Kwargs *value.Dict `arg:"**" doc:"Any keywords."`
}

func testArg(_ context.Context, _ *Env, a anyArgs) (*value.Dict, error) {
	return value.NewDict("args", a.Args, "kwargs", a.Kwargs), nil
}

type sleepArgs struct {
	Time time.Duration `arg:"s_time" default:"10" doc:"How long to wait."`
}

func testSleep(ctx context.Context, _ *Env, a sleepArgs) (bool, error) {
	return true, clock.Sleep(ctx, a.Time)
}

type errorArgs struct {
	Name    fn.Text `arg:"name" doc:"The name. Without one, the runner succeeds."`
	Message any     `arg:"message" default:"''" doc:"The message."`
}

func errorError(_ context.Context, _ *Env, a errorArgs) (*value.Dict, error) {
	if a.Name.V == nil {
		return value.NewDict(), nil
	}
	return nil, modules.Exception(a.Name, a.Message)
}
