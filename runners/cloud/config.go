// Package cloud creates machines and makes minions of them.
//
// Config reads the providers and profiles, and merges a machine's options into a Spec. Service takes each machine
// through its phases, every one of which is a record before anything follows from it.
package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners/cloud/digitalocean"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/ec2"
	"github.com/natronhq/natron/runners/cloud/saltify"
)

// Config is the files cloud, cloud.providers and cloud.profiles with their drop-ins.
type Config struct {
	Dir string
	// Salt runs the drivers that Natron lacks. It may be nil.
	Salt *python.Runtime
	// Defaults are the options of the file cloud.
	Defaults  *value.Dict
	Providers []*Provider
	profiles  *value.Dict
	// origin is the file that defines each profile.
	origin func(profile, format string, args ...any) error
	// readSDB is nil outside the master.
	readSDB func(address string) (any, error)
}

// Provider is an account with a driver.
type Provider struct {
	Alias, Driver string
	Options       *value.Dict
	config        *Config
	// resolved returns the provider that a driver can be opened with. It reads the sdb:// addresses once.
	resolved func() (*Provider, error)
}

// String returns the name by which Salt's events know a provider.
func (p *Provider) String() string { return p.Alias + ":" + p.Driver }

// File puts something under a provider's alias and driver, which is how Salt lists things.
func (p *Provider) File(into *value.Dict, entries *value.Dict) {
	value.Merge(into, value.NewDict(p.Alias, value.NewDict(p.Driver, entries)), false)
}

// opener makes the driver of a provider's options. Known lists the machines of one that keeps no list of its own.
type opener func(options *value.Dict, known func() ([]driver.Node, error)) (driver.Driver, error)

// builtInDriver is the table of Natron's own drivers. It returns nil for any other name.
func builtInDriver(name string) opener {
	switch name {
	case digitalocean.Name:
		return func(options *value.Dict, _ func() ([]driver.Node, error)) (driver.Driver, error) {
			return digitalocean.Open(options)
		}
	case ec2.Name:
		return func(options *value.Dict, _ func() ([]driver.Node, error)) (driver.Driver, error) {
			return ec2.Open(options)
		}
	case saltify.Name:
		return func(_ *value.Dict, known func() ([]driver.Node, error)) (driver.Driver, error) {
			return saltify.Driver{Known: known}, nil
		}
	}
	return nil
}

// HasDriver reports whether Natron has a driver of its own by a name.
func HasDriver(name string) bool { return builtInDriver(name) != nil }

// open returns the driver of a provider that has been resolved.
func (p *Provider) open(known func() ([]driver.Node, error)) (driver.Driver, error) {
	if p.NeedsSalt() {
		return p.openSalt()
	}
	d, err := builtInDriver(p.Driver)(p.Options, known)
	if err != nil {
		return nil, p.failed(err)
	}
	return d, nil
}

// failed returns an error that names the provider, and has none of its secrets.
func (p *Provider) failed(err error) error {
	return errors.New(value.Scrub(fmt.Sprintf("the provider %s: %v", p.Alias, err), p.Options))
}

// Load reads the cloud configuration in a folder.
func Load(dir string, salt *python.Runtime) (*Config, error) {
	main, err := config.Load(dir, "cloud")
	if err != nil {
		return nil, err
	}
	c := &Config{Dir: main.Dir, Salt: salt, Defaults: main.Opts}
	providers, err := c.section(main, "providers")
	if err != nil {
		return nil, err
	}
	profiles, err := c.section(main, "profiles")
	if err != nil {
		return nil, err
	}
	c.profiles, c.origin = profiles.Opts, profiles.Errorf
	return c, c.readProviders(providers)
}

// section reads the providers or the profiles: from the main file, and from their own.
func (c *Config) section(main *config.Files, name string) (*config.Files, error) {
	path := c.path(cmp.Or(main.Opts.Str(name+"_config"), "cloud."+name))
	files, err := config.Load(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return nil, err
	}
	for _, e := range main.Opts.Dict(name).Entries() {
		if !files.Opts.Has(e.Key) {
			files.Opts.Put(e)
			files.Origins[value.Str(e.Key)] = main.Origins[name]
		}
	}
	for _, read := range []string{"include", "default_include", name, name + "_config"} {
		main.Opts.Delete(read)
	}
	files.Opts.Delete("include")
	return files, nil
}

// path returns where a configured file is.
func (c *Config) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

func (c *Config) readProviders(files *config.Files) error {
	for key, written := range files.Opts.All() {
		entries, isList := value.Items(written)
		if !isList {
			entries = []any{written}
		}
		for _, entry := range entries {
			options, ok := wire.ConcealOptions(entry).(*value.Dict)
			if !ok {
				return files.Errorf(value.Str(key), "the provider %s is a %s, want a map of options", key, value.TypeName(entry))
			}
			p := &Provider{Alias: value.Str(key), Driver: options.Str("driver"), Options: options, config: c}
			p.resolved = sync.OnceValues(p.resolve)
			c.Providers = append(c.Providers, p)
		}
	}
	for _, p := range c.Providers {
		if err := c.extendProvider(p, nil); err != nil {
			return files.Errorf(p.Alias, "the provider %s: %w", p.Alias, err)
		}
	}
	for _, p := range c.Providers {
		p.completeForEC2()
	}
	return nil
}

