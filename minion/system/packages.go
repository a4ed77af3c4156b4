package system

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Want is a package, and conditions on its version that may be empty or "latest".
type Want struct{ Name, Version string }

// Selection is the arguments that name packages.
type Selection struct {
	Name    string `arg:"name" doc:"Package. It is not used if pkgs or sources is given."`
	Version Line   `arg:"version,keyword" doc:"Its version: exact, with wildcards, with comparisons such as >=1.2,<2, or latest."`
	Pkgs    *[]any `arg:"pkgs,keyword" doc:"Packages, each a name or a map of a name to a version."`
}

// RepoOptions say where packages come from.
type RepoOptions struct {
	Fromrepo    Word       `arg:"fromrepo,keyword" doc:"Release (apt) or only repository (dnf) to take packages from."`
	Enablerepo  Words      `arg:"enablerepo,keyword" doc:"Disabled repositories to use as well (dnf)."`
	Disablerepo Words      `arg:"disablerepo,keyword" doc:"Repositories to leave out (dnf)."`
	SkipVerify  bool       `arg:"skip_verify,keyword" doc:"Accept packages that are not signed or not verified."`
	Recommends  bool       `arg:"install_recommends,keyword" default:"true" doc:"False leaves out recommended packages."`
	OnlyUpgrade bool       `arg:"only_upgrade,keyword" doc:"Leave out packages that are not installed yet."`
	Confnew     bool       `arg:"force_conf_new,keyword" doc:"Replace edited configuration files with the package's (apt)."`
	Setopt      []Word     `arg:"setopt,keyword" doc:"Options as name=value (dnf)."`
	_           fn.Lacks   `arg:"debconf,downloadonly,download_only,force_yes,disableexcludes,repo,pkg_verify,resolve_capabilities,security,exclude"`
	_           fn.Ignores `arg:"cache_valid_time,normalize,skip_suggestions,watch_flags"`
}

// Inventory is what is installed. It is shared, and never changed.
type Inventory struct {
	// Versions has several for a package such as the kernel.
	Versions map[string][]string
	// Residual has the version of each removed package whose configuration files remain.
	Residual map[string]string
	// native is the ending that names the machine's own architecture, and neutral the one that names none.
	native, neutral string
}

// Key returns the name under which a package is listed.
func (i *Inventory) Key(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, i.native), i.neutral)
}

// Version returns a package's versions with commas between them, or "".
func (i *Inventory) Version(name string) string { return strings.Join(i.Versions[i.Key(name)], ",") }

// Changes returns the old and new version of each package that differs.
func (i *Inventory) Changes(after *Inventory) *value.Dict {
	both := maps.Clone(i.Versions)
	maps.Copy(both, after.Versions)
	changes := value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if old, now := i.Version(name), after.Version(name); old != now {
			changes.Set(name, value.NewDict("old", old, "new", now))
		}
	}
	return changes
}

// offer is what the repositories have of a package.
type offer struct {
	candidate string
	versions  []string
}

// Manager is apt or dnf.
type Manager interface {
	// Compare orders two versions.
	Compare(a, b string) int
	// Upgrades returns the version that each outdated package would get. Full ones may add and remove packages.
	Upgrades(ctx context.Context, full bool, o RepoOptions) (map[string]string, error)
	// Hold keeps packages at their version, or releases them.
	Hold(ctx context.Context, names []string, hold bool) error
	// EnsureCurrentLists ensures that what follows uses the repositories' present lists.
	EnsureCurrentLists(ctx context.Context) error
	// Inspect returns the name and version in a package file.
	Inspect(ctx context.Context, file string) (Want, error)
	// Extension ends the name of a package file.
	Extension() string

	databases() []string
	list(ctx context.Context) (*Inventory, error)
	offers(ctx context.Context, names []string, o RepoOptions) (map[string]offer, error)
	candidates(ctx context.Context, names []string, o RepoOptions) (map[string]string, error)
	held(ctx context.Context) ([]string, error)
	refresh(ctx context.Context) (string, error)
	install(ctx context.Context, exact []Want, files []string, reinstall bool, o RepoOptions) error
	remove(ctx context.Context, names []string, purge bool) error
	upgrade(ctx context.Context, full bool, o RepoOptions) error
}

// Packages is a machine's package manager.
type Packages struct{ Manager }

// Packages returns the package manager.
func (m Machine) Packages() (Packages, error) {
	switch {
	case m.Family != "RedHat" && onPath("apt-get"):
		return Packages{apt{m}}, nil
	case onPath("dnf"):
		return Packages{dnf{m}}, nil
	}
	return Packages{}, errors.New("this machine has neither apt-get nor dnf, the package managers that Natron knows")
}

