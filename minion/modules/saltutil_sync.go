package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// syncedOnMinion are the kinds of custom module that a minion's saltutil functions know.
var syncedOnMinion = strings.Fields(`clouds beacons modules states sdb grains renderers returners output utils log_handlers
	executors proxymodules engines thorium serializers matchers pillar tops`)

// listedIfChanged are the kinds that the result of Salt's sync_all lacks, by role.
var listedIfChanged = map[string]string{"master": "auth", "minion": "tops"}

type syncArgs struct {
	Saltenv   fn.Names `arg:"saltenv" doc:"Environments to look in. By default those that the top file gives this minion, or else base."`
	Refresh   bool     `arg:"refresh" default:"True" doc:"Load the modules afresh even if none changed. On a minion, sync_all, sync_grains and sync_pillar also refresh the pillar."`
	Whitelist any      `arg:"extmod_whitelist" doc:"Sync only these modules: names, or a map from kind to names."`
	Blacklist any      `arg:"extmod_blacklist" doc:"Pass over these modules: names, or a map from kind to names."`
}

// SyncFunctions returns saltutil.sync_all and a saltutil.sync_KIND for each kind of custom module.
func SyncFunctions[E any](kinds []string, envOf func(E) *runtime.Env) []*fn.Func[E] {
	all := func(ctx context.Context, env E, a syncArgs) (*value.Dict, error) {
		e := envOf(env)
		synced, _, err := a.sync(ctx, e, syncable(e, kinds))
		if kind := listedIfChanged[e.Config.Opts.Str("__role")]; synced.Has(kind) && !value.Truth(synced.Get(kind)) {
			synced.Delete(kind)
		}
		return synced, err
	}
	functions := []*fn.Func[E]{fn.New("saltutil.sync_all", "Bring the tree's custom modules, and list those that changed.", all, fn.Repeatable, fn.Everywhere)}
	for _, kind := range kinds {
		one := func(ctx context.Context, env E, a syncArgs) (any, error) {
			synced, _, err := a.sync(ctx, envOf(env), []string{kind})
			return synced.Get(kind), err
		}
		doc := "Bring the tree's custom " + kind + ", and list those that changed."
		if !python.Loads(kind) {
			doc = "Check that the tree has no custom " + kind + ", which Natron does not load."
		}
		functions = append(functions, fn.New("saltutil.sync_"+kind, doc, one, fn.Repeatable, fn.Everywhere))
	}
	return functions
}

func syncable(env *runtime.Env, kinds []string) []string {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool {
		return (kind == "pillar" || kind == "tops") && env.Config.FileClient != "local"
	})
}

// SyncModules brings the custom modules of some environments for a state run, and reports whether any changed. With no
// kinds it brings all, unless autoload_dynamic_modules is off.
func SyncModules(ctx context.Context, env *runtime.Env, saltenvs, kinds []string) (changed bool, err error) {
	if env.Python == nil || kinds == nil && !env.Python.Autoload {
		return false, nil
	} else if kinds == nil || slices.Contains(kinds, "all") {
		kinds = syncable(env, syncedOnMinion)
	}
	for _, kind := range kinds {
		if !slices.Contains(syncedOnMinion, kind) {
			return false, fmt.Errorf("%q is not a kind of custom module", kind)
		}
	}
	_, changed, err = syncArgs{Saltenv: saltenvs}.sync(ctx, env, kinds)
	return changed, err
}

func (a syncArgs) sync(ctx context.Context, env *runtime.Env, kinds []string) (synced *value.Dict, changed bool, err error) {
	saltenvs, certain := a.environments(ctx, env)
	files, err := a.fetch(ctx, env, saltenvs, kinds)
	if err != nil {
		return nil, false, err
	}
	served, err := allServed(ctx, env, saltenvs)
	if err != nil {
		return nil, false, err
	}
	synced = value.NewDict()
	newGrains := false
	for _, kind := range kinds {
		names, differs, failure := env.Python.Store(kind, files[kind], certain && served)
		synced.Set(kind, value.Strings(names))
		changed = changed || differs
		newGrains = newGrains || differs && (kind == "grains" || kind == "utils")
		err = errors.Join(err, failure)
	}
	if changed || a.Refresh {
		env.ReloadModules()
	}
	if changed && env.Daemon != nil {
		if _, failure := env.Daemon(ctx, wire.Job{JID: env.JID, Call: wire.Call{Fun: "sys.reload_modules"}}); !errors.Is(failure, runtime.ErrNoDaemon) {
			err = errors.Join(err, failure)
		}
	}
	if newGrains {
		err = errors.Join(err, env.Grains.Refresh())
	}
	asked := a.Refresh && (slices.Contains(kinds, "grains") || slices.Contains(kinds, "pillar"))
	if err == nil && (newGrains || asked) && env.Config.Opts.Str("__role") == "minion" {
		_, err = env.Call(ctx, "saltutil.refresh_grains", fn.Args{})
	}
	return synced, changed, err
}

