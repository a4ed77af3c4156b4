package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/system"
)

func pkgStates() []*Func {
	return []*Func{
		pkgState("pkg.installed", "Install packages, at versions that meet conditions.", pkgInstalled),
		pkgState("pkg.latest", "Install packages, and keep them at the newest version.", pkgLatest),
		pkgState("pkg.removed", "Remove packages.", pkgRemover(false, "removed")),
		pkgState("pkg.purged", "Remove packages and their configuration files.", pkgRemover(true, "purged")),
		pkgState("pkg.uptodate", "Upgrade every package.", pkgUptodate),
		pkgState("pkg.held", "Keep packages at their version.", pkgHolder(true)),
		pkgState("pkg.unheld", "Let held packages change again.", pkgHolder(false)),
	}
}

func pkgState[A any](name, doc string, f func(context.Context, *Env, system.Packages, A) (Plan, error)) *Func {
	return systemState(name, doc, func(ctx context.Context, env *Env, a A) (Plan, error) {
		p, err := env.Machine().Packages()
		if err != nil {
			return Plan{}, err
		}
		return f(ctx, env, p, a)
	})
}

// pkgLastRefresh says which run last refreshed the lists of packages, of which a machine has one set.
var pkgLastRefresh struct {
	sync.Mutex
	run *requisite.Step
}

// pkgRefresh refreshes the lists if asked to, and by default if this run has not yet. A dry run never does.
func pkgRefresh(ctx context.Context, env *Env, p system.Packages, asked *bool) error {
	pkgLastRefresh.Lock()
	defer pkgLastRefresh.Unlock()
	var run *requisite.Step
	if len(env.Run) > 0 {
		run = &env.Run[0]
	}
	if env.Test || asked != nil && !*asked || asked == nil && run != nil && run == pkgLastRefresh.run {
		return nil
	}
	err := p.EnsureCurrentLists(ctx)
	if err == nil {
		pkgLastRefresh.run = run
	}
	return err
}

type pkgLatestArgs struct {
	system.Selection
	Refresh     *bool `arg:"refresh" doc:"Whether to download the lists of packages first. By default that is done once a run, when it is needed."`
	Hold        *bool `arg:"hold" doc:"Whether the packages are kept at their version."`
	UpdateHolds bool  `arg:"update_holds" doc:"Change held packages too, and hold them again."`
	system.RepoOptions
}

type pkgInstalledArgs struct {
	pkgLatestArgs
	Sources      []any `arg:"sources" doc:"Package files, each a map of a name to a URL or path."`
	AllowUpdates bool  `arg:"allow_updates" doc:"Accept a version above the one that is named."`
	IgnoreEpoch  bool  `arg:"ignore_epoch" default:"true" doc:"False gives a version that names no epoch the epoch 0."`
	Reinstall    bool  `arg:"reinstall" doc:"Install the packages again on every run."`
}

func pkgLatest(ctx context.Context, env *Env, p system.Packages, a pkgLatestArgs) (Plan, error) {
	wants, err := a.Wants()
	if err != nil {
		return Plan{}, err
	}
	for i := range wants {
		wants[i].Version = "latest"
	}
	return pkgInstallation{pkgInstalledArgs{pkgLatestArgs: a}, env, p}.plan(ctx, wants)
}

func pkgInstalled(ctx context.Context, env *Env, p system.Packages, a pkgInstalledArgs) (Plan, error) {
	wants, err := system.Pairs(a.Sources)
	if a.Sources == nil {
		wants, err = a.Wants()
	} else if a.Pkgs != nil {
		err = errors.New("pkgs and sources cannot both be given")
	}
	if err != nil {
		return Plan{}, err
	}
	return pkgInstallation{a, env, p}.plan(ctx, wants)
}

// pkgInstallation brings packages to what is wanted. With Sources, a want's Version is its source.
type pkgInstallation struct {
	pkgInstalledArgs
	env *Env
	p   system.Packages
}

