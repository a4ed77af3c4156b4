package system

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Pip says which pip to run, and how.
type Pip struct {
	BinEnv  Operand     `arg:"bin_env,keyword" doc:"A virtual environment, or the path of a pip or a python."`
	PipBin  Operand     `arg:"pip_bin,keyword" doc:"The same as bin_env."`
	User    Account     `arg:"user,keyword" doc:"User to run it as."`
	Cwd     Path        `arg:"cwd,keyword" doc:"Folder to run it in."`
	EnvVars *value.Dict `arg:"env_vars,keyword" doc:"Further environment variables."`
	Proxy   Line        `arg:"proxy,keyword" doc:"Proxy, as [user:password@]host:port."`
	Timeout Word        `arg:"timeout,keyword" doc:"Seconds to wait for a server."`
	Log     Path        `arg:"log,keyword" doc:"File for pip's log."`
}

// PipIndex says where pip finds packages.
type PipIndex struct {
	IndexURL      Word   `arg:"index_url,keyword" doc:"Package index."`
	ExtraIndexURL Words  `arg:"extra_index_url,keyword" doc:"Further indexes."`
	NoIndex       bool   `arg:"no_index,keyword" doc:"Use no index."`
	FindLinks     []Word `arg:"find_links,keyword" doc:"Pages or folders that have packages."`
	TrustedHost   Words  `arg:"trusted_host,keyword" doc:"Hosts that need no valid certificate."`
	Cert          Path   `arg:"cert,keyword" doc:"File of certificate authorities."`
	PreReleases   bool   `arg:"pre_releases,keyword" doc:"Accept pre-releases."`
	NoDeps        bool   `arg:"no_deps,keyword" doc:"Leave out dependencies."`
	NoBinary      Words  `arg:"no_binary,keyword" doc:"Packages to build from source, or :all:."`
}

// PipOptions are the other options of pip install.
type PipOptions struct {
	Upgrade         bool    `arg:"upgrade,keyword" doc:"Upgrade to the newest version that fits."`
	ForceReinstall  bool    `arg:"force_reinstall,keyword" doc:"Install again what is installed."`
	IgnoreInstalled bool    `arg:"ignore_installed,keyword" doc:"Write over what is installed."`
	ExistsAction    Word    `arg:"exists_action,keyword" doc:"What to do with a checkout that exists: s, i, w or b."`
	Target          Path    `arg:"target,keyword" doc:"Folder to install into."`
	NoCacheDir      bool    `arg:"no_cache_dir,keyword" doc:"Use no cache."`
	CacheDir        Path    `arg:"cache_dir,keyword" doc:"Folder of the cache."`
	Editable        Operand `arg:"editable,keyword" doc:"Project to install in editable mode."`
	ExtraArgs       []any   `arg:"extra_args,keyword" doc:"Further options, each a word or a map of an option to its value."`
}

// Place returns the virtual environment or program that is named, or "".
func (p Pip) Place() string { return string(cmp.Or(p.BinEnv, p.PipBin)) }

func (p Pip) command(parts ...any) Command {
	program := p.Place()
	if info, err := os.Stat(program); err == nil && info.IsDir() {
		program = filepath.Join(program, "bin", "pip")
	} else if program == "" {
		program = argv(when(onPath("pip3"), "pip3"), when(onPath("pip"), "pip"), "python3")[0]
	}
	c := command(program, when(strings.HasPrefix(filepath.Base(program), "python"), "-m", "pip"), argv(parts...))
	// What may hold a password goes in the environment, which other users cannot read.
	c.Env = argv("PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1", option("PIP_PROXY", p.Proxy), option("PIP_TIMEOUT", p.Timeout), option("PIP_LOG", p.Log))
	for name, v := range p.EnvVars.All() {
		c.Env = append(c.Env, value.Str(name)+"="+value.Str(v))
	}
	c.Dir = cmp.Or(string(p.Cwd), "/")
	c.User = string(p.User)
	return c
}

// PythonPackage is an installed distribution.
type PythonPackage struct{ Name, Version string }

// PythonName returns the form in which the names of Python packages are compared.
func PythonName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) }), "-")
}

// listDistributions prints what "pip list" would, in a tenth of its time. Of two with one name the last counts.
const listDistributions = `import sys
del sys.path[0]
import json, importlib.metadata as m
print(json.dumps([{"name": d.metadata["Name"], "version": d.version} for d in m.distributions() if d.metadata["Name"]][::-1]))`

func (m Machine) pipListing(ctx context.Context, p Pip, target Path) (string, error) {
	list := p.command("list", "--format=json", option("--path", target))
	if python := filepath.Join(p.Place(), "bin", "python"); target == "" && filepath.IsAbs(python) && Exists(python) {
		quick := list
		quick.Argv = []string{python, "-c", listDistributions}
		if out, err := m.output(ctx, quick); err == nil { // it fails before Python 3.8
			return out, nil
		}
	}
	return m.output(ctx, list)
}

