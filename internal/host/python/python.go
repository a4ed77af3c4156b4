// Package python runs a site's own modules and templates in the machine's Python.
//
// Finding out that there are none takes no Python. A call has a process to itself, from a pool, so that it can be
// killed and can crash alone. The program of those processes is the folder host, with a package "salt" of Natron's own.
package python

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Options are those of a master or a minion.
type Options struct {
	Executable  string        `arg:"python_executable" default:"python3" doc:"The Python that runs custom modules, 3.8 or later."`
	Salt        string        `arg:"salt_modules" doc:"A Python that can import Salt. Salt's modules then run where Natron has none, and custom modules run in this Python."`
	LoadTimeout time.Duration `arg:"python_load_timeout" default:"60s" doc:"How long a custom module may take to load, or to give its grains."`
	Extensions  string        `arg:"extension_modules" doc:"Folder with a folder of custom modules for each kind, such as pillar."`
	ModuleDirs  []string      `arg:"module_dirs" doc:"More such folders, or folders of execution modules."`
	Autoload    bool          `arg:"autoload_dynamic_modules" default:"True" doc:"Sync custom modules before a highstate."`
	Clean       bool          `arg:"clean_dynamic_modules" default:"True" doc:"A sync removes the modules that the tree no longer has."`
	Whitelist   any           `arg:"extmod_whitelist" doc:"Sync only these modules: a map from kind to names."`
	Blacklist   any           `arg:"extmod_blacklist" doc:"Do not sync these modules: a map from kind to names."`
}

// kinds maps each kind of module that is loaded to the option that lists further folders of it.
var kinds = map[string]string{
	"modules": "module_dirs", "states": "states_dirs", "runners": "runner_dirs", "wheel": "wheel_dirs", "grains": "grains_dirs",
	"pillar": "pillar_dirs", "returners": "returner_dirs", "fileserver": "fileserver_dirs", "beacons": "beacons_dirs",
	"renderers": "render_dirs", "engines": "engines_dirs", "sdb": "sdb_dirs", "utils": "utils_dirs",
	"serializers": "serializers_dirs", "auth": "auth_dirs", "tops": "top_dirs", "roster": "roster_dirs",
}

// Loads reports whether modules of a kind are ever loaded.
func Loads(kind string) bool { return kinds[kind] != "" }

// Runtime is the custom modules of one master or minion. It is safe for concurrent use. A nil one has no modules.
type Runtime struct {
	Options
	config    *config.Common
	log       *slog.Logger
	current   atomic.Pointer[library]
	syncing   sync.Mutex
	installed atomic.Pointer[Installation]
}

// New reads the configuration, and makes sure that the Python of salt_modules can import Salt.
func New(cfg *config.Common, log *slog.Logger) (*Runtime, error) {
	options, err := config.Section[Options](cfg.Files)
	if err != nil {
		return nil, err
	}
	if options.Extensions != "" && !filepath.IsAbs(options.Extensions) {
		options.Extensions = filepath.Join(cfg.RootDir, options.Extensions)
	}
	r := &Runtime{Options: options, config: cfg, log: log}
	if err := r.findSalt(); err != nil {
		return nil, err
	}
	r.renew()
	return r, nil
}

// Reload has the next call read the modules afresh. Calls that are running keep what they have loaded, and so do steady
// sessions other than the one that asks, which may be nil.
func (r *Runtime) Reload(asking *Session) {
	if r == nil {
		return
	} else if asking != nil {
		asking.library.Store(nil)
	}
	if err := r.findSalt(); err != nil {
		r.log.Error("Salt's modules cannot be listed again", "cause", err)
	}
	r.renew()
}

// Version returns a comparable value that changes whenever the modules are read afresh.
func (r *Runtime) Version() any {
	if r == nil {
		return nil
	}
	return r.current.Load()
}

func (r *Runtime) renew() {
	l := &library{options: r.Options, runtime: r, modules: make(map[string]func() []*module, len(kinds)), salt: map[string]func() saltIndex{}}
	for kind := range kinds {
		l.modules[kind] = sync.OnceValue(func() []*module { return l.scan(kind) })
		if r.HasSalt() {
			l.salt[kind] = sync.OnceValue(func() saltIndex { return l.indexSalt(kind) })
		}
	}
	if r.HasSalt() {
		l.salt[Clouds] = sync.OnceValue(func() saltIndex { return l.indexSalt(Clouds) })
	}
	if old := r.current.Swap(l); old != nil {
		old.retire()
	}
}

