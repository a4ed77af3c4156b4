package modules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

func grainsFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("grains.items", "Return all grains.", grainsItems, fn.ReadOnly, fn.Pure),
		fn.New("grains.ls", "Return the names of all grains.", grainsList, fn.ReadOnly),
		fn.New("grains.get", "Return one grain, or a default.", grainsGet, fn.ReadOnly, fn.Pure),
		fn.New("grains.item", "Return some grains by name.", grainsItem, fn.ReadOnly, fn.Pure),
		fn.New("grains.has_value", "Report whether a grain is set and not empty.", grainsHasValue, fn.ReadOnly, fn.Pure),
		fn.New("grains.equals", "Report whether a grain has a value.", grainsEquals, fn.ReadOnly, fn.Pure),
		fn.New("grains.filter_by", "Choose an entry of a table by a grain.", grainsFilterBy, fn.ReadOnly, fn.Pure),
		fn.New("grains.setval", "Set a grain in the grains file.", grainsSetval, fn.Repeatable),
		fn.New("grains.setvals", "Set several grains in the grains file.", grainsSetvals, fn.Repeatable),
		fn.New("grains.set", "Set a grain by its path.", grainsSet, fn.Repeatable),
		fn.New("grains.append", "Add to a grain that is a list.", grainsAppend, fn.Repeatable),
		fn.New("grains.remove", "Take from a grain that is a list.", grainsRemove, fn.Repeatable),
		fn.New("grains.delval", "Set a grain to None, or remove it.", grainsDelval, fn.Repeatable),
		fn.New("grains.delkey", "Remove a grain from the grains file.", grainsDelkey, fn.Repeatable),
		fn.New("saltutil.refresh_grains", "Gather the grains again, and tell the master.", refreshGrains, fn.Repeatable, fn.InDaemon),
	}
}

func grainsItems(_ context.Context, env *runtime.Env, _ struct {
	_ fn.Lacks `arg:"sanitize"`
}) (*value.Dict, error) {
	return env.Grains.Get(), nil
}

func grainsList(_ context.Context, env *runtime.Env, _ none) ([]any, error) {
	var names []any
	for _, e := range env.Grains.Get().Sorted() {
		names = append(names, e.Key)
	}
	return names, nil
}

type lookupArgs struct {
	Key       string     `arg:"key,required" doc:"Path of the value, such as site:rack."`
	Default   any        `arg:"default" default:"''" doc:"What to return if there is none."`
	Delimiter string     `arg:"delimiter" default:":" doc:"What separates the steps of the path."`
	_         fn.Ignores `arg:"ordered"`
}

func lookup(in *value.Dict, key, delimiter string, fallback any) any {
	if v, ok := value.Traverse(in, key, delimiter); ok {
		return v
	}
	return fallback
}

func grainsGet(_ context.Context, env *runtime.Env, a lookupArgs) (any, error) {
	return lookup(env.Grains.Get(), a.Key, a.Delimiter, a.Default), nil
}

type itemArgs struct {
	Keys      []any  `arg:"*" doc:"Paths of the values."`
	Default   any    `arg:"default" default:"''" doc:"What stands for a value that is not there."`
	Delimiter string `arg:"delimiter" default:":" doc:"What separates the steps of a path."`
}

func (a itemArgs) from(all *value.Dict) *value.Dict {
	picked := value.NewDict()
	for _, key := range a.Keys {
		picked.Set(key, lookup(all, value.Str(key), a.Delimiter, a.Default))
	}
	return picked
}

func grainsItem(_ context.Context, env *runtime.Env, a itemArgs) (*value.Dict, error) {
	return a.from(env.Grains.Get()), nil
}

type keyArgs struct {
	Key string `arg:"key,required" doc:"Path of the grain."`
}

func grainsHasValue(_ context.Context, env *runtime.Env, a keyArgs) (bool, error) {
	return value.Truth(lookup(env.Grains.Get(), a.Key, ":", nil)), nil
}

type equalsArgs struct {
	keyArgs
	Value any `arg:"value,required" doc:"What to compare it with, as text."`
}

func grainsEquals(_ context.Context, env *runtime.Env, a equalsArgs) (bool, error) {
	return value.Str(lookup(env.Grains.Get(), a.Key, ":", "")) == value.Str(a.Value), nil
}