// unmet returns the wants that the machine does not meet, and the changes that would.
func (in pkgInstallation) unmet(ctx context.Context, wants []system.Want) ([]system.Want, *value.Dict, error) {
	have, err := in.p.Installed(ctx)
	if err != nil {
		return nil, nil, err
	}
	var latest map[string]string
	if names := system.Names(slices.DeleteFunc(slices.Clone(wants), func(w system.Want) bool { return !pkgWantsLatest(w) })); len(names) > 0 {
		if latest, err = in.p.Latest(ctx, names, in.RepoOptions); err != nil {
			return nil, nil, err
		}
	}
	var unmet []system.Want
	changes := value.NewDict()
	for _, w := range wants {
		versions, conditions := have.Versions[have.Key(w.Name)], w.Version
		switch {
		case versions == nil && in.OnlyUpgrade:
			continue
		case in.Sources != nil:
			conditions = ""
			if versions != nil {
				conditions, err = in.versionIn(ctx, w)
			}
		case pkgWantsLatest(w):
			conditions = latest[w.Name]
		}
		if err != nil {
			return nil, nil, err
		}
		met := in.p.Meets(versions, conditions, !in.IgnoreEpoch) || in.AllowUpdates && in.p.Meets(versions, ">="+conditions, !in.IgnoreEpoch)
		if !met || in.Reinstall {
			unmet = append(unmet, w)
			changes.Set(w.Name, systemOldNew(have.Version(w.Name), cmp.Or(conditions, "installed")))
		}
	}
	return unmet, changes, nil
}

func pkgWantsLatest(w system.Want) bool { return w.Version == "latest" }

func (in pkgInstallation) versionIn(ctx context.Context, source system.Want) (version string, err error) {
	err = modules.WithPackageFiles(ctx, in.env.Env, in.p, []system.Want{source}, in.SkipVerify, func(files []string) error {
		inside, err := in.p.Inspect(ctx, files[0])
		version = inside.Version
		return err
	})
	return version, err
}

func (in pkgInstallation) plan(ctx context.Context, wants []system.Want) (Plan, error) {
	if slices.ContainsFunc(wants, pkgWantsLatest) {
		// The newest version cannot be known from old lists.
		if err := pkgRefresh(ctx, in.env, in.p, in.Refresh); err != nil {
			return Plan{}, err
		}
		in.Refresh = new(false)
	}
	unmet, expected, err := in.unmet(ctx, wants)
	var held []string
	if err == nil && (in.Hold != nil || in.UpdateHolds && unmet != nil) {
		held, err = in.p.Held(ctx, system.Names(wants))
	}
	if err != nil {
		return Plan{}, err
	}
	var release, hold []string
	holds := value.NewDict()
	for _, w := range wants {
		was := slices.Contains(held, w.Name)
		keep := *cmp.Or(in.Hold, &was)
		lifted := was && (!keep || in.UpdateHolds && slices.Contains(unmet, w))
		if lifted {
			release = append(release, w.Name)
		}
		if keep && (!was || lifted) {
			hold = append(hold, w.Name)
		}
		if was != keep {
			holds.Set(w.Name, modules.HoldReport(w.Name, was, keep).Get("changes"))
		}
	}
	if unmet == nil && holds.Len() == 0 {
		return Unchanged("All of the packages are installed as they should be."), nil
	}
	with := func(changes *value.Dict) *value.Dict {
		all := holds.Clone()
		all.Update(changes)
		return all
	}
	what := "installed"
	if unmet == nil {
		what = map[bool]string{true: "held", false: "released"}[*in.Hold]
	}
	return systemChange(pkgSubject(with(expected)), what, with(expected), func(ctx context.Context) (*value.Dict, error) {
		if err := pkgSetHolds(ctx, in.p, release, false); err != nil {
			return nil, err
		}
		changes, err := in.install(ctx, unmet)
		if err != nil {
			// Those that were released only to be changed are held again.
			hold = slices.DeleteFunc(hold, func(name string) bool { return !slices.Contains(release, name) })
			return changes, errors.Join(err, pkgSetHolds(ctx, in.p, hold, true))
		}
		return with(changes), pkgSetHolds(ctx, in.p, hold, true)
	}), nil
}

func (in pkgInstallation) install(ctx context.Context, unmet []system.Want) (changes *value.Dict, err error) {
	if unmet == nil {
		return nil, nil
	}
	if err := pkgRefresh(ctx, in.env, in.p, in.Refresh); err != nil {
		return nil, err
	}
	named, sources := unmet, []system.Want(nil)
	if in.Sources != nil {
		named, sources = nil, unmet
	}
	err = modules.WithPackageFiles(ctx, in.env.Env, in.p, sources, in.SkipVerify, func(files []string) (err error) {
		changes, err = in.p.Install(ctx, named, files, in.Reinstall, in.RepoOptions)
		return err
	})
	if err != nil {
		return changes, err
	}
	have, err := in.p.Installed(ctx)
	for _, w := range unmet {
		if err == nil && in.Reinstall && !changes.Has(w.Name) {
			changes.Set(w.Name, systemOldNew(have.Version(w.Name), have.Version(w.Name)))
		}
	}
	in.Reinstall = false
	if err == nil {
		unmet, _, err = in.unmet(ctx, unmet)
	}
	if err == nil && unmet != nil {
		err = in.notAsWantedError(ctx, system.Names(unmet))
	}
	return changes, err
}

