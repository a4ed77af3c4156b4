package system

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// rpmFormat is a query format that rpm and dnf both read.
const rpmFormat = "%{name} %{epoch} %{version}-%{release} %{arch}\n"

type dnf struct{ Machine }

func (dnf) Compare(a, b string) int { return CompareRPM(a, b) }
func (dnf) Extension() string       { return ".rpm" }

func (dnf) databases() []string {
	var paths []string
	for _, dir := range []string{"/var/lib/rpm", "/usr/lib/sysimage/rpm"} {
		for _, name := range []string{"Packages", "rpmdb.sqlite", "rpmdb.sqlite-wal"} {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// rpmArch is rpm's name for the machine's architecture.
var rpmArch = cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH)

// rpmRows reads lines in rpmFormat.
func rpmRows(out string) (rows []Want) {
	for line := range strings.Lines(out) {
		if row := strings.Fields(line); len(row) == 4 {
			if row[1] != "(none)" && row[1] != "0" {
				row[2] = row[1] + ":" + row[2]
			}
			rows = append(rows, Want{rpmKey(row[0], row[3]), row[2]})
		}
	}
	return rows
}

// rpmKey returns a package's name, which as in Salt ends in its architecture if that is not the machine's.
func rpmKey(name, arch string) string {
	if arch == "noarch" || arch == "(none)" || strings.HasPrefix(arch, rpmArch) {
		return name
	}
	return name + "." + arch
}

// rpmName returns a name without its architecture.
func rpmName(name string) string {
	if arch := filepath.Ext(name); slices.Contains([]string{".noarch", ".i686", "." + rpmArch}, arch) {
		return strings.TrimSuffix(name, arch)
	}
	return name
}

// rpmSpec returns name-version.arch.
func rpmSpec(w Want) string {
	if w.Version == "" {
		return w.Name
	}
	name := rpmName(w.Name)
	return name + "-" + w.Version + w.Name[len(name):]
}

// dnfRow is a row of dnf's tables: name.arch, version and repository. A long name has a line of its own.
var dnfRow = regexp.MustCompile(`(?m)^(\S+)\.(\w+)\s+(\S+-\S+)\s+\S+ *$`)

// dnfTable returns the newest version of each package in a table.
func dnfTable(out string) map[string]string {
	out, _, _ = strings.Cut(out, "\nObsoleting ")
	newest := map[string]string{}
	for _, row := range dnfRow.FindAllStringSubmatch(out, -1) {
		if name := rpmKey(row[1], row[2]); row[2] != "src" && (newest[name] == "" || CompareRPM(row[3], newest[name]) > 0) {
			newest[name] = row[3]
		}
	}
	return newest
}

func dnfRepos(o RepoOptions) []string {
	return argv(when(o.Fromrepo != "", "--disablerepo=*"), option("--disablerepo", o.Disablerepo...),
		option("--enablerepo", o.Fromrepo), option("--enablerepo", o.Enablerepo...), option("--setopt", o.Setopt...))
}

func (d dnf) change(ctx context.Context, o RepoOptions, parts ...any) error {
	c := command("dnf", "-y", dnfRepos(o), when(o.SkipVerify, "--nogpgcheck"),
		when(!o.Recommends, "--setopt=install_weak_deps=False"), argv(parts...))
	c.Uninterrupted = true
	_, err := d.output(ctx, c)
	return err
}

func (d dnf) list(ctx context.Context) (*Inventory, error) {
	out, err := d.output(ctx, command("rpm", "-qa", "--queryformat", rpmFormat))
	have := &Inventory{Versions: map[string][]string{}, native: "." + rpmArch, neutral: ".noarch"}
	for _, row := range rpmRows(out) {
		if row.Name != "gpg-pubkey" {
			have.Versions[row.Name] = append(have.Versions[row.Name], row.Version)
			slices.SortFunc(have.Versions[row.Name], CompareRPM)
		}
	}
	return have, err
}

func (d dnf) offers(ctx context.Context, names []string, o RepoOptions) (map[string]offer, error) {
	out, err := d.output(ctx, command("dnf", "-q", "-y", dnfRepos(o), "repoquery", "--queryformat", rpmFormat, names))
	offers := map[string]offer{}
	for _, row := range rpmRows(out) {
		if !slices.ContainsFunc(names, func(name string) bool { return row.Name == name || row.Name == rpmName(name) }) {
			continue // it is for another architecture, or a source
		}
		found := offers[row.Name]
		found.versions = append(found.versions, row.Version)
		offers[row.Name] = found
	}
	return offers, err
}

// candidates does not ask repoquery, which knows nothing of the repositories' priorities.
func (d dnf) candidates(ctx context.Context, names []string, o RepoOptions) (map[string]string, error) {
	c := command("dnf", "-q", "-y", dnfRepos(o), "list", "--available", names)
	out, err := d.Exec(ctx, c)
	if err == nil && !strings.Contains(strings.ToLower(out.Stderr), "no matching packages") {
		err = out.failure(c)
	}
	return dnfTable(out.Stdout), err
}

// EnsureCurrentLists downloads nothing, since only the next command says which repositories are to be used.
func (d dnf) EnsureCurrentLists(ctx context.Context) error {
	return d.run(ctx, "dnf", "-q", "clean", "expire-cache")
}

func (d dnf) refresh(ctx context.Context) (string, error) {
	return "", d.run(ctx, "dnf", "-q", "-y", "makecache", "--refresh")
}

// install leaves it to dnf to go up or down to an exact version. With no version, its install upgrades nothing.
func (d dnf) install(ctx context.Context, exact []Want, files []string, reinstall bool, o RepoOptions) error {
	have, err := Packages{d}.Installed(ctx)
	if err != nil {
		return err
	}
	specs := map[string][]string{}
	add := func(w Want, spec string) {
		verb, versions := "install", have.Versions[have.Key(w.Name)]
		switch {
		case len(versions) == 0 && o.OnlyUpgrade:
			return
		case len(versions) > 0 && reinstall && (w.Version == "" || slices.Contains(versions, w.Version)):
			verb = "reinstall"
		case len(versions) > 0 && w.Version == "":
			verb = "upgrade"
		}
		specs[verb] = append(specs[verb], spec)
	}
	for _, w := range exact {
		add(w, rpmSpec(w))
	}
	for _, file := range files {
		w, err := d.Inspect(ctx, file)
		if err != nil {
			return err
		}
		add(w, file)
	}
	for _, verb := range []string{"install", "upgrade", "reinstall"} {
		if err == nil && len(specs[verb]) > 0 {
			err = d.change(ctx, o, verb, specs[verb])
		}
	}
	return err
}

func (d dnf) remove(ctx context.Context, names []string, _ bool) error {
	return d.change(ctx, RepoOptions{Recommends: true}, "remove", names)
}

func (d dnf) upgrade(ctx context.Context, _ bool, o RepoOptions) error {
	return d.change(ctx, o, "upgrade")
}

// Upgrades does not ask repoquery, which knows nothing of locks.
func (d dnf) Upgrades(ctx context.Context, _ bool, o RepoOptions) (map[string]string, error) {
	const someAreOutdated = 100
	c := command("dnf", "-q", "-y", dnfRepos(o), "check-update")
	out, err := d.Exec(ctx, c)
	if err == nil && out.Code != someAreOutdated {
		err = out.failure(c)
	}
	return dnfTable(out.Stdout), err
}

// held reads dnf 4's "name-0:1.2-3.*" and dnf 5's "Package name: name".
func (d dnf) held(ctx context.Context) ([]string, error) {
	out, err := d.output(ctx, command("dnf", "-q", "versionlock", "list"))
	var held []string
	for _, line := range splitLines(out) {
		if name, ok := strings.CutPrefix(line, "Package name: "); ok {
			held = append(held, name)
		} else if parts := strings.Split(line, "-"); len(parts) > 2 && checkWord(line) == nil {
			held = append(held, strings.Join(parts[:len(parts)-2], "-"))
		}
	}
	return held, err
}

func (d dnf) Hold(ctx context.Context, names []string, hold bool) error {
	locks := make([]string, len(names))
	for i, name := range names {
		locks[i] = rpmName(name)
	}
	if !hold {
		return d.run(ctx, "dnf", "-q", "versionlock", "delete", locks)
	}
	if err := d.run(ctx, "dnf", "-q", "versionlock", "add", locks); err != nil {
		return err
	}
	// It succeeds for a name that it does not know.
	held, err := d.held(ctx)
	if missed := slices.DeleteFunc(locks, func(name string) bool { return slices.Contains(held, name) }); err == nil && len(missed) > 0 {
		err = fmt.Errorf("dnf knows no package %s to hold", strings.Join(missed, ", "))
	}
	return err
}

func (d dnf) Inspect(ctx context.Context, file string) (Want, error) {
	out, err := d.output(ctx, command("rpm", "-qp", "--queryformat", rpmFormat, file))
	return append(rpmRows(out), Want{})[0], err
}
