package system

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
)

// Unit is the state of a systemd unit.
type Unit struct {
	// Name is the unit's own name, even if it was asked for by an alias.
	Name                     Word
	Found, Running, Starting bool
	// Enabled is true for a static unit too, and Fixed then says that it cannot be disabled.
	Enabled, Fixed bool
	// RuntimeMasked is a mask that lasts until the next boot. A unit can have both.
	Masked, RuntimeMasked bool
	// Stale is true if its files have changed since systemd read them.
	Stale bool
	// Own is true if this process is part of it.
	Own bool
}

func systemdRuns() bool { return Exists("/run/systemd/system") }

// OwnScope returns the words that run a program outside this process's service, so that a package which restarts the
// minion does not kill its own installation.
func OwnScope() []string {
	inService := os.Getppid() == 1 && os.Getenv("INVOCATION_ID") != ""
	return when(inService && os.Geteuid() == 0 && systemdRuns() && onPath("systemd-run"), "systemd-run", "--scope", "--quiet", "--")
}

// Unit inspects a unit. Where systemd does not run, as while an image is built, units are found and none is running.
func (m Machine) Unit(ctx context.Context, name Operand) (Unit, error) {
	if name == "" || !glob.IsLiteral(string(name)) {
		return Unit{}, fmt.Errorf("%q is not the name of one service", name)
	}
	if checkWord(string(name)) != nil {
		return Unit{Name: Word(name)}, nil // such as a state's id that is a sentence
	}
	shown, err := m.properties(ctx, Word(name))
	if err != nil {
		return Unit{}, err
	}
	u := Unit{Name: Word(shown["Id"]), Stale: shown["NeedDaemonReload"] == "yes" || hasNewDropIn(shown)}
	u.Running = shown["ActiveState"] == "active" || shown["ActiveState"] == "reloading"
	u.Starting = shown["ActiveState"] == "activating"
	groups, _ := os.ReadFile("/proc/self/cgroup")
	u.Own = shown["MainPID"] == strconv.Itoa(os.Getpid()) || strings.Contains(string(groups), ":"+shown["ControlGroup"]+"\n")
	out, err := m.Exec(ctx, command("systemctl", "is-enabled", u.Name))
	if err != nil {
		return Unit{}, err
	}
	state := strings.TrimSpace(out.Stdout)
	onDisk, loaded := state != "" && state != "not-found", shown["LoadState"] != "" && shown["LoadState"] != "not-found"
	u.Found, u.Stale = onDisk || loaded, u.Stale || onDisk && shown["LoadState"] == "not-found"
	u.Enabled = out.Code == 0 && state != "enabled-runtime" // which the next boot forgets
	u.Fixed = slices.Contains([]string{"static", "generated", "transient"}, state)
	if state == "indirect" {
		// Other units are enabled in its place. Their links follow the state, and disabling it removes them.
		if out, err = m.Exec(ctx, command("systemctl", "is-enabled", "--full", u.Name)); err != nil {
			return Unit{}, err
		}
		u.Fixed = strings.TrimSpace(out.Stdout) == state
	}
	// A mask in /run is not reported if a file in /etc hides it.
	link, _ := os.Readlink("/run/systemd/system/" + string(u.Name))
	u.Masked, u.RuntimeMasked = state == "masked", state == "masked-runtime" || link == os.DevNull
	return u, nil
}

// properties returns what the running systemd knows of a unit. Of a template, such as getty@, it knows only instances.
func (m Machine) properties(ctx context.Context, name Word) (map[string]string, error) {
	shown := map[string]string{"Id": string(name)}
	if strings.HasSuffix(strings.TrimSuffix(string(name), filepath.Ext(string(name))), "@") {
		return shown, nil
	}
	c := command("systemctl", "show", "--property=Id,LoadState,ActiveState,NeedDaemonReload,MainPID,ControlGroup,Names,DropInPaths", name)
	out, err := m.Exec(ctx, c)
	if err == nil && systemdRuns() {
		err = out.failure(c)
	}
	for _, line := range splitLines(out.Stdout) {
		key, v, _ := strings.Cut(line, "=")
		shown[key] = v
	}
	return shown, err
}

// hasNewDropIn reports whether a unit has a drop-in that systemd has not read. NeedDaemonReload misses the first one in
// a new folder.
func hasNewDropIn(shown map[string]string) bool {
	for name := range strings.FieldsSeq(shown["Names"]) {
		template := name
		if prefix, _, ok := strings.Cut(name, "@"); ok {
			template = prefix + "@" + filepath.Ext(name)
		}
		for _, dir := range []string{"/etc", "/run", "/usr/lib"} {
			for _, unit := range []string{name, template} {
				entries, _ := os.ReadDir(filepath.Join(dir, "systemd/system", unit+".d"))
				if slices.ContainsFunc(entries, func(e os.DirEntry) bool {
					return filepath.Ext(e.Name()) == ".conf" && !strings.Contains(shown["DropInPaths"], "/"+e.Name())
				}) {
					return shown["LoadState"] == "loaded"
				}
			}
		}
	}
	return false
}

// Control gives systemctl a verb, with its options, for a unit. First it has systemd read files that have changed. It
// does not wait for this process's own unit, whose end waits for this process.
func (m Machine) Control(ctx context.Context, u *Unit, verb string, options ...string) error {
	if u.Stale {
		if err := m.ReloadSystemd(ctx); err != nil {
			return err
		}
		u.Stale = false
	}
	return m.run(ctx, "systemctl", verb, options, when(u.Own && (verb == "stop" || strings.HasSuffix(verb, "restart") || verb == "force-reload"), "--no-block"), u.Name)
}

// ReloadSystemd has systemd read its units again.
func (m Machine) ReloadSystemd(ctx context.Context) error {
	return m.run(ctx, "systemctl", "daemon-reload")
}

// Services returns the names of the services whose unit files are in one of some states, or of all.
func (m Machine) Services(ctx context.Context, states ...string) ([]string, error) {
	out, err := m.output(ctx, command("systemctl", "list-unit-files", "--no-legend", "--no-pager", "--full"))
	var names []string
	for line := range strings.Lines(out) {
		if row := strings.Fields(line); len(row) > 1 && (states == nil || slices.Contains(states, row[1])) {
			names = append(names, strings.TrimSuffix(row[0], ".service"))
		}
	}
	slices.Sort(names)
	return names, err
}
