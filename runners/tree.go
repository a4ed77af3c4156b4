package runners

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
)

// Tree is the master's file server and pillar.
type Tree struct {
	Backends *fileserver.Backends
	Pillars  *pillar.Compiler
	// Restrict, if set, changes the renderer of each run before it is used.
	Restrict func(*render.Renderer)
}

func treeRunners() []*Func {
	return []*Func{
		fn.New("fileserver.envs", "Return the environments.", fileserverEnvs, fn.ReadOnly),
		fileserverListing("file_list", "Return the files of an environment.", func(entries []fileserver.Entry) any { return entryPaths(entries, false) }),
		fileserverListing("dir_list", "Return the folders of an environment.", func(entries []fileserver.Entry) any { return entryPaths(entries, true) }),
		fileserverListing("empty_dir_list", "Return the empty folders of an environment.", func(entries []fileserver.Entry) any { return fileserver.EmptyDirs(entries) }),
		fileserverListing("symlink_list", "Return the links of an environment, and their targets.", entryLinks),
		fn.New("fileserver.update", "Fetch the remotes of gitfs now.", fileserverUpdate, fn.Repeatable, fn.Everywhere),
		fn.New("fileserver.clear_cache", "Forget the git branches and the roots that have gone, so that files and pillar are served without them.", fileserverClearCache, fn.Repeatable, fn.Everywhere),
		fn.New("fileserver.clear_file_list_cache", "Do nothing: listings are never cached.", fileserverNoCache, fn.ReadOnly),
		fn.New("git_pillar.update", "Fetch the remotes of the ext_pillar git now.", gitPillarUpdate, fn.Repeatable, fn.Everywhere),
		fn.New("pillar.show_pillar", "Compile a minion's pillar and return it.", pillarShow, fn.ReadOnly, fn.Reveals),
		fn.New("pillar.show_top", "Return the pillar SLS files that the top files give a minion.", pillarShowTop, fn.ReadOnly),
		fn.New("mine.get", "Return what the minions of a target have put in the mine.", mineGet, fn.ReadOnly),
		fn.New("mine.update", "Have the minions of a target update the mine.", mineUpdate, fn.Repeatable),
	}
}

type backendArgs struct {
	Backends fn.Names `arg:"backend" doc:"The backends to ask. One with a minus before it is left out."`
}

type fileserverEnvsArgs struct {
	backendArgs
	Sources bool `arg:"sources" doc:"Return them by backend."`
}

func fileserverEnvs(ctx context.Context, env *Env, a fileserverEnvsArgs) (any, error) {
	chosen, err := env.Backends.Only(a.Backends)
	if err != nil {
		return nil, err
	}
	if !a.Sources {
		return chosen.Envs(ctx)
	}
	byBackend := value.NewDict()
	for i, source := range chosen.Merged {
		envs, err := source.Envs(ctx)
		if err != nil {
			return nil, err
		}
		byBackend.Set(chosen.Names[i], value.Strings(envs))
	}
	return byBackend, nil
}

type listingArgs struct {
	Saltenv string `arg:"saltenv" default:"base" doc:"The environment."`
	backendArgs
}

func fileserverListing(name, doc string, shape func([]fileserver.Entry) any) *Func {
	return fn.New("fileserver."+name, doc, func(ctx context.Context, env *Env, a listingArgs) (any, error) {
		chosen, err := env.Backends.Only(a.Backends)
		if err != nil {
			return nil, err
		}
		entries, err := chosen.Entries(ctx, a.Saltenv, "")
		return shape(entries), err
	}, fn.ReadOnly)
}

