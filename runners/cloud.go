package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/runners/cloud"
	"github.com/natronhq/natron/runners/cloud/driver"
)

// CloudServices is what the cloud runners reach of the master.
type CloudServices struct {
	Cloud *cloud.Service
}

func cloudRunners() []*Func {
	return []*Func{
		fn.New("cloud.profile", "Bring up machines from a profile, side by side.", cloudProfile, fn.Repeatable),
		fn.New("cloud.create", "Bring up machines at a provider, side by side.", cloudCreate, fn.Repeatable),
		fn.New("cloud.map_run", "Bring up the machines of a map.", cloudMapRun, fn.Repeatable),
		fn.New("cloud.destroy", "Destroy machines, and delete their keys.", cloudDestroy, fn.Repeatable),
		fn.New("cloud.action", "Start, stop or reboot machines.", cloudAction),
		fn.New("cloud.plan", "Return what machines need, and their merged options.", cloudPlan, fn.ReadOnly),
		fn.New("cloud.locate", "Return the machines that cloud.destroy would destroy.", cloudLocate, fn.ReadOnly),
		fn.New("cloud.query", "List the machines of every provider.", cloudQuery("list_nodes"), fn.ReadOnly),
		fn.New("cloud.full_query", "List them with all that their providers say.", cloudQuery("list_nodes_full"), fn.ReadOnly),
		fn.New("cloud.select_query", "List them with the fields in query.selection.", cloudQuery("list_nodes_select"), fn.ReadOnly),
		fn.New("cloud.list_sizes", "List the sizes on offer.", cloudCatalog(driver.Sizes), fn.ReadOnly),
		fn.New("cloud.list_images", "List the images on offer.", cloudCatalog(driver.Images), fn.ReadOnly),
		fn.New("cloud.list_locations", "List the locations on offer.", cloudCatalog(driver.Locations), fn.ReadOnly),
	}
}

// cloudOverrides are the options of a call, which go over the configured ones.
type cloudOverrides struct {
	Opts      *value.Dict `arg:"opts" doc:"Options that go over all others."`
	Test      bool        `arg:"test,keyword" doc:"Only return each machine's merged options."`
	Assess    bool        `arg:"assess,keyword" doc:"With test, also ask the provider what each machine needs."`
	Overrides *value.Dict `arg:"vm_overrides,keyword" doc:"Options that go over the keywords."`
	Kwarg     *value.Dict `arg:"kwarg,keyword" doc:"Further keywords."`
	Rest      *value.Dict `arg:"**" doc:"Options that go over those of the provider, the profile and the map."`
}

func (o cloudOverrides) ensure(ctx context.Context, env *Env, orders []cloud.Order, parallel bool) (any, error) {
	cfg, err := cloud.LoadOnMaster(ctx, env.Config.Dir, env.Host)
	if err != nil {
		return nil, err
	}
	return cloudResult(env.Cloud.Ensure(ctx, cloud.Batch{
		Caller: cloud.Caller{JID: env.JID, Effect: env.Effect}, Config: cfg, Renderer: o.renderer(ctx, env),
		Orders: o.over(orders), Parallel: parallel || value.Truth(cfg.Defaults.Get("parallel")), Test: o.dry(), Assess: o.Assess,
	}))
}

// over puts the call's options on top of each order's.
func (o cloudOverrides) over(orders []cloud.Order) []cloud.Order {
	for i := range orders {
		orders[i].Layers = append(orders[i].Layers, o.Rest, o.Kwarg, o.Overrides, o.Opts)
	}
	return orders
}

// dry looks wherever a call can put test, so that a dry run is never taken for an option of the machine.
func (o cloudOverrides) dry() bool {
	return o.Test || value.Truth(o.Kwarg.Get("test")) || value.Truth(o.Overrides.Get("test")) || value.Truth(o.Opts.Get("test"))
}

