package runners

import (
	"context"

	"github.com/natronhq/natron/internal/fileserver"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/requisite"
	"github.com/natronhq/natron/internal/sls"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/orchestrate"
)

// Rendering is repeated after a crash. Once the plan is stored, the run resumes and this function is not called again.
var orchestrateRunner = fn.New("state.orchestrate", "Run an orchestration.", stateOrchestrate, fn.Repeatable)

var stateRunners = []*Func{orchestrateRunner, orchestrateRunner.Alias("state.orch"), orchestrateRunner.Alias("state.sls")}

type orchestrateArgs struct {
	Mods    fn.Names    `arg:"mods,required" doc:"SLS files to run."`
	Saltenv string      `arg:"saltenv" default:"base" doc:"Their environment."`
	Test    bool        `arg:"test" doc:"Change nothing, and say what would run."`
	Pillar  *value.Dict `arg:"pillar,keyword" doc:"Data for the templates."`
}

func stateOrchestrate(ctx context.Context, env *Env, a orchestrateArgs) (any, error) {
	templates := env.Host.Env(env.JID, env.User)
	templates.Files = fileserver.Snapshot(templates.Files)
	renderer := templates.Renderer(ctx)
	renderer.Vars["pillar"], renderer.KeepTypes = a.Pillar.Clone(), value.Marks(a.Pillar)&value.Event != 0
	run := &record.Run{JID: env.JID, Mods: a.Mods, Env: a.Saltenv, Pillar: a.Pillar, Test: a.Test, User: env.User}
	chunks, err := sls.Compile(ctx, renderer, sls.Request{Env: a.Saltenv, Mods: a.Mods})
	if err == nil {
		run.Plan, err = requisite.Build(chunks, env.Config.Failhard)
	}
	if err != nil {
		return fn.WithCode(orchestrate.Report(env.Config.ID, value.NewList(err.Error()), 1), 1)
	}
	env.Store.Go(func(tx *store.Tx) { tx.Append(env.Effect, run) })
	return nil, ErrHandedOver
}