func (r *Runtime) library(scope *Scope) *library {
	if scope.Session != nil {
		if l := scope.Session.library.Load(); l != nil {
			return l
		}
	}
	return r.current.Load()
}

// synced is the folder that a sync fills. It has the tree's layout.
func (r *Runtime) synced() string { return filepath.Join(r.config.DataDir, "extmods") }

// cache is the folder that modules know as cachedir.
func (r *Runtime) cache() string { return filepath.Join(r.config.DataDir, "cache") }

// folders returns where the modules of a kind are, the strongest first.
func (r *Runtime) folders(kind string) []string {
	folders, _ := fn.Convert[[]string](r.config.Opts.Get(kinds[kind])) // what is no list of folders names none
	for _, dir := range r.ModuleDirs {
		folders = append(folders, filepath.Join(dir, kind), filepath.Join(dir, "_"+kind))
	}
	folders = append(folders, filepath.Join(r.synced(), "_"+kind))
	if r.Extensions != "" {
		folders = append(folders, filepath.Join(r.Extensions, kind))
	}
	return folders
}

func (r *Runtime) modules(kind string) []*module {
	if r == nil {
		return nil
	}
	return r.current.Load().of(kind)
}

// Any reports whether there is a module of a kind. It starts no Python.
func (r *Runtime) Any(kind string) bool { return len(r.modules(kind)) > 0 }

// Claims reports whether a function, or a module, may be a custom one. It starts no Python.
func (r *Runtime) Claims(kind, name string) bool {
	return r != nil && r.current.Load().claims(kind, name)
}

// Override returns the custom function that takes the place of a built-in one, or nil.
func (r *Runtime) Override(ctx context.Context, scope *Scope, kind, name string) *Function {
	return r.library(scope).override(ctx, scope, kind, name)
}

// Find returns a custom function, named as in "shop.price", or else Salt's. If there is none, the error wraps
// fn.ErrUnknown, and says why its module did not load or suggests a spelling.
func (r *Runtime) Find(ctx context.Context, scope *Scope, kind, name string) (*Function, error) {
	if r == nil {
		return nil, fn.Unknown(name, nil)
	}
	return r.library(scope).findAny(ctx, scope, kind, name)
}

// FindCustom is Find without Salt's functions.
func (r *Runtime) FindCustom(ctx context.Context, scope *Scope, kind, name string) (*Function, error) {
	if r == nil {
		return nil, fn.Unknown(name, nil)
	}
	return r.library(scope).find(ctx, scope, kind, name)
}

// Functions returns every custom function of a kind, in the order of the files and then of their names.
func (r *Runtime) Functions(ctx context.Context, scope *Scope, kind string) []*Function {
	if r == nil {
		return nil
	}
	return functionsOf(ctx, scope, r.library(scope).of(kind))
}

// Render runs the text of a Python template with some more globals, and returns what its run() does.
func (r *Runtime) Render(ctx context.Context, scope *Scope, name string, text any, globals *value.Dict) (any, error) {
	if r == nil {
		return nil, errors.New("Python cannot be run here")
	}
	return fn.Tolerate(r.library(scope).call(ctx, scope, "render", name, text, globals))
}

// library is the modules as they were at one reload, and the processes that have loaded them.
type library struct {
	pool
	options Options
	runtime *Runtime
	modules map[string]func() []*module
	// salt is empty without the option salt_modules.
	salt map[string]func() saltIndex
}

func (l *library) claims(kind, name string) bool {
	return slices.ContainsFunc(l.of(kind), func(m *module) bool { return m.claims(name) })
}

func (l *library) of(kind string) []*module {
	if scan := l.modules[kind]; scan != nil {
		return scan()
	}
	return nil
}

// settings is a process's first message.
func (l *library) settings() *value.Dict {
	r := l.runtime
	defaults := value.NewDict("cachedir", r.cache(), "config_dir", r.config.Dir, "hash_type", "sha256",
		"conf_file", filepath.Join(r.config.Dir, r.config.Opts.Str("__role")), "sock_dir", r.config.DataDir, "transport", "nats",
		"extension_modules", r.synced(), "saltenv", nil, "pillarenv", nil)
	return value.NewDict("utils", r.folders("utils"), "opts", defaults, "role", r.config.Opts.Str("__role"),
		"refused", refusedSetting(), "debug", r.log.Enabled(context.Background(), slog.LevelDebug))
}

// treeNames calls the synced files in a message by their names in the tree.
func (l *library) treeNames(text string) string {
	return strings.ReplaceAll(text, l.runtime.synced()+"/", "salt://")
}
