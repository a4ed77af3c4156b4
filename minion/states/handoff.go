package states

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/minion/runtime"
)

func (e *Env) handoff() runtime.Handoff[*Env] {
	loader := runtime.Loader[*Env]{Python: e.Python, Kind: "states", Scope: e.pythonScope, Declare: declareCustom}
	return runtime.Handoff[*Env]{Loader: loader, BuiltIn: Builtin(), Machine: e.Machine}
}

// choose returns the state that is to run in place of f, which may be Salt's, and its own arguments.
func (e *Env) choose(ctx context.Context, f *Func, args fn.Args) (*Func, fn.Args, error) {
	if !e.Python.HasSalt() {
		return f, args, nil
	}
	chosen, err := e.handoff().Choose(ctx, f, args)
	if err != nil || chosen == f {
		return f, args, err
	}
	// The two may declare different ones of the engine's arguments. The slots in f's have been filled.
	own := ownArguments(chosen, e.Chunk.Args)
	for _, entry := range args.Keywords.Entries() {
		if own.Has(entry.Key) {
			own.Put(entry)
		}
	}
	return chosen, fn.Args{Keywords: own, Warn: func(string) {}}, nil // the choice has warned of the unknown ones
}
