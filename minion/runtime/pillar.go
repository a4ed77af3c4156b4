package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/grains"
)

// exitPillar is Salt's exit code for a pillar that does not compile.
const exitPillar = 5

// PillarOrder asks a master for the sender's pillar. It has no id: that comes from the connection.
type PillarOrder struct {
	Grains             *value.Dict
	Pillarenv, Saltenv string
	// Usual is set if the environments are the minion's configured ones, so that targets are to see the result.
	Usual bool
}

// PillarMethod compiles the sender's pillar.
const PillarMethod wire.Method[PillarOrder, *value.Dict] = "pillar.compile"

// PillarOptions are a minion's.
type PillarOptions struct {
	pillar.Merging
	Pillarenv      string `arg:"pillarenv" doc:"The one environment that pillar comes from."`
	Saltenv        string `arg:"saltenv" doc:"The one environment that state runs read."`
	FromSaltenv    bool   `arg:"pillarenv_from_saltenv" doc:"Take the saltenv as the pillarenv, unless one is given."`
	RaiseOnMissing bool   `arg:"pillar_raise_on_missing" doc:"pillar.get fails for a key that is missing and has no default."`
}

// OwnTree is the file server and pillar that a host has of its own.
type OwnTree struct {
	Files  *fileserver.Backends
	Pillar *pillar.Compiler
	shared pillar.Shared
}

// UseOwnTree has the host serve its own files, pillar and mine.
func (h *Host) UseOwnTree() error {
	if err := h.checkTops(); err != nil {
		return err
	}
	files, err := fileserver.NewBackends(&h.Config.Common, h.customFiles, h.Log)
	if err != nil {
		return err
	}
	compiler, err := pillar.New(&h.Config.Common, h.pillarTemplates, h.customPillar, h.GPG, h.Log)
	if err != nil {
		return err
	}
	compiler.Vault = h.Vault
	h.Files, h.Own, h.Mine = files, &OwnTree{Files: files, Pillar: compiler}, &ownMine{host: h}
	return nil
}

// WithoutPillar calls f in an environment whose pillar is empty, for work on which the pillar itself may be waiting.
func (h *Host) WithoutPillar(f func(*Env) (any, error)) (any, error) {
	host := *h
	host.Held = &HeldPillar{compiling: true}
	host.Held.value.Store(value.NewDict())
	env := host.Env("", "")
	defer env.session.End()
	return f(env)
}

// CompilesPillar reports whether this is the environment of a source of pillar, where the id and grains are a minion's.
func (e *Env) CompilesPillar() bool { return e.pillar.compiling }

func (h *Host) pillarTemplates(ctx context.Context, request pillar.Request, files fileserver.Source, sofar *value.Dict) *render.Renderer {
	return h.pillarEnv(request, files, sofar).Renderer(ctx)
}

// pillarEnv runs the functions that sources of pillar call on this machine, with the minion's id and grains.
func (h *Host) pillarEnv(request pillar.Request, files fileserver.Source, sofar *value.Dict) *Env {
	host, cfg, configFiles := *h, *h.Config, *h.Config.Files
	configFiles.Opts = configFiles.Opts.Clone()
	configFiles.Opts.Set("id", request.ID)
	for _, pair := range [][2]string{{"pillarenv", request.Pillarenv}, {"saltenv", request.Saltenv}} {
		configFiles.Opts.Set(pair[0], nil)
		if pair[1] != "" {
			configFiles.Opts.Set(pair[0], pair[1])
		}
	}
	cfg.ID, cfg.Files, cfg.Grains = request.ID, &configFiles, nil
	host.Config = &cfg
	host.Files = files
	host.Grains = grains.Fixed(&cfg, request.Grains)
	host.Held, host.Daemon = &HeldPillar{compiling: true}, nil
	host.Held.value.Store(sofar.DeepCopy())
	return host.Env("", "")
}

// HeldPillar is a pillar that is compiled when it is first needed, and then kept. The zero value is ready for use.
type HeldPillar struct {
	// turn is held while it is compiled, so that an older result never replaces a newer one.
	turn     chan struct{}
	makeTurn sync.Once
	value    atomic.Pointer[value.Dict]
	request  PillarRequest
	// compiling is set for the templates of pillar files, which see the pillar so far and must not ask for another.
	compiling bool
	// strict makes it an error to read a pillar that has errors.
	strict bool
	// shared, if set, says which pillar of other work will do.
	shared *pillar.Freshness
	// source, if set, compiles every pillar of the host that holds this one.
	source func(context.Context, PillarOrder) (*value.Dict, error)
}

