package modules

import (
	"context"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/minion/runtime"
)

func configFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("config.get", "Look a path up in the configuration, then in the grains, then in the pillar.", configGet, fn.ReadOnly, fn.Pure),
		fn.New("config.option", "Look a top key up in the configuration, then in the grains, then in the pillar.", configOption, fn.ReadOnly, fn.Pure),
		fn.New("config.merge", "Join what the configuration and the pillar have under a top key.", configMerge, fn.ReadOnly, fn.Pure),
		fn.New("config.items", "Return the configuration.", configItems, fn.ReadOnly, fn.Pure),
	}
}

type configGetArgs struct {
	Key       string `arg:"key,required" doc:"Path of the value, such as app:port."`
	Default   any    `arg:"default" default:"''" doc:"What to return if it is nowhere."`
	Delimiter string `arg:"delimiter" default:":" doc:"What separates the steps of the path."`
	Merge     string `arg:"merge" doc:"recurse or overwrite merges all the places first."`
	runtime.ConfigOmissions
}

func configGet(ctx context.Context, env *runtime.Env, a configGetArgs) (any, error) {
	result := a.Default
	take := func(place *value.Dict) bool {
		v, ok := value.Traverse(place, a.Key, a.Delimiter)
		if ok {
			result = v
		}
		return ok
	}
	if a.Merge == "" {
		if err := a.Search(ctx, env, take); err != nil {
			return nil, err
		}
	} else {
		places, err := a.Places(ctx, env)
		if err != nil {
			return nil, err
		}
		first, _, _ := strings.Cut(a.Key, a.Delimiter)
		merged, merging := value.NewDict(), pillar.Merging{Strategy: a.Merge, Lists: value.Truth(env.Config.Opts.Get("pillar_merge_lists"))}
		for _, place := range slices.Backward(places) {
			merging.Merge(merged, runtime.Pick(place, value.Tuple{first}))
		}
		take(merged)
	}
	if isSDB(result) {
		return sdb(ctx, env, "get", result)
	}
	return result, nil
}

type configOptionArgs struct {
	Key      string `arg:"value,required" doc:"The top key."`
	Default  any    `arg:"default" doc:"What to return if it is nowhere, in place of empty text."`
	OmitAll  bool   `arg:"omit_all,keyword" doc:"Look nowhere."`
	Wildcard bool   `arg:"wildcard,keyword" doc:"The key is a glob, and the result a map of all that match."`
	runtime.ConfigOmissions
}

func configOption(ctx context.Context, env *runtime.Env, a configOptionArgs) (any, error) {
	if a.OmitAll {
		a.ConfigOmissions = runtime.ConfigOmissions{Opts: true, Grains: true, Pillar: true, Master: true}
	}
	found := value.NewDict()
	err := a.Search(ctx, env, func(place *value.Dict) bool {
		for _, e := range place.Entries() {
			if key := value.Str(e.Key); !found.Has(e.Key) && (key == a.Key || a.Wildcard && glob.Match(a.Key, key)) {
				found.Put(e)
			}
		}
		return !a.Wildcard && found.Len() > 0
	})
	switch {
	case found.Len() == 0 && a.Default != nil:
		return a.Default, err
	case a.Wildcard:
		return found, err
	case found.Len() == 0:
		return "", err
	case err == nil && isSDB(found.Entries()[0].Value):
		return sdb(ctx, env, "get", found.Entries()[0].Value)
	}
	return found.Entries()[0].Value, err
}

type configMergeArgs struct {
	Key     string `arg:"value,required" doc:"The top key."`
	Default any    `arg:"default" default:"''" doc:"What to return if it is nowhere."`
	runtime.ConfigOmissions
}

// configMerge joins lists, and maps by their top keys. Otherwise the first value stands.
func configMerge(ctx context.Context, env *runtime.Env, a configMergeArgs) (any, error) {
	a.Grains = true
	places, err := a.Places(ctx, env)
	var result any
	for _, place := range places {
		switch next := place.Get(a.Key); sofar := result.(type) {
		case nil:
			result = next
		case *value.Dict:
			joined := place.Dict(a.Key).Clone()
			joined.Update(sofar)
			result = joined
		case *value.List:
			more, _ := value.Items(next)
			result = value.NewList(slices.Concat(sofar.Items, more)...)
		}
	}
	if result == nil {
		result = a.Default
	}
	return result, err
}

func configItems(_ context.Context, env *runtime.Env, _ none) (*value.Dict, error) {
	return env.Config.Opts, nil
}