// fetch reads the modules, by kind and path. A later environment wins.
func (a syncArgs) fetch(ctx context.Context, env *runtime.Env, saltenvs, kinds []string) (map[string]map[string][]byte, error) {
	a.Whitelist = cmp.Or(a.Whitelist, env.Python.Whitelist)
	a.Blacklist = cmp.Or(a.Blacklist, env.Python.Blacklist)
	files := map[string]map[string][]byte{}
	for _, kind := range kinds {
		files[kind] = map[string][]byte{}
	}
	for _, saltenv := range saltenvs {
		paths, err := env.Files.List(ctx, saltenv, "_")
		if err != nil {
			return nil, err
		}
		for _, file := range paths {
			folder, name, _ := strings.Cut(strings.TrimPrefix(file, "_"), "/")
			kind := cmp.Or(map[string]string{"proxy": "proxymodules"}[folder], folder)
			switch {
			case files[kind] == nil || !python.IsModule(name) || !a.considers(kind, name):
			case python.Loads(kind):
				if files[kind][name], err = env.Files.Read(ctx, saltenv, file); err != nil {
					return nil, err
				}
			case len(kinds) == 1:
				return nil, fmt.Errorf("the environment %q has salt://%s, and Natron does not load custom %s", saltenv, file, kind)
			default:
				env.Log.Warn("Natron does not load custom "+kind, "file", "salt://"+file, "saltenv", saltenv)
			}
		}
	}
	return files, nil
}

// environments returns where to look. They are not certain if the top file fails, as it may for want of the modules.
func (a syncArgs) environments(ctx context.Context, env *runtime.Env) (saltenvs []string, certain bool) {
	if a.Saltenv != nil {
		return a.Saltenv, true
	}
	found := map[string]bool{}
	certain = true
	if env.Config.Opts.Str("__role") == "minion" {
		top, err := env.Call(ctx, "state.show_top", fn.Args{})
		selected, isMap := top.(*value.Dict)
		certain = err == nil && isMap
		for name := range selected.All() {
			found[value.Str(name)] = true
		}
	}
	if len(found) == 0 {
		return []string{cmp.Or(env.Config.Opts.Str("saltenv"), "base")}, certain
	}
	return slices.Sorted(maps.Keys(found)), certain
}

// allServed reports whether the file server has each environment. One that it lacks has no modules, but that is no
// reason to remove any.
func allServed(ctx context.Context, env *runtime.Env, saltenvs []string) (bool, error) {
	listed, err := env.Files.Envs(ctx)
	if err != nil {
		return false, err
	}
	for _, saltenv := range saltenvs {
		if slices.Contains(listed, saltenv) {
			continue
		}
		// Commit ids and the environments of __env__ are served without being listed.
		if paths, err := env.Files.List(ctx, saltenv, ""); err != nil || len(paths) == 0 {
			return false, err
		}
	}
	return true, nil
}

func (a syncArgs) considers(kind, file string) bool {
	names := func(list any) fn.Names {
		if byKind, ok := list.(*value.Dict); ok {
			list = byKind.Get(kind)
		}
		converted, _ := fn.Convert[fn.Names](list) // what is no list of names leaves the module in, which is then reported
		return converted
	}
	name, _, _ := strings.Cut(strings.TrimSuffix(file, path.Ext(file)), "/")
	only := names(a.Whitelist)
	return (only == nil || slices.Contains(only, name)) && !slices.Contains(names(a.Blacklist), name)
}
