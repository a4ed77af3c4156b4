package check

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
	"github.com/natronhq/natron/master/peer"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/agentless"
	"github.com/natronhq/natron/reactor/thorium"
)

// daemon is the configuration of a master or a minion.
type daemon struct {
	role string
	// Common is what is left of it without the options that are refused.
	*config.Common
	written *config.Files
}

// readConfig reads a configuration, and returns nil if there is none.
func (c *checker) readConfig(dir, name string) *config.Files {
	files, faults := config.LoadPartial(dir, name)
	c.fault(Error, Place{File: files.Dir}, Subject{Kind: "syntax"}, errors.Join(faults...))
	for _, warning := range files.Warnings {
		c.add(Ignored, Place{File: files.Dir}, Subject{Kind: "file"}, "%s", strings.TrimPrefix(warning, files.Dir+"/"))
	}
	for _, layer := range files.Layers {
		if layer.Version != "" {
			c.read[layer.Path] = true
		}
	}
	if !files.Exists() {
		return nil
	}
	return files
}

func (c *checker) loadDaemon(dir, role string) *daemon {
	files := c.readConfig(dir, role)
	if files == nil {
		return nil
	}
	if role == "minion" {
		for _, layer := range files.Layers {
			c.minionFiles[layer.Path] = true
		}
	}
	for key := range files.Opts.All() {
		c.option(optionPlace(files, value.Str(key)), files.Opts, value.Str(key))
	}
	settled, faults := files.Settle(role)
	c.refused(files, faults)
	if settled == nil {
		return nil
	}
	return &daemon{role, settled, files}
}

// option notes an option that Natron lacks or ignores.
func (c *checker) option(at Place, opts *value.Dict, name string) {
	if remark, refused := config.Remark(opts, name); refused {
		c.add(Error, at, Subject{"option", name}, "%s", remark)
	} else if remark != "" {
		c.add(Ignored, at, Subject{"option", name}, "%s", remark)
	}
}

func (c *checker) refused(files *config.Files, faults map[string]error) {
	for _, option := range slices.Sorted(maps.Keys(faults)) {
		at, message := refusal(files, option, faults[option])
		c.add(Error, at, Subject{"option", option}, "%s", message)
	}
}

// refusal returns the place and the text of an error about an option, without the secrets in its value.
func refusal(files *config.Files, option string, err error) (Place, string) {
	at, message := placed(err, optionPlace(files, option))
	return at, value.Scrub(message, wire.ConcealOptions(value.NewDict(option, files.Opts.Get(option))))
}

// hasTree reports whether the daemon reads trees on its own machine.
func (d *daemon) hasTree() bool {
	return d.role == "master" || d.Opts.Str("file_client") == "local" || d.Opts.Str("master_type") == "disable" || d.written.Opts.Has("file_roots")
}

func (c *checker) treesOf(d *daemon) []*tree {
	if !d.hasTree() {
		return nil
	}
	of := func(kind treeKind, option string, roots config.Roots) *tree {
		t := &tree{kind: kind, roots: roots, opts: d.written.Opts}
		if d.written.Opts.Has(option) {
			t.origin = optionPlace(d.written, option)
		}
		return t
	}
	trees := []*tree{of(stateTree, "file_roots", d.FileRoots), of(pillarTree, "pillar_roots", d.PillarRoots)}
	if ignored, err := fileserver.Ignored(d.Common); err == nil { // the error is noted with the other options
		trees[0].ignored = ignored
	}
	engines, _ := minion.ReadEngines(d.Files)
	runsThorium := slices.ContainsFunc(engines, func(e minion.Engine) bool { return e.Module == "thorium" })
	if options, err := config.Section[thorium.Options](d.Files); err == nil && (runsThorium || d.written.Opts.Has("thorium_roots")) {
		trees = append(trees, of(thoriumTree, "thorium_roots", options.Roots))
	}
	return trees
}

