package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/minion/runtime"
)

func mergingFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("slsutil.merge", "Return one map merged into a copy of another.", slsutilMerge, fn.ReadOnly, fn.Pure),
		fn.New("slsutil.merge_all", "Return a list of maps merged in order.", slsutilMergeAll, fn.ReadOnly, fn.Pure),
		fn.New("slsutil.update", "Merge one map into another in place.", slsutilUpdate, fn.ReadOnly, fn.Pure),
		fn.New("defaults.merge", "Merge one map into another, by default in place.", defaultsMerge, fn.ReadOnly, fn.Pure),
		fn.New("defaults.update", "Fill in defaults under each key of a map.", defaultsUpdate, fn.ReadOnly, fn.Pure),
		fn.New("defaults.deepcopy", "Return a copy that shares nothing with the original.", defaultsDeepcopy, fn.ReadOnly, fn.Pure),
		fn.New("defaults.get", "Read a value from a formula's defaults.yaml or defaults.json.", defaultsGet, fn.ReadOnly),
	}
}

type mergeStrategy struct {
	Strategy   string `arg:"strategy" default:"smart" doc:"smart, recurse, overwrite, list or none."`
	Renderer   string `arg:"renderer" default:"yaml" doc:"The renderer that the smart strategy goes by."`
	MergeLists bool   `arg:"merge_lists" default:"False" doc:"Add to lists, and do not replace them."`
}

func (s mergeStrategy) merge(a, b *value.Dict) (*value.Dict, error) {
	merged := a.DeepCopy()
	switch {
	case s.Strategy == "aggregate" || s.Strategy == "smart" && strings.Contains(s.Renderer, "yamlex"):
		return nil, errors.New("Natron lacks the strategy aggregate")
	case s.Strategy == "list":
		for key, v := range a.All() {
			if other, ok := b.Lookup(key); ok {
				merged.Set(key, value.NewList(v, other))
			}
		}
	case s.Strategy == "overwrite":
		merged.Update(b)
	default:
		value.Merge(merged, b, s.MergeLists && s.Strategy != "none")
	}
	return merged, nil
}

type slsutilMergeArgs struct {
	A *value.Dict `arg:"obj_a,required" doc:"The map to start from."`
	B *value.Dict `arg:"obj_b,required" doc:"The map whose values win."`
	mergeStrategy
}

func slsutilMerge(_ context.Context, _ *runtime.Env, a slsutilMergeArgs) (*value.Dict, error) {
	return a.merge(a.A, a.B)
}

type slsutilMergeAllArgs struct {
	Maps []*value.Dict `arg:"lst,required" doc:"The maps, of which later ones win."`
	mergeStrategy
}

func slsutilMergeAll(_ context.Context, _ *runtime.Env, a slsutilMergeAllArgs) (merged *value.Dict, err error) {
	for i := 0; i < len(a.Maps) && err == nil; i++ {
		merged, err = a.merge(merged, a.Maps[i])
	}
	return merged, err
}

type slsutilUpdateArgs struct {
	Dest       *value.Dict `arg:"dest,required" doc:"The map to change."`
	Update     *value.Dict `arg:"upd,required" doc:"The map whose values win."`
	Recursive  bool        `arg:"recursive_update" default:"True" doc:"Merge the maps inside them too."`
	MergeLists bool        `arg:"merge_lists" default:"False" doc:"Add to lists, and do not replace them."`
}

var errMergeIntoNone = errors.New("None cannot be changed in place")

func slsutilUpdate(_ context.Context, _ *runtime.Env, a slsutilUpdateArgs) (*value.Dict, error) {
	if a.Dest == nil {
		return nil, errMergeIntoNone
	}
	// The copy is for an update that holds the map it changes.
	update := a.Update.DeepCopy()
	if a.Recursive {
		value.Merge(a.Dest, update, a.MergeLists)
	} else {
		a.Dest.Update(update)
	}
	return a.Dest, nil
}

type mergePlacement struct {
	InPlace     bool `arg:"in_place" default:"True" doc:"Change dest itself, and not a copy."`
	ConvertNone bool `arg:"convert_none" default:"True" doc:"Take None as an empty map."`
}

// target returns the map to change.
func (p mergePlacement) target(dest, other *value.Dict) (*value.Dict, error) {
	switch {
	case !p.ConvertNone && (dest == nil || other == nil):
		return nil, errors.New("None is not a map")
	case !p.InPlace:
		return dest.DeepCopy(), nil
	case dest == nil:
		return nil, errMergeIntoNone
	}
	return dest, nil
}

type defaultsMergeArgs struct {
	Dest       *value.Dict `arg:"dest" doc:"The map to change."`
	Source     *value.Dict `arg:"src" doc:"The map whose values win."`
	MergeLists bool        `arg:"merge_lists" default:"False" doc:"Add to lists, and do not replace them."`
	mergePlacement
}

func defaultsMerge(_ context.Context, _ *runtime.Env, a defaultsMergeArgs) (*value.Dict, error) {
	dest, err := a.target(a.Dest, a.Source)
	if err == nil {
		value.Merge(dest, a.Source.DeepCopy(), a.MergeLists)
	}
	return dest, err
}

type defaultsUpdateArgs struct {
	Dest       *value.Dict `arg:"dest" doc:"A map of maps."`
	Defaults   *value.Dict `arg:"defaults" doc:"What each of them has unless it says otherwise."`
	MergeLists bool        `arg:"merge_lists" default:"True" doc:"Add to lists, and do not replace them."`
	mergePlacement
}

func defaultsUpdate(_ context.Context, _ *runtime.Env, a defaultsUpdateArgs) (*value.Dict, error) {
	const maxResult = 64 << 20
	if value.Weight(a.Defaults, maxResult)*a.Dest.Len() > maxResult {
		return nil, errors.New("the result would be larger than 64 MiB")
	}
	dest, err := a.target(a.Dest, a.Defaults)
	defaults := a.Defaults.DeepCopy()
	for name, v := range dest.All() {
		own, ok := v.(*value.Dict)
		if !ok && (v != nil || !a.ConvertNone) {
			return nil, fmt.Errorf("%s holds a %s, want a map", value.Show(name), value.TypeName(v))
		}
		filled := defaults.DeepCopy()
		value.Merge(filled, own, a.MergeLists)
		dest.Set(name, filled)
	}
	return dest, err
}

type deepcopyArgs struct {
	Source any `arg:"source" doc:"What to copy."`
}

func defaultsDeepcopy(_ context.Context, _ *runtime.Env, a deepcopyArgs) (any, error) {
	return value.Copy(a.Source), nil
}

type defaultsGetArgs struct {
	Key     string `arg:"key,required" doc:"The formula's folder, and then a path in its defaults, as in ntp:servers."`
	Default any    `arg:"default" default:"''" doc:"What to return if the key is not there."`
}

func defaultsGet(ctx context.Context, env *runtime.Env, a defaultsGetArgs) (any, error) {
	formula, key, _ := strings.Cut(a.Key, ":")
	name, parse := formula+"/defaults.yaml", yaml.Parse
	data, err := env.Files.Read(ctx, env.Saltenv, name)
	if errors.Is(err, fs.ErrNotExist) {
		name, parse = formula+"/defaults.json", yaml.ParseJSON
		data, err = env.Files.Read(ctx, env.Saltenv, name)
	}
	var defaults any
	if err == nil {
		defaults, err = parse(name, source.Decode(data))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if key == "" {
		return defaults, nil
	}
	if v, ok := value.Traverse(defaults, key, ":"); ok {
		return v, nil
	}
	return a.Default, nil
}