// Apt reports whether the manager is apt.
func (p Packages) Apt() bool {
	_, ok := p.Manager.(apt)
	return ok
}

// Wants returns the packages that are named.
func (s Selection) Wants() ([]Want, error) {
	if s.Pkgs == nil {
		var wants []Want
		for name := range strings.SplitSeq(s.Name, ",") {
			wants = append(wants, Want{name, string(s.Version)})
		}
		return wants, CheckPackages(Names(wants))
	}
	wants, err := Pairs(*s.Pkgs)
	if err != nil {
		return nil, fmt.Errorf("in pkgs, %w", err)
	}
	return wants, nil
}

// Pairs reads a list whose items are package names, or maps of a name to a line of text.
func Pairs(items []any) ([]Want, error) {
	var wants []Want
	for _, item := range items {
		entries := []value.Entry{{Key: item}}
		if d, ok := item.(*value.Dict); ok {
			entries = d.Entries()
		}
		for _, e := range entries {
			var text Line
			if e.Value != nil {
				if err := text.SetArg(e); err != nil {
					return nil, fmt.Errorf("%s has %s, %w", value.Show(e.Key), value.Show(e.Value), err)
				}
			}
			wants = append(wants, Want{value.Str(e.Key), string(text)})
		}
	}
	return wants, CheckPackages(Names(wants))
}

// Names returns the packages' names.
func Names(wants []Want) []string {
	names := make([]string, len(wants))
	for i, w := range wants {
		names[i] = w.Name
	}
	return names
}

// CheckPackages refuses what a package manager would read as more than a name: an option, a pattern, a file, or the
// last dash that tells apt to remove a package.
func CheckPackages(names []string) error {
	for _, name := range names {
		_, rest := span(name, func(r rune) bool { return isDigit(r) || isLetter(r) || strings.ContainsRune(".+-_:", r) })
		if name == "" || rest != "" || strings.Trim(name, "-.") != name {
			return fmt.Errorf("%q is not the name of a package", name)
		}
	}
	return nil
}

// inventoryCache holds the last list of packages. Like the database that it stands for, there is one a machine.
var inventoryCache struct {
	sync.Mutex
	stamp     string
	inventory *Inventory
}

// Installed returns what is installed. It asks again only if the package database has changed, by whatever hand.
func (p Packages) Installed(ctx context.Context) (*Inventory, error) {
	stamp := ""
	for _, path := range p.databases() {
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano())
		}
	}
	inventoryCache.Lock()
	defer inventoryCache.Unlock()
	if stamp == "" || stamp != inventoryCache.stamp {
		inventory, err := p.list(ctx)
		if err != nil {
			return nil, err
		}
		inventoryCache.stamp, inventoryCache.inventory = stamp, inventory
	}
	return inventoryCache.inventory, nil
}

// track returns what an action changed, even if it failed.
func (p Packages) track(ctx context.Context, action func() error) (*value.Dict, error) {
	before, err := p.Installed(ctx)
	if err != nil {
		return nil, err
	}
	failure := action()
	inventoryCache.Lock()
	inventoryCache.stamp = ""
	inventoryCache.Unlock()
	after, err := p.Installed(ctx)
	if err != nil {
		return nil, errors.Join(failure, err)
	}
	return before.Changes(after), failure
}

// Refresh downloads the repositories' lists, and returns for each whether it had changed (True), had not (None) or was
// skipped (False).
// With failhard, a list that cannot be downloaded is an error even where apt only warns.
func (p Packages) Refresh(ctx context.Context, failhard bool) (*value.Dict, error) {
	out, err := p.refresh(ctx)
	var failed []string
	lists := value.NewDict()
	for _, line := range splitLines(out) {
		verb, rest, _ := strings.Cut(line, " ")
		verb, _, _ = strings.Cut(verb, ":")
		rest, _, _ = strings.Cut(rest, " [")
		if changed, ok := map[string]any{"Get": true, "Hit": nil, "Ign": false, "Err": false}[verb]; ok {
			lists.Set(rest, changed)
		}
		if verb == "Err" {
			failed = append(failed, rest)
		}
	}
	if err == nil && failhard && failed != nil {
		err = fmt.Errorf("these lists could not be downloaded: %s", strings.Join(failed, ", "))
	}
	return lists, err
}

