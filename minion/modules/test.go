package modules

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/version"
)

var testFunctions = []*Func{
	fn.New("test.ping", "Answer True.", constant(true), fn.ReadOnly),
	fn.New("test.true", "Answer True.", constant(true), fn.ReadOnly),
	fn.New("test.false", "Answer False.", constant(false), fn.ReadOnly),
	fn.New("test.version", "Return the version of Salt that Natron stands in for.", constant(version.Salt), fn.ReadOnly),
	fn.New("test.echo", "Return the argument.", testEcho, fn.ReadOnly),
	fn.New("test.arg", "Return the arguments as they arrived.", testArg, fn.ReadOnly),
	fn.New("test.arg_clean", "Return the arguments as they arrived.", testArg, fn.ReadOnly),
	fn.New("test.arg_repr", "Return the arguments as Python prints them.", testArgRepr, fn.ReadOnly),
	fn.New("test.kwarg", "Return the keyword arguments.", testKwarg, fn.ReadOnly),
	fn.New("test.sleep", "Wait, and answer True.", testSleep, fn.ReadOnly),
	fn.New("test.rand_sleep", "Wait for a random time, and answer True.", testRandSleep, fn.ReadOnly),
	fn.New("test.retcode", "Answer True with an exit code.", testRetcode, fn.ReadOnly),
	fn.New("test.exception", "Fail with a message.", testException, fn.ReadOnly),
}

func constant(v any) func(context.Context, *Env, none) (any, error) {
	return func(context.Context, *Env, none) (any, error) { return v, nil }
}

type echoArgs struct {
	Text any `arg:"text,required" doc:"What to return."`
}

func testEcho(_ context.Context, _ *Env, a echoArgs) (any, error) { return a.Text, nil }

type anyArgs struct {
	Args   []any       `arg:"*" doc:"Any arguments."`
	Kwargs *value.Dict `arg:"**" doc:"Any keywords."`
}

func testArg(_ context.Context, _ *Env, a anyArgs) (*value.Dict, error) {
	return value.NewDict("args", a.Args, "kwargs", a.Kwargs), nil
}

func testArgRepr(_ context.Context, _ *Env, a anyArgs) (*value.Dict, error) {
	return value.NewDict("args", value.Concat(value.Tuple(a.Args)), "kwargs", value.Concat(a.Kwargs)), nil
}

func testKwarg(_ context.Context, _ *Env, a anyArgs) (*value.Dict, error) { return a.Kwargs, nil }

type sleepArgs struct {
	Length time.Duration `arg:"length,required" doc:"How long to wait."`
}

func testSleep(ctx context.Context, _ *Env, a sleepArgs) (bool, error) {
	return true, Sleep(ctx, a.Length)
}

type randSleepArgs struct {
	Max time.Duration `arg:"max" default:"60" doc:"Longest wait."`
}

func testRandSleep(ctx context.Context, _ *Env, a randSleepArgs) (bool, error) {
	return true, Sleep(ctx, rand.N(a.Max+1))
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

type retcodeArgs struct {
	Code int `arg:"code" default:"42" doc:"The exit code."`
}

func testRetcode(_ context.Context, _ *Env, a retcodeArgs) (any, error) {
	return fn.WithCode(true, a.Code)
}

type exceptionArgs struct {
	Message fn.Text `arg:"message" default:"Test Exception" doc:"What to fail with."`
}

func testException(_ context.Context, _ *Env, a exceptionArgs) (any, error) {
	return nil, errors.New(value.Str(value.Mask(a.Message.V)))
}
