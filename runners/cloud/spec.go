package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/install"
)

// defaultPort is a master's ret_port, and a minion's master_port, unless they are set.
const defaultPort = 4506

// Options are those of a machine that do not depend on its driver.
type Options struct {
	Minion       *value.Dict  `arg:"minion" doc:"The minion's configuration."`
	Master       *value.Dict  `arg:"master" doc:"The configuration of the master that make_master starts."`
	Grains       *value.Dict  `arg:"grains" doc:"Grains to add to the minion's."`
	CloudGrains  bool         `arg:"enable_cloud_grains" default:"True" doc:"Add the grain salt-cloud, with driver, provider and profile."`
	MasterFinger string       `arg:"master_finger" doc:"Checked against the fingerprint that the minion is pinned to anyway."`
	Deploy       bool         `arg:"deploy" default:"True" doc:"Install Natron on the machine."`
	MakeMaster   bool         `arg:"make_master" doc:"Start a master on it."`
	MakeMinion   bool         `arg:"make_minion" default:"True" doc:"Start a minion on it."`
	Script       fn.Text      `arg:"script" default:"bootstrap-salt" doc:"A script that starts the daemons, in place of the built-in deployer."`
	ScriptArgs   fn.Command   `arg:"script_args" doc:"Its arguments."`
	ScriptEnv    *value.Dict  `arg:"script_env" doc:"Its further environment."`
	ScriptDirs   []string     `arg:"deploy_scripts_search_path" doc:"Folders that are searched before cloud.deploy.d."`
	FileMap      *value.Dict  `arg:"file_map" doc:"Files and folders of the master, each with its place on the machine. They are copied before the deployment."`
	InlineScript []fn.Command `arg:"inline_script" doc:"Shell commands to run on the machine after the deployment, once each."`
	Root         string       `arg:"install_root" default:"/" doc:"Folder on the machine below which everything is installed."`
	RemoveConfig bool         `arg:"remove_config_on_destroy" default:"True" doc:"Have destroy stop and unconfigure the minion of a saltify machine."`
	PrivateKey   string       `arg:"private_key" doc:"The same as key_filename."`
	Login
	FirstJobs

	SettleTime      time.Duration `arg:"create_settle_time" default:"120" doc:"How long to look for a machine after a request whose effect is unknown."`
	AddressTimeout  time.Duration `arg:"wait_for_ip_timeout" default:"600" doc:"How long a machine gets to start."`
	AddressInterval time.Duration `arg:"wait_for_ip_interval" default:"10" doc:"Pause between two looks at it."`
	AnswerTimeout   time.Duration `arg:"wait_for_minion_timeout" default:"60" doc:"How long the new minion gets to answer."`

	Rest *value.Dict `arg:"**" doc:"Options of the driver, or for a deploy script."`
	_    fn.Lacks    `arg:"preflight_cmds,deploy_command,make_syndic"`
	_    fn.Lacks    `arg:"gateway,win_installer,use_winrm,pub_key,priv_key,preseed_minion_keys,master_sign_pub_file"`
}

// Spec is a machine as it is wanted.
type Spec struct {
	Name, Profile string
	// Merged holds every option, with the secret-looking ones marked.
	Merged *value.Dict
	Options
	provider *Provider
	// own are the options that go over the provider's.
	own    *value.Dict
	script any
	notes  []string

	// minion and master are the configurations to write, or nil for a daemon that is not wanted.
	minion, master *value.Dict
	// masters are the addresses at which the minion looks for its master, and ownMaster says that this is the new one.
	masters    []string
	ownMaster  bool
	scriptArgs []string
	// sync and startAction are the new minion's first jobs. They have no function if they are not wanted.
	sync, startAction wire.Call
}

// minionID returns the minion's id if it belongs to this master.
func (s *Spec) minionID() string {
	if s.ownMaster {
		return ""
	}
	return s.minion.Str("id")
}

// stored returns the options without the provider's credentials, which are read afresh for each use.
func (s *Spec) stored() *value.Dict {
	options := s.Merged.Clone()
	options.Delete("personal_access_token")
	storeForEC2(options)
	for name, credential := range s.provider.saltCredentials().All() {
		if !s.own.Has(name) && value.Equal(options.Get(name), credential) {
			options.Delete(name)
		}
	}
	return options
}

