package modules

import (
	"context"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
	"github.com/natronhq/natron/minion/runtime"
)

type sdbAddress struct {
	URI any `arg:"uri,required" doc:"An address such as sdb://profile/key. The profile is a map in the configuration or pillar that names a driver."`
}

type sdbGetArgs struct {
	sdbAddress
	Strict bool `arg:"strict" doc:"Fail for what is no such address, which is otherwise returned as it is."`
}

type sdbSetArgs struct {
	sdbAddress
	Value any `arg:"value,required" doc:"The value."`
}

// SDBFunctions returns sdb.get, sdb.set and sdb.delete.
func SDBFunctions[E any](envOf func(E) *runtime.Env) []*fn.Func[E] {
	return []*fn.Func[E]{
		fn.New("sdb.get", "Read a value from Vault, the environment, or a store that a module of _sdb reaches.", func(ctx context.Context, env E, a sdbGetArgs) (any, error) {
			if !a.Strict && !isSDB(a.URI) {
				return a.URI, nil
			}
			return sdb(ctx, envOf(env), "get", a.URI)
		}, fn.ReadOnly),
		fn.New("sdb.set", "Write a value to such a store.", func(ctx context.Context, env E, a sdbSetArgs) (any, error) {
			return sdb(ctx, envOf(env), "set", a.URI, a.Value)
		}),
		fn.New("sdb.delete", "Remove a value from such a store.", func(ctx context.Context, env E, a sdbAddress) (any, error) {
			return sdb(ctx, envOf(env), "delete", a.URI)
		}),
	}
}

const sdbScheme = "sdb://"

// isSDB reports whether a value is an address. Event text does not become one by looking like one.
func isSDB(v any) bool {
	text, _ := value.String(v)
	return strings.HasPrefix(text, sdbScheme) && value.Marks(value.Substring(v, 0, len(sdbScheme)))&value.Event == 0
}

// splitSDB returns the profile's name in an address, and the key with its marks.
func splitSDB(uri any) (name string, key any, ok bool) {
	text := value.Str(uri)
	name, rest, ok := strings.Cut(strings.TrimPrefix(text, sdbScheme), "/")
	if !ok || !isSDB(uri) {
		return "", nil, false
	}
	return name, value.Substring(uri, len(text)-len(rest), len(text)), true
}

func sdb(ctx context.Context, env *runtime.Env, operation string, uri any, more ...any) (any, error) {
	volatile.Note(ctx)
	name, key, ok := splitSDB(uri)
	if !ok {
		return nil, fmt.Errorf("the address is %s, want sdb://PROFILE/KEY", value.Show(uri))
	}
	profile := env.Config.Opts.Dict(name)
	if profile == nil {
		all, err := env.LoadPillar(ctx)
		if err != nil {
			return nil, err
		}
		profile = all.Dict(name)
	}
	driver := sdbDriver(env, name, profile)
	if driver == "" {
		return nil, fmt.Errorf("neither the configuration nor the pillar has an sdb profile %q that names a driver", name)
	}
	if driver == "vault" {
		if err := checkVaultAddress(env, uri); err != nil {
			return nil, err
		}
	}
	var result any
	var err error
	switch {
	case usesBuiltInVault(env, driver):
		result, err = sdbVault(ctx, env, operation, value.Str(key), profile, more)
	case driver == "env" && operation == "get" && !env.Python.Claims("sdb", driver):
		result = env.Environ.Get(value.Str(key))
	default:
		args := append([]any{key}, more...)
		result, err = env.CallCustom(ctx, "sdb", driver+"."+operation, fn.Args{Positional: args}.With("profile", profile))
	}
	if driver == "vault" || profile.Get("secret") == true {
		result = markSecret(env, result)
	}
	return result, err
}

// markSecret marks a value. A minion also masks it from now on wherever it is repeated, as it does its pillar's secrets.
func markSecret(env *runtime.Env, v any) any {
	v = value.MarkValues(v)
	if env.Held != nil && !env.CompilesPillar() {
		env.Secrets.Learn(value.NewDict("value", v))
	}
	return v
}