// notAsWantedError returns the error for packages that are not as wanted although the package manager succeeded.
func (in pkgInstallation) notAsWantedError(ctx context.Context, names []string) error {
	held, _ := in.p.Held(ctx, names) // dnf without its plugin holds nothing
	if i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(held, name) }); i >= 0 {
		return fmt.Errorf("the package %s is held; update_holds lets it change", names[i])
	}
	return fmt.Errorf("the package manager succeeded, and yet did not install %s as wanted; a virtual package has to be named by one that provides it",
		strings.Join(names, ", "))
}

func pkgSetHolds(ctx context.Context, p system.Packages, names []string, hold bool) error {
	if len(names) == 0 {
		return nil
	}
	return p.Hold(ctx, names, hold)
}

// pkgSubject names the packages that have changes.
func pkgSubject(changes *value.Dict) string {
	if changes.Len() == 1 {
		return "The package " + value.Str(changes.Keys()[0])
	}
	names, _ := fn.Convert[[]string](value.Tuple(changes.Keys()))
	return "Each of the packages " + strings.Join(names, ", ")
}

type pkgRemovedArgs struct {
	system.Selection
	_ fn.Ignores `arg:"normalize,ignore_epoch,refresh"`
}

func pkgRemover(purge bool, what string) func(context.Context, *Env, system.Packages, pkgRemovedArgs) (Plan, error) {
	return func(ctx context.Context, _ *Env, p system.Packages, a pkgRemovedArgs) (Plan, error) {
		found, err := p.Removable(ctx, a.Selection, purge)
		if err != nil || found == nil {
			return Unchanged("None of the packages is installed."), err
		}
		expected := value.NewDict()
		for _, w := range found {
			expected.Set(w.Name, systemOldNew("", what))
		}
		return systemChange(pkgSubject(expected), what, expected, func(ctx context.Context) (*value.Dict, error) {
			return p.Remove(ctx, found, purge)
		}), nil
	}
}

type pkgUptodateArgs struct {
	Name    string       `arg:"name" doc:"Not used."`
	Refresh bool         `arg:"refresh" doc:"Download the lists of packages first."`
	Pkgs    system.Words `arg:"pkgs" doc:"The only packages to upgrade."`
	Full    bool         `arg:"dist_upgrade" doc:"Let apt add and remove packages."`
	system.RepoOptions
}

func pkgUptodate(ctx context.Context, env *Env, p system.Packages, a pkgUptodateArgs) (Plan, error) {
	if err := pkgRefresh(ctx, env, p, &a.Refresh); err != nil {
		return Plan{}, err
	}
	upgrades, err := p.Upgrades(ctx, a.Full || len(a.Pkgs) > 0, a.RepoOptions)
	if err != nil {
		return Plan{}, err
	}
	have, err := p.Installed(ctx)
	if err != nil {
		return Plan{}, err
	}
	var wants []system.Want
	expected := value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(upgrades)) {
		if len(a.Pkgs) == 0 || slices.Contains(a.Pkgs, system.Word(name)) {
			wants = append(wants, system.Want{Name: name})
			expected.Set(name, systemOldNew(have.Version(name), upgrades[name]))
		}
	}
	if wants == nil {
		return systemUnchanged("The system", "up to date"), nil
	}
	return systemChange("The system", "upgraded", expected, func(ctx context.Context) (*value.Dict, error) {
		if len(a.Pkgs) > 0 {
			return p.Install(ctx, wants, nil, false, a.RepoOptions)
		}
		return p.Upgrade(ctx, a.Full, a.RepoOptions)
	}), nil
}

type pkgHeldArgs struct {
	system.Selection
	Replace bool     `arg:"replace" doc:"Release every other package."`
	_       fn.Lacks `arg:"all"`
}

func pkgHolder(hold bool) func(context.Context, *Env, system.Packages, pkgHeldArgs) (Plan, error) {
	return func(ctx context.Context, _ *Env, p system.Packages, a pkgHeldArgs) (Plan, error) {
		wants, err := a.Wants()
		if err != nil {
			return Plan{}, err
		}
		names := system.Names(wants)
		held, err := p.Held(ctx, names)
		var steps systemSteps
		for _, name := range system.Set(slices.Concat(names, held)) {
			was, named := slices.Contains(held, name), slices.Contains(names, name)
			if named && was != hold || !named && hold && a.Replace {
				steps.add(func(ctx context.Context) error { return p.Hold(ctx, []string{name}, !was) }, name, modules.HoldReport(name, was, !was))
			}
		}
		return steps.plan("The list of held packages", "changed", "as it should be"), err
	}
}
