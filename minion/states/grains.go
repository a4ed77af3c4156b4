package states

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/sls"
)

func grainsStates() []*Func {
	return []*Func{
		New("grains.exists", "Fail unless a grain is set.", grainsExists, fn.Repeatable),
		New("grains.present", "Set a grain.", grainsPresent, fn.Repeatable),
		New("grains.absent", "Set a grain to None, or remove it.", grainsAbsent, fn.Repeatable),
		New("grains.list_present", "Have items in a grain that is a list.", grainsListPresent, fn.Repeatable),
		New("grains.list_absent", "Keep items out of a grain that is a list.", grainsListAbsent, fn.Repeatable),
		New("grains.append", "Add an item to a grain that exists.", grainsAppend, fn.Repeatable),
	}
}

// grainPath names a grain.
type grainPath struct {
	Name      string `arg:"name,required" doc:"Path of the grain."`
	Delimiter string `arg:"delimiter,keyword" default:":" doc:"What separates the steps of the path."`
}

func (g grainPath) lookup(env *Env) (any, bool) {
	return value.Traverse(env.Grains.Get(), g.Name, g.Delimiter)
}

func (g grainPath) subject() string { return "The grain " + g.Name }

func (g grainPath) unchanged() Plan { return Unchanged(g.subject() + " is as it should be.") }

// set returns the plan that gives the grain a value. Its report has the changes that done makes of the whole top-level
// grain, or if done is nil those that were planned.
func (g grainPath) set(env *Env, args fn.Args, planned *value.Dict, done func(top *value.Dict) *value.Dict) Plan {
	return Plan{
		Report: Report{Changes: planned, Comment: g.subject() + " is to be changed."},
		Apply: func(ctx context.Context) (Report, error) {
			result, err := env.Call(ctx, "grains.set", args.With("key", g.Name, "delimiter", g.Delimiter))
			answer, _ := result.(*value.Dict)
			if err == nil && answer.Get("result") == false {
				err = errors.New(answer.Str("comment"))
			}
			if err != nil {
				return Report{}, err
			}
			report := Report{Changes: planned, Comment: g.subject() + " was changed."}
			if done != nil {
				top, _, _ := strings.Cut(g.Name, g.Delimiter)
				report.Changes = done(value.NewDict(top, env.Grains.Get().Get(top)))
			}
			return report, nil
		},
	}
}

func grainsExists(_ context.Context, env *Env, a grainPath) (Plan, error) {
	if _, exists := a.lookup(env); !exists {
		return Plan{}, fmt.Errorf("there is no grain %s", a.Name)
	}
	return Unchanged(a.subject() + " exists."), nil
}

type grainValueArgs struct {
	grainPath
	Value any `arg:"value,required" doc:"The value, or for a list the item or items."`
}

type grainsPresentArgs struct {
	grainValueArgs
	Force bool `arg:"force" doc:"Replace a list or a map, or put one in place of a plain value."`
}

var errGrainNeedsForce = errors.New("the grain exists, and a list or map is involved; use force: True to replace it")

func grainsPresent(_ context.Context, env *Env, a grainsPresentArgs) (Plan, error) {
	old, exists := a.lookup(env)
	planned := value.NewDict("new", a.Name)
	switch {
	case exists && value.Equal(old, a.Value):
		return a.unchanged(), nil
	case old != nil && !a.Force && value.Depth(old)+value.Depth(a.Value) > 0:
		return Plan{}, errGrainNeedsForce
	case exists:
		planned = value.NewDict("changed", value.NewDict(a.Name, a.Value))
	}
	return a.set(env, fn.Args{}.With("val", a.Value, "force", a.Force), planned, func(top *value.Dict) *value.Dict { return top }), nil
}

type grainsAbsentArgs struct {
	grainPath
	Destructive bool `arg:"destructive" doc:"Remove the key too."`
	Force       bool `arg:"force" doc:"Also if it is a list or a map."`
}

func grainsAbsent(_ context.Context, env *Env, a grainsAbsentArgs) (Plan, error) {
	old, exists := a.lookup(env)
	changes := value.NewDict("grain", a.Name, "value", nil)
	switch {
	case !exists || old == nil && !a.Destructive:
		return a.unchanged(), nil
	case !a.Force && value.Depth(old) > 0:
		return Plan{}, errGrainNeedsForce
	case a.Destructive:
		changes = value.NewDict("deleted", a.Name)
	}
	return a.set(env, fn.Args{}.With("val", nil, "force", a.Force, "destructive", a.Destructive), changes, nil), nil
}

// items returns a copy of the grain's list, which is empty if it is not set.
func (g grainPath) items(env *Env) ([]any, error) {
	old, _ := g.lookup(env)
	items, ok := value.Items(old)
	if !ok && value.Truth(old) {
		return nil, fmt.Errorf("the grain %s is a %s, want a list", g.Name, value.TypeName(old))
	}
	return slices.Clone(items), nil
}

func listOf(items []any) fn.Args {
	return fn.Args{}.With("val", value.NewList(items...), "force", true)
}

func grainsListPresent(_ context.Context, env *Env, a grainValueArgs) (Plan, error) {
	items, err := a.items(env)
	had := len(items)
	for _, item := range sls.Listed(a.Value) {
		if !value.Contains(items, item) {
			items = append(items, item)
		}
	}
	if err != nil || len(items) == had {
		return a.unchanged(), err
	}
	return a.set(env, listOf(items), value.NewDict("new", value.NewList(items...)), func(top *value.Dict) *value.Dict {
		return value.NewDict("new", top)
	}), nil
}

func grainsListAbsent(_ context.Context, env *Env, a grainValueArgs) (Plan, error) {
	items, err := a.items(env)
	deleted := slices.DeleteFunc(slices.Clone(sls.Listed(a.Value)), func(item any) bool { return !value.Contains(items, item) })
	if err != nil || len(deleted) == 0 {
		return a.unchanged(), err
	}
	items = slices.DeleteFunc(items, func(item any) bool { return value.Contains(deleted, item) })
	return a.set(env, listOf(items), value.NewDict("deleted", value.NewList(deleted...)), nil), nil
}

type grainsAppendArgs struct {
	grainValueArgs
	Convert bool `arg:"convert" doc:"Make a list of a grain that is not one."`
}

func grainsAppend(ctx context.Context, env *Env, a grainsAppendArgs) (Plan, error) {
	if _, err := grainsExists(ctx, env, a.grainPath); err != nil {
		return Plan{}, err
	}
	items, err := a.items(env)
	old, _ := a.lookup(env)
	if err != nil && a.Convert {
		items, err = []any{old}, nil
	}
	if err != nil || value.Contains(items, a.Value) {
		return a.unchanged(), err
	}
	return a.set(env, listOf(append(items, a.Value)), value.NewDict("added", a.Value), nil), nil
}
