package modules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

func pkgFunctions() []*runtime.Func {
	return []*runtime.Func{
		pkgFunction("pkg.version", "Return a package's installed version, or a map of them for several or for a pattern.", pkgVersion, fn.ReadOnly),
		pkgFunction("pkg.list_pkgs", "Return the version of every installed package.", pkgList, fn.ReadOnly),
		pkgFunction("pkg.version_cmp", "Compare two versions, and return -1, 0 or 1.", pkgCompare, fn.ReadOnly),
		pkgLatestVersion, pkgLatestVersion.Alias("pkg.available_version"),
		pkgFunction("pkg.upgrade_available", "Report whether there is a newer version of a package.",
			func(ctx context.Context, env *runtime.Env, p system.Packages, a pkgLatestArgs) (any, error) {
				latest, err := pkgLatest(ctx, env, p, a)
				return value.Truth(latest), err
			}, fn.Repeatable),
		pkgFunction("pkg.list_upgrades", "Return the version that each outdated package would get.", pkgListUpgrades, fn.Repeatable),
		pkgFunction("pkg.refresh_db", "Download the repositories' lists of packages.",
			func(ctx context.Context, _ *runtime.Env, p system.Packages, a struct {
				Failhard bool       `arg:"failhard,keyword" doc:"Fail if a list cannot be downloaded."`
				_        fn.Ignores `arg:"cache_valid_time"`
			}) (any, error) {
				return p.Refresh(ctx, a.Failhard)
			}, fn.Repeatable),
		pkgFunction("pkg.install", "Install packages, and return the versions that changed.", pkgInstall, fn.Repeatable),
		pkgFunction("pkg.remove", "Remove packages.", pkgRemover(false), fn.Repeatable),
		pkgFunction("pkg.purge", "Remove packages and their configuration files.", pkgRemover(true), fn.Repeatable),
		pkgFunction("pkg.upgrade", "Upgrade every package.", pkgUpgrade, fn.Repeatable),
		pkgFunction("pkg.hold", "Keep packages at their version.", pkgHolder(true), fn.Repeatable),
		pkgFunction("pkg.unhold", "Let held packages change again.", pkgHolder(false), fn.Repeatable),
	}
}

var pkgLatestVersion = pkgFunction("pkg.latest_version", "Return the version that a package would get, or nothing if it is up to date.", pkgLatest, fn.Repeatable)

func pkgFunction[A any](name, doc string, f func(context.Context, *runtime.Env, system.Packages, A) (any, error), trait fn.Trait) *runtime.Func {
	return fn.New(name, doc, func(ctx context.Context, env *runtime.Env, a A) (any, error) {
		p, err := env.Machine().Packages()
		if err != nil {
			return nil, err
		}
		return f(ctx, env, p, a)
	}, trait)
}

// pkgVersions returns versions by name, or the version alone if one was asked for.
func pkgVersions(versions map[string]string, alone bool) any {
	d := value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if alone {
			return versions[name]
		}
		d.Set(name, versions[name])
	}
	return d
}

type pkgNamesArgs struct {
	Names []any `arg:"*" doc:"Packages."`
}

func (a pkgNamesArgs) names() ([]string, error) { return fn.Convert[[]string](value.Tuple(a.Names)) }

func pkgVersion(ctx context.Context, _ *runtime.Env, p system.Packages, a pkgNamesArgs) (any, error) {
	names, err := a.names()
	if err != nil {
		return nil, err
	}
	have, err := p.Installed(ctx)
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, name := range names {
		if glob.IsLiteral(name) {
			versions[name] = have.Version(name)
			continue
		}
		for installed := range have.Versions {
			if glob.Match(name, installed) {
				versions[installed] = have.Version(installed)
			}
		}
	}
	return pkgVersions(versions, len(names) == 1 && glob.IsLiteral(names[0])), nil
}

type pkgListArgs struct {
	AsList bool     `arg:"versions_as_list" doc:"Give each package's versions as a list."`
	_      fn.Lacks `arg:"removed,purge_desired,attr"`
}

func pkgList(ctx context.Context, _ *runtime.Env, p system.Packages, a pkgListArgs) (any, error) {
	have, err := p.Installed(ctx)
	if err != nil {
		return nil, err
	}
	list := map[string]any{}
	for name, versions := range have.Versions {
		list[name] = have.Version(name)
		if a.AsList {
			list[name] = versions
		}
	}
	return list, nil
}

type pkgCompareArgs struct {
	A           string `arg:"pkg1,required" doc:"A version."`
	B           string `arg:"pkg2,required" doc:"Another."`
	IgnoreEpoch bool   `arg:"ignore_epoch" doc:"Compare them without their epochs."`
}

func pkgCompare(_ context.Context, _ *runtime.Env, p system.Packages, a pkgCompareArgs) (any, error) {
	if a.IgnoreEpoch {
		a.A = a.A[strings.Index(a.A, ":")+1:]
		a.B = a.B[strings.Index(a.B, ":")+1:]
	}
	return p.Compare(a.A, a.B), nil
}

func pkgRefreshIf(ctx context.Context, p system.Packages, refresh bool) error {
	if !refresh {
		return nil
	}
	return p.EnsureCurrentLists(ctx)
}

type pkgLatestArgs struct {
	pkgNamesArgs
	Refresh bool `arg:"refresh" default:"true" doc:"Download the lists of packages first."`
	system.RepoOptions
}

