package python

import (
	"context"
	"slices"
	"strings"
)

// ownModules work on Natron's jobs, runs, files and configuration, of which Salt's functions know nothing.
var ownModules = []string{
	"beacon", "beacons", "cloud", "config", "cp", "environ", "event", "grains", "key", "match", "mine", "module", "pillar",
	"publish", "saltutil", "schedule", "sdb", "state", "sys",
}

// MayHandOff reports whether a call of a built-in function or state can ever go to Salt's.
func MayHandOff(name string) bool {
	module, _, _ := strings.Cut(name, ".")
	return !slices.Contains(ownModules, module)
}

// locateInSalt is locate for a module of Salt's that asks for a function of its own name. Commands stay with the
// built-in cmd, which guards against event text and hands over what it cannot do.
func (l *library) locateInSalt(ctx context.Context, scope *Scope, builtin *Table, kind, name string) any {
	if !MayHandOff(name) || strings.HasPrefix(name, "cmd.") || l.override(ctx, scope, kind, name) != nil {
		return l.locate(ctx, scope, builtin, kind, name)
	}
	f, err := l.findSalt(ctx, scope, kind, name)
	if err != nil {
		return err.Error()
	}
	return f.module.place()
}
