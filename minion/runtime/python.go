package runtime

import (
	"cmp"
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
)

// PythonScope returns what Python code sees when it is called in this environment.
func (e *Env) PythonScope() *python.Scope {
	return &python.Scope{
		// A state run has already weighed the configuration's test against its own.
		Session: e.session, Test: e.Test || !e.pillar.strict && value.Truth(e.Config.Opts.Get("test")),
		Globals: value.NewDict("__env__", e.Saltenv, "__jid__", e.JID, "__user__", e.User),
		Data:    e.pythonData, Builtin: e.pythonTable,
	}
}

func (e *Env) pythonData(ctx context.Context, name string) (*value.Dict, error) {
	switch name {
	case "grains":
		return e.Grains.Get(), nil
	case "pillar":
		return e.LoadPillar(ctx)
	}
	return cmp.Or(e.opts, e.Config.Opts), nil
}

func (e *Env) pythonTable(kind string) *python.Table {
	switch {
	case kind == "modules":
		return python.TableOf(e.Functions, e.call)
	case kind == "modules_for_salt":
		return python.TableOf(e.Functions, e.callForSalt)
	case kind == "host":
		return python.TableOf(saltPackageFunctions(), e.call)
	case e.MasterTables != nil:
		return e.MasterTables(e, kind)
	}
	return nil
}

// ReloadModules has the next call read the custom modules afresh.
func (e *Env) ReloadModules() { e.Python.Reload(e.session) }

// AllFunctions returns the built-in functions and the custom ones.
func (e *Env) AllFunctions(ctx context.Context) fn.Table[*Env] {
	all := fn.Table[*Env]{}
	for _, f := range e.Python.Functions(ctx, e.PythonScope(), "modules") {
		all[f.Name] = declareCustom(f)
	}
	for name, f := range e.Functions {
		all[name] = cmp.Or(all[name], f)
	}
	return all
}

func declareCustom(f *python.Function) *Func {
	return python.Declare(f, func(ctx context.Context, e *Env, args fn.Args) (any, error) {
		if e.jobFun == f.Name && f.Takes("**") {
			args = args.With("__pub_fun", f.Name, "__pub_jid", e.JID, "__pub_user", e.User)
		}
		return f.Call(ctx, e.PythonScope(), args)
	})
}

// FindSalt returns Salt's execution function of a name, even if the site or Natron has one. If there is none, the error
// wraps fn.ErrUnknown and says why.
func (e *Env) FindSalt(ctx context.Context, name string) (*Func, error) {
	return e.functions(ctx).Salt.Find(name)
}

// HasCustom reports whether a custom module of a kind, such as "beacons" or "engines", has a function, which is named
// as in "disk.beacon".
func (e *Env) HasCustom(ctx context.Context, kind, name string) bool {
	return e.CheckCustom(ctx, kind, name) == nil
}

// CallCustom calls a function of a custom module. Its __context__ lasts as long as the Env. The error for a function
// that does not exist, or whose module does not load, wraps fn.ErrUnknown. The end of ctx kills the call.
func (e *Env) CallCustom(ctx context.Context, kind, name string, args fn.Args) (_ any, err error) {
	defer panics.Recover(&err)
	if kind == "engines" { // one would hold its slot for ever
		ctx = slots.Reserved(ctx)
	}
	f, err := e.FindPython(ctx, kind, name)
	if err != nil {
		return nil, err
	}
	return declareCustom(f).Call(ctx, e, args)
}

// CallOnce is CallCustom with a __context__ that ends with the call, and with some more entries in __opts__.
func (e *Env) CallOnce(ctx context.Context, kind, name string, args fn.Args, opts *value.Dict) (any, error) {
	env := *e
	env.session, env.opts = &python.Session{}, e.Config.Opts.Clone()
	defer env.session.End()
	env.opts.Update(opts)
	return env.CallCustom(ctx, kind, name, args)
}