// PillarFrom returns the Held of a host whose pillar comes neither over the bus nor from its own tree.
func PillarFrom(source func(context.Context, PillarOrder) (*value.Dict, error)) *HeldPillar {
	return &HeldPillar{source: source}
}

// get returns the pillar, and compiles it first if there is none or a fresh one is wanted.
func (h *HeldPillar) get(ctx context.Context, env *Env, fresh bool) (*value.Dict, error) {
	if held := h.value.Load(); held != nil && !fresh {
		return held, nil
	}
	h.makeTurn.Do(func() { h.turn = make(chan struct{}, 1) })
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if held := h.value.Load(); held != nil && !fresh {
		return held, nil
	}
	compiled, err := h.compile(ctx, env)
	if err != nil {
		return nil, err
	}
	h.value.Store(compiled)
	if h == env.Held && env.Jobs != nil && !h.compiling {
		if err := env.keepRestrictions(compiled); err != nil {
			env.Log.Error("the restrictions of the pillar cannot be stored", "cause", err)
		}
	}
	return compiled, nil
}

func (h *HeldPillar) compile(ctx context.Context, env *Env) (*value.Dict, error) {
	if h.shared != nil {
		return env.sharedPillar(ctx, h.request, *h.shared)
	}
	return env.CompilePillar(ctx, h.request)
}

// PillarRequest says which pillar a run sees.
type PillarRequest struct {
	// Pillarenv is empty for the configured one.
	Pillarenv string
	// Saltenv is the one that the run names. WithPillar takes that of its Env, unless it is base.
	Saltenv string
	// Inline is merged over the compiled pillar.
	Inline *value.Dict
}

// PillarError is the error for a pillar that does not compile. It wraps an *fn.Exit with Salt's code for that.
type PillarError struct{ Messages []any }

func (e *PillarError) Error() string {
	return "the pillar does not compile: " + value.Show(value.NewList(e.Messages...))
}

func (e *PillarError) Unwrap() error {
	return &fn.Exit{Code: exitPillar, Result: value.NewList(append([]any{"The pillar does not compile:"}, e.Messages...)...)}
}

func pillarErrors(compiled *value.Dict) error {
	if messages, _ := value.Items(compiled.Get(pillar.ErrorsKey)); len(messages) > 0 {
		return &PillarError{messages}
	}
	return nil
}

// Pillar returns the pillar that this environment sees, with what failed under "_errors". The caller does not change it.
func (e *Env) Pillar(ctx context.Context) *value.Dict {
	held, err := e.LoadPillar(ctx)
	if held == nil {
		return value.NewDict(pillar.ErrorsKey, []string{err.Error()})
	}
	return held
}

// LoadPillar is Pillar with an error where there is none to be had.
func (e *Env) LoadPillar(ctx context.Context) (*value.Dict, error) {
	compiled, err := e.pillar.get(ctx, e, false)
	if err := pillarErrors(compiled); err != nil && e.pillar.strict {
		return compiled, errors.New(err.Error()) // templates would take an exit code for a result
	}
	return compiled, err
}

// PillarFailure returns a *PillarError if the pillar has been read and does not compile. A template that names the variable
// gets no error by itself.
func (e *Env) PillarFailure() error { return pillarErrors(e.pillar.Peek()) }

// WithPillar returns a copy of the environment with a freshly compiled pillar. One that does not compile is a
// *PillarError. On the master, nothing is compiled until something reads the pillar.
func (e *Env) WithPillar(ctx context.Context, request PillarRequest) (*Env, error) {
	if e.Saltenv != "base" {
		request.Saltenv = cmp.Or(request.Saltenv, e.Saltenv)
	}
	run := *e
	run.pillar = &HeldPillar{request: request, compiling: e.pillar.compiling, strict: true}
	if e.Held == nil && e.Own != nil {
		return &run, nil
	}
	compiled, err := e.CompilePillar(ctx, request)
	if err = cmp.Or(err, pillarErrors(compiled)); err != nil {
		return nil, err
	}
	run.pillar.value.Store(compiled)
	return &run, nil
}

