package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/minion/runtime"
)

func pillarFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("pillar.get", "Return one value of the pillar that the minion holds, or a default.", pillarGet, fn.ReadOnly, fn.Pure, fn.Reveals),
		fn.New("pillar.fetch", "The same as pillar.get.", pillarGet, fn.ReadOnly, fn.Pure, fn.Reveals),
		fn.New("pillar.item", "Return some values of the pillar that the minion holds.", pillarItem, fn.ReadOnly, fn.Pure, fn.Reveals),
		fn.New("pillar.items", "Compile the pillar afresh and return it.", pillarItems, fn.ReadOnly, fn.Reveals),
		fn.New("pillar.data", "The same as pillar.items.", pillarItems, fn.ReadOnly, fn.Reveals),
		fn.New("pillar.raw", "Return the pillar that the minion holds, or one of its top keys.", pillarRaw, fn.ReadOnly, fn.Pure, fn.Reveals),
		fn.New("pillar.ls", "Compile the pillar afresh and return its top keys.", pillarList, fn.ReadOnly),
		fn.New("pillar.keys", "Return the keys of a map in the pillar.", pillarKeys, fn.ReadOnly, fn.Pure),
		fn.New("pillar.obfuscate", "Compile the pillar afresh and return it with types in place of values.", pillarObfuscate, fn.ReadOnly),
		fn.New("pillar.filter_by", "Choose an entry of a table by a value of the pillar.", pillarFilterBy, fn.ReadOnly, fn.Pure),
		fn.New("pillar.file_exists", "Report whether this machine's pillar_roots have a file.", pillarFileExists, fn.ReadOnly),
		fn.New("saltutil.refresh_pillar", "Compile the pillar that the minion holds again.", saltutilRefreshPillar, fn.Repeatable, fn.InDaemon),
	}
}

type pillarEnvArgs struct {
	Pillarenv string `arg:"pillarenv" doc:"Compile the pillar of this environment afresh."`
	Saltenv   string `arg:"saltenv" doc:"The pillarenv, where pillarenv_from_saltenv is set."`
}

func (a pillarEnvArgs) pillar(ctx context.Context, env *runtime.Env) (*value.Dict, error) {
	if a == (pillarEnvArgs{}) {
		return env.LoadPillar(ctx)
	}
	return env.CompilePillar(ctx, runtime.PillarRequest{Pillarenv: a.Pillarenv, Saltenv: a.Saltenv})
}

// noDefault stands in for a default that was not given, since None is one.
const noDefault = "<none given>"

type pillarGetArgs struct {
	Key        string `arg:"key,required" doc:"Path of the value, such as app:port."`
	Default    any    `arg:"default" default:"<none given>" doc:"What to return if there is none. Without one, that is empty text."`
	Merge      bool   `arg:"merge" doc:"Merge the value over the default, if both are maps or both lists."`
	MergeLists *bool  `arg:"merge_nested_lists" doc:"Join the lists inside those maps. The default is pillar_merge_lists."`
	Delimiter  string `arg:"delimiter" default:":" doc:"What separates the steps of the path."`
	pillarEnvArgs
}

func pillarGet(ctx context.Context, env *runtime.Env, a pillarGetArgs) (any, error) {
	all, err := a.pillar(ctx, env)
	if err != nil {
		return nil, err
	}
	found, ok := value.Traverse(all, a.Key, a.Delimiter)
	if ok && !a.Merge {
		return found, nil
	} else if !ok && a.Default != noDefault {
		return a.Default, nil
	}
	options, err := config.Section[runtime.PillarOptions](env.Config.Files)
	switch {
	case err != nil:
		return nil, err
	case !ok && options.RaiseOnMissing:
		return nil, fmt.Errorf("the pillar has no key %q", a.Key)
	case !ok:
		return "", nil
	case a.MergeLists != nil:
		options.Lists = *a.MergeLists
	}
	_, isList := found.(*value.List)
	merged := value.NewDict("", value.Copy(a.Default))
	value.Merge(merged, value.NewDict("", found), isList || options.Lists)
	return merged.Get(""), nil
}

type pillarItemArgs struct {
	itemArgs
	pillarEnvArgs
}

func pillarItem(ctx context.Context, env *runtime.Env, a pillarItemArgs) (*value.Dict, error) {
	all, err := a.pillar(ctx, env)
	return a.from(all), err
}

type pillarItemsArgs struct {
	Keys   []any       `arg:"*" doc:"With these, the same as pillar.item."`
	Inline *value.Dict `arg:"pillar" doc:"Values to merge over the pillar."`
	Enc    string      `arg:"pillar_enc" doc:"gpg decrypts those values first, with the minion's keys."`
	pillarEnvArgs
}

