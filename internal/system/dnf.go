package system

import (
	"context"
	"path/filepath"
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

// rpmRows reads lines in rpmFormat. As in Salt, the name of a 32-bit x86 package ends in its architecture.
func rpmRows(out string) (rows []Want) {
	for line := range strings.Lines(out) {
		if row := strings.Fields(line); len(row) == 4 {
			if row[1] != "(none)" && row[1] != "0" {
				row[2] = row[1] + ":" + row[2]
			}
			if row[3] == "i686" {
				row[0] += ".i686"
			}
			rows = append(rows, Want{row[0], row[2]})
		}
	}
	return rows
}

// rpmSpec returns name-version.arch.
func rpmSpec(w Want) string {
	arch := filepath.Ext(w.Name)
	if w.Version == "" {
		return w.Name
	} else if !slices.Contains([]string{".i686", ".x86_64", ".aarch64"}, arch) {
		arch = ""
	}
	return strings.TrimSuffix(w.Name, arch) + "-" + w.Version + arch
}

func dnfRepos(o RepoOptions) []string {
	return argv(when(o.Fromrepo != "", "--disablerepo=*"), option("--disablerepo", o.Disablerepo...),
		option("--enablerepo", o.Fromrepo), option("--enablerepo", o.Enablerepo...), option("--setopt", o.Setopt...))
}

func (d dnf) change(ctx context.Context, o RepoOptions, parts ...any) error {
	c := command("dnf", "-y", dnfRepos(o), when(o.SkipVerify, "--nogpgcheck"),
		when(!o.Recommends, "--setopt=install_weak_deps=False"), argv(parts...))
	c.Lasting = true
	_, err := d.output(ctx, c)
	return err
}

func (d dnf) list(ctx context.Context) (*Inventory, error) {
	out, err := d.output(ctx, command("rpm", "-qa", "--queryformat", rpmFormat))
	have := &Inventory{Versions: map[string][]string{}, native: ".x86_64"}
	if strings.Contains(out, " aarch64\n") {
		have.native = ".aarch64"
	}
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
		if strings.HasSuffix(row.Name, ".i686") && !slices.Contains(names, row.Name) {
			continue
		}
		found := offers[row.Name]
		found.versions = append(found.versions, row.Version)
		found.candidate = slices.MaxFunc(found.versions, CompareRPM)
		offers[row.Name] = found
	}
	return offers, err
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

func (d dnf) Upgrades(ctx context.Context, _ bool, o RepoOptions) (map[string]string, error) {
	offers, err := d.offers(ctx, []string{"--upgrades"}, o)
	upgrades := map[string]string{}
	for name, found := range offers {
		upgrades[name] = found.candidate
	}
	return upgrades, err
}

// Held reads dnf 4's "name-0:1.2-3.*" and dnf 5's "Package name: name".
func (d dnf) Held(ctx context.Context) ([]string, error) {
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
	return d.run(ctx, "dnf", "-q", "versionlock", when(hold, "add"), when(!hold, "delete"), names)
}

func (d dnf) Inspect(ctx context.Context, file string) (Want, error) {
	out, err := d.output(ctx, command("rpm", "-qp", "--queryformat", rpmFormat, file))
	return append(rpmRows(out), Want{})[0], err
}
