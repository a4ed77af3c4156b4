// Package acl reads Salt's permission lists, and says what one allows. It does no I/O.
package acl

import (
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// The entries that Natron adds to Salt's.
const (
	events  = "@events"
	hooks   = "@hooks"
	metrics = "@metrics"
)

// List is a permission list. What any of its entries allows is allowed.
type List []entry

type entry struct {
	written any
	// scope is empty for every minion, a compound target, or a word that begins with "@".
	scope string
	// whole is set if the entry allows all of its scope, and not only its functions.
	whole     bool
	functions []function
}

// function allows the functions whose names match, with arguments that fit one of the limits if it has any.
type function struct {
	name    *pyre.Regexp
	limited bool
	limits  []limit
}

// limit names arguments that must be given. A nil pattern fits any value.
type limit struct {
	args   []*pyre.Regexp
	kwargs map[string]*pyre.Regexp
}

// Written returns the entries as their author wrote them, each once. They are in Salt's order: text, and then maps.
func (l List) Written() *value.List {
	list := value.NewList()
	for _, e := range l {
		if !value.Contains(list.Items, e.written) {
			list.Items = append(list.Items, e.written)
		}
	}
	order := func(item any) string {
		if text, isText := value.String(item); isText {
			return "0" + text
		}
		return "1" + value.Repr(item)
	}
	slices.SortFunc(list.Items, func(a, b any) int { return strings.Compare(order(a), order(b)) })
	return list
}

// Minions returns where a call may run: on any minion, or on those that one of some compound targets selects.
func (l List) Minions(call wire.Call) (anywhere bool, within []string, err error) {
	for _, e := range l {
		if !e.onMinions() {
			continue
		}
		switch allowed, err := e.allows(call.Fun, call); {
		case err != nil:
			return false, nil, err
		case allowed && e.scope == "":
			return true, nil, nil
		case allowed:
			within = append(within, e.scope)
		}
	}
	return false, within, nil
}

// Master reports whether a runner or a wheel function may be called.
func (l List) Master(kind wire.Kind, call wire.Call) (bool, error) {
	module, name, _ := strings.Cut(call.Fun, ".")
	return pyre.Any(l, func(e entry) (bool, error) {
		switch e.scope {
		case events, hooks, metrics:
			return false, nil
		case "@" + string(kind), "@" + string(kind) + "s":
			return e.allows(call.Fun, call)
		case "@" + module:
			return e.allows(name, call)
		}
		return false, nil
	})
}

// Events reports whether events may be read. Whoever may follow them with a runner may do so anyway.
func (l List) Events() (bool, error) {
	if l.names(events) {
		return true, nil
	}
	return l.Master(wire.Runner, wire.Call{Fun: "state.event"})
}

// Jobs reports whether every job may be read.
func (l List) Jobs() (bool, error) { return l.Master(wire.Runner, wire.Call{Fun: "jobs.list_jobs"}) }

// Metrics reports whether the metrics may be read.
func (l List) Metrics() (bool, error) {
	if l.names(metrics) {
		return true, nil
	}
	return l.Jobs()
}

// Hook reports whether a webhook may be sent to a path. Salt lets every login do that, so a login whose list is silent
// on webhooks may if it can act on minions.
func (l List) Hook(path string, login bool) (bool, error) {
	if l.names(hooks) {
		return pyre.Any(l, func(e entry) (bool, error) {
			if e.scope != hooks {
				return false, nil
			}
			return e.allows(path, wire.Call{})
		})
	}
	if login && slices.ContainsFunc(l, entry.onMinions) {
		return true, nil
	}
	return l.Master(wire.Runner, wire.Call{Fun: "event.send"})
}

func (l List) names(scope string) bool {
	return slices.ContainsFunc(l, func(e entry) bool { return e.scope == scope })
}

func (e entry) onMinions() bool { return !strings.HasPrefix(e.scope, "@") }

func (e entry) allows(name string, call wire.Call) (bool, error) {
	if e.whole {
		return true, nil
	}
	return pyre.Any(e.functions, func(f function) (bool, error) {
		if named, err := fits(f.name, name); !named || !f.limited {
			return named, err
		}
		return pyre.Any(f.limits, func(l limit) (bool, error) { return l.allows(call) })
	})
}

func (l limit) allows(call wire.Call) (bool, error) {
	given := call.Arguments()
	if len(l.args) > len(given.Positional) || runsPrograms(call.Fun) && !l.namesAll(given) {
		return false, nil
	}
	for i, pattern := range l.args {
		if ok, err := fits(pattern, given.Positional[i]); !ok {
			return false, err
		}
	}
	for name, pattern := range l.kwargs {
		v, found := given.Keywords.Lookup(name)
		if !found {
			return false, nil
		}
		if ok, err := fits(pattern, v); !ok {
			return false, err
		}
	}
	return true, nil
}

// runsPrograms reports whether a function has arguments, such as env and shell, that change what a given command does.
func runsPrograms(function string) bool { return strings.HasPrefix(function, "cmd.") }

// namesAll reports whether the limit names every argument that is given.
func (l limit) namesAll(given fn.Args) bool {
	for name := range given.Keywords.All() {
		if _, named := l.kwargs[value.Str(name)]; !named {
			return false
		}
	}
	return len(given.Positional) <= len(l.args)
}

// fits matches the whole text. Salt matches its beginning, so that there "uptime" allows "uptime; reboot".
func fits(pattern *pyre.Regexp, v any) (bool, error) {
	if pattern == nil {
		return true, nil
	}
	return pattern.MatchesWhole(value.Str(v))
}
