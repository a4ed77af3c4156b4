package target

import (
	"net/netip"
	"strings"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/glob"
)

// finder adds to a search every minion that a target selects, and maybe others or some twice. It reports false if it
// cannot tell which those are, or if they pass the search's limit. A nil finder can never tell.
type finder func(*search) bool

// search is one attempt to find a target's candidates in the indexes of a fleet.
type search struct {
	fleet *Fleet
	found []*Minion
	limit int
}

// add reports whether the search is still within its limit.
func (s *search) add(m *Minion) bool {
	s.found = append(s.found, m)
	return s.withinLimit()
}

func (s *search) withinLimit() bool { return len(s.found) <= s.limit }

// addRange adds the minions of an index, which may be nil, from a text on and for as long as their texts pass a test.
func (s *search) addRange(x *index, from string, while func(text string) bool) bool {
	if x == nil {
		return false
	}
	for m := range x.unlisted {
		if !s.add(m) {
			return false
		}
	}
	x.entries.Ascend(indexEntry{text: from}, func(e indexEntry) bool { return while(e.text) && s.add(e.minion) })
	return s.withinLimit()
}

func (s *search) addPrefix(x *index, prefix string) bool {
	return s.addRange(x, prefix, func(text string) bool { return strings.HasPrefix(text, prefix) })
}

// findAll is the finder of an "or".
func findAll(finders ...finder) finder {
	for _, find := range finders {
		if find == nil {
			return nil
		}
	}
	return func(s *search) bool {
		for _, find := range finders {
			if !find(s) {
				return false
			}
		}
		return true
	}
}

// findAny is the finder of an "and", for which the candidates of any one term will do.
func findAny(finders ...finder) finder {
	return func(s *search) bool {
		before := len(s.found)
		for _, find := range finders {
			if find != nil && find(s) {
				return true
			}
			s.found = s.found[:before]
		}
		return false
	}
}

func findersOf(parts []Target) []finder {
	finders := make([]finder, len(parts))
	for i, part := range parts {
		finders[i] = part.find
	}
	return finders
}

func findNames(names []string) finder {
	return func(s *search) bool {
		for _, name := range names {
			if m, known := s.fleet.byID.Get(name); known && !s.add(m) {
				return false
			}
		}
		return true
	}
}

// findGlob goes by the literal texts in a pattern for ids.
func findGlob(pattern string) finder {
	if !utf8.ValidString(pattern) { // a stray byte matches U+FFFD
		return nil
	}
	var finders []finder
	if prefix := glob.Prefix(pattern); prefix != "" {
		finders = append(finders, func(s *search) bool {
			s.fleet.byID.Ascend(prefix, func(id string, m *Minion) bool { return strings.HasPrefix(id, prefix) && s.add(m) })
			return s.withinLimit()
		})
	}
	for _, text := range innerLiterals(pattern) {
		finders = append(finders, findSubstring(text))
	}
	return findAny(finders...)
}

func findSubnet(network netip.Prefix) finder {
	return func(s *search) bool {
		first := network.Masked().Addr()
		return s.addRange(s.fleet.index(addressGrain(grainOf(first))), string(first.AsSlice()), func(text string) bool {
			address, _ := netip.AddrFromSlice([]byte(text))
			return network.Contains(address)
		})
	}
}

// finder looks a query up at each place where query.match may cut it into a path and a pattern.
func (q *query) finder(pillar bool, style string) finder {
	if style == "pcre" || q.steps[0].key == "*" {
		return nil
	}
	return func(s *search) bool {
		at := dataPath{pillar: pillar, path: q.steps[0].key, delimiter: q.delimiter}
		for _, step := range q.steps[1:] {
			if step.key == "*" { // it stands for any key, so all that have the path so far may match
				at.delimitedKeys = false
				return s.addPrefix(s.fleet.index(at), "")
			}
			at.delimitedKeys = strings.Contains(step.rest, q.delimiter)
			x := s.fleet.index(at)
			if !s.addMatching(x, step.rest, style) {
				return false
			}
			if x.nested == 0 {
				break
			}
			at.path += q.delimiter + step.key
		}
		return true
	}
}

func (s *search) addMatching(x *index, pattern, style string) bool {
	if style != "exact" && !glob.IsLiteral(pattern) {
		return s.addPrefix(x, indexText(glob.Prefix(pattern)))
	}
	wanted := indexText(pattern)
	return s.addRange(x, wanted, func(text string) bool { return text == wanted })
}
