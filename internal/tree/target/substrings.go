package target

import (
	"index/suffixarray"
	"slices"
	"strings"
)

// idEnd stands on both sides of each id in a substringIndex.
const idEnd = "\n"

// scansPerBuild is about how many times every id can be tried for the cost of making a substringIndex.
const scansPerBuild = 8

// substringIndex finds the ids that hold a text. It cannot be changed, so a fleet drops it when a minion comes or goes, and
// makes the next only once targets have wanted it often enough to pay for that. The zero value is yet to be made.
type substringIndex struct {
	suffixes *suffixarray.Index
	// ends has the offset of the idEnd behind each of the minions.
	ends    []int
	minions []*Minion
	// wanted counts the searches that had to do without it, and wantedBy is the number of the last.
	wanted, wantedBy int
}

// substrings returns the index, or nil if it is not worth making yet.
func (f *Fleet) substrings() *substringIndex {
	x := &f.bySubstring
	if x.suffixes != nil {
		return x
	}
	if x.wantedBy != f.searches {
		x.wanted, x.wantedBy = x.wanted+1, f.searches
	}
	if x.wanted <= scansPerBuild {
		return nil
	}
	ids := []byte(idEnd)
	x.minions = f.byID.Values()
	for _, m := range x.minions {
		ids = append(ids, m.ID...)
		x.ends = append(x.ends, len(ids))
		ids = append(ids, idEnd...)
	}
	x.suffixes = suffixarray.New(ids)
	return x
}

// findSubstring finds the ids that hold a text, which may end in idEnd.
func findSubstring(text string) finder {
	return func(s *search) bool {
		x := s.fleet.substrings()
		if x == nil {
			return false
		}
		for _, offset := range x.suffixes.Lookup([]byte(text), s.limit+1) {
			i, _ := slices.BinarySearch(x.ends, offset)
			s.add(x.minions[i])
		}
		return s.withinLimit()
	}
}

// innerLiterals returns texts that every match of a glob holds, beyond its prefix. The last ends in idEnd if the match ends
// with it. What stands between brackets is left out, whether or not those make a class.
func innerLiterals(pattern string) []string {
	if open := strings.IndexByte(pattern, '['); open >= 0 {
		pattern = pattern[:open] + "*" + pattern[strings.LastIndexAny(pattern, "[]")+1:]
	}
	pieces := strings.Split(strings.ReplaceAll(pattern, "?", "*")+idEnd, "*")[1:]
	return slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" || piece == idEnd })
}