func pkgLatest(ctx context.Context, env *runtime.Env, p system.Packages, a pkgLatestArgs) (any, error) {
	names, err := a.names()
	if err == nil {
		err = system.CheckPackages(names)
	}
	if err != nil || len(names) == 0 {
		return "", err
	}
	if err := pkgRefreshIf(ctx, p, a.Refresh && !env.Test); err != nil {
		return nil, err
	}
	latest, err := p.Latest(ctx, names, a.RepoOptions)
	return pkgVersions(latest, len(names) == 1), err
}

type pkgUpgradeArgs struct {
	Refresh bool  `arg:"refresh" default:"true" doc:"Download the lists of packages first."`
	Full    *bool `arg:"dist_upgrade" doc:"Let apt add and remove packages. Only a listing does so by default."`
	system.RepoOptions
}

func pkgListUpgrades(ctx context.Context, env *runtime.Env, p system.Packages, a pkgUpgradeArgs) (any, error) {
	if err := pkgRefreshIf(ctx, p, a.Refresh && !env.Test); err != nil {
		return nil, err
	}
	upgrades, err := p.Upgrades(ctx, a.Full == nil || *a.Full, a.RepoOptions)
	return pkgVersions(upgrades, false), err
}

func pkgUpgrade(ctx context.Context, _ *runtime.Env, p system.Packages, a pkgUpgradeArgs) (any, error) {
	if err := pkgRefreshIf(ctx, p, a.Refresh); err != nil {
		return nil, err
	}
	return p.Upgrade(ctx, a.Full != nil && *a.Full, a.RepoOptions)
}

// FetchPublished gets a package or a signing key, for which Salt takes no hash. TLS vouches for one that comes over
// https; over plain http it needs a hash or skipVerify.
func FetchPublished(ctx context.Context, env *runtime.Env, source string, hash any, skipVerify bool) (*Fetched, error) {
	if strings.HasPrefix(source, "http://") && hash == nil && !skipVerify {
		return nil, fmt.Errorf("%s cannot be verified: use https, or set skip_verify", ShowURL(source))
	}
	return Fetch(ctx, env, FetchRequest{Source: source, Hash: hash, SkipVerify: hash == nil})
}

// WithPackageFiles gets the sources that system.Pairs read, and lends them to a function as files.
func WithPackageFiles(ctx context.Context, env *runtime.Env, p system.Packages, sources []system.Want, skipVerify bool, use func([]string) error) error {
	if len(sources) == 0 {
		return use(nil)
	}
	dir, err := os.MkdirTemp("", "natron-pkg")
	if err != nil {
		return err
	}
	defer func() {
		if ctx.Err() == nil || errors.Is(context.Cause(ctx), runtime.ErrKilled) { // or else the package manager may still need them
			os.RemoveAll(dir)
		}
	}()
	files := make([]string, len(sources))
	for i, source := range sources {
		files[i] = filepath.Join(dir, strconv.Itoa(i)+p.Extension())
		fetched, err := FetchPublished(ctx, env, source.Version, nil, skipVerify)
		if err == nil {
			err = fetched.Save(safefile.Host, files[i], safefile.Attrs{})
		}
		if err != nil {
			return err
		}
	}
	return use(files)
}

type pkgInstallArgs struct {
	system.Selection
	Refresh   bool  `arg:"refresh" doc:"Download the lists of packages first."`
	Sources   []any `arg:"sources,keyword" doc:"Package files, each a map of a name to a URL or path."`
	Reinstall bool  `arg:"reinstall,keyword" doc:"Install packages that are installed already."`
	system.RepoOptions
}

func pkgInstall(ctx context.Context, env *runtime.Env, p system.Packages, a pkgInstallArgs) (any, error) {
	var wants []system.Want
	sources, err := system.Pairs(a.Sources)
	if a.Sources == nil {
		wants, err = a.Wants()
	}
	changes := value.NewDict()
	if err == nil {
		err = pkgRefreshIf(ctx, p, a.Refresh)
	}
	if err != nil || len(wants)+len(sources) == 0 {
		return changes, err
	}
	err = WithPackageFiles(ctx, env, p, sources, a.SkipVerify, func(files []string) (err error) {
		changes, err = p.Install(ctx, wants, files, a.Reinstall, a.RepoOptions)
		return err
	})
	return changes, err
}

func pkgRemover(purge bool) func(context.Context, *runtime.Env, system.Packages, system.Selection) (any, error) {
	return func(ctx context.Context, _ *runtime.Env, p system.Packages, a system.Selection) (any, error) {
		found, err := p.Removable(ctx, a, purge)
		if err != nil {
			return nil, err
		}
		return p.Remove(ctx, found, purge)
	}
}

// HoldReport returns what Salt says of a package that is to be held or released.
func HoldReport(name string, was, hold bool) *value.Dict {
	selections, changes := map[bool]string{true: "hold", false: "install"}, value.NewDict()
	if was != hold {
		changes = value.NewDict("old", selections[was], "new", selections[hold])
	}
	comment := "The package " + name + map[bool]string{true: " is held.", false: " is not held."}[hold]
	return value.NewDict("name", name, "changes", changes, "result", true, "comment", comment)
}

func pkgHolder(hold bool) func(context.Context, *runtime.Env, system.Packages, system.Selection) (any, error) {
	return func(ctx context.Context, _ *runtime.Env, p system.Packages, a system.Selection) (any, error) {
		wants, err := a.Wants()
		if err != nil {
			return nil, err
		}
		held, err := p.Held(ctx, system.Names(wants))
		reports := value.NewDict()
		for _, w := range wants {
			was := slices.Contains(held, w.Name)
			reports.Set(w.Name, HoldReport(w.Name, was, hold))
			if was != hold && err == nil {
				err = p.Hold(ctx, []string{w.Name}, hold)
			}
		}
		return reports, err
	}
}
