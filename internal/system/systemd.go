package system

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/glob"
)

// Unit is the state of a systemd unit.
type Unit struct {
	// Name is the unit's own name, even if it was asked for by an alias.
	Name                     Word
	Found, Running, Starting bool
	// Enabled is true for a static unit too, and Fixed then says that it cannot be disabled.
	Enabled, Fixed bool
	// Mask is "masked", "masked-runtime" or empty.
	Mask string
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
func (m Machine) Unit(ctx context.Context, name Word) (Unit, error) {
	if name == "" || !glob.IsLiteral(string(name)) {
		return Unit{}, fmt.Errorf("%q is not the name of one service", name)
	}
	c := command("systemctl", "show", "--property=Id,LoadState,ActiveState,NeedDaemonReload,MainPID,ControlGroup", name)
	out, err := m.Exec(ctx, c)
	if err == nil && systemdRuns() {
		err = out.failure(c)
	}
	if err != nil {
		return Unit{}, err
	}
	shown := map[string]string{"Id": string(name)}
	for _, line := range splitLines(out.Stdout) {
		key, v, _ := strings.Cut(line, "=")
		shown[key] = v
	}
	u := Unit{Name: Word(shown["Id"]), Stale: shown["NeedDaemonReload"] == "yes"}
	u.Running = shown["ActiveState"] == "active" || shown["ActiveState"] == "reloading"
	u.Starting = shown["ActiveState"] == "activating"
	groups, _ := os.ReadFile("/proc/self/cgroup")
	u.Own = shown["MainPID"] == strconv.Itoa(os.Getpid()) || strings.Contains(string(groups), ":"+shown["ControlGroup"]+"\n")
	if out, err = m.Exec(ctx, command("systemctl", "is-enabled", u.Name)); err != nil {
		return Unit{}, err
	}
	state := strings.TrimSpace(out.Stdout)
	onDisk, loaded := state != "" && state != "not-found", shown["LoadState"] != "" && shown["LoadState"] != "not-found"
	u.Found, u.Stale = onDisk || loaded, u.Stale || onDisk && shown["LoadState"] == "not-found"
	u.Enabled, u.Fixed = out.Code == 0, slices.Contains([]string{"static", "generated", "transient", "indirect"}, state)
	if strings.HasPrefix(state, "masked") {
		u.Mask = state
	}
	return u, nil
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