// RefreshPillar compiles the pillar that the minion holds again.
func (e *Env) RefreshPillar(ctx context.Context) error {
	if e.Held == nil || e.pillar.compiling {
		return nil
	}
	compiled, err := e.Held.get(ctx, e, true)
	return cmp.Or(err, pillarErrors(compiled))
}

// FollowGrains brings the pillar in line with new grains. Without a master, the next connection does.
func (e *Env) FollowGrains(ctx context.Context) {
	if e.Held == nil || e.pillar.compiling {
		return
	}
	if e.Jobs == nil || e.Own != nil {
		e.Held.value.Store(nil)
		return
	}
	if client, err := e.Master(); err == nil && client.Address() != "" {
		if err := e.RefreshPillar(ctx); err != nil {
			e.Log.Error("cannot refresh the pillar", "cause", err)
		}
	}
}

// CompilePillar returns a fresh pillar, and leaves the held one as it is.
func (e *Env) CompilePillar(ctx context.Context, request PillarRequest) (_ *value.Dict, err error) {
	defer panics.Recover(&err)
	volatile.Note(ctx)
	options, order, err := e.pillarOrder(request)
	if err != nil {
		return nil, err
	}
	compiled, err := e.orderPillar(ctx, order)
	if err != nil {
		return nil, cannotGetPillar(err)
	}
	if err := options.mergeInline(compiled, request.Inline); err != nil {
		return nil, err
	}
	if !e.pillar.compiling { // that pillar may be another machine's
		e.Secrets.Learn(compiled)
	}
	return compiled, nil
}

func cannotGetPillar(err error) error { return fmt.Errorf("cannot get the pillar: %w", err) }

// mergeInline lays what a caller adds over a pillar. That never goes to the master, where it could steer a top file or be decrypted.
func (o PillarOptions) mergeInline(compiled, inline *value.Dict) error {
	if err := o.checkInline(compiled, inline); err != nil {
		return err
	}
	o.Merge(compiled, inline)
	return nil
}

func (o PillarOptions) checkInline(compiled, inline *value.Dict) error {
	return eventargs.CheckPillar(compiled, inline, o.Strategy != "overwrite")
}

func (e *Env) pillarOrder(request PillarRequest) (PillarOptions, PillarOrder, error) {
	options, err := config.Section[PillarOptions](e.Config.Files)
	orderOf := func(r PillarRequest) PillarOrder {
		order := PillarOrder{Pillarenv: r.Pillarenv, Saltenv: cmp.Or(r.Saltenv, options.Saltenv)}
		if options.FromSaltenv {
			order.Pillarenv = cmp.Or(order.Pillarenv, order.Saltenv)
		}
		order.Pillarenv = cmp.Or(order.Pillarenv, options.Pillarenv)
		return order
	}
	order := orderOf(request)
	order.Usual = order == orderOf(PillarRequest{})
	order.Grains = e.Grains.Get()
	return options, order, err
}

func (e *Env) ownRequest(order PillarOrder) pillar.Request {
	return pillar.Request{ID: e.Config.ID, Grains: order.Grains, Pillarenv: order.Pillarenv, Saltenv: order.Saltenv}
}

func (e *Env) orderPillar(ctx context.Context, order PillarOrder) (*value.Dict, error) {
	switch {
	case e.pillar.compiling:
		return e.Held.value.Load().DeepCopy(), nil
	case e.Own != nil:
		return e.Own.Pillar.Compile(ctx, e.ownRequest(order))
	case e.Held != nil && e.Held.source != nil:
		return e.Held.source(ctx, order)
	case e.Master == nil:
		return value.NewDict(), nil
	}
	return AskMaster(ctx, e.Master, PillarMethod, order)
}

// AskMaster makes one request of the master that a function returns.
func AskMaster[Request, Reply any](ctx context.Context, master func() (*bus.Client, error), method wire.Method[Request, Reply], request Request) (reply Reply, err error) {
	client, err := master()
	if err != nil {
		return reply, err
	}
	return bus.Call(ctx, client, method, request)
}

// Peek returns the pillar if it has been compiled, and else nil.
func (h *HeldPillar) Peek() *value.Dict { return h.value.Load() }
