package states

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

func pipStates() []*Func {
	return []*Func{
		systemState("pip.installed", "Install Python packages.", pipInstalled),
		systemState("pip.removed", "Remove a Python package.", pipRemoved),
		virtualenvState, virtualenvState.Alias("virtualenv.manage"),
	}
}

var virtualenvState = systemState("virtualenv.managed", "Make a Python virtual environment, and install packages in it.", virtualenvManaged)

type pipInstalledArgs struct {
	Name string `arg:"name" doc:"A requirement. It is not used if pkgs, requirements or editable is given."`
	modules.PipInstallArgs
}

// pipNeeds reports whether requirements may be unmet, and names their packages if it can name them all.
func pipNeeds(a modules.PipInstallArgs, have map[string]system.PythonPackage) (needed bool, names []string, err error) {
	specifiers, err := a.Specifiers()
	named := len(a.Requirements) == 0 && a.Editable == ""
	for _, specifier := range specifiers {
		name, conditions, plain := system.ParseRequirement(specifier)
		p, ok := have[name]
		names = append(names, name)
		named = named && plain
		needed = needed || !ok || a.Upgrade || a.ForceReinstall || !system.MeetsPython(p.Version, conditions)
	}
	if !named {
		return true, nil, err
	}
	return needed, names, err
}

func pipInstalled(ctx context.Context, env *Env, a pipInstalledArgs) (Plan, error) {
	if a.Pkgs == nil && len(a.Requirements) == 0 && a.Editable == "" {
		name, err := fn.Convert[system.Operand](a.Name)
		a.Pkgs = append(a.Pkgs, name)
		if err != nil {
			return Plan{}, fmt.Errorf("%q is not a requirement", a.Name)
		}
	}
	if filepath.IsAbs(a.Place()) && !system.Exists(a.Place()) {
		return systemPending(fmt.Errorf("%s does not exist", a.Place())), nil
	}
	m := env.Machine()
	before, err := m.PipList(ctx, a.Pip, a.Target)
	if err != nil {
		return Plan{}, err
	}
	needed, names, err := pipNeeds(a.PipInstallArgs, before)
	if !needed || err != nil {
		return Unchanged("All of the packages are installed as they should be."), err
	}
	return Plan{
		Report: Report{Comment: "pip is to install what is missing."},
		Apply: func(ctx context.Context) (Report, error) {
			if _, err := a.Install(ctx, env.Env); err != nil {
				return Report{}, err
			}
			after, err := m.PipList(ctx, a.Pip, a.Target)
			changes := value.NewDict()
			for _, name := range slices.Sorted(maps.Keys(after)) {
				p, named := after[name], slices.Contains(names, name)
				switch changed := p != before[name] || named && a.ForceReinstall; {
				case changed && len(a.Requirements) > 0:
					changes.Set("requirements", true)
				case changed && a.Editable != "":
					changes.Set("editable", true)
				case changed && (named || names == nil):
					changes.Set(p.Name+"=="+p.Version, "Installed")
				}
			}
			return Report{Changes: changes, Comment: "pip has installed what was missing."}, err
		},
	}, nil
}

type pipRemovedArgs struct {
	Name system.Operand `arg:"name,required" doc:"The package."`
	system.Pip
	_ fn.Lacks   `arg:"requirements"`
	_ fn.Ignores `arg:"use_vt"`
}

func pipRemoved(ctx context.Context, env *Env, a pipRemovedArgs) (Plan, error) {
	subject := systemSubject(env, "package")
	if filepath.IsAbs(a.Place()) && !system.Exists(a.Place()) {
		return systemUnchanged(subject, "not installed"), nil
	}
	have, err := env.Machine().PipList(ctx, a.Pip, "")
	var steps systemSteps
	if name, conditions, _ := system.ParseRequirement(string(a.Name)); have[name].Name != "" && system.MeetsPython(have[name].Version, conditions) {
		steps.add(func(ctx context.Context) error {
			_, err := env.Machine().PipUninstall(ctx, a.Pip, []string{name})
			return err
		}, env.Chunk.Name(), "Removed")
	}
	return steps.plan(subject, "removed", "not installed"), err
}

