package modules

import (
	"context"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
)

var cmdFunctions = []*Func{
	fn.New("cmd.run", "Run a shell command and return its output.", cmdRun),
}

type cmdArgs struct {
	Cmd     fn.Command    `arg:"cmd,required" doc:"Command line."`
	Cwd     string        `arg:"cwd" doc:"Folder to run it in."`
	Stdin   string        `arg:"stdin" doc:"Its standard input."`
	Shell   string        `arg:"shell,keyword" default:"/bin/sh" doc:"Shell that reads it."`
	Env     *value.Dict   `arg:"env,keyword" doc:"Further environment variables."`
	Timeout time.Duration `arg:"timeout,keyword" doc:"Time after which it is killed."`
}

func cmdRun(ctx context.Context, env *Env, a cmdArgs) (any, error) {
	p := Process{Argv: []string{a.Shell, "-c", a.Cmd.String()}, Dir: a.Cwd, Stdin: a.Stdin, Timeout: a.Timeout, MergeStderr: true}
	for name, v := range a.Env.All() {
		p.Env = append(p.Env, value.Str(name)+"="+value.Str(v))
	}
	out, err := env.Exec(ctx, p)
	if err != nil {
		return nil, err
	}
	return fn.WithCode(strings.TrimRight(out.Stdout, " \t\r\n"), out.Code)
}
