package modules

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
)

var environFunctions = []*Func{
	fn.New("environ.get", "Return an environment variable of this process.", environGet, fn.ReadOnly),
	fn.New("environ.item", "Return some environment variables of this process.", environItem, fn.ReadOnly),
	fn.New("environ.items", "Return the environment of this process.", environItems, fn.ReadOnly),
	fn.New("environ.has_value", "Report whether an environment variable is set, or has a value.", environHasValue, fn.ReadOnly),
	fn.New("environ.setval", "Set an environment variable until this process ends.", environSetval, fn.Repeatable),
	fn.New("environ.setenv", "Set environment variables until this process ends.", environSetenv, fn.Repeatable),
}

func environOr(name string, fallback any) any {
	if v, ok := os.LookupEnv(name); ok {
		return v
	}
	return fallback
}

type environGetArgs struct {
	Name    string `arg:"key,required" doc:"The variable."`
	Default any    `arg:"default" default:"''" doc:"What to return if it is not set."`
}

func environGet(_ context.Context, _ *Env, a environGetArgs) (any, error) {
	return environOr(a.Name, a.Default), nil
}

type environItemArgs struct {
	Names   []string `arg:"keys,required" doc:"The variables."`
	Default any      `arg:"default" default:"''" doc:"What to return for one that is not set."`
}

func environItem(_ context.Context, _ *Env, a environItemArgs) (*value.Dict, error) {
	found := value.NewDict()
	for _, name := range a.Names {
		found.Set(name, environOr(name, a.Default))
	}
	return found, nil
}

func environItems(context.Context, *Env, none) (*value.Dict, error) {
	all := value.NewDict()
	for _, pair := range os.Environ() {
		name, v, _ := strings.Cut(pair, "=")
		all.Set(name, v)
	}
	return all, nil
}

type environHasValueArgs struct {
	Name  string  `arg:"key,required" doc:"The variable."`
	Value *string `arg:"value" doc:"The value that it must have."`
}

func environHasValue(_ context.Context, _ *Env, a environHasValueArgs) (bool, error) {
	v, ok := os.LookupEnv(a.Name)
	return ok && (a.Value == nil || *a.Value == v), nil
}

type environUnsetting struct {
	FalseUnsets bool       `arg:"false_unsets" default:"False" doc:"False removes a variable, and does not make it empty."`
	_           fn.Ignores `arg:"permanent"`
}

func (u environUnsetting) set(name string, v any) (any, error) {
	if v == false && u.FalseUnsets {
		return nil, os.Unsetenv(name)
	} else if v == false {
		v = ""
	}
	text, ok := value.String(v)
	if !ok {
		return nil, fmt.Errorf("the value of %s is a %s, want text or False", name, value.TypeName(v))
	}
	return v, os.Setenv(name, text)
}

type environSetvalArgs struct {
	Name  string `arg:"key,required" doc:"The variable."`
	Value any    `arg:"val,required" doc:"Text, or False."`
	environUnsetting
}

func environSetval(_ context.Context, _ *Env, a environSetvalArgs) (any, error) {
	return a.set(a.Name, a.Value)
}

type environSetenvArgs struct {
	Values *value.Dict `arg:"environ,required" doc:"The variables, each with text or False."`
	environUnsetting
	_ fn.Lacks   `arg:"clear_all"`
	_ fn.Ignores `arg:"update_minion"`
}

func environSetenv(_ context.Context, _ *Env, a environSetenvArgs) (*value.Dict, error) {
	results := value.NewDict()
	for name, v := range a.Values.All() {
		result, err := a.set(value.Str(name), v)
		if err != nil {
			return nil, err
		}
		results.Set(name, result)
	}
	return results, nil
}
