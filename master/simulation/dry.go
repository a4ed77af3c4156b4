package simulation

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/localjobs"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/runners"
)

// Dry says how templates are kept from having effects.
type Dry struct {
	// Effect is given a template's call of a function that may have effects. That is not made, and gives empty text, or {} for a
	// runner or a wheel function.
	Effect func(wire.Call)
	// RunPython lets the site's Python run, although nothing tells what that changes.
	RunPython bool
	// Live is the host of a running master, whose modules are used and which answers the runners that only read. Without it an
	// empty simulated master answers them.
	Live *runtime.Host
}

// Site is a master's tree and functions, with no master.
type Site struct {
	// Host renders templates.
	Host *runtime.Host
	// Declared has the functions as a master has them, to check calls against. Nothing calls them.
	Declared *runners.Master

	dry    Dry
	config *config.Master
	log    *slog.Logger
	// test is the one that is running, or nil.
	test *player
	idle idleMaster
	// heldBack counts the calls that were not made.
	heldBack atomic.Int64
}

// NewSite reads a master's configuration.
func NewSite(cfg *config.Master, log *slog.Logger, dry Dry) (*Site, error) {
	host, err := minion.NewHost(cfg.AsMinion(), log)
	if err != nil {
		return nil, err
	}
	localjobs.AddMasterFunctions(host)
	declared := &runtime.Host{Functions: host.Functions, Python: cmp.Or(dry.Live, host).Python}
	s := &Site{Host: host, Declared: &runners.Master{Config: cfg, Host: declared, Functions: runners.Tables()}, dry: dry, config: cfg, log: log}
	host.Functions, host.Runner = fn.Table[*runtime.Env]{}, s.callRunner
	masterOnly := fn.NewTable(runners.MasterFunctions())
	for name, f := range declared.Functions {
		host.Functions[name] = f
		if !f.Is(fn.ReadOnly) && masterOnly[name] == nil {
			host.Functions[name] = fn.Dynamic(name, f.Doc, func(_ context.Context, _ *runtime.Env, args fn.Args) (any, error) {
				if err := f.Check(args); err != nil {
					return "", err
				}
				return s.holdBack(wire.CallOf(name, args))
			})
		}
	}
	if !dry.RunPython {
		host.Python = nil // so that grains and pillar run none either
	}
	return s, nil
}

// holdBack answers a call of an execution function that may have effects.
func (s *Site) holdBack(call wire.Call) (any, error) {
	if stated := s.test.forTemplate(call); stated != nil {
		return stated.result(call, "")
	}
	s.noteEffect(call)
	return "", nil
}

func (s *Site) noteEffect(call wire.Call) {
	s.heldBack.Add(1)
	s.dry.Effect(call)
}

// callRunner is the host's Runner.
func (s *Site) callRunner(ctx context.Context, env *runtime.Env, kind wire.Kind, call wire.Call) (any, error) {
	custom := s.Declared.MayBeCustom(kind, call.Fun)
	if !custom {
		if err := localjobs.NewDispatcher(s.Declared).Check(wire.Spec{Kind: kind, Call: call}); err != nil {
			return nil, err
		}
	}
	switch stated := s.test.forTemplate(call); {
	case stated != nil:
		return stated.result(call, value.NewDict())
	case custom:
	case s.test != nil && (call.Fun == "salt.execute" || isSelfContained(env, kind, call)):
		return s.test.master.call(ctx, env, kind, call)
	case !isSelfContained(env, kind, call):
	case s.dry.Live != nil:
		return s.dry.Live.Runner(ctx, env, kind, call)
	default:
		return s.callIdle(ctx, env, kind, call)
	}
	args := call.Arguments()
	args.Positional = append([]any{call.Fun}, args.Positional...)
	s.noteEffect(wire.CallOf("saltutil."+string(kind), args))
	return value.NewDict(), nil
}

// isSelfContained reports whether a call of a runner or a wheel function only reads, and neither waits nor asks a cloud.
func isSelfContained(env *runtime.Env, kind wire.Kind, call wire.Call) bool {
	return runners.OnlyReads(env, kind, call) && call.Fun != "state.event" && call.Fun != "test.sleep" && !strings.HasPrefix(call.Fun, "cloud.")
}

// Restrict keeps a renderer of the host's from running Python, unless that is allowed.
func (s *Site) Restrict(r *render.Renderer) {
	if s.dry.RunPython {
		return
	}
	custom := s.Declared.Host.Python
	r.Functions, r.Stages["py"] = builtinOnly{r.Functions, s, custom}, refusePython
	r.Custom = func(_ context.Context, name, _ string, builtin bool) (render.Stage, error) {
		if custom.Claims("renderers", name+".render") || !builtin && custom.SaltClaims("renderers", name) {
			return refusePython, nil
		}
		return nil, nil
	}
}

func refusePython(_ context.Context, _ *render.Renderer, file render.File, _ any) (any, error) {
	return nil, source.Errorf(file.Name, 1, "%w", errPython)
}

var errPython = errors.New("a file that Python renders may have effects, and is tried only by natron rules test --run-python or natron orch test --run-python")

// builtinOnly notes a template's call of a custom function, or one of Salt's, as an effect, and does not make it.
type builtinOnly struct {
	render.Functions
	site   *Site
	custom *python.Runtime
}

func (b builtinOnly) Has(name string) bool {
	return b.Functions.Has(name) || b.inPython(name)
}

func (b builtinOnly) inPython(name string) bool {
	return b.custom.Claims("modules", name) || !b.Functions.Has(name) && b.custom.SaltClaims("modules", name)
}

func (b builtinOnly) Call(ctx context.Context, name string, args fn.Args) (any, error) {
	if b.inPython(name) {
		return b.site.holdBack(wire.CallOf(name, args))
	}
	return b.Functions.Call(ctx, name, args)
}
