package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners/cloud"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/install"
)

func (a *app) cloudCommands() []*cobra.Command {
	return []*cobra.Command{a.cloudCommand(), {
		Use: install.Subcommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return install.Run(command.Context(), a.stdin, slices.Sorted(maps.Keys(SaltNames)))
		},
	}}
}

// cloudTool is one run of salt-cloud.
type cloudTool struct {
	*app
	printer                                *output.Printer
	profile, mapFile, location, scriptArgs string
	action                                 string
	parallel, yes, destroy, noDeploy, test bool
}

func (a *app) cloudCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "cloud [flags] [NAME...] [OPTION=VALUE...]",
		Short:   "Create, list, start, stop and destroy machines (salt-cloud)",
		Example: "  natron cloud -p small web1 web2\n  natron cloud -m fleet.map -P\n  natron cloud -a reboot web1\n  natron cloud -d web2",
	}
	c, flags := &cloudTool{app: a, printer: a.printer(command)}, command.Flags()
	flags.StringVarP(&c.profile, "profile", "p", "", "bring up the named machines from this profile")
	flags.StringVarP(&c.mapFile, "map", "m", "", "bring up the machines of this map, or act on (-a), destroy (-d) or list (-Q) them")
	flags.BoolVarP(&c.parallel, "parallel", "P", false, "bring up a map's machines side by side")
	flags.BoolVarP(&c.yes, "assume-yes", "y", false, "ask no question")
	flags.BoolVarP(&c.destroy, "destroy", "d", false, "destroy the named machines, and delete their keys")
	flags.StringVarP(&c.action, "action", "a", "", "start, stop or reboot the named machines")
	flags.BoolVar(&c.test, "test", false, "only print the merged options, or with -a or -d the machines")
	flags.BoolVar(&c.noDeploy, "no-deploy", false, "install nothing on the machines")
	flags.StringVarP(&c.location, "location", "L", "", "create the machines in this region")
	flags.StringVar(&c.scriptArgs, "script-args", "", "arguments of the deploy script")
	queries := map[string]*bool{
		"cloud.query":        flags.BoolP("query", "Q", false, "list the machines"),
		"cloud.full_query":   flags.BoolP("full-query", "F", false, "list them with all that their providers say"),
		"cloud.select_query": flags.BoolP("select-query", "S", false, "list them with the fields in query.selection"),
	}
	update := flags.BoolP("update-bootstrap", "u", false, "accepted for Salt's sake; there is nothing to fetch")
	flags.Bool("list-providers", false, "list the providers")
	lists := []string{"providers"}
	for _, what := range []string{"sizes", "images", "locations", "profiles"} {
		flags.String("list-"+what, "", "list the "+what+" of a provider, or of all")
		lists = append(lists, what)
	}
	modes := []string{"update-bootstrap"}
	for _, what := range lists {
		modes = append(modes, "list-"+what)
	}
	command.MarkFlagsMutuallyExclusive(append([]string{"profile", "map"}, modes...)...)
	command.MarkFlagsMutuallyExclusive(append([]string{"profile", "destroy", "action", "query", "full-query", "select-query"}, modes...)...)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if flags.Changed("action") && c.action == "" {
			return errors.New("-a is empty, want start, stop or reboot")
		}
		if c.mapFile != "" && !strings.HasPrefix(c.mapFile, "salt://") {
			var err error
			if c.mapFile, err = filepath.Abs(c.mapFile); err != nil {
				return err
			}
		}
		if *update {
			_, err := fmt.Fprintln(a.stdout, "There is nothing to fetch: Natron deploys its own binary, and uses no bootstrap script.")
			return err
		}
		for _, what := range lists {
			if flag := flags.Lookup("list-" + what); flag.Changed {
				return c.listAnywhere(ctx, a, what, flag.Value.String())
			}
		}
		for runner, chosen := range queries {
			if *chosen {
				call := wire.CallOf(runner, fn.Args{}.With("map", c.mapFile))
				return a.withClient(func(master *client.Client) error { return c.run(ctx, master, call) })
			}
		}
		return c.change(ctx, args)
	}
	return command
}

// listAnywhere turns to the master only if a provider has an sdb:// address.
func (c *cloudTool) listAnywhere(ctx context.Context, a *app, what, providers string) error {
	if err := c.list(ctx, what, providers); !errors.Is(err, cloud.ErrNeedsMaster) {
		return err
	}
	call := wire.CallOf("cloud.list_"+what, fn.Call(providers))
	return a.withClient(func(master *client.Client) error { return c.run(ctx, master, call) })
}

// list needs no master.
func (c *cloudTool) list(ctx context.Context, what, providers string) error {
	cfg, err := cloud.Load(config.Dir(c.configDir), nil)
	if err != nil {
		return err
	}
	var listed *value.Dict
	switch what {
	case "providers":
		listed = value.NewDict()
		for _, p := range cfg.Providers {
			p.File(listed, value.NewDict())
		}
	case "profiles":
		listed, err = cfg.ListProfiles(providers)
	default:
		if cfg.Salt, err = saltFor(cfg, providers); err == nil {
			listed, err = cfg.Catalog(ctx, driver.Catalog(what), providers)
		}
	}
	if err != nil {
		return err
	}
	return c.printer.Print(listed)
}