// renderer renders maps and scripts, whose templates learn of a dry run.
func (o cloudOverrides) renderer(ctx context.Context, env *Env) *render.Renderer {
	local := env.Host.Env(env.JID, env.User)
	local.Test = o.dry()
	return local.Renderer(ctx)
}

func cloudResult(results *value.Dict, failed bool) (any, error) {
	if failed {
		return fn.WithCode(results, 1)
	}
	return results, nil
}

// machineNames are names of machines, each once. A comma in event text parts no names.
type machineNames []string

func (n *machineNames) SetArg(e value.Entry) error {
	if text, ok := e.Value.(*value.Text); ok {
		for part, span := range text.Parts() {
			if span.Mark&value.Event != 0 && strings.Contains(part, ",") {
				return errors.New("in which an event would name several machines")
			}
		}
	}
	var names fn.Names
	err := names.SetArg(e)
	for _, name := range names {
		if !slices.Contains(*n, name) {
			*n = append(*n, name)
		}
	}
	return err
}

func (n machineNames) orders(profile string) (orders []cloud.Order) {
	for _, name := range n {
		orders = append(orders, cloud.Order{Name: name, Profile: profile})
	}
	return orders
}

type cloudProfileArgs struct {
	Prof      string       `arg:"prof" doc:"The profile."`
	Instances machineNames `arg:"instances" doc:"The machines' names."`
	Profile   string       `arg:"profile,keyword" doc:"The same as prof."`
	Names     machineNames `arg:"names,keyword" doc:"The same as instances."`
	cloudOverrides
}

func (a cloudProfileArgs) run(ctx context.Context, env *Env) (any, error) {
	if a.Instances == nil {
		a.Instances = a.Names
	}
	if len(a.Instances) == 0 {
		return nil, errors.New("instances names no machine")
	}
	return a.ensure(ctx, env, a.Instances.orders(cmp.Or(a.Prof, a.Profile)), true)
}

func cloudProfile(ctx context.Context, env *Env, a cloudProfileArgs) (any, error) {
	if a.Prof == "" && a.Profile == "" {
		return nil, errors.New(`the argument "prof" is missing`)
	}
	return a.run(ctx, env)
}

func cloudPlan(ctx context.Context, env *Env, a cloudProfileArgs) (any, error) {
	a.Test, a.Assess = true, true
	if a.Prof == "" && a.Profile == "" && !a.Rest.Has("provider") {
		return nil, errors.New("it needs a prof or a provider")
	}
	return a.run(ctx, env)
}

type cloudCreateArgs struct {
	Provider  string       `arg:"provider,required" doc:"The provider."`
	Instances machineNames `arg:"instances,required" doc:"The machines' names."`
	cloudOverrides
}

func cloudCreate(ctx context.Context, env *Env, a cloudCreateArgs) (any, error) {
	a.Rest.Set("provider", a.Provider)
	return cloudProfileArgs{Instances: a.Instances, cloudOverrides: a.cloudOverrides}.run(ctx, env)
}

type cloudMapArgs struct {
	Path     string `arg:"path" doc:"The map: a file on the master, or a salt:// URL."`
	Data     any    `arg:"map_data,keyword" doc:"The map itself."`
	Parallel bool   `arg:"parallel,keyword" doc:"Bring the machines up side by side."`
	Destroy  bool   `arg:"destroy,keyword" doc:"Destroy the map's machines instead."`
	cloudOverrides
	_ fn.Lacks `arg:"hard,map_pillar"`
}

func (a cloudMapArgs) orders(ctx context.Context, env *Env) ([]cloud.Order, error) {
	if (a.Path == "") == (a.Data == nil) {
		return nil, errors.New("it needs either a path or map_data")
	}
	return cloud.ReadMap(ctx, a.renderer(ctx, env), env.Config.Dir, a.Path, a.Data)
}

