package modules

import (
	"context"
	"log/slog"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// logFunctions let templates write to the log.
func logFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("log.debug", "Write a debug message to the log.", logAt(slog.LevelDebug), fn.ReadOnly),
		fn.New("log.info", "Write an informative message to the log.", logAt(slog.LevelInfo), fn.ReadOnly),
		fn.New("log.warning", "Write a warning to the log.", logAt(slog.LevelWarn), fn.ReadOnly),
		fn.New("log.error", "Write an error to the log.", logAt(slog.LevelError), fn.ReadOnly),
		fn.New("log.critical", "Write an error to the log.", logAt(slog.LevelError), fn.ReadOnly),
		fn.New("log.exception", "Write an error to the log.", logAt(slog.LevelError), fn.ReadOnly),
	}
}

type logMessageArgs struct {
	Message any `arg:"message,required" doc:"What to write. Secrets in it are masked."`
}

func logAt(level slog.Level) func(context.Context, *runtime.Env, logMessageArgs) (bool, error) {
	return func(ctx context.Context, env *runtime.Env, a logMessageArgs) (bool, error) {
		if env.Log.Enabled(ctx, level) {
			env.Log.Log(ctx, level, value.Str(value.Mask(a.Message)))
		}
		return true, nil
	}
}
