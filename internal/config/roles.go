package config

import (
	"cmp"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// Common holds the options of both master and minion.
type Common struct {
	*Files
	ID              string `arg:"id" doc:"This machine's name."`
	RootDir         string `arg:"root_dir" default:"/" doc:"Folder below which var/lib/natron is kept."`
	FileRoots       Roots  `arg:"file_roots" default:"{base: [/srv/salt]}" doc:"Folders of the state tree, by environment."`
	PillarRoots     Roots  `arg:"pillar_roots" default:"{base: [/srv/pillar]}" doc:"Folders of pillar, by environment."`
	Renderer        string `arg:"renderer" default:"jinja|yaml" doc:"Renderers of an SLS whose first line names none."`
	Failhard        bool   `arg:"failhard" default:"False" doc:"End a run at its first failure."`
	LogLevel        string `arg:"log_level" default:"warning" doc:"Least severity that is logged."`
	LogFile         string `arg:"log_file" doc:"File that a daemon logs to, beside standard error."`
	PidFile         string `arg:"pidfile" doc:"File that a daemon writes its process id to."`
	User            string `arg:"user" doc:"User that a daemon must be started as."`
	ProcessCountMax int    `arg:"process_count_max" default:"-1" doc:"Jobs that run at once, on a master beside those of reactions. -1 means 64 on a minion and 32 on a master."`
	// DataDir is where this role keeps what it stores.
	DataDir string
}

// With these defaults and every pool full, a daemon's threads, its programs and a child of each stay within 256 tasks.
const (
	defaultMinionJobs = 64
	defaultMasterJobs = 32
)

// MaxJobs returns how many jobs may run at once.
func (m *Minion) MaxJobs() int { return cmp.Or(max(m.ProcessCountMax, 0), defaultMinionJobs) }

// MaxJobs returns how many jobs may run at once, beside those of reactions.
func (m *Master) MaxJobs() int { return cmp.Or(max(m.ProcessCountMax, 0), defaultMasterJobs) }

// Master is a master's configuration.
type Master struct {
	Common
	Interface        string        `arg:"interface" default:"0.0.0.0" doc:"Address to listen on."`
	Port             int           `arg:"ret_port" default:"4506" doc:"The one port that minions and commands use."`
	AutoAccept       bool          `arg:"auto_accept" default:"False" doc:"Accept the key of every new minion."`
	Timeout          time.Duration `arg:"timeout" default:"5" doc:"How long a command waits for a job to start."`
	GatherJobTimeout time.Duration `arg:"gather_job_timeout" default:"10" doc:"Silence after which a job is lost."`
	ReactorWorkers   int           `arg:"reactor_worker_threads" default:"32" doc:"Runner and wheel reactions that run at once."`
}

// Minion is a minion's configuration.
type Minion struct {
	Common
	Masters          []string      `arg:"master" default:"salt" doc:"The master's host, or host:port, or a list."`
	MasterPort       int           `arg:"master_port" default:"4506" doc:"The master's ret_port."`
	MasterFinger     []string      `arg:"master_finger" doc:"Fingerprint that the master must have, or a list of those that the masters may have."`
	MasterType       string        `arg:"master_type" default:"str" doc:"str connects to every master of a list, failover to one at a time, and disable to none."`
	RandomMaster     bool          `arg:"random_master" default:"False" doc:"Try a list of masters in an order that is drawn at each start."`
	MasterShuffle    bool          `arg:"master_shuffle" default:"False" doc:"The older name of random_master."`
	Failback         bool          `arg:"master_failback" default:"False" doc:"With failover, return to the first master when it is back."`
	FailbackInterval time.Duration `arg:"master_failback_interval" default:"0" doc:"Longest time between tries to fail back. 0 means master_alive_interval, or else 10 seconds."`
	AliveInterval    time.Duration `arg:"master_alive_interval" default:"0" doc:"The default of master_failback_interval. Connections are watched whatever it is."`
	AcceptanceWait   time.Duration `arg:"acceptance_wait_time" default:"10" doc:"Pause between tries with a pending key."`
	FileClient       string        `arg:"file_client" default:"remote" doc:"local reads this machine's own roots."`
	LegacyStart      bool          `arg:"enable_legacy_startup_events" default:"True" doc:"Send minion_start beside salt/minion/ID/start."`
	CacheID          bool          `arg:"minion_id_caching" default:"True" doc:"Save an id that came from the host's name in minion_id."`
	Grains           *value.Dict   `arg:"grains" doc:"Grains that override all others."`
}

// Roots maps environments to folders.
type Roots struct {
	Order []string
	Dirs  map[string][]string
}

// SetArg reads a map from environment to a list of folders.
func (r *Roots) SetArg(e value.Entry) error {
	wrong := errors.New("want a map from each environment to a list of folders")
	envs, ok := e.Value.(*value.Dict)
	if !ok {
		return wrong
	}
	r.Dirs = map[string][]string{}
	for env, dirs := range envs.All() {
		patterns, err := fn.Convert[[]string](dirs)
		if err != nil {
			return wrong
		}
		name := value.Str(env)
		r.Order = append(r.Order, name)
		for _, pattern := range patterns {
			matches, _ := filepath.Glob(pattern) // what is not a pattern, or is not there yet, is taken as written
			if matches == nil {
				matches = []string{pattern}
			}
			r.Dirs[name] = append(r.Dirs[name], matches...)
		}
	}
	return nil
}

func bind[T any](files *Files, role string, common func(*T) *Common) (*T, error) {
	if err := files.review(); err != nil {
		return nil, err
	}
	files.fillAbsent(systemDefaults())
	fillDefaults[T](files)
	options, err := Section[T](files)
	if err != nil {
		return nil, err
	}
	c := common(&options)
	c.Files = files
	if c.DataDir, err = filepath.Abs(filepath.Join(c.RootDir, "var", "lib", "natron", role)); err != nil {
		return nil, err
	}
	if c.ID == "" {
		if c.ID, err = defaultID(files.Dir, role); err != nil {
			return nil, err
		}
	}
	if err := wire.CheckID(c.ID); err != nil {
		return nil, files.Errorf("id", "%w", err)
	}
	files.Opts.Set("id", c.ID)
	files.Opts.Update(value.NewDict("config_dir", files.Dir, "conf_file", filepath.Join(files.Dir, role), "__role", role))
	files.fillSaltDefaults(c.RootDir, role)
	return &options, nil
}

// fillSaltDefaults gives templates the options that they expect to read even where nobody has set them.
func (f *Files) fillSaltDefaults(root, role string) {
	f.fillAbsent(value.NewDict(
		"cachedir", filepath.Join(root, "var", "cache", "salt", role), "sock_dir", filepath.Join(root, "var", "run", "salt", role),
		"pki_dir", filepath.Join(root, "etc", "salt", "pki", role), "hash_type", "sha256", "test", false, "saltenv", nil, "pillarenv", nil,
	))
}

func (f *Files) fillAbsent(defaults *value.Dict) {
	for _, e := range defaults.Entries() {
		if !f.Opts.Has(e.Key) {
			f.Opts.Put(e)
		}
	}
}

// defaultID is the id that Salt saved in minion_id, or else the host's name.
func defaultID(dir, role string) (string, error) {
	if saved, err := os.ReadFile(filepath.Join(dir, "minion_id")); err == nil && role == "minion" {
		return strings.TrimSpace(source.Decode(saved)), nil
	}
	host, err := os.Hostname()
	if role == "master" {
		host += "_master"
	}
	return host, err
}

// RememberID saves an id that came from the host's name, so that the minion keeps it when the host is renamed.
func (m *Minion) RememberID() error {
	path := filepath.Join(m.Dir, "minion_id")
	if _, err := os.Stat(path); m.Origins["id"] != "" || !m.CacheID || err == nil {
		return nil
	}
	if err := os.MkdirAll(m.Dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(m.ID+"\n"), 0o644)
}

// LoadMaster reads a master's configuration from a folder.
func LoadMaster(dir string) (*Master, error) {
	files, err := Load(dir, "master")
	if err != nil {
		return nil, err
	}
	return masterOf(files)
}

func masterOf(files *Files) (*Master, error) {
	files.Opts = files.Opts.DeepCopy() // the layers share its maps
	markCredentials(files.Opts)
	m, err := bind(files, "master", func(m *Master) *Common { return &m.Common })
	if err == nil && (m.Port < 1 || m.Port > 65535) {
		return nil, m.Errorf("ret_port", "ret_port is %d, want a port from 1 to 65535", m.Port)
	}
	if err == nil && m.ReactorWorkers < 1 {
		return nil, m.Errorf("reactor_worker_threads", "reactor_worker_threads is %d, want 1 or more", m.ReactorWorkers)
	}
	return m, err
}

// LoadMinion reads a minion's configuration from a folder.
func LoadMinion(dir string) (*Minion, error) {
	files, err := Load(dir, "minion")
	if err != nil {
		return nil, err
	}
	return minionOf(files)
}

func minionOf(files *Files) (*Minion, error) {
	if files.Opts.Has("vault") {
		files.Opts = files.Opts.DeepCopy() // the layers share its maps
		markVault(files.Opts)
	}
	m, err := bind(files, "minion", func(m *Minion) *Common { return &m.Common })
	if err == nil {
		err = m.settleMasters()
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// LocalAddress is where commands on the master's machine reach it.
func (m *Master) LocalAddress() string {
	host := strings.Trim(m.Interface, "[]")
	if ip := net.ParseIP(host); ip != nil && ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, strconv.Itoa(m.Port))
}

// AsMinion returns the configuration under which execution functions run on the master.
func (m *Master) AsMinion() *Minion {
	return &Minion{Common: m.Common, FileClient: "local", Grains: m.Opts.Dict("grains")}
}

// Addresses returns each master as host:port.
func (m *Minion) Addresses() []string {
	addresses := make([]string, len(m.Masters))
	for i, master := range m.Masters {
		addresses[i] = master
		if _, _, err := net.SplitHostPort(master); err != nil {
			addresses[i] = net.JoinHostPort(strings.Trim(master, "[]"), strconv.Itoa(m.MasterPort))
		}
	}
	return addresses
}
