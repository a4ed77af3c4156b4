// Package target decides which minions a target selects.
package target

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/glob"
	"github.com/natronhq/natron/internal/value"
)

// Minion is what a target can ask about a minion.
type Minion struct {
	ID             string
	Grains, Pillar *value.Dict
}

// Target is a parsed target.
type Target struct {
	Match func(Minion) bool
	// Names, if not nil, are the only ids that can match, so that nobody need try the whole fleet.
	Names []string
}

// Parse reads a target of a type, which is "glob" if empty. Node groups come from the configuration.
func Parse(tgt any, kind string, nodegroups *value.Dict) (Target, error) {
	switch kind {
	case "", "glob":
		pattern, err := fn.Convert[string](tgt)
		if err != nil {
			return Target{}, fmt.Errorf("the target is %s, %w; a list needs tgt_type: list", value.Show(tgt), err)
		}
		if glob.IsLiteral(pattern) {
			return named([]string{pattern}), nil
		}
		return Target{Match: func(m Minion) bool { return glob.Match(pattern, m.ID) }}, nil
	case "list":
		names, err := fn.Convert[fn.Names](tgt)
		if err != nil {
			return Target{}, fmt.Errorf("the target is %s, %w", value.Show(tgt), err)
		}
		return named(names), nil
	}
	return Target{}, fmt.Errorf("the target type %q is not known", kind)
}

func named(names []string) Target {
	slices.Sort(names)
	names = append([]string{}, slices.Compact(names)...)
	return Target{Names: names, Match: func(m Minion) bool {
		_, found := slices.BinarySearch(names, m.ID)
		return found
	}}
}
