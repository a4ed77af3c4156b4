package modules

import (
	"context"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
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
		fn.New("sdb.get", "Read a value from a store that a module of _sdb reaches.", func(ctx context.Context, env E, a sdbGetArgs) (any, error) {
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

func sdb(ctx context.Context, env *runtime.Env, operation string, uri any, more ...any) (any, error) {
	text := value.Str(uri)
	name, key, ok := strings.Cut(strings.TrimPrefix(text, sdbScheme), "/")
	if !ok || !isSDB(uri) {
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
	switch driver := profile.Str("driver"); {
	case driver == "":
		return nil, fmt.Errorf("neither the configuration nor the pillar has an sdb profile %q that names a driver", name)
	case driver == "env" && operation == "get" && !env.Python.Claims("sdb", driver):
		return env.Environ.Get(key), nil
	default:
		args := append([]any{value.Substring(uri, len(text)-len(key), len(text))}, more...)
		return env.CallCustom(ctx, "sdb", driver+"."+operation, fn.Args{Positional: args}.With("profile", profile))
	}
}