func entryPaths(entries []fileserver.Entry, dirs bool) (paths []string) {
	for _, e := range entries {
		if e.Dir == dirs {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

func entryLinks(entries []fileserver.Entry) any {
	links := value.NewDict()
	for _, e := range entries {
		if e.Link != "" {
			links.Set(e.Path, e.Link)
		}
	}
	return links
}

type fileserverUpdateArgs struct {
	backendArgs
	_ fn.Lacks `arg:"remotes"`
}

func fileserverUpdate(ctx context.Context, env *Env, a fileserverUpdateArgs) (bool, error) {
	chosen, err := env.Backends.Only(a.Backends)
	if err != nil {
		return false, err
	}
	return true, chosen.Update(ctx)
}

func fileserverClearCache(ctx context.Context, env *Env, a backendArgs) (bool, error) {
	chosen, err := env.Backends.Only(a.Backends)
	if err != nil {
		return false, err
	}
	if err := chosen.ForgetMissing(ctx); err != nil || len(a.Backends) > 0 {
		return err == nil, err
	}
	return true, env.Pillars.ForgetMissing(ctx)
}

func fileserverNoCache(context.Context, *Env, listingArgs) (*value.Dict, error) {
	return value.NewDict(), nil
}

type gitPillarUpdateArgs struct {
	Branch string `arg:"branch" doc:"Only the remotes of this branch."`
	Repo   string `arg:"repo" doc:"Only the remotes of this URL."`
}

func gitPillarUpdate(ctx context.Context, env *Env, a gitPillarUpdateArgs) (*value.Dict, error) {
	return env.Pillars.UpdateGit(ctx, a.Branch, a.Repo)
}

type pillarShowArgs struct {
	Minion    string      `arg:"minion" default:"'*'" doc:"The minion's id. Its last reported grains are used."`
	Saltenv   string      `arg:"saltenv" doc:"The environment of the state run that it stands for."`
	Pillarenv string      `arg:"pillarenv" doc:"The one environment that the pillar comes from."`
	Grains    *value.Dict `arg:"**" doc:"Grains to set or replace."`
}

func (a pillarShowArgs) request(env *Env) (pillar.Request, error) {
	request := pillar.Request{ID: a.Minion, Pillarenv: a.Pillarenv, Saltenv: a.Saltenv}
	err := env.View(func(state *store.State) { request.Grains = state.Describe(a.Minion).Grains.Clone() })
	if err == nil {
		request.Grains.Update(a.Grains)
	}
	return request, err
}

func pillarShow(ctx context.Context, env *Env, a pillarShowArgs) (*value.Dict, error) {
	request, err := a.request(env)
	if err != nil {
		return nil, err
	}
	request.KeepShields = true
	return env.Pillars.Compile(ctx, request)
}

func pillarShowTop(ctx context.Context, env *Env, a pillarShowArgs) (*value.Dict, error) {
	request, err := a.request(env)
	if err != nil {
		return nil, err
	}
	selections, err := env.Pillars.Top(ctx, request)
	byEnv := value.NewDict()
	for _, s := range selections {
		byEnv.Set(s.Env, value.Strings(s.SLS))
	}
	return byEnv, err
}

func mineGet(ctx context.Context, env *Env, a modules.MineGetArgs) (*value.Dict, error) {
	query, err := a.Query()
	if err != nil {
		return nil, err
	}
	return env.Host.Mine.Get(ctx, env.Host.Env(env.JID, env.User), query)
}

type mineUpdateArgs struct {
	Target     any    `arg:"tgt,required" doc:"The minions."`
	TargetType string `arg:"tgt_type" default:"glob" doc:"The type of the target."`
	Clear      bool   `arg:"clear" doc:"Remove their other entries."`
	Functions  any    `arg:"mine_functions" doc:"Functions to run in place of the configured ones."`
}

func mineUpdate(ctx context.Context, env *Env, a mineUpdateArgs) (any, error) {
	spec := wire.Spec{
		Kind: wire.Local, Target: value.Box{V: a.Target}, TargetType: a.TargetType, User: env.User, TTL: env.Config.Timeout,
		Call: wire.CallOf("mine.update", fn.Args{}.With("clear", a.Clear, "mine_functions", a.Functions)),
	}
	job, err := jobs.Decide(env.Jobs, func(tx *store.Tx) (*record.Job, error) {
		return env.Jobs.Start(tx, spec, env.Effect, record.Owner{})
	}, &spec)
	if err != nil {
		return nil, err
	}
	answers, code := map[string]any{}, 0
	for next := (wire.Verdicts{}); !next.Ended; {
		if next, _, err = env.Jobs.Await(ctx, wire.Progress{JID: job.JID, Have: len(answers)}, time.Minute); err != nil {
			return nil, err
		}
		for _, ret := range next.Returns {
			answers[ret.Minion] = ret.Value.V
			if ret.Code != 0 {
				code = 1
			}
		}
	}
	return fn.WithCode(answers, code)
}