// PipList returns the installed packages by their PythonName. With a target, it returns that folder's.
func (m Machine) PipList(ctx context.Context, p Pip, target Path) (map[string]PythonPackage, error) {
	out, err := m.pipListing(ctx, p, target)
	if err != nil {
		return nil, err
	}
	var list []PythonPackage
	if err := json.NewDecoder(strings.NewReader(out)).Decode(&list); err != nil {
		return nil, fmt.Errorf("pip's list of packages: %w", err)
	}
	packages := map[string]PythonPackage{}
	for _, item := range list {
		packages[PythonName(item.Name)] = item
	}
	return packages, nil
}

// PipInstall installs requirements, and those of a file if one is named.
func (m Machine) PipInstall(ctx context.Context, p Pip, x PipIndex, o PipOptions, requirements, files []string) (string, error) {
	var extra []string
	for _, item := range o.ExtraArgs {
		if value.Marks(item)&value.Event != 0 {
			return "", errors.New("extra_args has event text, which may not be an option")
		}
		pairs, ok := item.(*value.Dict)
		extra = append(extra, when(!ok, value.Str(item))...)
		for name, v := range pairs.All() {
			extra = append(extra, value.Str(name), value.Str(v))
		}
	}
	c := p.command("install", when(x.NoIndex, "--no-index"), option("--find-links", x.FindLinks...), option("--trusted-host", x.TrustedHost...),
		option("--cert", x.Cert), when(x.PreReleases, "--pre"), when(x.NoDeps, "--no-deps"), option("--no-binary", x.NoBinary...),
		when(o.Upgrade, "--upgrade"), when(o.ForceReinstall, "--force-reinstall"), when(o.IgnoreInstalled, "--ignore-installed"),
		option("--exists-action", o.ExistsAction), option("--target", o.Target), when(o.NoCacheDir, "--no-cache-dir"),
		option("--cache-dir", o.CacheDir), option("--editable", o.Editable), option("--requirement", files...), extra, "--", requirements)
	c.Env = argv(c.Env, option("PIP_INDEX_URL", x.IndexURL), option("PIP_EXTRA_INDEX_URL", Join(x.ExtraIndexURL, " ")))
	return m.output(ctx, c)
}

// PipUninstall removes packages.
func (m Machine) PipUninstall(ctx context.Context, p Pip, names []string) (string, error) {
	return m.output(ctx, p.command("uninstall", "--yes", "--", names))
}

// ParseRequirement splits a requirement into a PythonName and conditions. Plain is false for one that only pip can
// check: a URL, a path, or one with extras or markers.
func ParseRequirement(requirement string) (name, conditions string, plain bool) {
	name, conditions = span(strings.TrimSpace(requirement), func(r rune) bool { return isDigit(r) || isLetter(r) || strings.ContainsRune("-_.", r) })
	conditions = strings.Join(strings.Fields(conditions), "")
	plain = PythonName(name) != "" && !strings.HasSuffix(name, ".whl") && !strings.ContainsAny(conditions, ";@/[") &&
		(conditions == "" || strings.ContainsAny(conditions[:1], "<>=!~"))
	return PythonName(name), conditions, plain
}

// MeetsPython reports whether a version meets the conditions of a requirement.
func MeetsPython(version, conditions string) bool {
	parts := strings.Split(conditions, ",")
	for i, part := range parts {
		if floor, ok := strings.CutPrefix(part, "~="); ok {
			parts[i] = ">=" + floor + ",==" + floor[:strings.LastIndex(floor, ".")+1] + "*"
		}
	}
	if !strings.Contains(conditions, "+") {
		version, _, _ = strings.Cut(version, "+")
	}
	return satisfies(version, strings.Join(parts, ","), true, func(a, b string) int { return CompareDebian(debianOfPython(a), debianOfPython(b)) })
}

// debianOfPython rewrites a version so that dpkg's order is Python's: 1.0.dev1, 1.0a1, 1.0rc1, 1.0, 1.0.post1, 1.0.1.
func debianOfPython(version string) string {
	release, rest := span(strings.Replace(strings.ToLower(version), "!", ":", 1), func(r rune) bool { return isDigit(r) || r == '.' || r == ':' })
	for release = strings.TrimRight(release, "."); strings.HasSuffix(release, ".0"); {
		release = strings.TrimSuffix(release, ".0")
	}
	return release + strings.NewReplacer(".", "", "-", "", "dev", "~~", "a", "~a", "b", "~b", "rc", "~c", "post", "+").Replace(rest)
}