func (c *Config) extendProvider(p *Provider, chain []*Provider) error {
	if slices.Contains(chain, p) {
		return errors.New("it extends itself")
	}
	// A provider may hold profiles, which those that extend it do not inherit.
	for name, profile := range p.Options.Dict("profiles").All() {
		if options, ok := profile.(*value.Dict); ok && !c.profiles.Has(name) {
			c.profiles.Set(name, merge(options, value.NewDict("provider", p.Alias)))
		}
	}
	p.Options.Delete("profiles")
	if name := p.Options.Str("extends"); name != "" {
		base, err := c.Provider(name)
		if err == nil {
			err = c.extendProvider(base, append(chain, p))
		}
		if err != nil {
			return err
		}
		p.Options = merge(base.Options, p.Options)
		p.Options.Delete("extends")
	}
	p.Driver = p.Options.Str("driver")
	if p.Driver == "" {
		return errors.New("it names no driver")
	}
	return nil
}

// Provider returns the provider "alias" or "alias:driver".
func (c *Config) Provider(name string) (*Provider, error) {
	var found []*Provider
	var aliases []string
	for _, p := range c.Providers {
		aliases = append(aliases, p.Alias)
		if p.Alias == name || p.String() == name {
			found = append(found, p)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("there is no provider %q in %s%s", name, c.Dir, source.Suggest(name, aliases))
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("the provider %s has several drivers; name one, as in %s", name, found[0])
}

// resolvedProvider is Provider for one whose driver is to be opened.
func (c *Config) resolvedProvider(name string) (*Provider, error) {
	p, err := c.Provider(name)
	if err != nil {
		return nil, err
	}
	return p.resolved()
}

// Select returns the providers with an alias or a driver, or all of them for "all".
func (c *Config) Select(name string) ([]*Provider, error) {
	chosen := slices.DeleteFunc(slices.Clone(c.Providers), func(p *Provider) bool {
		return !slices.Contains([]string{"all", p.Alias, p.Driver, p.String()}, name)
	})
	if len(chosen) == 0 && name == "all" {
		return nil, fmt.Errorf("no provider is configured in %s", c.path("cloud.providers.d"))
	} else if len(chosen) == 0 {
		_, err := c.Provider(name)
		return nil, err
	}
	return chosen, nil
}

// ListProfiles returns the names of the profiles of some providers.
func (c *Config) ListProfiles(providers string) (*value.Dict, error) {
	chosen, err := c.Select(providers)
	if err != nil {
		return nil, err
	}
	listed := value.NewDict()
	for _, name := range c.profileNames() {
		p, _, err := c.ownOptions(Order{Profile: name})
		if err != nil {
			return nil, err
		}
		if slices.Contains(chosen, p) {
			value.Merge(listed, value.NewDict(p.Alias, value.NewDict(p.Driver, value.NewList(name))), true)
		}
	}
	return listed, nil
}

func (c *Config) profileNames() (names []string) {
	for name := range c.profiles.All() {
		names = append(names, value.Str(name))
	}
	return names
}

// Profile returns a profile's options, merged over those of the profiles that it extends.
func (c *Config) Profile(name string) (*value.Dict, error) {
	if !c.profiles.Has(name) {
		return nil, fmt.Errorf("there is no profile %q in %s%s", name, c.Dir, source.Suggest(name, c.profileNames()))
	}
	merged := value.NewDict()
	for chain := []string{}; name != ""; {
		options := c.profiles.Dict(name)
		if options == nil {
			return nil, c.origin(name, "the profile %s is a %s, want a map of options", name, value.TypeName(c.profiles.Get(name)))
		}
		base := options.Str("extends")
		chain = append(chain, name)
		if slices.Contains(chain, base) {
			return nil, c.origin(name, "the profile %s extends itself", base)
		} else if base != "" && !c.profiles.Has(base) {
			return nil, c.origin(name, "the profile %s extends %q, which is not there%s", name, base, source.Suggest(base, c.profileNames()))
		}
		merged, name = merge(options, merged), base
	}
	merged.Delete("extends")
	return merged, nil
}

// machineBlocks are the options that go into the machine's own configuration.
var machineBlocks = []string{"minion", "master", "grains"}

// merge returns layers of options merged deeply, the last on top. A block that was left empty wipes nothing.
func merge(layers ...*value.Dict) *value.Dict {
	merged := value.NewDict()
	for _, layer := range layers {
		layer = layer.Clone()
		for _, block := range machineBlocks {
			if layer.Get(block) == nil {
				layer.Delete(block)
			}
		}
		value.Merge(merged, layer, false)
	}
	return merged
}

// Catalog returns the sizes, images or locations of some providers. It needs no master, or else fails with ErrNeedsMaster.
func (c *Config) Catalog(ctx context.Context, what driver.Catalog, providers string) (*value.Dict, error) {
	chosen, err := c.Select(providers)
	if err != nil {
		return nil, err
	}
	listed := value.NewDict()
	for _, p := range chosen {
		if p, err = p.resolved(); err != nil {
			return nil, err
		}
		d, err := p.open(nil)
		if err != nil {
			return nil, err
		}
		entries, err := d.Catalog(ctx, what)
		if err != nil {
			return nil, p.failed(err)
		}
		p.File(listed, entries)
	}
	return listed, nil
}
