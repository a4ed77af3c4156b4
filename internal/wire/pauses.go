package wire

import (
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Pause is a pause or a mute that is in force. The master's own has no rule.
type Pause struct {
	Rule, Key string
	// State is "paused" or "muted".
	State, User, Reason string
	// Version differs from that of every other pause.
	Version string
	// Since and Until are in Unix microseconds. Until is 0 if it does not end by itself.
	Since, Until int64
	// Reactions counts those that it holds and that no narrower pause does. Only the master's holds the others.
	Reactions, Runs, Schedules, Actions int
}

// Document returns the pause for programs.
func (p *Pause) Document() *value.Dict {
	var until string
	if p.Until != 0 {
		until = Stamp(p.Until)
	}
	held := value.NewDict("reactions", p.Reactions)
	if p.Rule == "" {
		held.Update(value.NewDict("runs", p.Runs, "scheduled_jobs", p.Schedules, "thorium_actions", p.Actions))
	}
	return value.NewDict("rule", p.Rule, "key", p.Key, "state", p.State, "user", p.User, "reason", p.Reason,
		"since", Stamp(p.Since), "until", until, "held", held, "text", p.String(), "version", p.Version)
}

// PauseDocuments returns pauses for programs.
func PauseDocuments(pauses []Pause) *value.List {
	list := value.NewList()
	for i := range pauses {
		list.Items = append(list.Items, pauses[i].Document())
	}
	return list
}

// PauseSubject names what is paused, for the beginning of a sentence.
func PauseSubject(rule, key string) string {
	switch {
	case rule == "":
		return "The master"
	case key == "":
		return fmt.Sprintf("The rule %q", rule)
	}
	return fmt.Sprintf("The key %q of the rule %q", key, rule)
}

// String words the pause.
func (p *Pause) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s is %s by %s since %s", PauseSubject(p.Rule, p.Key), p.State, p.User, Stamp(p.Since))
	if p.Until != 0 {
		fmt.Fprintf(&text, ", until %s", Stamp(p.Until))
	}
	if p.Reason != "" {
		fmt.Fprintf(&text, " (%s)", p.Reason)
	}
	text.WriteString(".")
	if p.Rule == "" {
		fmt.Fprintf(&text, " Held: reactions %d, runs %d, scheduled jobs %d, Thorium actions %d.", p.Reactions, p.Runs, p.Schedules, p.Actions)
	} else if p.State == "paused" {
		fmt.Fprintf(&text, " Held reactions: %d.", p.Reactions)
	}
	return text.String()
}
