package reactions

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/localjobs"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/runners"
)

// Dry says how reactions are tried.
type Dry struct {
	// Effect is given a template's call of a function that may have effects. That is not made, and gives empty text.
	Effect func(wire.Call)
	// RunPython lets the site's Python run, although nothing tells what that changes.
	RunPython bool
	// custom are the modules of a running master, or nil.
	custom *python.Runtime
}

// DrySite returns what a master would render reactions with, but needs none to run.
func DrySite(cfg *config.Master, log *slog.Logger, dry Dry) (*reactor.Site, error) {
	host, err := minion.NewHost(cfg.AsMinion(), log)
	if err != nil {
		return nil, err
	}
	localjobs.AddMasterFunctions(host)
	dry.custom = cmp.Or(dry.custom, host.Python)
	checked := &runners.Master{Config: cfg, Host: &runtime.Host{Functions: host.Functions, Python: dry.custom}, Functions: runners.Tables()}
	host.Functions = fn.Table[*runtime.Env]{}
	for name, f := range checked.Host.Functions {
		host.Functions[name] = f
		if !f.Is(fn.ReadOnly) {
			host.Functions[name] = fn.Dynamic(name, f.Doc, func(_ context.Context, _ *runtime.Env, args fn.Args) (any, error) {
				dry.Effect(wire.CallOf(name, args))
				return "", f.Check(args)
			})
		}
	}
	site, err := reactionSite(checked, host)
	if !dry.RunPython {
		host.Python = nil // so that grains and pillar run none either
		rendererOf := site.Renderer
		site.Renderer = func(ctx context.Context, files fileserver.Source) *render.Renderer {
			return dry.withoutPython(rendererOf(ctx, files))
		}
	}
	return site, err
}

func (d Dry) withoutPython(r *render.Renderer) *render.Renderer {
	r.Functions, r.Stages["py"] = builtinOnly{r.Functions, d}, refusePython
	r.Custom = func(_ context.Context, name, _ string, builtin bool) (render.Stage, error) {
		if d.custom.Claims("renderers", name+".render") || !builtin && d.custom.SaltClaims("renderers", name) {
			return refusePython, nil
		}
		return nil, nil
	}
	return r
}

func refusePython(_ context.Context, _ *render.Renderer, file render.File, _ any) (any, error) {
	return nil, source.Errorf(file.Name, 1, "a file that Python renders may have effects, and is tried only by natron rules test --run-python")
}

// builtinOnly notes a template's call of a custom function, or one of Salt's, as an effect, and does not make it.
type builtinOnly struct {
	render.Functions
	dry Dry
}

func (b builtinOnly) Has(name string) bool {
	return b.Functions.Has(name) || b.inPython(name)
}

func (b builtinOnly) inPython(name string) bool {
	return b.dry.custom.Claims("modules", name) || !b.Functions.Has(name) && b.dry.custom.SaltClaims("modules", name)
}

func (b builtinOnly) Call(ctx context.Context, name string, args fn.Args) (any, error) {
	if b.inPython(name) {
		b.dry.Effect(wire.CallOf(name, args))
		return "", nil
	}
	return b.Functions.Call(ctx, name, args)
}