// options checks the values of a daemon's options, and the files that they name.
func (c *checker) options(ctx context.Context, d *daemon, trees []*tree) {
	for _, p := range declaredOptions(d.role) {
		if e, ok := d.written.Opts.Entry(p.Name); ok {
			c.fault(Error, optionPlace(d.written, p.Name), Subject{"option", p.Name}, valueError(p, nodeOf(entry, e, 0)))
		}
	}
	for key := range d.written.Opts.All() {
		for _, layer := range d.written.LayersWith(value.Str(key)) {
			e, _ := layer.Opts.Entry(key)
			c.setting(Place{layer.Path, e.Line}, d, nodeOf(entry, e, 0))
		}
	}
	c.vault(optionPlace(d.written, "vault"), d)
	if d.hasTree() {
		c.sources(d)
	} else if !slices.ContainsFunc(trees, func(t *tree) bool { return t.kind == stateTree && t.files != nil }) {
		c.add(Unjudged, Place{File: d.written.Layers[0].Path}, Subject{Kind: "folder"},
			"this minion's states and custom modules are on its master; check them there")
	}
	if d.role == "master" {
		rest := d.Clone()
		c.refused(d.written, rest.ReadLeniently(func() error {
			_, err := agentless.LoadOptions(rest)
			return err
		}))
		cfg := &config.Master{Common: *d.Common}
		cfg.Files = d.Clone()
		c.refused(d.written, cfg.ReadLeniently(func() error {
			_, err := peer.Read(cfg)
			return err
		}))
		c.api(d)
		c.connections(d)
	}
	c.rules(ctx, d, trees)
}

// api has the HTTP API read its options, and each back end of external_auth alone.
func (c *checker) api(d *daemon) {
	try := func(pairs ...any) (loaded *api.Config, faults map[string]error) {
		cfg := config.Master{Common: *d.Common}
		cfg.Files, cfg.FileRoots = d.Clone(), config.Roots{} // the API would take any module to be in the tree's _auth
		cfg.Opts.Update(value.NewDict(pairs...))
		faults = cfg.ReadLeniently(func() (err error) {
			loaded, err = api.LoadConfig(&cfg)
			return err
		})
		return loaded, faults
	}
	for _, layer := range d.written.LayersWith("external_auth") {
		for _, e := range layer.Opts.Dict("external_auth").Entries() {
			merged := value.NewDict(e.Key, d.Opts.Dict("external_auth").Get(e.Key))
			refused := func(salt any) error { // with the option, the API does not look for the module
				_, faults := try("external_auth", merged, "rest_cherrypy", nil, "gitfs_remotes", nil, saltOption, salt)
				return faults["external_auth"]
			}
			at, name := Place{layer.Path, e.Line}, value.Str(e.Key)
			if err := refused("python3"); err != nil {
				_, message := refusal(d.written, "external_auth", err)
				c.add(Error, at, Subject{"external_auth", name}, "%s", message)
			} else if refused(nil) != nil && !c.hasCustom("auth", name) {
				c.lacksModule(at, "login back end", "auth", name)
			}
		}
	}
	loaded, faults := try("external_auth", nil)
	c.refused(d.written, faults)
	if loaded == nil {
		return
	}
	for _, warning := range loaded.Warnings {
		for _, option := range []string{"rest_cherrypy", "netapi_enable_clients"} {
			at := optionPlace(d.written, option)
			if message, ok := strings.CutPrefix(warning, at.String()+": "); ok && slices.Contains(loaded.Unsupported, warning) {
				c.add(Error, at, Subject{"option", option}, "%s", message)
			} else if ok {
				c.add(Ignored, at, Subject{"option", option}, "%s", message)
			}
		}
	}
}

// setting checks what one file says for an option.
func (c *checker) setting(at Place, d *daemon, n *node) {
	scheduled := execution
	if d.role == "master" {
		scheduled = runner
	}
	c.backgroundJobs(at, []*node{n}, scheduled)
	resolvesSDB := n.key == "vault" || d.role == "master" && (n.key == "sources" || n.key == "sinks")
	hookKeys := map[*node]bool{}
	n.walk(func(n *node) {
		if d.role == "master" && n.key == "webhook_secret" {
			n.walk(func(key *node) { hookKeys[key] = true })
		}
		if strings.HasPrefix(n.text(), "sdb://") && !resolvesSDB && !hookKeys[n] && n.key != "^client_secret" {
			c.add(Unjudged, at.at(n.line), Subject{"value", "sdb://"}, "sdb:// is resolved only by config.get and config.option, and not for Natron's own use")
		}
	})
	switch n.key {
	case "grains":
		c.settings(at, n.all(entry))
	case "renderer":
		c.pipe(at, n.text())
	case "return", "event_return":
		c.returners(at, n)
	case "roster":
		if n.text() != "flat" && !c.hasCustom("roster", n.text()) {
			c.lacksModule(at, "roster", "roster", n.text())
		}
	case "roster_defaults":
		c.arguments(at, "the roster", fields[agentless.Entry]{}, n.entries(), Ignored)
	case "jinja_env", "jinja_sls_env":
		for _, setting := range n.all(entry) {
			v, _ := setting.data()
			c.fault(Error, at.at(setting.line), Subject{"option", n.key}, render.CheckSyntax(value.NewDict(n.key, value.NewDict(setting.key, v))))
		}
	case "master_tops":
		for _, module := range n.all(entry) {
			if !c.hasCustom("tops", module.key) {
				c.lacksModule(at.at(module.line), "master_tops module", "tops", module.key)
			}
		}
	case "nodegroups":
		for _, group := range n.all(entry) {
			_, err := target.Parse(group.key, "nodegroup", d.Opts.Dict("nodegroups"))
			c.fault(Error, at.at(group.line), Subject{Kind: "target"}, err)
		}
	case "engines":
		v, _ := n.data()
		engines, err := minion.ReadEngines(&config.Files{Dir: at.File, Opts: value.NewDict("engines", v)})
		c.fault(Error, at, Subject{"option", n.key}, err)
		for _, e := range engines {
			if e.Module != "reactor" && (e.Module != "thorium" || d.role != "master") && !c.hasCustom("engines", e.Module) {
				c.lacksModule(lineOf(at, n, e.Name), "engine", "engines", e.Module)
			}
		}
	}
}

