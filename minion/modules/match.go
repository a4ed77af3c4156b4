package modules

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func matchFunctions() []*runtime.Func {
	return []*runtime.Func{
		matchByID("glob", "a glob"), matchByID("list", "a list of ids"), matchByID("pcre", "a regular expression"),
		matchByID("compound", "a compound target"), matchByID("ipcidr", "an address or a subnet"),
		matchByData("grain", "a grain and a glob"), matchByData("grain_pcre", "a grain and a regular expression"),
		matchByData("pillar", "a pillar key and a glob"), matchByData("pillar_pcre", "a pillar key and a regular expression"),
		fn.New("match.filter_by", "Return the entry of a table whose target is the first to match.", matchFilterBy, fn.ReadOnly, fn.Pure),
		fn.New("match.search_by", "Return the keys of a table whose lists have a target that matches.", matchSearchBy, fn.ReadOnly, fn.Pure),
		fn.New("match.ifelse", "Return the value after the first target that matches, or the last argument.", matchIfElse, fn.ReadOnly, fn.Pure),
	}
}

func matchByID(kind, what string) *runtime.Func {
	type args struct {
		Target any    `arg:"tgt,required" doc:"The target."`
		ID     string `arg:"minion_id" doc:"An id to try in place of the minion's own."`
	}
	return fn.New("match."+kind, "Report whether this minion matches "+what+".", func(ctx context.Context, env *runtime.Env, a args) (bool, error) {
		return runtime.Matcher{Kind: kind, ID: a.ID}.Matches(ctx, env, a.Target, ":")
	}, fn.ReadOnly, fn.Pure)
}

func matchByData(kind, what string) *runtime.Func {
	type args struct {
		Target    any    `arg:"tgt,required" doc:"The target, as key:pattern."`
		Delimiter string `arg:"delimiter" default:":" doc:"What separates its keys and its pattern."`
	}
	return fn.New("match."+kind, "Report whether this minion matches "+what+".", func(ctx context.Context, env *runtime.Env, a args) (bool, error) {
		return runtime.Matcher{Kind: kind}.Matches(ctx, env, a.Target, a.Delimiter)
	}, fn.ReadOnly, fn.Pure)
}

type matchTableArgs struct {
	Table *value.Dict `arg:"lookup,required" doc:"The table."`
	runtime.Matcher
}

type matchFilterByArgs struct {
	matchTableArgs
	Merge      *value.Dict `arg:"merge" doc:"A map to merge over the entry."`
	MergeLists bool        `arg:"merge_lists" doc:"Join the lists of both."`
	Default    any         `arg:"default" default:"default" doc:"The entry to take if none matches."`
}

func matchFilterBy(ctx context.Context, env *runtime.Env, a matchFilterByArgs) (any, error) {
	for tgt, entry := range a.Table.All() {
		if value.Equal(tgt, a.Default) && a.Kind != "compound" && a.Kind != "glob" {
			continue // it is no target of this type
		}
		if matched, err := a.Matches(ctx, env, tgt, ":"); err != nil || matched && a.Merge.Len() == 0 {
			return entry, err
		} else if matched {
			merged := value.NewDict("", value.Copy(entry))
			value.Merge(merged, value.NewDict("", a.Merge), a.MergeLists)
			return merged.Get(""), nil
		}
	}
	return a.Table.Get(a.Default), nil
}

func matchSearchBy(ctx context.Context, env *runtime.Env, a matchTableArgs) (any, error) {
	var keys []any
	for key, list := range a.Table.All() {
		targets, _ := fn.Convert[[]any](list) // anything converts
		for _, tgt := range targets {
			if matched, err := a.Matches(ctx, env, tgt, ":"); err != nil {
				return nil, err
			} else if matched {
				keys = append(keys, key)
			}
		}
	}
	if keys == nil {
		return nil, nil
	}
	return keys, nil
}

type matchIfElseArgs struct {
	Choices []any `arg:"*" doc:"Pairs of a target and a value, and then the value if none matches."`
	runtime.Matcher
}

func matchIfElse(ctx context.Context, env *runtime.Env, a matchIfElseArgs) (any, error) {
	if len(a.Choices)%2 == 0 {
		return nil, errors.New("want pairs of a target and a value, and then one more value")
	}
	for ; len(a.Choices) > 1; a.Choices = a.Choices[2:] {
		if matched, err := a.Matches(ctx, env, a.Choices[0], ":"); matched || err != nil {
			return a.Choices[1], err
		}
	}
	return a.Choices[0], nil
}
