package modules

import (
	"cmp"
	"context"
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func codeFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("cmd.exec_code", "Run code with an interpreter, and return its standard output.", codeGiving(CommandResult.stdout)),
		fn.New("cmd.exec_code_all", "Run code with an interpreter, and return its pid, exit code and output.", codeGiving(func(r CommandResult) any { return r.Dict() })),
	}
}

type codeArgs struct {
	Interpreter fn.Text `arg:"lang,required" doc:"The interpreter, such as python3."`
	Code        fn.Text `arg:"code,required" doc:"The code. It may hold no event text."`
	Cwd         string  `arg:"cwd" doc:"Folder to run it in. The default is the user's home."`
	Args        any     `arg:"args" doc:"One argument for the code, or a list of them."`
	CommandOptions
	unusedKeywords
}

func codeGiving(part func(CommandResult) any) func(context.Context, *runtime.Env, codeArgs) (any, error) {
	return func(ctx context.Context, env *runtime.Env, a codeArgs) (any, error) {
		if err := checkUnused[codeArgs](env, a.Unused); err != nil {
			return nil, err
		}
		// No quoting is right for every language.
		if value.Marks(value.Tuple{a.Interpreter.V, a.Code.V})&value.Event != 0 {
			return nil, errors.New("event text would be run as code; pass it in args, stdin or env")
		}
		o := ScriptOptions{CommandOptions: a.CommandOptions, Args: fn.Command{Text: fn.Text{V: quotedWords(a.Args)}}}
		o.Cwd = cmp.Or(a.Cwd, o.Cwd)
		o.UseShell = new(false)
		result, err := runScriptWith(ctx, env, value.Concat(value.ShellQuote(a.Interpreter.V), " "), a.Code.V, o)
		return a.conclude(result, err, part)
	}
}

// quotedWords returns a value, or the items of a list, as words of a command line.
func quotedWords(v any) any {
	words, isList := value.Items(v)
	if !isList && v != nil {
		words = []any{v}
	}
	var line value.Builder
	for _, word := range words {
		line.Write(value.ShellQuote(word))
		line.WriteString(" ")
	}
	return line.Value()
}
