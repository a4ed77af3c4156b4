package system

import (
	"context"
	"os/user"
	"slices"
	"strings"
	"unicode"

	"github.com/natronhq/natron/internal/lang/source"
)

// Salt's markers, by which a crontab that it has managed is recognised.
const (
	cronMarker     = "# Lines below here are managed by Salt, do not edit"
	cronIdentifier = "SALT_CRON_IDENTIFIER:"
	cronDisabled   = "#DISABLED#"
)

// CronEntry is a job, a variable, or a line that is neither.
type CronEntry struct {
	// Schedule is a job's five fields, or one such as @reboot.
	Schedule                     []string
	Command, Comment, Identifier string
	Disabled                     bool
	Variable, Value              string
	// lines are those that it was read from, which are written back as they were.
	lines []string
}

// Crontab is a user's crontab.
type Crontab struct {
	// Before holds the lines above the marker, which are not managed.
	Before  []string
	Entries []CronEntry
}

// ParseCrontab reads a crontab.
func ParseCrontab(text string) *Crontab {
	lines := splitLines(text)
	at := slices.Index(lines, cronMarker)
	if at < 0 {
		return &Crontab{Before: lines}
	}
	tab := &Crontab{Before: lines[:at]}
	var e CronEntry
	var comments []string
	for _, line := range lines[at+1:] {
		e.lines = append(e.lines, line)
		line, e.Disabled = strings.CutPrefix(strings.TrimSpace(line), cronDisabled)
		if strings.HasPrefix(line, "#") {
			comment, identifier, found := strings.Cut(strings.TrimLeft(line, "# "), cronIdentifier)
			comments = append(comments, strings.TrimSpace(comment))
			if found {
				e.Identifier = identifier
			}
			continue
		}
		if name, v, ok := strings.Cut(line, "="); ok && len(strings.Fields(name)) == 1 {
			e.Variable = strings.TrimSpace(name)
			e.Value = strings.TrimSpace(v)
		} else if line != "" {
			for len(e.Schedule) < 5 && (e.Schedule == nil || e.Schedule[0][0] != '@') {
				var field string
				field, line = span(line, func(r rune) bool { return !unicode.IsSpace(r) })
				e.Schedule = append(e.Schedule, field)
				line = strings.TrimSpace(line)
			}
			e.Command = line
			e.Comment = strings.TrimSpace(strings.Join(comments, "\n"))
		}
		tab.Entries = append(tab.Entries, e)
		e = CronEntry{}
		comments = nil
	}
	if e.lines != nil {
		tab.Entries = append(tab.Entries, e)
	}
	return tab
}

func (e CronEntry) render() []string {
	switch {
	case e.lines != nil:
		return e.lines
	case e.Variable != "":
		return []string{e.Variable + "=" + e.Value}
	}
	var lines []string
	heading := argv(when(e.Comment != "", e.Comment), when(e.Identifier != "", cronIdentifier+e.Identifier))
	for _, line := range splitLines(strings.Join(heading, " ")) {
		lines = append(lines, "# "+line)
	}
	return append(lines, strings.Join(when(e.Disabled, cronDisabled), "")+strings.Join(e.Schedule, " ")+" "+e.Command)
}

func (t *Crontab) String() string {
	lines := append(slices.Clone(t.Before), cronMarker)
	for _, e := range t.Entries {
		lines = append(lines, e.render()...)
	}
	return joinLines(lines)
}

// Job returns the position of the job with an identifier, or else of one that has none and the command, or -1.
func (t *Crontab) Job(command, identifier string) int {
	at := slices.IndexFunc(t.Entries, func(e CronEntry) bool { return e.Schedule != nil && identifier != "" && e.Identifier == identifier })
	if at < 0 {
		at = slices.IndexFunc(t.Entries, func(e CronEntry) bool { return e.Schedule != nil && e.Identifier == "" && e.Command == command })
	}
	return at
}

// Variable returns the position of a variable, or -1.
func (t *Crontab) Variable(name string) int {
	return slices.IndexFunc(t.Entries, func(e CronEntry) bool { return name != "" && e.Variable == name })
}

// Put sets the entry at a position, or for -1 adds it, and reports whether that is a change. A variable is added above
// the jobs, because cron applies it only to what follows.
func (t *Crontab) Put(at int, e CronEntry) bool {
	if at >= 0 {
		old := t.Entries[at]
		old.lines = nil
		if slices.Equal(old.render(), e.render()) {
			return false
		}
		t.Entries[at] = e
		return true
	}
	at = slices.IndexFunc(t.Entries, func(e CronEntry) bool { return e.Schedule != nil })
	if at < 0 || e.Variable == "" {
		at = len(t.Entries)
	}
	t.Entries = slices.Insert(t.Entries, at, e)
	return true
}

// crontabOf returns the command for a user's crontab. Only root may name a user, even itself.
func crontabOf(name Account, action string) Command {
	self, err := user.Current()
	return command("crontab", when(err != nil || self.Uid == "0" || self.Username != string(name), "-u", name), action)
}

// Crontab returns the text of a user's crontab. A failure to read it is never taken for an empty one.
func (m Machine) Crontab(ctx context.Context, name Account) (string, error) {
	c := crontabOf(name, "-l")
	out, err := m.Exec(ctx, c)
	if err != nil || strings.Contains(out.Stderr, "no crontab for") {
		return "", err
	}
	return out.Stdout, out.failure(c)
}

// SetCrontab replaces a user's crontab.
func (m Machine) SetCrontab(ctx context.Context, name Account, text string) error {
	c := crontabOf(name, "-")
	c.Stdin = text
	_, err := m.output(ctx, c)
	return err
}

// CleanText returns a file's text with plain line ends, the last line's included.
func CleanText(data []byte) string { return joinLines(splitLines(source.Decode(data))) }

// CronComment returns a comment as it will be read back, and with nothing in it that would pass for an identifier.
func CronComment(comment string) string {
	lines := splitLines(strings.ReplaceAll(comment, cronIdentifier, ""))
	for i, line := range lines {
		lines[i] = strings.TrimSpace(strings.TrimLeft(line, "# \t"))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
