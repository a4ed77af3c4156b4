package acl

import (
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// Probes reports whether a job's target matches pillar by a pattern, although the list does not let every minion's
// pillar be read. With patterns a caller could spell out a secret a letter at a time.
func (l List) Probes(spec wire.Spec) (bool, error) {
	if !hasPillarPattern(spec.Target.V, spec.TargetType) {
		return false, nil
	}
	anywhere, within, err := l.Minions(wire.Call{Fun: "pillar.items"})
	return !anywhere && !slices.Contains(within, "*"), err
}

func hasPillarPattern(tgt any, kind string) bool {
	const wildcards = "*?["
	switch kind {
	case "pillar_pcre":
		return true
	case "pillar":
		return strings.ContainsAny(value.Str(tgt), wildcards)
	case "compound":
		terms, isList := value.Items(tgt)
		if !isList {
			terms = value.Strings(strings.Fields(value.Str(tgt))).Items
		}
		return slices.ContainsFunc(terms, func(term any) bool {
			prefix, pattern, _ := strings.Cut(value.Str(term), "@")
			return pattern != "" && len(prefix) <= 2 &&
				(strings.HasPrefix(prefix, "J") || strings.HasPrefix(prefix, "I") && strings.ContainsAny(pattern, wildcards))
		})
	}
	return false
}
