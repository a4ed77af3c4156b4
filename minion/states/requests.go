package states

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func requestFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("state.check_request", "Return the requested runs, each with its arguments and its dry run.", checkRequest, fn.ReadOnly),
		fn.New("state.clear_request", "Forget a requested run, or all.", clearRequest, fn.Repeatable),
	}
}

// maxRequestName is in bytes. Twice that fits in a file's name.
const maxRequestName = 100

// requestsDir has a file for each request, so that processes need no lock to change different ones.
func requestsDir(env *runtime.Env) string { return filepath.Join(env.Config.DataDir, "requests") }

func requestPath(env *runtime.Env, name string) string {
	return filepath.Join(requestsDir(env), hex.EncodeToString([]byte(name)))
}

// readRequest returns nil if there is none.
func readRequest(env *runtime.Env, name string) (*value.Dict, error) {
	data, err := os.ReadFile(requestPath(env, name))
	if safefile.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	request := value.NewDict()
	if err := request.UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("the request %q is damaged, and state.clear_request removes it: %w", name, err)
	}
	return request, nil
}

// applyRequest runs state.apply with a request's arguments, and with others over them.
func applyRequest(ctx context.Context, env *runtime.Env, request, more *value.Dict) (any, error) {
	keywords := request.Dict("kwargs").Clone()
	keywords.Delete("name")
	keywords.Delete("test")
	keywords.Update(more)
	a, err := fn.Bind[applyArgs](fn.Args{Positional: []any{request.Get("mods")}, Keywords: keywords})
	if err != nil {
		return nil, err
	}
	return stateApply(ctx, env, a)
}

type requestArgs struct {
	Mods any         `arg:"mods" doc:"Names of SLS files. With none, it is the highstate."`
	Name string      `arg:"name,keyword" default:"default" doc:"Name of the request. It replaces one of the same name."`
	More *value.Dict `arg:"**" doc:"Other arguments of state.apply."`
}

func stateRequest(ctx context.Context, env *runtime.Env, a requestArgs) (any, error) {
	if a.Name == "" || len(a.Name) > maxRequestName {
		return nil, fmt.Errorf("the name of a request has 1 to %d bytes", maxRequestName)
	}
	keywords := a.More.Clone()
	if a.Name != "default" {
		keywords.Set("name", a.Name)
	}
	keywords.Set("test", true)
	request := value.NewDict("test_run", nil, "mods", a.Mods, "kwargs", keywords)
	result, failure := applyRequest(ctx, env, request, value.NewDict("test", true))
	report, err := fn.Tolerate(result, failure)
	if err != nil {
		return nil, err
	}
	// The report may repeat a secret of a pillar that the minion has no more when the request is looked at.
	request.Set("test_run", value.Mask(env.Secrets.Mark(value.From(report))))
	data, err := request.MarshalBinary()
	if err == nil {
		err = os.MkdirAll(requestsDir(env), 0o700)
	}
	if err == nil {
		err = safefile.Write(requestPath(env, a.Name), data, safefile.Attrs{Mode: safefile.Bits(0o600)})
	}
	if err != nil {
		return nil, fmt.Errorf("the request was not stored: %w", err)
	}
	return result, failure
}

type runRequestArgs struct {
	Name string      `arg:"name" default:"default" doc:"Name of the request."`
	More *value.Dict `arg:"**" doc:"Arguments of state.apply, over those of the request."`
}

// dry reports whether the run is a dry one, as a minion with the option test makes each unless it is told otherwise.
func (a runRequestArgs) dry(env *runtime.Env) bool {
	test := a.More.Get("test")
	if test == nil {
		test = env.Config.Opts.Get("test")
	}
	return env.Test || value.Truth(test)
}

func runRequest(ctx context.Context, env *runtime.Env, a runRequestArgs) (any, error) {
	request, err := readRequest(env, a.Name)
	if request == nil {
		return value.NewDict(), err
	}
	result, failure := applyRequest(ctx, env, request, a.More)
	if code := fn.Conclude(result, failure).Code; code != 0 && code != codeFailed || a.dry(env) {
		return result, failure // nothing was applied
	}
	if current, _ := readRequest(env, a.Name); value.Equal(current, request) { // or else a new one has its name
		if _, err := clearRequest(ctx, env, requestNameArgs{a.Name}); err != nil {
			env.Log.Error("a request that has run could not be removed", "name", a.Name, "error", err)
		}
	}
	return result, failure
}

type requestNameArgs struct {
	Name string `arg:"name" doc:"Name of the request. The default is all."`
}

func checkRequest(_ context.Context, env *runtime.Env, a requestNameArgs) (*value.Dict, error) {
	if a.Name != "" {
		request, err := readRequest(env, a.Name)
		if request == nil && err == nil {
			err = fmt.Errorf("there is no request %q", a.Name)
		}
		return request, err
	}
	files, err := os.ReadDir(requestsDir(env))
	if err != nil && !safefile.Missing(err) {
		return nil, err
	}
	all := value.NewDict()
	for _, file := range files {
		name, err := hex.DecodeString(file.Name())
		if err != nil { // one that is being written
			continue
		}
		if request, err := readRequest(env, string(name)); err != nil {
			return nil, err
		} else if request != nil {
			all.Set(string(name), request)
		}
	}
	return all, nil
}

func clearRequest(_ context.Context, env *runtime.Env, a requestNameArgs) (bool, error) {
	if a.Name == "" {
		return true, os.RemoveAll(requestsDir(env))
	}
	err := os.Remove(requestPath(env, a.Name))
	if errors.Is(err, os.ErrNotExist) {
		others, _ := os.ReadDir(requestsDir(env))
		return len(others) == 0, nil // as in Salt
	}
	return err == nil, err
}
