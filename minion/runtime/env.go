// Package runtime is where functions run: the Host, which holds configuration, grains, pillar and Python, and the Env
// that each job gets of it.
package runtime

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/environ"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/host/vault"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/grains"
)

// Func is an execution function.
type Func = fn.Func[*Env]

// Host is where functions run: a minion's daemon, salt-call, or the master.
type Host struct {
	Config    *config.Minion
	Grains    *grains.Store
	Files     fileserver.Source
	Functions fn.Table[*Env]
	Log       *slog.Logger
	// Master returns the connection to the master. It is nil on the master and on a masterless minion.
	Master func() (*bus.Client, error)
	// Send returns once an item is sure to reach the master's log. It is nil on a masterless minion.
	Send func(ctx context.Context, item wire.Item) error
	// Jobs is nil outside a minion's daemon.
	Jobs Jobs
	// Runner calls a runner or a wheel function as part of a job. It is nil except on the master.
	Runner func(ctx context.Context, env *Env, kind wire.Kind, call wire.Call) (any, error)
	// Daemon, set in salt-call, runs a function in the minion's daemon. It returns ErrNoDaemon if there is none.
	Daemon func(ctx context.Context, job wire.Job) (any, error)
	// Own is the file server and pillar of a master or a masterless minion. It is nil where a master provides them.
	Own *OwnTree
	// RemoteTops, set over SSH, asks the caller for what its master_tops give.
	RemoteTops func(ctx context.Context, order TopsOrder) ([]top.Selection, error)
	// Mine is where the minions' shared data is kept.
	Mine Mine
	// GPG is the renderer of that name.
	GPG *pillar.GPG
	// Vault is nil if the configuration has no block of that name.
	Vault *vault.Client
	// Python runs the site's own modules.
	Python *python.Runtime
	// MasterTables returns the functions of a kind that Python can call only on the master. It is nil elsewhere.
	MasterTables func(env *Env, kind string) *python.Table
	// Held is a minion's pillar between refreshes. It is nil on the master, where each Env compiles its own.
	Held *HeldPillar
	// Secrets are masked in whatever leaves this host.
	Secrets *Secrets
}

// Env is what a function is given beside its arguments. A function may copy it to change what its callees see.
type Env struct {
	*Host
	// JID and User are those of the job. JID is empty outside one.
	JID, User string
	// Files is the host's, or one version of it.
	Files fileserver.Source
	// Saltenv is the environment that a salt:// URL means if it names none.
	Saltenv string
	// Test is set in a dry run.
	Test bool
	// RunAs is the user of the programs that name none.
	RunAs string
	// Environ is the job's environment variables, which all copies of its Env share.
	Environ *environ.Job
	// jobFun is the function that the job itself names.
	jobFun string
	// pillar is the host's, or that of a run.
	pillar *HeldPillar
	// session holds Python's __context__, and opts is its __opts__ if those are not the configuration's.
	session *python.Session
	opts    *value.Dict
}

// Env returns the environment of a job.
func (h *Host) Env(jid, user string) *Env {
	return &Env{
		Host: h, JID: jid, User: user, Files: h.Files, Saltenv: "base",
		Environ: &environ.Job{}, pillar: cmp.Or(h.Held, &HeldPillar{}), session: &python.Session{},
	}
}

// functions returns the chain that resolves the names of execution functions.
func (e *Env) functions(ctx context.Context) Chain[*Func] { return e.loader().Chain(ctx, e.Functions) }

func (e *Env) loader() Loader[*Env] {
	return Loader[*Env]{Python: e.Python, Kind: "modules", Scope: e.PythonScope, Declare: declareCustom}
}

// BuiltIn is FindBuiltIn for execution functions.
func (h *Host) BuiltIn(name string) *Func { return FindBuiltIn(h.Python, "modules", h.Functions, name) }

func (e *Env) find(ctx context.Context, name string) (*Func, error) {
	if f := e.BuiltIn(name); f != nil {
		return f, nil
	}
	f, _, err := e.functions(ctx).Resolve(name)
	return f, err
}

// Find returns a function.
func (e *Env) Find(name string) (*Func, error) { return e.find(context.Background(), name) }

// Has reports whether a function exists.
func (e *Env) Has(name string) bool {
	return e.BuiltIn(name) != nil || e.functions(context.Background()).Has(name)
}

// Call calls a function by name.
func (e *Env) Call(ctx context.Context, name string, args fn.Args) (_ any, err error) {
	defer panics.Recover(&err)
	f, err := e.find(ctx, name)
	if err != nil {
		return nil, err
	}
	return e.call(ctx, f, args)
}

func (e *Env) call(ctx context.Context, f *Func, args fn.Args) (any, error) {
	return e.callFrom(ctx, f, args, false)
}

func (e *Env) callFrom(ctx context.Context, f *Func, args fn.Args, bySalt bool) (any, error) {
	if f.Is(fn.InDaemon) && e.Daemon != nil {
		result, err := e.Daemon(ctx, wire.Job{JID: e.JID, User: e.User, Call: wire.CallOf(f.Name, args)})
		if !errors.Is(err, ErrNoDaemon) {
			return result, err
		}
	}
	return e.callChosen(ctx, f, args, bySalt)
}

// Run calls the function of a job. As in Salt, a result whose "result" or "success" is false is a failure.
func (e *Env) Run(ctx context.Context, call wire.Call) fn.Outcome {
	job := *e
	job.jobFun = call.Fun
	job.Environ = &environ.Job{}
	job.session = &python.Session{Steady: true}
	defer job.session.End()
	outcome := fn.Conclude(job.Call(ctx, call.Fun, call.Arguments()))
	result, _ := outcome.Result.(*value.Dict)
	if outcome.Code == 0 && (result.Get("result") == false || result.Get("success") == false) {
		outcome.Code = 1
	}
	outcome.Result = e.markReturn(ctx, outcome.Result)
	return outcome
}