type virtualenvArgs struct {
	Name               system.Path      `arg:"name,required" doc:"The environment's folder."`
	VenvBin            system.Operand   `arg:"venv_bin" doc:"Program that makes it. By default virtualenv, or else Python's venv."`
	Python             system.Operand   `arg:"python" doc:"Its Python."`
	SystemSitePackages bool             `arg:"system_site_packages" doc:"Let it see the system's packages."`
	Clear              bool             `arg:"clear" doc:"Make it anew on every run."`
	Prompt             system.Line      `arg:"prompt" doc:"Its shell prompt."`
	Requirements       fn.Names         `arg:"requirements" doc:"Files of requirements: paths or salt:// URLs."`
	PipPkgs            []system.Operand `arg:"pip_pkgs" doc:"Requirements."`
	PipUpgrade         bool             `arg:"pip_upgrade" doc:"Upgrade them to the newest versions that fit."`
	PipIgnoreInstalled bool             `arg:"pip_ignore_installed" doc:"Write over what is installed."`
	PipExistsAction    system.Word      `arg:"pip_exists_action" doc:"What to do with a checkout that exists: s, i, w or b."`
	PipNoCacheDir      bool             `arg:"pip_no_cache_dir" doc:"Use no cache."`
	PipCacheDir        system.Path      `arg:"pip_cache_dir" doc:"Folder of the cache."`
	system.Pip
	system.PipIndex
	_ fn.Lacks   `arg:"extra_search_dir,pip_download,no_use_wheel,process_dependency_links"`
	_ fn.Ignores `arg:"distribute,never_download,use_wheel,use_vt,pip_download_cache"`
}

// create makes the environment, and returns its Python's version.
func (a virtualenvArgs) create(ctx context.Context, env *Env) (string, error) {
	words := []string{cmp.Or(string(a.VenvBin), "virtualenv")}
	if _, err := exec.LookPath(words[0]); a.VenvBin == "venv" || err != nil && a.VenvBin == "" {
		words = []string{cmp.Or(string(a.Python), "python3"), "-m", "venv"}
	} else if a.Python != "" {
		words = append(words, "--python="+string(a.Python))
	}
	if a.SystemSitePackages {
		words = append(words, "--system-site-packages")
	}
	if a.Clear {
		words = append(words, "--clear")
	}
	if a.Prompt != "" {
		words = append(words, "--prompt="+string(a.Prompt))
	}
	p := runtime.Process{Argv: append(words, string(a.Name)), User: string(a.User), Dir: "/", MergeStderr: true}
	if _, err := env.Must(ctx, p); err != nil {
		return "", err
	}
	p.Argv = []string{filepath.Join(string(a.Name), "bin", "python"), "-V"}
	version, err := env.Must(ctx, p)
	return strings.TrimSpace(version), err
}

func virtualenvManaged(ctx context.Context, env *Env, a virtualenvArgs) (Plan, error) {
	m, subject := env.Machine(), systemSubject(env, "virtual environment")
	a.BinEnv = system.Operand(a.Name)
	install := modules.PipInstallArgs{Pkgs: a.PipPkgs, Requirements: a.Requirements, Pip: a.Pip, PipIndex: a.PipIndex, PipOptions: system.PipOptions{
		Upgrade: a.PipUpgrade, IgnoreInstalled: a.PipIgnoreInstalled, ExistsAction: a.PipExistsAction, NoCacheDir: a.PipNoCacheDir, CacheDir: a.PipCacheDir,
	}}
	// An environment whose making was interrupted has a python, and no pip yet.
	creates, installs := a.Clear || !system.Exists(a.Name+"/bin/python") || !system.Exists(a.Name+"/bin/pip"), len(a.PipPkgs) > 0 || len(a.Requirements) > 0
	if !creates && installs {
		have, err := m.PipList(ctx, a.Pip, "")
		if err == nil {
			installs, _, err = pipNeeds(install, have)
		}
		if err != nil {
			return Plan{}, err
		}
	}
	if !creates && !installs {
		return systemUnchanged(subject, "as it should be"), nil
	}
	return systemChange(subject, "brought up to date", nil, func(ctx context.Context) (*value.Dict, error) {
		changes := value.NewDict()
		if creates {
			version, err := a.create(ctx, env)
			if err != nil {
				return nil, err
			}
			changes.Set("new", version)
			if !installs {
				return changes, nil
			}
		}
		before, err := modules.PipFreeze(ctx, m, a.Pip)
		if err == nil {
			_, err = install.Install(ctx, env.Env)
		}
		if err != nil {
			return changes, err
		}
		after, err := modules.PipFreeze(ctx, m, a.Pip)
		only := func(these, others []string) []string {
			return slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(others, line) })
		}
		if err == nil && !slices.Equal(before, after) {
			changes.Set("packages", systemOldNew(only(before, after), only(after, before)))
		}
		return changes, err
	}), nil
}
