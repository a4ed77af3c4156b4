package system

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/host/safefile"
)

// SameWords reports whether two texts differ in white space at most.
func SameWords(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }

// Sysctl returns a kernel parameter.
func (m Machine) Sysctl(ctx context.Context, name Word) (string, error) {
	if name == "" || strings.ContainsAny(string(name), "=#;") {
		return "", fmt.Errorf("%q is not the name of a kernel parameter", name)
	}
	out, err := m.output(ctx, command("sysctl", "-n", name))
	return strings.TrimSpace(out), err
}

// SetSysctl sets a kernel parameter.
func (m Machine) SetSysctl(ctx context.Context, name Word, v Line) error {
	c := command("sysctl", "-w", string(name)+"="+string(v))
	out, err := m.Exec(ctx, c)
	if err != nil {
		return err
	} else if out.Code == 0 && out.Stderr != "" { // some versions exit with 0 whatever happens
		return fmt.Errorf("%s", strings.TrimSpace(out.Stderr))
	}
	return out.failure(c)
}

// SysctlFile returns the file in which Salt keeps kernel parameters.
func SysctlFile() Path {
	if systemdRuns() {
		return "/etc/sysctl.d/99-salt.conf"
	}
	return "/etc/sysctl.conf"
}

// PutSysctl sets a parameter in a file of them, and reports whether that is a change.
func (t *Table) PutSysctl(name Word, v Line) bool {
	matches := func(line string) bool {
		key, _, _ := strings.Cut(line, "=")
		return strings.TrimSpace(key) == string(name)
	}
	same := func(line string) bool { return SameWords(line[strings.Index(line, "=")+1:], string(v)) }
	return t.put(string(name)+" = "+string(v), matches, same) != ""
}

const (
	localtime = "/etc/localtime"
	zoneinfo  = "/usr/share/zoneinfo"
	zoneName  = "/etc/timezone"
	adjtime   = "/etc/adjtime"
)

// Zone returns the name of the time zone, or "" if it cannot be told.
func Zone() string {
	if target, err := os.Readlink(localtime); err == nil {
		_, name, _ := strings.Cut(target, "zoneinfo/")
		return name
	} else if !Exists(localtime) {
		return "UTC"
	}
	name, _ := os.ReadFile(zoneName)
	have, _ := os.ReadFile(localtime)
	if want, err := zoneData(Word(bytes.TrimSpace(name))); err != nil || !bytes.Equal(have, want) {
		return ""
	}
	return string(bytes.TrimSpace(name))
}

func zoneData(name Word) ([]byte, error) {
	data, _ := os.ReadFile(filepath.Join(zoneinfo, filepath.Clean("/"+string(name))))
	if !filepath.IsLocal(string(name)) || !bytes.HasPrefix(data, []byte("TZif")) {
		return nil, fmt.Errorf("there is no time zone %q in %s", name, zoneinfo)
	}
	return data, nil
}

// CheckZone returns an error for a time zone that the machine does not know.
func CheckZone(name Word) error {
	_, err := zoneData(name)
	return err
}

// SetZone sets the time zone.
func (m Machine) SetZone(ctx context.Context, name Word) error {
	err := CheckZone(name)
	if err == nil && systemdRuns() && onPath("timedatectl") {
		err = m.run(ctx, "timedatectl", "set-timezone", name)
	} else if err == nil {
		err = safefile.Symlink(safefile.Host, filepath.Join(zoneinfo, string(name)), localtime, safefile.Attrs{})
	}
	if err == nil && Exists(zoneName) {
		err = WriteConfig(zoneName, []byte(name+"\n"))
	}
	return err
}

// ClockIsLocal reports whether the hardware clock keeps local time.
func ClockIsLocal() bool {
	t, err := ReadTable(adjtime)
	return err == nil && slices.Contains(t.Lines, "LOCAL")
}

// SetClockUTC has the hardware clock keep UTC.
func (m Machine) SetClockUTC(ctx context.Context) error {
	if systemdRuns() && onPath("timedatectl") {
		return m.run(ctx, "timedatectl", "set-local-rtc", "false")
	}
	t, err := ReadTable(adjtime)
	if err != nil {
		return err
	}
	t.put("UTC", func(line string) bool { return line == "LOCAL" }, func(string) bool { return false })
	return t.Save()
}

// Alternatives is a group of programs that can stand for one name.
type Alternatives struct {
	Current string
	Auto    bool
	// Priorities has each program's path.
	Priorities map[string]int
}

// Alternatives returns a group, which is empty if it does not exist.
func (m Machine) Alternatives(ctx context.Context, name Word) (Alternatives, error) {
	out, err := m.Exec(ctx, command("update-alternatives", "--display", name))
	a := Alternatives{Priorities: map[string]int{}}
	for i, line := range splitLines(out.Stdout) {
		path, rest, _ := strings.Cut(line, " - ")
		if _, current, ok := strings.Cut(line, "link currently points to "); ok {
			a.Current = current
		} else if _, priority, ok := strings.Cut(rest, "priority "); ok {
			a.Priorities[path], _ = strconv.Atoi(priority)
		} else if i == 0 {
			a.Auto = strings.Contains(rest, "auto")
		}
	}
	return a, err
}

// UpdateAlternatives runs update-alternatives.
func (m Machine) UpdateAlternatives(ctx context.Context, words ...any) error {
	return m.run(ctx, "update-alternatives", argv(words...))
}
