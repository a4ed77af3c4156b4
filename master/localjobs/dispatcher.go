package localjobs

import (
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

// Dispatcher is what the reactor and runs start jobs through.
type Dispatcher struct {
	*jobs.Service
	master *runners.Master
}

// NewDispatcher returns one for a master. If that has no job service, it can only check calls.
func NewDispatcher(master *runners.Master) Dispatcher { return Dispatcher{master.Jobs, master} }

// Check refuses a call of a master's function that does not bind, and event text in a minion's command line. A
// minion may have functions of its own, so anything else about its jobs is for it to check.
func (d Dispatcher) Check(spec wire.Spec) error {
	args := spec.Call.Arguments()
	if spec.Kind != wire.Local {
		if d.master.MayBeCustom(spec.Kind, spec.Call.Fun) {
			return nil
		}
		f, err := d.master.Functions[spec.Kind].Find(spec.Call.Fun)
		if err != nil {
			return err
		}
		return f.Check(args)
	}
	if f := d.master.Host.Functions[spec.Call.Fun]; f != nil {
		if err := f.Check(args); errors.Is(err, fn.ErrUnquoted) {
			return err
		}
	}
	return nil
}

// Params returns the parameters of a built-in function, and nil for any other.
func (d Dispatcher) Params(kind wire.Kind, name string) []fn.Param {
	if f := d.master.Host.Functions[name]; f != nil && kind == wire.Local {
		return f.Params()
	} else if f := d.master.Functions[kind][name]; f != nil {
		return f.Params()
	}
	return nil
}

// Binder returns what binds arguments to a built-in function. What may be a custom one takes any.
func (d Dispatcher) Binder(kind wire.Kind, name string) (func(fn.Args) error, error) {
	if d.master.MayBeCustom(kind, name) {
		return func(fn.Args) error { return nil }, nil
	}
	if kind == wire.Local {
		f, err := d.master.Host.Functions.Find(name)
		return f.Check, err
	}
	f, err := d.master.Functions[kind].Find(name)
	return f.Check, err
}