func pillarItems(ctx context.Context, env *runtime.Env, a pillarItemsArgs) (*value.Dict, error) {
	if len(a.Keys) > 0 {
		return pillarItem(ctx, env, pillarItemArgs{itemArgs{Keys: a.Keys, Default: "", Delimiter: ":"}, a.pillarEnvArgs})
	}
	if a.Enc != "" {
		if a.Enc != "gpg" {
			return nil, fmt.Errorf("pillar_enc is %q, want gpg", a.Enc)
		}
		plain, err := env.GPG.Decrypt(ctx, a.Inline)
		if err != nil {
			return nil, err
		}
		a.Inline = plain.(*value.Dict)
	}
	return env.CompilePillar(ctx, runtime.PillarRequest{Pillarenv: a.Pillarenv, Saltenv: a.Saltenv, Inline: a.Inline})
}

type pillarRawArgs struct {
	Key string `arg:"key" doc:"A top key."`
}

func pillarRaw(ctx context.Context, env *runtime.Env, a pillarRawArgs) (any, error) {
	all, err := env.LoadPillar(ctx)
	if a.Key == "" {
		return all, err
	}
	if found, ok := all.Lookup(a.Key); ok {
		return found, err
	}
	return value.NewDict(), err
}

func pillarList(ctx context.Context, env *runtime.Env, a pillarItemsArgs) ([]any, error) {
	all, err := pillarItems(ctx, env, a)
	return all.Keys(), err
}

type pillarKeysArgs struct {
	Key       string `arg:"key,required" doc:"Path of the map."`
	Delimiter string `arg:"delimiter" default:":" doc:"What separates the steps of the path."`
}

func pillarKeys(ctx context.Context, env *runtime.Env, a pillarKeysArgs) ([]any, error) {
	all, err := env.LoadPillar(ctx)
	if err != nil {
		return nil, err
	}
	found, ok := lookup(all, a.Key, a.Delimiter, nil).(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("the pillar has no map at %q", a.Key)
	}
	return found.Keys(), nil
}

func pillarObfuscate(ctx context.Context, env *runtime.Env, a pillarItemsArgs) (any, error) {
	all, err := pillarItems(ctx, env, a)
	return typesOf(all), err
}

func typesOf(v any) any {
	if d, ok := v.(*value.Dict); ok {
		types := value.NewDict()
		for key, item := range d.All() {
			types.Set(key, typesOf(item))
		}
		return types
	}
	if items, ok := value.Items(v); ok {
		types := value.NewList()
		for _, item := range items {
			types.Items = append(types.Items, typesOf(item))
		}
		return types
	}
	if v == nil {
		return "<NoneType>"
	}
	return "<" + value.TypeName(v) + ">"
}

type pillarFilterByArgs struct {
	Table   *value.Dict `arg:"lookup_dict,required" doc:"Entries by the pillar's value, which may be globs."`
	Pillar  string      `arg:"pillar,required" doc:"Path of that value."`
	Merge   any         `arg:"merge" doc:"A map to merge over the entry."`
	Default any         `arg:"default" default:"default" doc:"The entry to take if none matches."`
	Base    any         `arg:"base" doc:"An entry to merge the chosen one over."`
}

func pillarFilterBy(ctx context.Context, env *runtime.Env, a pillarFilterByArgs) (any, error) {
	all, err := env.LoadPillar(ctx)
	if err != nil {
		return nil, err
	}
	return filterByArgs{Table: a.Table, Merge: a.Merge, Default: a.Default, Base: a.Base}.choose(lookup(all, a.Pillar, ":", value.NewList()))
}

type pillarFileArgs struct {
	Path    string `arg:"path,required" doc:"Path below a root."`
	Saltenv string `arg:"saltenv" doc:"The one environment to look in."`
}

func pillarFileExists(ctx context.Context, env *runtime.Env, a pillarFileArgs) (bool, error) {
	roots, envs := fileserver.Roots(env.Config.PillarRoots), env.Config.PillarRoots.Order
	if a.Saltenv != "" {
		envs = []string{a.Saltenv}
	}
	for _, name := range envs {
		if _, err := roots.Stat(ctx, name, a.Path); !errors.Is(err, fs.ErrNotExist) {
			return err == nil, err
		}
	}
	return false, nil
}

// saltutilRefreshPillar always waits, so that what follows it sees the new pillar, and targets do too.
func saltutilRefreshPillar(ctx context.Context, env *runtime.Env, _ struct {
	_ fn.Ignores `arg:"wait,timeout,clean_cache"`
}) (bool, error) {
	return true, env.RefreshPillar(ctx)
}
