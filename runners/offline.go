package runners

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// OnlyReads reports whether a call is of a built-in runner or wheel function, and has no effects.
func OnlyReads(env *runtime.Env, kind wire.Kind, call wire.Call) bool {
	f := Tables()[kind][call.Fun]
	return f != nil && (f.Is(fn.ReadOnly) || isReadOnlyCall(env, call))
}

// Plan returns the run that a call of state.orchestrate would begin, and why that would be refused. It stores nothing.
// Rendered is false if the fault lies in rendering the files, and not in what they declare.
func (e *Env) Plan(ctx context.Context, args fn.Args) (run *record.Run, rendered bool, err error) {
	a, err := fn.Bind[orchestrateArgs](args)
	if err != nil {
		return nil, true, err
	}
	if run, err = e.newRun(a); err != nil {
		return nil, true, err
	}
	if run.Plan, err = e.planRun(ctx, run, a.request()); err != nil {
		_, again := e.renderRun(ctx, run, a.request())
		return nil, again == nil, err
	}
	return run, true, nil
}

func (a orchestrateArgs) request() sls.Request {
	request := sls.Request{Mods: a.Mods, Exclude: sls.Listed(a.Exclude)}
	if _, isText := value.String(a.Exclude); isText {
		names, _ := fn.Convert[fn.Names](a.Exclude) // text always converts
		request.Exclude = value.Strings(names).Items
	}
	return request
}