func cloudMapRun(ctx context.Context, env *Env, a cloudMapArgs) (any, error) {
	orders, err := a.orders(ctx, env)
	if err != nil {
		return nil, err
	}
	if !a.Destroy {
		return a.ensure(ctx, env, orders, a.Parallel || value.Truth(a.Opts.Get("parallel")))
	}
	return destroyMachines(ctx, env, a.over(orders), a.dry())
}

type cloudLocateArgs struct {
	Instances machineNames `arg:"instances,required" doc:"The machines' names."`
}

type cloudDestroyArgs struct {
	cloudLocateArgs
	Test bool     `arg:"test,keyword" doc:"Only return which machines would be destroyed."`
	_    fn.Lacks `arg:"opts"`
}

func cloudDestroy(ctx context.Context, env *Env, a cloudDestroyArgs) (any, error) {
	return destroyMachines(ctx, env, a.Instances.orders(""), a.Test)
}

func destroyMachines(ctx context.Context, env *Env, orders []cloud.Order, test bool) (any, error) {
	cfg, err := cloud.LoadOnMaster(ctx, env.Config.Dir, env.Host)
	if err != nil {
		return nil, err
	}
	return cloudResult(env.Cloud.Destroy(ctx, cloud.Caller{JID: env.JID, Effect: env.Effect}, cfg, orders, test))
}

func cloudLocate(ctx context.Context, env *Env, a cloudLocateArgs) (any, error) {
	return destroyMachines(ctx, env, a.Instances.orders(""), true)
}

type cloudQueryArgs struct {
	Type     string `arg:"query_type" doc:"list_nodes, list_nodes_full or list_nodes_select."`
	Provider string `arg:"provider,keyword" default:"all" doc:"Ask only the providers with this alias or driver."`
	Map      string `arg:"map,keyword" doc:"List only the machines of this map, with Absent for those that are not there."`
}

func cloudQuery(kind string) func(context.Context, *Env, cloudQueryArgs) (any, error) {
	return func(ctx context.Context, env *Env, a cloudQueryArgs) (any, error) {
		cfg, err := cloud.LoadOnMaster(ctx, env.Config.Dir, env.Host)
		if err != nil {
			return nil, err
		}
		providers, err := cfg.Select(a.Provider)
		if err != nil {
			return nil, err
		}
		kind := cmp.Or(a.Type, kind)
		if !slices.Contains([]string{"list_nodes", "list_nodes_full", "list_nodes_select"}, kind) {
			return nil, fmt.Errorf("query_type is %q, want list_nodes, list_nodes_full or list_nodes_select", kind)
		}
		selection, _ := value.Items(cfg.Defaults.Get("query.selection"))
		listed, failed := env.Cloud.Query(ctx, providers, func(node driver.Node) *value.Dict {
			fields := node.Summary()
			for key, v := range node.Details.All() {
				if kind != "list_nodes" && !fields.Has(key) {
					fields.Set(key, v)
				}
			}
			for _, key := range fields.Keys() {
				if kind == "list_nodes_select" && !value.Contains(selection, key) {
					fields.Delete(key)
				}
			}
			return fields
		})
		if a.Map == "" {
			return cloudResult(listed, failed)
		}
		orders, err := cloudMapArgs{Path: a.Map}.orders(ctx, env)
		if err != nil {
			return nil, err
		}
		if listed, failed, err = cfg.Narrow(listed, orders); err != nil {
			return nil, err
		}
		return cloudResult(listed, failed)
	}
}

type cloudCatalogArgs struct {
	Provider string `arg:"provider" default:"all" doc:"Ask only the providers with this alias or driver."`
}

func cloudCatalog(what driver.Catalog) func(context.Context, *Env, cloudCatalogArgs) (any, error) {
	return func(ctx context.Context, env *Env, a cloudCatalogArgs) (any, error) {
		cfg, err := cloud.LoadOnMaster(ctx, env.Config.Dir, env.Host)
		if err != nil {
			return nil, err
		}
		return cfg.Catalog(ctx, what, a.Provider)
	}
}
