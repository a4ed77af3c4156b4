package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	goruntime "runtime"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/version"
	"github.com/natronhq/natron/minion/runtime"
)

func testFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("test.ping", "Answer True.", constant(true), fn.ReadOnly),
		fn.New("test.true", "Answer True.", constant(true), fn.ReadOnly),
		fn.New("test.false", "Answer False.", constant(false), fn.ReadOnly),
		fn.New("test.version", "Return the version of Salt that Natron stands in for.", constant(version.Salt), fn.ReadOnly),
		fn.New("test.versions_information", "Return the versions of Natron, and of the system that it runs on.", testVersions, fn.ReadOnly),
		fn.New("test.versions_report", "Return the same as text.", testVersionsReport, fn.ReadOnly),
		fn.New("test.versions", "The same as test.versions_report.", testVersionsReport, fn.ReadOnly),
		fn.New("test.fib", "Return a Fibonacci number, and the seconds that it took.", testFib, fn.ReadOnly),
		fn.New("test.random_hash", "Return the checksum of a random number.", testRandomHash, fn.ReadOnly),
		fn.New("test.rand_str", "The same as test.random_hash.", testRandomHash, fn.ReadOnly),
		fn.New("test.echo", "Return the argument.", testEcho, fn.ReadOnly),
		fn.New("test.arg", "Return the arguments as they arrived.", testArg, fn.ReadOnly),
		fn.New("test.arg_clean", "Return the arguments as they arrived.", testArg, fn.ReadOnly),
		fn.New("test.arg_repr", "Return the arguments as Python prints them.", testArgRepr, fn.ReadOnly),
		fn.New("test.kwarg", "Return the keyword arguments.", testKwarg, fn.ReadOnly),
		fn.New("test.sleep", "Wait, and answer True.", testSleep, fn.ReadOnly),
		fn.New("test.rand_sleep", "Wait for a random time, and answer True.", testRandSleep, fn.ReadOnly),
		fn.New("test.retcode", "Answer True with an exit code.", testRetcode, fn.ReadOnly),
		fn.New("test.exception", "Fail with a message.", testException, fn.ReadOnly),
		fn.New("test.raise_exception", "Fail with the name of an exception, and its arguments.", testRaise, fn.ReadOnly),
	}
}

func constant(v any) func(context.Context, *runtime.Env, none) (any, error) {
	return func(context.Context, *runtime.Env, none) (any, error) { return v, nil }
}

func testVersions(_ context.Context, env *runtime.Env, _ none) (*value.Dict, error) {
	grains := env.Grains.Get()
	return value.NewDict(
		"Salt Version", value.NewDict("Salt", version.Salt),
		"Natron Version", value.NewDict("Natron", version.Natron(), "Go", goruntime.Version()),
		"System Versions", value.NewDict(
			"dist", strings.TrimSpace(strings.ToLower(grains.Str("os"))+" "+grains.Str("osrelease")+" "+grains.Str("oscodename")),
			"machine", grains.Get("cpuarch"), "release", grains.Get("kernelrelease"), "system", grains.Get("kernel"),
		),
	), nil
}

func testVersionsReport(ctx context.Context, env *runtime.Env, _ none) (string, error) {
	sections, err := testVersions(ctx, env, none{})
	var b strings.Builder
	for _, title := range sections.Keys() {
		fmt.Fprintf(&b, "%s:\n", title)
		for name, v := range sections.Dict(value.Str(title)).All() {
			fmt.Fprintf(&b, "%14s: %s\n", name, value.Str(v))
		}
		b.WriteString("\n")
	}
	return strings.TrimSpace(b.String()), err
}

type fibArgs struct {
	Place int `arg:"num,required" doc:"Its place in the series, from 0 to 92."`
}

func testFib(_ context.Context, _ *runtime.Env, a fibArgs) ([]any, error) {
	const last = 92 // the next has more than 64 bits
	if a.Place < 0 || a.Place > last {
		return nil, fmt.Errorf("\"num\" is %d, want a number from 0 to %d", a.Place, last)
	}
	began, before, number := time.Now(), int64(1), int64(0)
	for range a.Place {
		before, number = number, before+number
	}
	return []any{number, time.Since(began).Seconds()}, nil
}

type testHashArgs struct {
	Size int64  `arg:"size" default:"9999999999" doc:"The greatest that the number may be."`
	Hash string `arg:"hash_type" doc:"The hash. The default is the option hash_type."`
}

func testRandomHash(_ context.Context, env *runtime.Env, a testHashArgs) (any, error) {
	number, err := randomBelow(a.Size+1, nil)
	if err != nil {
		return nil, err
	}
	return hexChecksum(cmp.Or(a.Hash, env.Config.Opts.Str("hash_type"), "sha256"), fn.Text{V: strconv.FormatInt(number, 10)})
}

type echoArgs struct {
	Text any `arg:"text,required" doc:"What to return."`
}

func testEcho(_ context.Context, _ *runtime.Env, a echoArgs) (any, error) { return a.Text, nil }

type anyArgs struct {
	Args   []any       `arg:"*" doc:"Any arguments."`
	Kwargs *value.Dict `arg:"**" doc:"Any keywords."`
}

func testArg(_ context.Context, _ *runtime.Env, a anyArgs) (*value.Dict, error) {
	return value.NewDict("args", a.Args, "kwargs", a.Kwargs), nil
}

func testArgRepr(_ context.Context, _ *runtime.Env, a anyArgs) (*value.Dict, error) {
	return value.NewDict("args", value.Concat(value.Tuple(a.Args)), "kwargs", value.Concat(a.Kwargs)), nil
}

func testKwarg(_ context.Context, _ *runtime.Env, a anyArgs) (*value.Dict, error) {
	return a.Kwargs, nil
}

type sleepArgs struct {
	Length time.Duration `arg:"length,required" doc:"How long to wait."`
}

func testSleep(ctx context.Context, _ *runtime.Env, a sleepArgs) (bool, error) {
	return true, clock.Sleep(ctx, a.Length)
}

type randSleepArgs struct {
	Max time.Duration `arg:"max" default:"60" doc:"Longest wait."`
}

func testRandSleep(ctx context.Context, _ *runtime.Env, a randSleepArgs) (bool, error) {
	return true, clock.Sleep(ctx, rand.N(a.Max+1))
}

type retcodeArgs struct {
	Code int `arg:"code" default:"42" doc:"The exit code."`
}

func testRetcode(_ context.Context, _ *runtime.Env, a retcodeArgs) (any, error) {
	return fn.WithCode(true, a.Code)
}

type exceptionArgs struct {
	Message fn.Text `arg:"message" default:"Test Exception" doc:"What to fail with."`
}

func testException(_ context.Context, _ *runtime.Env, a exceptionArgs) (any, error) {
	return nil, errors.New(value.Str(value.Mask(a.Message.V)))
}

type raiseArgs struct {
	Name fn.Text `arg:"name,required" doc:"The name, such as TypeError."`
	anyArgs
}

func testRaise(_ context.Context, _ *runtime.Env, a raiseArgs) (any, error) {
	return nil, Exception(a.Name, a.Args...)
}

// Exception returns the error that stands for one of Python's exceptions, with secrets masked.
func Exception(name fn.Text, args ...any) error {
	var message any = value.Tuple(args)
	if len(args) == 1 {
		message = args[0]
	} else if len(args) == 0 {
		message = ""
	}
	return errors.New(strings.TrimSuffix(value.Str(value.Mask(name.V))+": "+value.Str(value.Mask(message)), ": "))
}