type filterByArgs struct {
	Table   *value.Dict `arg:"lookup_dict,required" doc:"Entries by the grain's value, which may be globs."`
	Grain   string      `arg:"grain" default:"os_family" doc:"Path of the grain."`
	Merge   any         `arg:"merge" doc:"A map to merge over the entry."`
	Default any         `arg:"default" default:"default" doc:"The entry to take if none matches."`
	Base    any         `arg:"base" doc:"An entry to merge the chosen one over."`
}

func grainsFilterBy(_ context.Context, env *runtime.Env, a filterByArgs) (any, error) {
	return a.choose(lookup(env.Grains.Get(), a.Grain, ":", value.NewList()))
}

func (a filterByArgs) choose(by any) (any, error) {
	candidates, ok := value.Items(by)
	if !ok {
		candidates = []any{by}
	}
	var chosen any
	for i := 0; i < len(candidates) && chosen == nil; i++ {
		entries := a.Table.Entries()
		if j := slices.IndexFunc(entries, func(e value.Entry) bool { return glob.Match(value.Str(e.Key), value.Str(candidates[i])) }); j >= 0 {
			chosen = entries[j].Value
		}
	}
	if chosen == nil {
		chosen = a.Table.Get(a.Default)
	}
	layers := []any{chosen}
	base := a.Table.Get(a.Base)
	if a.Base != nil {
		layers = []any{base, chosen}
	}
	if value.Truth(a.Merge) {
		layers = append(layers, a.Merge)
	}
	layers = slices.DeleteFunc(layers, func(v any) bool { return v == nil })
	if len(layers) <= 1 {
		return append(layers, nil)[0], nil
	}
	merged := value.NewDict()
	for _, layer := range layers {
		d, ok := layer.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("only maps can be merged, and %s is a %s", value.Show(layer), value.TypeName(layer))
		}
		value.Merge(merged, d, false)
	}
	return merged, nil
}

// EditGrains changes the grains file. The master has the new grains before the job's return.
func EditGrains(ctx context.Context, env *runtime.Env, set *value.Dict, remove ...string) error {
	if err := env.Grains.Edit(set, remove...); err != nil {
		return err
	}
	_, err := env.Call(ctx, "saltutil.refresh_grains", fn.Args{})
	return err
}

func refreshGrains(ctx context.Context, env *runtime.Env, a refreshGrainsArgs) (bool, error) {
	if err := env.Grains.Refresh(); err != nil {
		return false, err
	}
	if a.RefreshPillar {
		env.FollowGrains(ctx)
	}
	if env.Jobs == nil || env.Send == nil {
		return true, nil
	}
	return true, env.Send(ctx, wire.Item{Grains: env.Grains.Get()})
}

type setvalArgs struct {
	Key string `arg:"key,required" doc:"Name of the grain."`
	Val any    `arg:"val,required" doc:"Its new value."`
	removalArgs
}

type removalArgs struct {
	Destructive bool       `arg:"destructive" doc:"Remove a grain that is set to None."`
	_           fn.Ignores `arg:"refresh_pillar"`
}

func grainsSetval(ctx context.Context, env *runtime.Env, a setvalArgs) (*value.Dict, error) {
	return grainsSetvals(ctx, env, setvalsArgs{value.NewDict(a.Key, a.Val), a.removalArgs})
}

type setvalsArgs struct {
	Grains *value.Dict `arg:"grains,required" doc:"New values by name."`
	removalArgs
}

func grainsSetvals(ctx context.Context, env *runtime.Env, a setvalsArgs) (*value.Dict, error) {
	var remove []string
	for key, v := range a.Grains.All() {
		if v == nil && a.Destructive {
			remove = append(remove, value.Str(key))
		}
	}
	return a.Grains, EditGrains(ctx, env, a.Grains, remove...)
}

type setArgs struct {
	Key         string `arg:"key,required" doc:"Path of the grain."`
	Val         any    `arg:"val" default:"''" doc:"Its new value."`
	Force       bool   `arg:"force" doc:"Replace a list or a map, or put one in place of a plain value."`
	Destructive bool   `arg:"destructive" doc:"Remove a grain that is set to None."`
	Delimiter   string `arg:"delimiter" default:":" doc:"What separates the steps of the path."`
}

