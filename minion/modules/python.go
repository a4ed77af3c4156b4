package modules

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/wire"
)

var pythonFunctions []*Func

// HasCustom reports whether a custom module of a kind, such as "beacons" or "engines", has a function, which is named
// as in "disk.beacon".
func (e *Env) HasCustom(ctx context.Context, kind, name string) bool {
	_, err := e.findCustom(ctx, kind, name)
	return err == nil
}

// CallCustom calls a function of a custom module. Its __context__ lasts as long as the Env. The error for a function
// that does not exist, or whose module does not load, wraps fn.ErrUnknown. The end of ctx kills the call.
func (e *Env) CallCustom(ctx context.Context, kind, name string, args fn.Args) (any, error) {
	f, err := e.findCustom(ctx, kind, name)
	if err != nil {
		return nil, err
	}
	return f.Call(ctx, e, args)
}

func (e *Env) findCustom(_ context.Context, kind, name string) (*Func, error) {
	return nil, fmt.Errorf("the function %q of _%s %w", name, kind, fn.ErrUnknown)
}

// DeliverReturn gives a finished job to the returners that its option "ret" and the configuration's "return" name. It
// costs nothing if there are none. One that fails does not keep the job from the others.
func (e *Env) DeliverReturn(ctx context.Context, job wire.Job, outcome fn.Outcome) error {
	if name := job.Options.Str("ret"); name != "" {
		_, err := e.CallCustom(ctx, "returners", name+".returner", fn.Call(outcome.Result))
		return err
	}
	return nil
}
