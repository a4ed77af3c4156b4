package runtime

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/grains"
)

// GrainsOptions say which of Salt's grains are gathered.
type GrainsOptions struct {
	Salt fn.Names `arg:"salt_grains" doc:"With salt_modules: Salt's grain modules to run, such as lvm, or single functions, such as core.kernelparams. Globs are allowed."`
}

// grainSwitches has, for each of Salt's options that turns grains on, the modules that then run.
var grainSwitches = [][2]string{
	{"metadata_server_grains", "metadata*"}, {"iscsi_grains", "iscsi"}, {"nvme_grains", "nvme"},
	{"fibre_channel_grains", "fibre_channel"}, {"enable_lvm_grains", "lvm"}, {"grain_opts", "opts"},
}

// resolvingGrains never run. They ask a name server, for grains that Natron has anyway.
var resolvingGrains = []string{"core.fqdns", "core.hostname", "core.ip_fqdn"}

// CustomGrains returns what Python modules add to the core grains. Salt's only add grains, and those of _grains may also
// replace them. One that fails is logged and left out.
func (h *Host) CustomGrains(core *value.Dict) *value.Dict {
	if !h.Python.Any("grains") && !h.Python.HasSalt() {
		return nil
	}
	host, found := *h, value.NewDict()
	host.Grains = grains.Fixed(h.Config, core)
	host.Held = &HeldPillar{compiling: true}
	host.Daemon = nil
	host.Held.value.Store(value.NewDict())
	env := host.Env("", "")
	defer env.End()
	if h.Python.HasSalt() {
		found = env.saltGrains(core)
	}
	for _, f := range h.Python.Functions(context.Background(), env.PythonScope(), "grains") {
		found.Update(env.callGrain(f, core, found))
	}
	return found
}

// callGrain returns a function's grains, or nil. It may ask to see those so far.
func (e *Env) callGrain(f *python.Function, core, found *value.Dict) *value.Dict {
	var args fn.Args
	if f.Takes("grains") {
		sofar := core.Clone()
		sofar.Update(found)
		args = args.With("grains", sofar)
	}
	if f.Takes("proxy") {
		args = args.With("proxy", nil)
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), e.Python.LoadTimeout, errors.New("it took longer than python_load_timeout"))
	defer cancel()
	result, err := fn.Tolerate(f.Call(ctx, e.PythonScope(), args))
	if err != nil {
		e.Log.Error("a custom grain fails", "function", f.Name, "cause", err)
	}
	more, _ := result.(*value.Dict)
	return more
}

// saltGrains returns those grains of Salt's chosen functions that the core ones lack. If none is chosen, no Python starts.
func (e *Env) saltGrains(core *value.Dict) *value.Dict {
	found, salt := value.NewDict(), e.Python.Installation()
	// Salt's own folder is the weakest.
	if folders := salt.Folders["modules"]; len(folders) > 0 {
		found.Set("saltpath", filepath.Dir(folders[len(folders)-1]))
	}
	modules := slices.DeleteFunc(salt.Modules("grains"), func(m python.SaltModule) bool { return e.Python.Claims("grains", m.Names[0]) })
	patterns := e.chosenGrains(modules)
	for _, m := range modules {
		var wanted []string
		for _, pattern := range patterns {
			if module, function, dotted := strings.Cut(pattern, "."); !glob.Match(module, m.Names[0]) {
				continue
			} else if dotted {
				wanted = append(wanted, function)
			} else {
				wanted = append(wanted, "*")
			}
		}
		if wanted != nil {
			e.addSaltGrains(m, wanted, core, found)
		}
	}
	for key := range core.All() {
		found.Delete(key)
	}
	return found
}

// addSaltGrains runs the functions of a module whose names match one of some globs.
func (e *Env) addSaltGrains(m python.SaltModule, wanted []string, core, found *value.Dict) {
	for _, f := range e.Python.SaltFileFunctions(context.Background(), e.PythonScope(), "grains", m.Path) {
		_, name, _ := strings.Cut(f.Name, ".")
		if slices.ContainsFunc(wanted, func(pattern string) bool { return glob.Match(pattern, name) }) && !slices.Contains(resolvingGrains, f.Name) {
			found.Update(e.callGrain(f, core, found))
		}
	}
}

// chosenGrains returns globs of the modules and functions to run: what the configuration asks for, what extensions
// bring, and what Salt's other modules need on this machine.
func (e *Env) chosenGrains(modules []python.SaltModule) (patterns []string) {
	options, err := config.Section[GrainsOptions](e.Config.Files)
	if err != nil {
		e.Log.Error("Salt's grains are not all gathered", "cause", err)
	}
	for _, pattern := range options.Salt {
		module, _, _ := strings.Cut(pattern, ".")
		if !slices.ContainsFunc(modules, func(m python.SaltModule) bool { return glob.Match(module, m.Names[0]) }) {
			e.Log.Error("salt_grains names a module that Salt does not have", "name", pattern)
		}
		patterns = append(patterns, pattern)
	}
	for _, option := range grainSwitches {
		if value.Truth(e.Config.Opts.Get(option[0])) {
			patterns = append(patterns, option[1])
		}
	}
	if _, err := exec.LookPath("zpool"); err == nil { // the modules zfs and zpool load only with the grain zfs_support
		patterns = append(patterns, "zfs")
	}
	folders := e.Python.Installation().Folders["grains"]
	for _, m := range modules {
		if !strings.HasPrefix(m.Path, folders[len(folders)-1]+string(filepath.Separator)) {
			patterns = append(patterns, m.Names[0])
		}
	}
	return patterns
}
