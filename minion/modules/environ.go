package modules

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

func environFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("environ.get", "Return an environment variable of the job.", environGet, fn.ReadOnly),
		fn.New("environ.item", "Return some environment variables of the job.", environItem, fn.ReadOnly),
		fn.New("environ.items", "Return the environment of the job.", environItems, fn.ReadOnly),
		fn.New("environ.has_value", "Report whether an environment variable is set, or has a value.", environHasValue, fn.ReadOnly),
		fn.New("environ.setval", "Set an environment variable until the job ends.", environSetval, fn.Repeatable),
		fn.New("environ.setenv", "Set environment variables until the job ends.", environSetenv, fn.Repeatable),
	}
}

func environOr(env *runtime.Env, name string, fallback any) any {
	if v := env.Environ.Get(name); v != nil {
		return v
	}
	return fallback
}

type environGetArgs struct {
	Name    string `arg:"key,required" doc:"The variable."`
	Default any    `arg:"default" default:"''" doc:"What to return if it is not set."`
}

func environGet(_ context.Context, env *runtime.Env, a environGetArgs) (any, error) {
	return environOr(env, a.Name, a.Default), nil
}

type environItemArgs struct {
	Names   []string `arg:"keys,required" doc:"The variables."`
	Default any      `arg:"default" default:"''" doc:"What to return for one that is not set."`
}

func environItem(_ context.Context, env *runtime.Env, a environItemArgs) (*value.Dict, error) {
	found := value.NewDict()
	for _, name := range a.Names {
		found.Set(name, environOr(env, name, a.Default))
	}
	return found, nil
}

func environItems(_ context.Context, env *runtime.Env, _ none) (*value.Dict, error) {
	return env.Environ.All(), nil
}

type environHasValueArgs struct {
	Name  string  `arg:"key,required" doc:"The variable."`
	Value *string `arg:"value" doc:"The value that it must have."`
}

func environHasValue(_ context.Context, env *runtime.Env, a environHasValueArgs) (bool, error) {
	v, ok := value.String(env.Environ.Get(a.Name))
	return ok && (a.Value == nil || *a.Value == v), nil
}

type environChange struct {
	FalseUnsets  bool       `arg:"false_unsets" default:"False" doc:"False removes a variable, and does not make it empty."`
	UpdateMinion bool       `arg:"update_minion,keyword" default:"False" doc:"Change the running minion too, for all later jobs."`
	_            fn.Ignores `arg:"permanent"`
}

// apply returns each variable's new value, which is None for one that was removed.
func (c environChange) apply(ctx context.Context, env *runtime.Env, given *value.Dict) (*value.Dict, error) {
	changes := value.NewDict()
	for key, v := range given.All() {
		name := value.Str(key)
		text, isText := value.String(v)
		switch {
		case name == "" || strings.ContainsAny(name, "=\x00"):
			return nil, fmt.Errorf("%q is not the name of a variable", name)
		case v == false && c.FalseUnsets:
			v = nil
		case v == false:
			v = ""
		case !isText:
			return nil, fmt.Errorf("the value of %s is a %s, want text or False", name, value.TypeName(v))
		case strings.Contains(text, "\x00"):
			return nil, fmt.Errorf("the value of %s has a NUL byte", name)
		}
		changes.Set(name, v)
	}
	env.Environ.Change(changes)
	var err error
	switch {
	case !c.UpdateMinion:
	case env.Jobs != nil:
		err = changeProcessEnviron(changes)
	case env.Daemon != nil:
		call := wire.CallOf("environ.setenv", fn.Call(given).With("false_unsets", c.FalseUnsets, "update_minion", true))
		if _, err = env.Daemon(ctx, wire.Job{JID: env.JID, User: env.User, Call: call}); errors.Is(err, runtime.ErrNoDaemon) {
			err = nil
		}
	}
	return changes, err
}

func changeProcessEnviron(changes *value.Dict) (err error) {
	for name, v := range changes.All() {
		if v == nil {
			err = errors.Join(err, os.Unsetenv(value.Str(name)))
		} else {
			err = errors.Join(err, os.Setenv(value.Str(name), value.Str(v)))
		}
	}
	return err
}

type environSetvalArgs struct {
	Name  string `arg:"key,required" doc:"The variable."`
	Value any    `arg:"val,required" doc:"Text, or False."`
	environChange
}

func environSetval(ctx context.Context, env *runtime.Env, a environSetvalArgs) (any, error) {
	changes, err := a.apply(ctx, env, value.NewDict(a.Name, a.Value))
	return changes.Get(a.Name), err
}

type environSetenvArgs struct {
	Values *value.Dict `arg:"environ,required" doc:"The variables, each with text or False."`
	environChange
	_ fn.Lacks `arg:"clear_all"`
}

func environSetenv(ctx context.Context, env *runtime.Env, a environSetenvArgs) (*value.Dict, error) {
	return a.apply(ctx, env, a.Values)
}