// Spec merges and checks the options of a machine, before anything is asked of its provider. Fingerprint is that of
// this master.
func (c *Config) Spec(ctx context.Context, order Order, renderer *render.Renderer, fingerprint string) (*Spec, error) {
	if err := wire.CheckID(order.Name); err != nil {
		return nil, err
	}
	provider, own, err := c.resolvedOptions(order)
	if err != nil {
		return nil, err
	}
	own.Update(value.NewDict("name", order.Name, "provider", provider.String(), "driver", provider.Driver))
	if order.Profile != "" {
		own.Set("profile", order.Profile)
	}
	merged := wire.ConcealOptions(merge(c.Defaults, provider.Options, own)).(*value.Dict)
	if err := cmp.Or(wire.CheckValue("the options", merged, maxScript), refuseSDB(merged), c.placeUserData(merged)); err != nil {
		return nil, err
	}
	spec, err := specOf(order.Name, order.Profile, merged, fingerprint)
	if err != nil {
		return nil, errors.New(value.Scrub(err.Error(), merged))
	}
	spec.provider, spec.own = provider.at(merged), own
	d, err := spec.provider.open(nil)
	if err == nil {
		err = d.Check(driver.Request{Name: order.Name, Options: merged})
	}
	if err == nil && spec.Deploy && !spec.builtIn() {
		spec.script, err = c.loadScript(ctx, renderer, spec)
	}
	if err == nil && spec.signsIn() {
		err = spec.checkLogin(c.Dir)
	}
	if err == nil && spec.Deploy {
		_, err = spec.mappedFiles(c.Dir)
		err = cmp.Or(err, spec.tryConfigs())
	}
	return spec, err
}

// placeUserData makes userdata_file an absolute path, since a driver does not know the configuration folder.
func (c *Config) placeUserData(merged *value.Dict) error {
	written := merged.Get("userdata_file")
	if value.Marks(written)&value.Event != 0 {
		return errors.New("userdata_file is event text, which could name any file; add | safe if the sender is trusted")
	}
	if path, _ := value.String(written); path != "" {
		merged.Set("userdata_file", onMaster(c.Dir, path))
	}
	return nil
}

// resolvedOptions is ownOptions for a provider whose driver is to be opened.
func (c *Config) resolvedOptions(order Order) (provider *Provider, own *value.Dict, err error) {
	if provider, own, err = c.ownOptions(order); err == nil {
		provider, err = provider.resolved()
	}
	return provider, own, err
}

// ownOptions returns a machine's provider, and the options that go over the provider's.
func (c *Config) ownOptions(order Order) (provider *Provider, own *value.Dict, err error) {
	if order.Profile != "" {
		if own, err = c.Profile(order.Profile); err != nil {
			return nil, nil, err
		}
	}
	first := own.Str("provider")
	own = merge(append([]*value.Dict{own}, order.Layers...)...)
	name := cmp.Or(own.Str("provider"), first)
	if name == "" {
		return nil, nil, fmt.Errorf("the profile %s names no provider", order.Profile)
	}
	// A call may name the profile's provider by its driver.
	if provider, err = c.Provider(first); err != nil || provider.Driver != name {
		provider, err = c.Provider(name)
	}
	return provider, own, err
}

// specOf reads merged options. It reads no file, so a leader that resumes a machine gets the same from its record.
func specOf(name, profile string, merged *value.Dict, fingerprint string) (*Spec, error) {
	options, err := fn.Bind[Options](fn.Args{Keywords: merged})
	if err != nil {
		return nil, err
	}
	s := &Spec{Name: name, Profile: profile, Merged: merged, Options: options}
	if users := imageUsers(merged); users != nil {
		s.Users = users
	}
	s.KeyFilename = cmp.Or(s.KeyFilename, s.PrivateKey)
	s.Deploy = s.Deploy && s.Script.String() != "None"
	switch {
	case !strings.HasPrefix(s.Root, "/") || strings.ContainsAny(s.Root, " \t\r\n"):
		return nil, fmt.Errorf("install_root is %q, want an absolute path without white space", s.Root)
	case s.AddressInterval <= 0 || s.AnswerTimeout <= 0:
		return nil, errors.New("wait_for_ip_interval and wait_for_minion_timeout must be above 0")
	case !s.Deploy:
		if s.FileMap.Len() > 0 {
			s.notes = append(s.notes, "file_map has no effect without a deployment.")
		}
		return s, s.readFirstJobs()
	}
	if s.scriptArgs, err = shellquote.Split(s.ScriptArgs.String()); err != nil {
		return nil, fmt.Errorf("script_args: %w", err)
	}
	if s.builtIn() {
		idle, err := s.readScriptArgs(s.scriptArgs)
		if err != nil {
			return nil, err
		} else if idle != nil {
			note := "These script_args have no effect, since Natron installs its own binary: " + strings.Join(idle, " ")
			s.notes = append(s.notes, value.Scrub(note, merged))
		}
	}
	if s.MakeMaster {
		s.master = merge(s.rooted(), s.Master)
	} else if s.Master.Len() > 0 {
		s.notes = append(s.notes, "The master block has no effect without make_master or -M.")
	}
	if s.MakeMinion {
		err = s.configureMinion(fingerprint)
	} else if !s.MakeMaster {
		err = errors.New("neither a minion nor a master is wanted; set deploy to False for that")
	}
	if err != nil {
		return nil, err
	}
	return s, s.readFirstJobs()
}