// lineOf returns the place of an option's entry.
func lineOf(at Place, n *node, key string) Place {
	if found := named(n.entries(), key); found != nil {
		return at.at(found[0].line)
	}
	return at
}

// ownSource and ownExt stand for custom modules, which are not loaded.
type (
	ownSource struct{ fileserver.Source }
	ownExt    struct{ pillar.Ext }
)

// sources has the file server and pillar read their options, which is all that they do when they are made. Each item
// of their lists is tried alone, so that one does not hide the next.
func (c *checker) sources(d *daemon) {
	quiet := slog.New(slog.DiscardHandler)
	fromSalt := map[string]bool{}
	try := func(pairs ...any) map[string]error {
		cfg := *d.Common
		cfg.Files = d.Clone()
		cfg.Opts.Update(value.NewDict("ext_pillar", nil, "gitfs_remotes", nil, "fileserver_backend", nil))
		cfg.Opts.Update(value.NewDict(pairs...))
		return cfg.ReadLeniently(func() error {
			_, err := fileserver.NewBackends(&cfg, func(name string) fileserver.Source {
				if c.hasCustom("fileserver", name) {
					return ownSource{}
				}
				return nil
			}, quiet)
			if err != nil {
				return err
			}
			_, err = pillar.New(&cfg, nil, func(name string, _ any, builtIn bool) pillar.Ext {
				fromSalt[name] = !builtIn && c.salt.hasModule("pillar", name)
				if c.hasCustom("pillar", name) {
					return ownExt{}
				}
				return nil
			}, nil, quiet)
			return err
		})
	}
	c.refused(d.written, try())
	backends, _ := value.Items(d.Opts.Get("fileserver_backend"))
	c.hasGit = c.hasGit || value.Contains(backends, "gitfs") || value.Contains(backends, "git")
	for _, option := range []string{"fileserver_backend", "gitfs_remotes", "ext_pillar"} {
		for _, layer := range d.written.LayersWith(option) {
			e, _ := layer.Opts.Entry(option)
			items, _ := value.Items(e.Value)
			for _, one := range items {
				at, name := Place{layer.Path, e.Line}, value.Str(one)
				if settings, _ := one.(*value.Dict); settings.Len() > 0 {
					at = at.at(settings.Entries()[0].Line)
					name = value.Str(settings.Entries()[0].Key)
				}
				about := Subject{option, maskURLs(name)}
				if err := try("fileserver_backend", []string{"gitfs"}, option, value.NewList(one))[option]; err != nil && (c.hasGit || option != "gitfs_remotes") {
					_, message := refusal(d.written, option, err)
					c.inSalt(option == "ext_pillar" && fromSalt[name], func() {
						c.add(Error, at, about, "%s", strings.Replace(message, ", item 1:", " "+name+":", 1))
					})
				} else if option == "gitfs_remotes" && c.hasGit {
					c.add(Unjudged, at, about, "%s was not fetched; name a clone of it to have its files and modules checked", name)
				} else if option == "ext_pillar" && name == "git" {
					c.add(Unjudged, at, about, "pillar in git was not fetched; name a clone of it with --pillar-root")
				}
			}
		}
	}
}