// saltFor returns the Python of the master's salt_modules, if one of some providers needs that.
func saltFor(cfg *cloud.Config, providers string) (*python.Runtime, error) {
	chosen, err := cfg.Select(providers)
	if err != nil || !slices.ContainsFunc(chosen, (*cloud.Provider).NeedsSalt) {
		return nil, err
	}
	master, err := config.LoadMaster(cfg.Dir)
	if err != nil {
		return nil, err
	}
	return python.New(&master.Common, slog.New(slog.DiscardHandler))
}

// call returns the runner that the flags and words ask for.
func (c *cloudTool) call(words []string) (call wire.Call, err error) {
	var names, settings []string
	for _, word := range words {
		if strings.Contains(word, "=") {
			settings = append(settings, word)
		} else {
			names = append(names, word)
		}
	}
	stray, options := yaml.Words(settings)
	options = options.Clone()
	for name, given := range map[string]any{"location": c.location, "script_args": c.scriptArgs, "test": c.test} {
		if value.Truth(given) {
			options.Set(name, given)
		}
	}
	if c.noDeploy {
		options.Set("deploy", false)
	}
	switch args := (fn.Args{Keywords: options}); {
	case len(stray) > 0:
		err = errors.New("a word with = in it must be OPTION=VALUE")
	case c.mapFile != "" && names != nil:
		err = errors.New("a map names its own machines, and takes no further names")
	case c.mapFile != "" && c.action != "":
		call = wire.CallOf("cloud.action", args.With("func", c.action, "cloudmap", c.mapFile))
	case names != nil && c.action != "":
		call = wire.CallOf("cloud.action", args.With("func", c.action, "instances", names))
	case c.mapFile != "":
		call = wire.CallOf("cloud.map_run", args.With("path", c.mapFile, "parallel", c.parallel, "destroy", c.destroy))
	case names != nil && c.destroy:
		call = wire.CallOf("cloud.destroy", args.With("instances", names))
	case names != nil && c.profile != "":
		call = wire.CallOf("cloud.profile", args.With("prof", c.profile, "instances", names))
	default:
		err = errors.New("want -p PROFILE NAME..., -m MAP, -a ACTION NAME..., -d NAME..., -Q or a --list flag; see --help")
	}
	return call.Concealed(), err
}

func (c *cloudTool) change(ctx context.Context, words []string) error {
	call, err := c.call(words)
	if err != nil {
		return err
	}
	return c.withClient(func(master *client.Client) error {
		if c.yes || c.profile != "" || value.Truth(call.Kwargs.Get("test")) {
			return c.run(ctx, master, call)
		}
		dry := call.Arguments().With("test", true)
		if c.creates() {
			dry = dry.With("assess", true)
		}
		planned, err := master.Call(ctx, wire.Runner, wire.CallOf(call.Fun, dry))
		if err != nil {
			return err
		}
		plan, _ := planned.(*value.Dict)
		changes := c.changes(plan)
		if changes == nil { // and so there is only the plan to show
			call = wire.CallOf(call.Fun, dry)
		} else if err := c.confirm(ctx, changes); err != nil {
			return err
		}
		return c.run(ctx, master, call)
	})
}

func (c *cloudTool) run(ctx context.Context, master *client.Client, call wire.Call) error {
	started, err := master.Submit(ctx, wire.Spec{Kind: wire.Runner, Call: call})
	if err != nil {
		return err
	}
	return c.await(ctx, master, started.JID, func(ret wire.Return) error {
		results, _ := ret.Value.V.(*value.Dict)
		if missing := results.Get(cloud.NotFound); missing != nil && c.mapFile == "" {
			ret.Code = cmp.Or(ret.Code, 1) // a name that was typed is more likely misspelt than destroyed already
		}
		return printResult(c.printer, ret)
	})
}

func (c *cloudTool) creates() bool { return !c.destroy && c.action == "" }

// changes returns a line for each machine that a plan would change.
func (c *cloudTool) changes(plan *value.Dict) (lines []string) {
	for key := range plan.All() {
		entry := plan.Dict(key)
		if c.creates() {
			if action := entry.Str("action"); action != "" && action != string(cloud.Nothing) {
				lines = append(lines, fmt.Sprintf("%s %s", action, key))
			}
			continue
		}
		for driverName := range entry.All() {
			for name := range entry.Dict(driverName).All() {
				if c.destroy || entry.Dict(driverName).Dict(name).Has("action") {
					lines = append(lines, fmt.Sprintf("%s %s (%s:%s)", cmp.Or(c.action, "destroy"), name, key, driverName))
				}
			}
		}
	}
	return lines
}

func (c *cloudTool) confirm(ctx context.Context, lines []string) error {
	fmt.Fprintf(c.stderr, "This is going to:\n  %s\n", strings.Join(lines, "\n  "))
	return c.proceed(ctx)
}
