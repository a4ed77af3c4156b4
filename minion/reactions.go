package minion

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/delegation"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/rules"
)

const (
	reactorUser = "Reactor"
	// renderTime bounds the fetching and rendering of one file of reactions.
	renderTime = time.Minute
)

// callerReaction is one function that a minion's own reactor is to call.
type callerReaction struct {
	origin sls.Origin
	call   wire.Call
}

// reactionFiles returns the files that a rule's entries stand for, but for those that are left to an earlier rule.
func reactionFiles(ctx context.Context, env *modules.Env, entries, except []string) (files []string, failures error) {
	ctx, cancel := context.WithTimeout(ctx, renderTime)
	defer cancel()
	for _, entry := range entries {
		var names []string
		var err error
		switch pattern, saltenv, inTree := fileserver.ParseURL(entry, "base"); {
		case !rules.IsGlob(entry):
			names = []string{entry}
		case inTree:
			var paths []string
			paths, err = env.Files.List(ctx, saltenv, glob.Prefix(pattern))
			for _, path := range paths {
				if matches, _ := filepath.Match(pattern, path); matches && saltenv == "base" {
					names = append(names, "salt://"+path)
				} else if matches {
					names = append(names, "salt://"+path+"?saltenv="+saltenv)
				}
			}
		default:
			names, err = filepath.Glob(entry)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot list %s: %w", entry, err))
		} else if names == nil {
			failures = errors.Join(failures, fmt.Errorf("no file matches %s", entry))
		}
		for _, name := range names {
			if !slices.Contains(files, name) && !slices.ContainsFunc(except, func(e string) bool { return glob.Match(e, name) }) {
				files = append(files, name)
			}
		}
	}
	return files, failures
}

// renderReactions returns the calls that a file asks for. One bad id does not cancel the others.
func renderReactions(ctx context.Context, env *modules.Env, name string, event *wire.Logged) (reactions []callerReaction, failures error) {
	ctx, cancel := context.WithTimeout(ctx, renderTime)
	defer cancel()
	defer panics.Recover(&failures)
	renderer := env.Renderer(ctx)
	renderer.KeepTypes = true
	file, err := loadReactions(ctx, renderer, name)
	if err != nil {
		return nil, err
	}
	file.Vars = map[string]any{"tag": value.Marked(event.Tag, value.Event), "data": value.MarkAll(event.Data, value.Event)}
	data, err := renderer.Render(ctx, file)
	if err != nil || data == nil {
		return nil, err
	}
	origin := sls.Origin{File: file.Name, Env: file.Env}
	ids, ok := data.(*value.Dict)
	if !ok {
		return nil, origin.Errorf("the file must render to a map of ids, and is a %s", value.TypeName(data))
	}
	var declarations []sls.Declaration
	for _, id := range ids.Entries() {
		alone := value.NewDict()
		alone.Put(id)
		if err := delegation.AuthoredCalls(id.Value); err != nil {
			failures = errors.Join(failures, source.Errorf(file.Name, id.Line, "%w", err))
		} else if declared, err := sls.Declare(alone, origin); err != nil {
			failures = errors.Join(failures, err)
		} else {
			declarations = append(declarations, declared...)
		}
	}
	chunks, err := sls.Chunks(declarations)
	for _, chunk := range chunks {
		if call, err := callOfChunk(chunk, event); err != nil {
			failures = errors.Join(failures, chunk.Origin.Errorf("%w", err))
		} else {
			reactions = append(reactions, callerReaction{chunk.Origin, call})
		}
	}
	return reactions, errors.Join(failures, err)
}

func loadReactions(ctx context.Context, renderer *render.Renderer, name string) (render.File, error) {
	if path, saltenv, ok := fileserver.ParseURL(name, "base"); ok {
		return renderer.Load(ctx, saltenv, path)
	}
	if !filepath.IsAbs(name) {
		return render.File{}, fmt.Errorf("%s: want a salt:// URL or an absolute path", name)
	}
	data, err := os.ReadFile(name)
	return render.File{Name: name, Env: "base", Text: source.Decode(data)}, err
}

type callerArgs struct {
	Args  []any       `arg:"args"`
	Arg   []any       `arg:"arg"`
	Kwarg *value.Dict `arg:"kwarg"`
	_     fn.Ignores  `arg:"name,order"`
}

func callOfChunk(chunk sls.Chunk, event *wire.Logged) (wire.Call, error) {
	if chunk.State != "caller" {
		return wire.Call{}, fmt.Errorf("%s is not a reaction that a minion can run; want caller before the function", chunk.Function())
	}
	given, keywords := chunk.Args.Clone(), chunk.Args.Dict("args")
	if keywords != nil {
		given.Delete("args")
	}
	a, err := fn.Bind[callerArgs](fn.Args{Keywords: given})
	if err != nil {
		return wire.Call{}, fmt.Errorf("%w; the function's arguments go under args", err)
	}
	var args fn.Args
	args.Positional, args.Keywords = yaml.Keywords(a.Arg)
	args.Keywords = args.Keywords.Clone()
	args.Keywords.Update(a.Kwarg)
	args.Keywords.Update(keywords)
	for _, item := range a.Args {
		if keys, ok := item.(*value.Dict); ok {
			args.Keywords.Update(keys)
		} else {
			args.Positional = append(args.Positional, item)
		}
	}
	for name := range args.Keywords.All() {
		if err := delegation.Authored("the argument", name); err != nil {
			return wire.Call{}, err
		}
	}
	for _, list := range []*value.List{value.NewList(a.Arg...), value.NewList(a.Args...)} {
		if len(list.Items) > 1 && value.Marks(list)&value.Event != 0 && delegation.Holds(event.Data, list) {
			return wire.Call{}, errors.New("the list of arguments comes from the event; write out each argument that the event may give")
		}
	}
	return wire.CallOf(chunk.Fun, args), nil
}
