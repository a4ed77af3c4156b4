package reactor

import (
	"cmp"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/sls"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/internal/yaml"
)

// user is who the jobs of reactions are said to come from.
const user = "Reactor"

// callArgs are a reaction's arguments in the newer style, args, and in the older one.
type callArgs struct {
	Args  *value.Dict `arg:"args"`
	Arg   []any       `arg:"arg"`
	Kwarg *value.Dict `arg:"kwarg"`
	Rest  *value.Dict `arg:"**"`
	_     fn.Ignores  `arg:"order"`
}

type localArgs struct {
	Target     any           `arg:"tgt,required"`
	TargetType string        `arg:"tgt_type"`
	ExprForm   string        `arg:"expr_form"`
	TTL        time.Duration `arg:"ttl"`
	Batch      string        `arg:"batch"`
	Subset     int           `arg:"subset"`
	callArgs
}

func specOf(chunk sls.Chunk) (wire.Spec, error) {
	given := chunk.Args.Clone()
	if given.Get("name") == chunk.ID.V {
		given.Delete("name")
	}
	switch chunk.State {
	case "local", "cmd":
		a, err := fn.Bind[localArgs](fn.Args{Keywords: given})
		return wire.Spec{
			Kind: wire.Local, Call: a.call(chunk.Fun, nil), User: user,
			Target: value.Box{V: a.Target}, TargetType: cmp.Or(a.TargetType, a.ExprForm), TTL: a.TTL, Batch: a.Batch, Subset: a.Subset,
		}, err
	case "runner", "wheel":
		a, err := fn.Bind[callArgs](fn.Args{Keywords: given})
		return wire.Spec{Kind: wire.Kind(chunk.State), Call: a.call(chunk.Fun, a.Rest), User: user}, err
	}
	return wire.Spec{}, fmt.Errorf("%s is not a reaction; want local, runner or wheel before the function", chunk.Function())
}

func (a callArgs) call(fun string, plain *value.Dict) wire.Call {
	if a.Args != nil {
		return wire.CallOf(fun, fn.Args{Keywords: a.Args})
	}
	positional, keywords := yaml.Keywords(a.Arg)
	keywords.Update(plain)
	keywords.Update(a.Kwarg)
	return wire.CallOf(fun, fn.Args{Positional: positional, Keywords: keywords})
}
