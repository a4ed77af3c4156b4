package system

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"
)

// lockTimeout is how long apt waits for another program's lock.
const lockTimeout = 10 * time.Minute

type apt struct{ Machine }

func (apt) Compare(a, b string) int { return CompareDebian(a, b) }
func (apt) Extension() string       { return ".deb" }

func (apt) databases() []string {
	dir := cmp.Or(os.Getenv("DPKG_ADMINDIR"), "/var/lib/dpkg")
	return []string{dir + "/status", dir + "/updates"}
}

// change runs a program that asks no questions, again and again while another holds a lock that it needs.
func (a apt) change(ctx context.Context, c Command) (string, error) {
	c.Env = []string{
		"LC_ALL=C.UTF-8", "LANGUAGE=", "DEBIAN_FRONTEND=noninteractive", "UCF_FORCE_CONFFOLD=1",
		"APT_LISTBUGS_FRONTEND=none", "APT_LISTCHANGES_FRONTEND=none",
	}
	for end := time.Now().Add(lockTimeout); ; {
		out, err := a.output(ctx, c)
		locked := err != nil && (strings.Contains(err.Error(), "Could not get lock") || strings.Contains(err.Error(), "locked by another process"))
		if !locked || time.Now().After(end) {
			return out, err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

func aptRelease(o RepoOptions) []string {
	// Without Pattern-Only, apt reads an unknown name with a dot or a plus as a regular expression.
	return argv("-o", "APT::Cmd::Pattern-Only=true", when(o.Fromrepo != "", "-t", o.Fromrepo))
}

func (a apt) get(ctx context.Context, o RepoOptions, parts ...any) error {
	conffiles := []string{"-o", "DPkg::Options::=--force-confold", "-o", "DPkg::Options::=--force-confdef"}
	if o.Confnew {
		conffiles = []string{"-o", "DPkg::Options::=--force-confnew"}
	}
	c := command("apt-get", "-q", "-y", conffiles, aptRelease(o), when(o.SkipVerify, "--allow-unauthenticated"),
		when(!o.Recommends, "--no-install-recommends"), argv(parts...))
	c.Uninterrupted = true
	_, err := a.change(ctx, c)
	return err
}

func (a apt) list(ctx context.Context) (*Inventory, error) {
	out, err := a.output(ctx, command("dpkg-query", "-W", "-f", `${Status} ${Package} ${Version} ${Architecture}\n`))
	have := &Inventory{Versions: map[string][]string{}, Residual: map[string]string{}, neutral: ":all"}
	var rows [][]string
	for line := range strings.Lines(out) {
		if row := strings.Fields(line); len(row) == 6 {
			rows = append(rows, row)
			if row[3] == "dpkg" {
				have.native = ":" + row[5]
			}
		}
	}
	for _, row := range rows {
		name := row[3]
		if row[5] != "all" {
			name = have.Key(name + ":" + row[5])
		}
		switch row[2] {
		case "installed", "triggers-awaited", "triggers-pending":
			have.Versions[name] = []string{row[4]}
		case "config-files", "half-installed", "unpacked", "half-configured":
			have.Residual[name] = row[4]
		}
	}
	return have, err
}

func (a apt) offers(ctx context.Context, names []string, o RepoOptions) (map[string]offer, error) {
	out, err := a.output(ctx, command("apt-cache", "-q", aptRelease(o), "policy", names))
	offers, name := map[string]offer{}, ""
	for _, line := range splitLines(out) {
		fields, found := strings.Fields(strings.TrimPrefix(line, " ***")), offers[name]
		switch {
		case len(fields) == 1 && line[0] != ' ':
			name = strings.TrimSuffix(line, ":")
			continue
		case len(fields) != 2 || fields[1] == "(none)":
			continue
		case fields[0] == "Candidate:":
			found.candidate = fields[1]
		case len(line) > 5 && line[4] == ' ' && line[5] != ' ':
			found.versions = append(found.versions, fields[0])
		}
		offers[name] = found
	}
	return offers, err
}

func (a apt) candidates(ctx context.Context, names []string, o RepoOptions) (map[string]string, error) {
	offers, err := a.offers(ctx, names, o)
	candidates := map[string]string{}
	for name, found := range offers {
		candidates[name] = found.candidate
	}
	return candidates, err
}

func (a apt) EnsureCurrentLists(ctx context.Context) error {
	_, err := a.refresh(ctx)
	return err
}

func (a apt) refresh(ctx context.Context) (string, error) {
	return a.change(ctx, command("apt-get", "-q", "update"))
}

func (a apt) install(ctx context.Context, exact []Want, files []string, reinstall bool, o RepoOptions) error {
	specs, pinned := Names(exact), len(files) > 0
	for i, w := range exact {
		if w.Version != "" {
			specs[i], pinned = w.Name+"="+w.Version, true
		}
	}
	return a.get(ctx, o, when(pinned, "--allow-downgrades"), when(reinstall, "--reinstall"), when(o.OnlyUpgrade, "--only-upgrade"),
		"install", specs, files)
}

func (a apt) remove(ctx context.Context, names []string, purge bool) error {
	return a.get(ctx, RepoOptions{Recommends: true}, when(purge, "--purge"), "remove", names)
}

func aptUpgrade(full bool) string {
	if full {
		return "dist-upgrade"
	}
	return "upgrade"
}

func (a apt) upgrade(ctx context.Context, full bool, o RepoOptions) error {
	return a.get(ctx, o, aptUpgrade(full))
}

func (a apt) Upgrades(ctx context.Context, full bool, o RepoOptions) (map[string]string, error) {
	out, err := a.output(ctx, command("apt-get", "--just-print", aptRelease(o), aptUpgrade(full)))
	upgrades := map[string]string{}
	for line := range strings.Lines(out) {
		if fields := strings.Fields(strings.Replace(line, "(", "", 1)); len(fields) > 2 && fields[0] == "Conf" {
			upgrades[fields[1]] = fields[2]
		}
	}
	return upgrades, err
}

func (a apt) held(ctx context.Context) ([]string, error) {
	out, err := a.output(ctx, command("dpkg", "--get-selections"))
	var held []string
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == "hold" {
			held = append(held, fields[0])
		}
	}
	return held, err
}

func (a apt) Hold(ctx context.Context, names []string, hold bool) error {
	_, err := a.change(ctx, command("apt-mark", when(hold, "hold"), when(!hold, "unhold"), names))
	return err
}

func (a apt) Inspect(ctx context.Context, file string) (Want, error) {
	out, err := a.output(ctx, command("dpkg-deb", "--show", "--showformat=${Package} ${Version}", file))
	name, version, _ := strings.Cut(out, " ")
	return Want{name, version}, err
}
