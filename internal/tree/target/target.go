// Package target decides which minions a target selects.
package target

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// Minion is what a target can ask about a minion.
type Minion struct {
	ID             string
	Grains, Pillar *value.Dict
}

// Target is a parsed target. One with a regular expression is not safe for concurrent use.
type Target struct {
	match func(Minion) bool
	find  finder
	// Names are the ids of a list, or the one of a glob that has no wildcard.
	Names []string
	// ReadsPillar is false if Match never looks at a minion's pillar.
	ReadsPillar bool
	// ReadsGrains is false if it never looks at its grains.
	ReadsGrains bool
	// written is the target as it was given, and regexps is nil if it has no regular expression.
	written any
	regexps *regexps
}

// HasRegexp reports whether Match may take seconds, and may fail.
func (t Target) HasRegexp() bool { return t.regexps != nil }

// Match reports whether the target selects a minion. It fails once its regular expressions have used up their time.
func (t Target) Match(m Minion) (bool, error) {
	if t.regexps == nil {
		return t.match(m), nil
	}
	t.regexps.err = nil
	matched := t.match(m)
	if err := t.regexps.err; err != nil {
		return false, fmt.Errorf("the target %.200s cannot be matched against %s: %w", value.Show(t.written), m.ID, err)
	}
	return matched, nil
}

var kinds = []string{"glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact", "ipcidr", "compound", "nodegroup"}

// Parse reads a target of a type, which is "glob" if empty. Node groups come from the configuration.
//
// Event text stands for itself: it adds no operator, wildcard or list item. Where it seems meant to, the error wraps
// ErrWidened.
func Parse(tgt any, kind string, nodegroups *value.Dict) (Target, error) {
	return ParseDelimited(tgt, kind, ":", nodegroups)
}

// ParseDelimited is Parse with another delimiter between the keys of a grain or pillar target.
func ParseDelimited(tgt any, kind, delimiter string, nodegroups *value.Dict) (Target, error) {
	return (&parser{nodegroups: nodegroups}).read(tgt, kind, delimiter)
}

// ParseExact is Parse for a target that a minion wrote. Pillar is compared exactly, since with patterns one minion could
// spell out another's secrets a letter at a time.
func ParseExact(tgt any, kind string, nodegroups *value.Dict) (Target, error) {
	return (&parser{nodegroups: nodegroups, exact: true}).read(tgt, kind, ":")
}

func (p *parser) read(tgt any, kind, delimiter string) (Target, error) {
	kind = cmp.Or(kind, "glob")
	if !slices.Contains(kinds, kind) {
		return Target{}, fmt.Errorf("the target type %q is not known%s", kind, source.Suggest(kind, kinds))
	}
	parsed, err := p.parse(tgt, kind, cmp.Or(delimiter, ":"))
	if err != nil {
		return Target{}, fmt.Errorf("the target is %.200s: %w", value.Show(tgt), err)
	}
	parsed.ReadsPillar, parsed.written, parsed.regexps = p.readsPillar, tgt, p.regexps
	parsed.ReadsGrains = p.readsGrains
	return parsed, nil
}

func (p *parser) parse(tgt any, kind, delimiter string) (Target, error) {
	items, isList := value.Items(tgt)
	switch {
	case isList && kind == "list":
		for _, item := range items {
			if err := checkTerm(item, kind, delimiter); err != nil {
				return Target{}, err
			}
		}
		names, err := fn.Convert[[]string](tgt)
		return named(names), err
	case isList && kind == "compound":
		return p.expression(items)
	case isList:
		return Target{}, errors.New("want text; a list needs tgt_type: list")
	}
	text, err := fn.Convert[fn.Text](tgt)
	if err != nil {
		return Target{}, err
	}
	return p.parseText(cmp.Or(text.V, any("")), kind, delimiter)
}

func (p *parser) parseText(text any, kind, delimiter string) (Target, error) {
	if kind != "compound" {
		if err := checkTerm(text, kind, delimiter); err != nil {
			return Target{}, err
		}
	}
	switch kind {
	case "glob":
		pattern := escaped(text, escapeGlob)
		if glob.IsLiteral(pattern) {
			return named([]string{pattern}), nil
		}
		return Target{find: findGlob(pattern), match: func(m Minion) bool { return glob.Match(pattern, m.ID) }}, nil
	case "list":
		var names []string
		for _, name := range split(text, func(r rune) bool { return r == ',' }) {
			names = append(names, strings.TrimSpace(value.Str(name)))
		}
		return named(names), nil
	case "pcre":
		matches, err := p.fromStart(regexpOf(text), 0)
		return Target{match: func(m Minion) bool { return matches(m.ID) }}, err
	case "ipcidr":
		p.readsGrains = true
		return subnet(value.Str(text))
	case "compound":
		return p.expression(words(text))
	case "nodegroup":
		return p.nodegroup(value.Str(text))
	}
	place, style, _ := strings.Cut(kind, "_")
	if place == "pillar" && p.exact && len(p.open) == 0 {
		style = "exact"
	}
	q, err := p.newQuery(text, delimiter, style)
	if err != nil {
		return Target{}, err
	}
	find := q.finder(place == "pillar", style)
	if place == "grain" {
		p.readsGrains = true
		return Target{find: find, match: func(m Minion) bool { return q.match(m.Grains, q.steps) }}, nil
	}
	p.readsPillar = true
	return Target{find: find, match: func(m Minion) bool { return q.match(m.Pillar, q.steps) }}, nil
}

func named(names []string) Target {
	slices.Sort(names)
	names = append([]string{}, slices.Compact(names)...)
	return Target{Names: names, find: findNames(names), match: func(m Minion) bool {
		_, found := slices.BinarySearch(names, m.ID)
		return found
	}}
}

func subnet(text string) (Target, error) {
	network, err := netip.ParsePrefix(text)
	if address, notAddress := netip.ParseAddr(text); notAddress == nil {
		network, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return Target{}, errors.New("want an address or a subnet such as 10.0.0.0/8")
	}
	return Target{find: findSubnet(network), match: func(m Minion) bool {
		for address := range addresses(m, grainOf(network.Addr())) {
			if network.Contains(address) {
				return true
			}
		}
		return false
	}}, nil
}

// grainOf returns the grain that lists addresses of one's kind.
func grainOf(address netip.Addr) string {
	if address.Is4() {
		return "ipv4"
	}
	return "ipv6"
}

// addresses yields those in a grain, without their zones.
func addresses(m Minion, grain string) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		items, _ := value.Items(m.Grains.Get(grain))
		for _, item := range items {
			if address, err := netip.ParseAddr(value.Str(item)); err == nil && !yield(address.WithZone("")) {
				return
			}
		}
	}
}
