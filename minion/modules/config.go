package modules

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
)

var configFunctions = []*Func{
	fn.New("config.get", "Look a key up in the configuration, and then in the grains.", configGet, fn.ReadOnly),
}

type configGetArgs struct {
	Key       string `arg:"key,required" doc:"Path of the value, such as app:port."`
	Default   any    `arg:"default" default:"''" doc:"What to return if it is nowhere."`
	Delimiter string `arg:"delimiter" default:":" doc:"What separates the steps of the path."`
}

func configGet(_ context.Context, env *Env, a configGetArgs) (any, error) {
	for _, place := range []*value.Dict{env.Config.Opts, env.Grains.Get()} {
		if v, ok := value.Traverse(place, a.Key, a.Delimiter); ok {
			return v, nil
		}
	}
	return a.Default, nil
}
