package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
)

// customPillar is an ext_pillar of _pillar.
type customPillar struct {
	host *Host
	name string
	args any
}

func (h *Host) customPillar(name string, args any, builtin bool) pillar.Ext {
	if builtin && !h.Python.Claims("pillar", name) || CheckModule(&h.Config.Common, h.Python, "pillar", name) != nil {
		return nil
	}
	return customPillar{h, name, args}
}

func (c customPillar) Pillar(ctx context.Context, run *pillar.Run, sofar *value.Dict) (*value.Dict, error) {
	env, args := c.host.pillarEnv(run.Request, c.host.Files, sofar), fn.Args{Positional: []any{run.ID, sofar}}
	defer env.session.End()
	switch written := c.args.(type) {
	case *value.Dict:
		args.Keywords = written
	case *value.List:
		args.Positional = append(args.Positional, written.Items...)
	default:
		args.Positional = append(args.Positional, written)
	}
	result, err := fn.Tolerate(env.CallCustom(ctx, "pillar", c.name+".ext_pillar", args))
	more, ok := result.(*value.Dict)
	if !ok && value.Truth(result) {
		err = fmt.Errorf("it returned a %s, want a map", value.TypeName(result))
	}
	return more, err
}

// customFiles is a fileserver_backend of _fileserver. Until it has been synced it has no files, so that it can be,
// and only the folders of custom modules can be listed.
type customFiles struct {
	host *Host
	name string
	warn *sync.Once
}

func (h *Host) customFiles(name string) fileserver.Source {
	if !maySync(&h.Config.Common, h.Python, "fileserver", name) {
		return nil
	}
	return customFiles{h, name, new(sync.Once)}
}

func (c customFiles) call(ctx context.Context, function string, args ...any) (any, error) {
	if !c.host.Python.Claims("fileserver", c.name) {
		c.warn.Do(func() {
			c.host.Log.Warn("a fileserver_backend serves nothing until saltutil.sync_fileserver brings it", "name", c.name)
		})
		return nil, nil
	}
	env := c.host.Env("", "")
	defer env.session.End()
	return fn.Tolerate(env.CallCustom(ctx, "fileserver", c.name+"."+function, fn.Call(args...)))
}

func (c customFiles) Envs(ctx context.Context) ([]string, error) {
	result, err := c.call(ctx, "envs")
	if err != nil {
		return nil, err
	}
	return fn.Convert[[]string](result)
}

func (c customFiles) List(ctx context.Context, env, prefix string) (paths []string, _ error) {
	if !strings.HasPrefix(prefix, "_") && !c.host.Python.Claims("fileserver", c.name) {
		return nil, fmt.Errorf("the fileserver_backend %s has not been synced; run saltutil.sync_fileserver", c.name)
	}
	// Backends read a prefix as a folder, or not at all.
	result, err := c.call(ctx, "file_list", value.NewDict("saltenv", env, "prefix", prefix[:max(strings.LastIndex(prefix, "/"), 0)]))
	items, _ := value.Items(result)
	for _, item := range items {
		if path := value.Str(item); strings.HasPrefix(path, prefix) && fs.ValidPath(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths, err
}

func (c customFiles) Read(ctx context.Context, env, path string) ([]byte, error) {
	if !fs.ValidPath(path) {
		return nil, &fileserver.NotFound{Env: env, Path: path}
	}
	result, err := c.call(ctx, "find_file", path, env)
	found, _ := result.(*value.Dict)
	if err != nil || found.Str("path") == "" {
		return nil, cmp.Or[error](err, &fileserver.NotFound{Env: env, Path: path})
	}
	for data := []byte{}; len(data) <= maxCustomFile; {
		result, err := c.call(ctx, "serve_file", value.NewDict("path", path, "saltenv", env, "loc", len(data)), found)
		chunk, _ := result.(*value.Dict)
		if err != nil || chunk.Str("data") == "" {
			return data, err
		}
		data = append(data, chunk.Str("data")...)
	}
	return nil, fmt.Errorf("the fileserver_backend %s serves more than %d MiB for %s", c.name, maxCustomFile>>20, path)
}

// maxCustomFile bounds a file of a custom backend, which is held in memory.
const maxCustomFile = 256 << 20

// Update calls the module's update, if it has one.
func (c customFiles) Update(ctx context.Context) error {
	if _, err := c.call(ctx, "update"); !errors.Is(err, fn.ErrUnknown) {
		return err
	}
	return nil
}
