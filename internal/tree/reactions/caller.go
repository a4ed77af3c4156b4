package reactions

import (
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
)

type callerArgs struct {
	Args  []any       `arg:"args"`
	Arg   []any       `arg:"arg"`
	Kwarg *value.Dict `arg:"kwarg"`
	_     fn.Ignores  `arg:"name,order"`
}

// ReadCaller reads a call of a minion's own reactor. As in Salt, its args may also list positional arguments.
//
// It is stricter than a master's reaction. An unknown key is an error, since the call must not run without one such as
// runas, and an event gives neither an argument's name nor the list of arguments, whatever the function.
func ReadCaller(chunk sls.Chunk, event *wire.Logged) (wire.Call, error) {
	if chunk.State != "caller" {
		return wire.Call{}, fmt.Errorf("%s is not a reaction that a minion can run; want caller before the function", chunk.Function())
	}
	keys, keywords := chunk.Args, chunk.Args.Dict("args")
	if keywords != nil {
		keys = keys.Clone()
		keys.Delete("args")
	}
	given, err := fn.Bind[callerArgs](fn.Args{Keywords: keys})
	if err != nil {
		return wire.Call{}, fmt.Errorf("%w; the function's arguments go under args", err)
	}
	var args fn.Args
	args.Positional, args.Keywords = yaml.Keywords(given.Arg)
	args.Keywords = args.Keywords.Clone()
	args.Keywords.Update(given.Kwarg)
	args.Keywords.Update(keywords)
	for _, item := range given.Args {
		if more, ok := item.(*value.Dict); ok {
			args.Keywords.Update(more)
		} else {
			args.Positional = append(args.Positional, item)
		}
	}
	if err := eventargs.AuthoredKeys("the argument", args.Keywords); err != nil {
		return wire.Call{}, err
	}
	for _, list := range []*value.List{value.NewList(given.Arg...), value.NewList(given.Args...)} {
		if len(list.Items) > 1 && value.Marks(list)&value.Event != 0 && eventargs.Holds(event.Data, list) {
			return wire.Call{}, errors.New("the list of arguments comes from the event; write out each argument that the event may give")
		}
	}
	return wire.CallOf(chunk.Fun, args), nil
}