func grainsSet(ctx context.Context, env *runtime.Env, a setArgs) (*value.Dict, error) {
	answer := func(ok bool, comment string, changes *value.Dict) *value.Dict {
		return value.NewDict("comment", comment, "changes", changes, "result", ok)
	}
	old, exists := value.Traverse(env.Grains.Get(), a.Key, a.Delimiter)
	remove := a.Val == nil && a.Destructive
	switch {
	case exists && value.Equal(old, a.Val) && !remove, !exists && remove:
		return answer(true, "Grain is already set", nil), nil
	case exists && old != nil && !a.Force && (value.Depth(old) > 0 || value.Depth(a.Val) > 0):
		return answer(false, fmt.Sprintf("%s exists, and a list or map is involved; use force=True to replace it", a.Key), nil), nil
	}
	path := strings.SplitN(a.Key, a.Delimiter, value.MaxDepth+1)
	if len(path) > value.MaxDepth {
		return nil, fmt.Errorf("the key has more than %d steps", value.MaxDepth)
	}
	top := value.NewDict(path[0], value.Copy(env.Grains.Get().Get(path[0])))
	parent := top
	for _, step := range path[:len(path)-1] {
		if parent.Dict(step) == nil {
			if parent.Get(step) != nil && !a.Force {
				return answer(false, fmt.Sprintf("%s is not a map; use force=True to replace it", step), nil), nil
			}
			parent.Set(step, value.NewDict())
		}
		parent = parent.Dict(step)
	}
	parent.Set(path[len(path)-1], a.Val)
	if remove && parent != top {
		parent.Delete(path[len(path)-1])
	}
	changes, err := grainsSetvals(ctx, env, setvalsArgs{top, removalArgs{Destructive: remove}})
	return answer(true, "", changes), err
}

type memberArgs struct {
	Key       string `arg:"key,required" doc:"Path of the grain."`
	Val       any    `arg:"val,required" doc:"The item."`
	Convert   bool   `arg:"convert" doc:"Make a list of a grain that is not one."`
	Delimiter string `arg:"delimiter" default:":" doc:"What separates the steps of the path."`
}

func (a memberArgs) edit(ctx context.Context, env *runtime.Env, change func([]any) []any) (any, error) {
	old := lookup(env.Grains.Get(), a.Key, a.Delimiter, nil)
	items, ok := value.Items(old)
	if !ok && old != nil {
		items = []any{old}
		if !a.Convert {
			return nil, errors.New("the grain " + a.Key + " is not a list")
		}
	}
	list := value.NewList(change(slices.Clone(items))...)
	_, err := grainsSet(ctx, env, setArgs{Key: a.Key, Val: list, Force: true, Delimiter: a.Delimiter})
	top, _, _ := strings.Cut(a.Key, a.Delimiter)
	return value.NewDict(top, env.Grains.Get().Get(top)), err
}

func grainsAppend(ctx context.Context, env *runtime.Env, a memberArgs) (any, error) {
	more, ok := value.Items(a.Val)
	if !ok {
		more = []any{a.Val}
	}
	return a.edit(ctx, env, func(items []any) []any {
		for _, item := range more {
			if !value.Contains(items, item) {
				items = append(items, item)
			}
		}
		return items
	})
}

func grainsRemove(ctx context.Context, env *runtime.Env, a memberArgs) (any, error) {
	return a.edit(ctx, env, func(items []any) []any {
		return slices.DeleteFunc(items, func(item any) bool { return value.Equal(item, a.Val) })
	})
}

type delvalArgs struct {
	keyArgs
	Destructive bool `arg:"destructive" doc:"Remove the key too."`
	Force       bool `arg:"force" doc:"Also if it is a list or a map."`
}

func grainsDelval(ctx context.Context, env *runtime.Env, a delvalArgs) (*value.Dict, error) {
	return grainsSet(ctx, env, setArgs{Key: a.Key, Force: a.Force, Destructive: a.Destructive, Delimiter: ":"})
}

type delkeyArgs struct {
	keyArgs
	Force bool `arg:"force" doc:"Also if it is a list or a map."`
}

func grainsDelkey(ctx context.Context, env *runtime.Env, a delkeyArgs) (*value.Dict, error) {
	return grainsDelval(ctx, env, delvalArgs{a.keyArgs, true, a.Force})
}

type refreshGrainsArgs struct {
	RefreshPillar bool       `arg:"refresh_pillar" default:"True" doc:"Compile the pillar again too."`
	_             fn.Ignores `arg:"clean_pillar_cache"`
}
