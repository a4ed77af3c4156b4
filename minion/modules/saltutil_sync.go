package modules

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
)

// syncedOnMinion are the kinds of custom module that a minion's saltutil functions know.
var syncedOnMinion = strings.Fields(`clouds beacons modules states sdb grains renderers returners output utils log_handlers
	executors proxymodules engines thorium serializers matchers pillar`)

type syncArgs struct {
	Saltenv   fn.Names `arg:"saltenv" doc:"Environments to look in; all by default."`
	Refresh   bool     `arg:"refresh" default:"True" doc:"On a minion, have sync_all, sync_grains and sync_pillar refresh the pillar."`
	Whitelist any      `arg:"extmod_whitelist" doc:"Consider only these modules: names, or a map from kind to names."`
	Blacklist any      `arg:"extmod_blacklist" doc:"Pass over these modules: names, or a map from kind to names."`
}

// SyncFunctions returns saltutil.sync_all and a saltutil.sync_KIND for each kind of custom module.
func SyncFunctions[E any](kinds []string, envOf func(E) *Env) []*fn.Func[E] {
	const doc = "Check that the tree has no custom %s, which Natron does not load."
	all := func(ctx context.Context, env E, a syncArgs) (*value.Dict, error) {
		e, synced := envOf(env), value.NewDict()
		for _, kind := range kinds {
			if kind != "pillar" || e.Config.FileClient == "local" {
				synced.Set(kind, value.NewList())
			}
		}
		return synced, a.sync(ctx, e, synced, true)
	}
	functions := []*fn.Func[E]{fn.New("saltutil.sync_all", fmt.Sprintf(doc, "Python modules"), all, fn.Repeatable)}
	for _, kind := range kinds {
		one := func(ctx context.Context, env E, a syncArgs) ([]string, error) {
			return nil, a.sync(ctx, envOf(env), value.NewDict(kind, nil), kind == "grains" || kind == "pillar")
		}
		functions = append(functions, fn.New("saltutil.sync_"+kind, fmt.Sprintf(doc, kind), one, fn.Repeatable))
	}
	return functions
}

func (a syncArgs) sync(ctx context.Context, env *Env, kinds *value.Dict, refreshes bool) (err error) {
	saltenvs := a.Saltenv
	if saltenvs == nil {
		if saltenvs, err = env.Files.Envs(ctx); err != nil {
			return err
		}
	}
	for _, saltenv := range saltenvs {
		paths, err := env.Files.List(ctx, saltenv, "_")
		if err != nil {
			return err
		}
		for _, file := range paths {
			folder, _, _ := strings.Cut(file[1:], "/")
			kind := cmp.Or(map[string]string{"proxy": "proxymodules"}[folder], folder)
			if name, isPython := strings.CutSuffix(path.Base(file), ".py"); isPython && kinds.Has(kind) && a.considers(kind, name) {
				return fmt.Errorf("the environment %q has salt://%s, and Natron does not load custom Python modules", saltenv, file)
			}
		}
	}
	if refreshes && a.Refresh && env.Config.Opts.Str("__role") == "minion" {
		_, err = env.Call(ctx, "saltutil.refresh_grains", fn.Args{})
	}
	return err
}

func (a syncArgs) considers(kind, name string) bool {
	names := func(list any) fn.Names {
		if byKind, ok := list.(*value.Dict); ok {
			list = byKind.Get(kind)
		}
		converted, _ := fn.Convert[fn.Names](list) // what is no list of names leaves the module in, which is then reported
		return converted
	}
	only := names(a.Whitelist)
	return (only == nil || slices.Contains(only, name)) && !slices.Contains(names(a.Blacklist), name)
}