// Held returns the packages that are kept at their version. One that is among the names is spelled as it is there.
func (p Packages) Held(ctx context.Context, names []string) ([]string, error) {
	key := rpmName // a lock of dnf's is for every architecture
	if p.Apt() {
		have, err := p.Installed(ctx)
		if err != nil {
			return nil, err
		}
		key = have.Key
	}
	spellings := map[string][]string{}
	for _, name := range names {
		spellings[key(name)] = append(spellings[key(name)], name)
	}
	listed, err := p.held(ctx)
	var held []string
	for _, name := range listed {
		if named, ok := spellings[key(name)]; ok {
			held = append(held, named...)
		} else {
			held = append(held, key(name))
		}
	}
	return held, err
}

// Meets reports whether one of a package's versions meets conditions.
func (p Packages) Meets(versions []string, conditions string, strictEpoch bool) bool {
	return slices.ContainsFunc(versions, func(v string) bool { return satisfies(v, conditions, strictEpoch, p.Compare) })
}

// Latest returns the version that each package would be installed at or upgraded to, or "" if there is none newer.
func (p Packages) Latest(ctx context.Context, names []string, o RepoOptions) (map[string]string, error) {
	have, err := p.Installed(ctx)
	if err != nil {
		return nil, err
	}
	candidates, err := p.candidates(ctx, names, o)
	latest := map[string]string{}
	for _, name := range names {
		latest[name] = ""
		if v := candidates[have.Key(name)]; v != "" && !p.Meets(have.Versions[have.Key(name)], ">="+v, true) {
			latest[name] = v
		}
	}
	return latest, err
}

// Install installs packages, at the newest versions that meet their conditions, and package files.
func (p Packages) Install(ctx context.Context, wants []Want, files []string, reinstall bool, o RepoOptions) (*value.Dict, error) {
	exact := slices.Clone(wants)
	for i, w := range exact {
		if w.Version == "" || w.Version == "latest" {
			exact[i].Version = ""
			continue
		}
		offers, err := p.offers(ctx, []string{w.Name}, o)
		if err != nil {
			return nil, err
		}
		var offered offer
		for _, offered = range offers {
			slices.SortFunc(offered.versions, func(a, b string) int { return p.Compare(b, a) })
		}
		choices := append([]string{offered.candidate}, offered.versions...)
		at := slices.IndexFunc(choices, func(v string) bool { return v != "" && satisfies(v, w.Version, false, p.Compare) })
		if at < 0 {
			return nil, fmt.Errorf("no repository has %s at version %s; they have %v", w.Name, w.Version, offered.versions)
		}
		exact[i].Version = choices[at]
	}
	return p.track(ctx, func() error { return p.install(ctx, exact, files, reinstall, o) })
}

// Removable returns those of the packages that there is something to remove of.
func (p Packages) Removable(ctx context.Context, s Selection, purge bool) ([]Want, error) {
	wants, err := s.Wants()
	if err != nil {
		return nil, err
	}
	have, err := p.Installed(ctx)
	if err != nil {
		return nil, err
	}
	var found []Want
	for _, w := range wants {
		versions := have.Versions[have.Key(w.Name)]
		if residual, ok := have.Residual[have.Key(w.Name)]; ok && purge {
			versions = []string{residual}
		}
		for _, v := range versions {
			if satisfies(v, w.Version, false, p.Compare) {
				found = append(found, Want{w.Name, v})
			}
		}
	}
	return found, nil
}

// Remove removes what Removable returned. As in Salt, apt's purge reports what had been installed apart from what had
// only left configuration files.
func (p Packages) Remove(ctx context.Context, found []Want, purge bool) (*value.Dict, error) {
	if len(found) == 0 {
		return value.NewDict(), nil
	}
	before, err := p.Installed(ctx)
	if err != nil {
		return nil, err
	}
	names, residual := Names(found), value.NewDict()
	for i, w := range found {
		if !p.Apt() {
			names[i] = rpmSpec(w)
		} else if before.Version(w.Name) == "" {
			residual.Set(w.Name, value.NewDict("old", w.Version, "new", ""))
		}
	}
	changes, err := p.track(ctx, func() error { return p.remove(ctx, names, purge) })
	if purge && p.Apt() && err == nil {
		changes = value.NewDict("removed", residual, "installed", changes)
	}
	return changes, err
}

// Upgrade upgrades every package.
func (p Packages) Upgrade(ctx context.Context, full bool, o RepoOptions) (*value.Dict, error) {
	return p.track(ctx, func() error { return p.upgrade(ctx, full, o) })
}
