package reactions

import (
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
)

// User is who the jobs of reactions are said to come from.
const User = "Reactor"

// A reaction may run with itself among its causes so often in one chain, and so often from one root event.
const (
	MaxInChain  = 8
	MaxFromRoot = 1000
)

// ErrNoEffect is wrapped by the warning about a key that is ignored.
var ErrNoEffect = errors.New("has no effect")

// CallArgs are a reaction's arguments in the newer style, args, and in the older one.
type CallArgs struct {
	Args  *value.Dict `arg:"args"`
	Arg   []any       `arg:"arg"`
	Kwarg *value.Dict `arg:"kwarg"`
	Name  any         `arg:"name"`
	Rest  *value.Dict `arg:"**"`
	_     fn.Ignores  `arg:"order"`
}

// Job is what one call of a reaction file asks for.
type Job struct {
	Origin sls.Origin
	Spec   wire.Spec
	// Warnings name the keys that have no effect.
	Warnings []error
	// list is what the positional arguments were taken from.
	list []any
}

// Ignore warns that a key has no effect.
func (j *Job) Ignore(key, advice string) {
	j.Warnings = append(j.Warnings, j.Origin.Errorf("the key %q %w: %s", key, ErrNoEffect, advice))
}

// SetCall sets the job's function and arguments, and refuses those that the event has named and may not. Plain, which may
// be nil, holds the keywords that are written beside arg and kwarg.
func (j *Job) SetCall(chunk sls.Chunk, given CallArgs, plain *value.Dict, functions eventargs.Functions) error {
	args, inArg := fn.Args{Keywords: given.Args}, value.NewDict()
	if given.Args == nil {
		j.list = given.Arg
		args.Positional, inArg = yaml.Keywords(given.Arg)
		args.Keywords = inArg.Clone()
		args.Keywords.Update(plain)
		args.Keywords.Update(given.Kwarg)
	} else {
		if given.Arg != nil {
			j.Ignore("arg", "args takes its place")
		}
		if given.Kwarg != nil {
			j.Ignore("kwarg", "args takes its place")
		}
	}
	j.Spec.Call = wire.CallOf(chunk.Fun, args)
	return eventargs.CheckNames(&j.Spec, functions, inArg, plain, chunk.Args.Get("kwarg"), chunk.Args.Get("args"))
}

// CheckPositions refuses a list of the event's as the positional arguments, if it sets what an event may not.
func (j *Job) CheckPositions(functions eventargs.Functions, event *wire.Logged) error {
	return eventargs.CheckPositions(&j.Spec, functions, func() any {
		if eventargs.Holds(event.Data, value.NewList(j.list...)) {
			return j.Spec.Call.Args // the event gave these too, with keywords among them
		}
		return event.Data
	})
}