func (s *Spec) rooted() *value.Dict {
	if s.Root == "/" {
		return value.NewDict()
	}
	return value.NewDict("root_dir", s.Root)
}

func (s *Spec) configureMinion(fingerprint string) (err error) {
	s.minion = value.NewDict("id", s.Name)
	grains := s.Grains.Clone()
	if s.CloudGrains {
		grains.Set("salt-cloud", value.NewDict("driver", s.Merged.Get("driver"), "provider", s.Merged.Get("provider"), "profile", s.Profile))
	}
	for _, layer := range []*value.Dict{s.rooted(), s.Minion, value.NewDict("grains", grains)} {
		value.Merge(s.minion, layer, false)
	}
	named, err := fn.Bind[struct {
		ID      fn.Text     `arg:"id,required"`
		Masters []string    `arg:"master"`
		Port    int         `arg:"master_port"`
		Rest    *value.Dict `arg:"**"`
	}](fn.Args{Keywords: s.minion})
	if err = cmp.Or(err, wire.CheckID(named.ID.String())); err != nil {
		return fmt.Errorf("minion: %w", err)
	}
	s.minion.Set("id", named.ID.V)
	ownPort := cmp.Or(s.master.Str("ret_port"), strconv.Itoa(defaultPort))
	if len(named.Masters) == 0 && !s.MakeMaster {
		named.Masters = []string{"salt"}
	} else if len(named.Masters) == 0 {
		host := strings.Trim(s.master.Str("interface"), "[]")
		if ip, err := netip.ParseAddr(host); err != nil || ip.IsUnspecified() {
			host = "127.0.0.1"
		}
		named.Masters = []string{net.JoinHostPort(host, ownPort)}
		s.minion.Set("master", named.Masters[0])
	}
	s.masters = (&config.Minion{Masters: named.Masters, MasterPort: cmp.Or(named.Port, defaultPort)}).Addresses()
	s.ownMaster = s.MakeMaster && slices.ContainsFunc(s.masters, func(address string) bool {
		host, port, _ := net.SplitHostPort(address)
		return port == ownPort && s.isSelf(host)
	})
	if s.ownMaster {
		return nil // it is pinned on the machine, where that master's key is made
	}
	if given := cmp.Or(s.minion.Str("master_finger"), s.MasterFinger); given != "" && !strings.EqualFold(given, fingerprint) {
		return fmt.Errorf("master_finger is not this master's, which is %s; leave it out to have it filled in", fingerprint)
	}
	s.minion.Set("master_finger", fingerprint)
	return nil
}

// isSelf reports whether a host, as the machine reads it, is the machine.
func (s *Spec) isSelf(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil && (ip.IsLoopback() || ip.IsUnspecified()) {
		return true
	}
	names := []string{"localhost", s.Name, s.Host, s.master.Str("interface")}
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) })
}

// tryConfigs loads the configurations as the machine will, so that one which it would refuse costs no machine.
func (s *Spec) tryConfigs() error {
	dir, err := os.MkdirTemp("", "natron-cloud")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	write := func(role string, options *value.Dict) error {
		options = value.Mask(options.Clone()).(*value.Dict)
		options.Delete("include") // those files are the machine's
		options.Delete("default_include")
		return install.WriteConfig(dir, role, options)
	}
	if err = cmp.Or(write("minion", s.minion), write("master", s.master)); err == nil && s.minion != nil {
		_, err = config.LoadMinion(dir)
	}
	if err == nil && s.master != nil {
		_, err = config.LoadMaster(dir)
	}
	if err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), dir, "the machine's /etc/salt"))
	}
	return nil
}
