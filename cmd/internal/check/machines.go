package check

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/agentless"
	"github.com/natronhq/natron/runners/cloud"
	"github.com/natronhq/natron/runners/cloud/digitalocean"
	"github.com/natronhq/natron/runners/cloud/ec2"
	"github.com/natronhq/natron/runners/cloud/saltify"
)

// cloud checks the providers, the profiles and the maps in their usual places.
func (c *checker) cloud(dir string) {
	loaded, err := cloud.Load(dir, nil)
	c.clouds = loaded
	var opts *value.Dict
	if main := c.readConfig(dir, "cloud"); main != nil {
		opts = main.Opts
		eachLayer(main, func(at Place, root *node) {
			c.machine(at, except(root.kids, "providers", "profiles"))
			c.machines(at, inside(named(root.kids, "providers", "profiles")))
		})
	}
	for _, section := range []string{"providers", "profiles"} {
		path := cmp.Or(opts.Str(section+"_config"), "cloud."+section)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if files := c.readConfig(filepath.Dir(path), filepath.Base(path)); files != nil {
			eachLayer(files, func(at Place, root *node) { c.machines(at, root.kids) })
		}
	}
	if err == nil && len(loaded.Providers) > 0 {
		_, err = loaded.ListProfiles("all")
	}
	c.fault(Error, Place{File: dir}, Subject{Kind: "cloud"}, err)
	maps, _ := filepath.Glob(filepath.Join(dir, "cloud.maps.d", "*")) // the folder's name is no pattern
	checked := map[string]bool{}
	for _, path := range append(maps, filepath.Join(dir, "cloud.map")) {
		c.cloudMap(path, nil, checked)
	}
}

// cloudMap checks a map, and the files that it includes, each once. Chain holds the maps that include it.
func (c *checker) cloudMap(path string, chain []string, checked map[string]bool) {
	id := cloud.MapIdentity(path)
	if checked[id] {
		return
	}
	checked[id] = true
	chain = append(chain, id)
	for _, profile := range c.optionalFile(path) {
		at := (Place{path, profile.line})
		if profile.key != "include" {
			c.machines(at, profile.entries())
			continue
		}
		files, err := includedMaps(path, profile)
		c.fault(Error, at, Subject{Kind: "cloud"}, err)
		for _, file := range files {
			if id := cloud.MapIdentity(file); slices.Contains(chain, id) {
				c.fault(Error, at, Subject{Kind: "cloud"}, cloud.IncludeCycle(chain, id))
			}
			c.cloudMap(file, chain, checked)
		}
	}
}

// includedMaps returns the files on the master that a map's include is sure to name.
func includedMaps(path string, include *node) (files []string, err error) {
	written, certain := include.data()
	if !certain || written == nil {
		return nil, nil
	}
	patterns, err := fn.Convert[[]string](written)
	for _, pattern := range patterns {
		if !strings.HasPrefix(pattern, "salt://") {
			found, missing := cloud.IncludedFiles(path, pattern)
			files, err = append(files, found...), errors.Join(err, missing)
		}
	}
	return files, err
}

func eachLayer(files *config.Files, visit func(Place, *node)) {
	for _, layer := range files.Layers {
		visit(Place{File: layer.Path}, nodeOf(entry, value.Entry{Value: layer.Opts}, 0))
	}
}

// optionalFile returns the entries of a file that is rendered like an SLS, if it is there.
func (c *checker) optionalFile(path string) []*node {
	if _, err := os.Stat(path); os.IsNotExist(err) {
		return nil
	}
	text, ok := c.text(path)
	if !ok {
		return nil
	}
	root, _ := c.rendered(path, text, "jinja|yaml")
	return root.all(entry)
}

func (c *checker) machines(at Place, all []*node) {
	for _, n := range all {
		c.machine(at, n.entries())
	}
}

// machine checks the options of a provider, a profile or a machine.
func (c *checker) machine(at Place, options []*node) {
	c.arguments(at, "a cloud machine", fields[cloud.Options]{}, options, "")
	forSalt := c.mayBeForSalt(options)
	for _, option := range options {
		at := at.at(option.line)
		v, _ := option.data()
		switch name := option.text(); {
		case !forSalt && refusedByDriver(option.key, v):
			c.lacks(at, "argument", option.key+" of a cloud machine", "")
		case option.key == "driver" && !computed(name) && !cloud.HasDriver(name):
			c.lacksModule(at, "cloud driver", python.Clouds, name)
		case option.key == "profiles":
			c.machines(at, option.entries())
		case option.key == "minion", option.key == "master":
			for _, setting := range option.all(entry) {
				if v, certain := setting.data(); certain {
					c.option(at.at(setting.line), value.NewDict(setting.key, v), setting.key)
				}
			}
		}
	}
}

// refusedByDriver reports whether one of Natron's drivers lacks an option.
func refusedByDriver(key string, v any) bool {
	return refuses(fields[digitalocean.Options]{}, key, v, nil) || refuses(fields[ec2.Options]{}, key, v, nil) ||
		refuses(fields[saltify.Options]{}, key, v, nil)
}

// mayBeForSalt reports whether the options of a machine may go to a driver of Salt's, which has options of its own.
func (c *checker) mayBeForSalt(options []*node) bool {
	if drivers := named(options, "driver"); len(drivers) > 0 {
		return !cloud.HasDriver(drivers[0].text())
	}
	if c.clouds == nil {
		return false
	}
	for _, name := range named(options, "provider") {
		if provider, err := c.clouds.Provider(name.text()); err == nil {
			return provider.NeedsSalt()
		}
	}
	return slices.ContainsFunc(c.clouds.Providers, (*cloud.Provider).NeedsSalt)
}

// roster checks the hosts of salt-ssh.
func (c *checker) roster(dir string, daemons []*daemon) {
	path := filepath.Join(dir, "roster")
	if len(daemons) > 0 {
		path = cmp.Or(daemons[0].Opts.Str("roster_file"), path)
	}
	for _, host := range c.optionalFile(path) {
		c.arguments(Place{File: path}, "the roster", fields[agentless.Entry]{}, host.all(entry), Ignored)
	}
}
