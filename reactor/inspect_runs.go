package reactor

import (
	"cmp"
	"context"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
)

// runArgs are those of state.orchestrate that say which files it renders.
type runArgs struct {
	Mods    fn.Names    `arg:"mods,required"`
	Saltenv string      `arg:"saltenv"`
	More    []any       `arg:"*"`
	Rest    *value.Dict `arg:"**"`
}

// orchestration looks for the SLS files of a run that an action starts, as far as their names are written out.
func (in *inspection) orchestration(ctx context.Context, a Action) {
	if a.Spec.Kind != wire.Runner || !slices.Contains([]string{"state.orchestrate", "state.orch", "state.sls"}, a.Spec.Call.Fun) {
		return
	}
	run, err := fn.Bind[runArgs](a.Spec.Call.Arguments())
	if err != nil || hasStandIn(run.Saltenv) || slices.ContainsFunc(run.Mods, func(name string) bool { return hasStandIn(name) }) {
		return
	}
	before := len(in.findings)
	for _, name := range run.Mods {
		if err := sls.Find(ctx, &render.Renderer{Files: in.files.Source}, cmp.Or(run.Saltenv, "base"), name); err != nil {
			in.add(a.Origin.Errorf("%w", err), false)
		}
	}
	if len(in.findings) == before {
		in.Runs = append(in.Runs, a.Spec.Call)
	}
}
