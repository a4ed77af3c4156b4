package rules

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/glob"
)

// Set is rules indexed by their tags. It is never changed.
//
// All patterns share one trie, in which a wildcard is an edge like any other. A tag is walked down every branch that
// fits it at once, so the cost depends on the tag and on the patterns that nearly match, and not on how many there are.
type Set struct {
	rules  []*Rule
	byName map[string]*Rule
	root   node
}

type node struct {
	labels []rune // in order, one for each of next
	next   []*node
	// one follows ? or a class, and star follows *.
	one, star *node
	ends      []ending
}

type ending struct {
	rule int
	// verify is the pattern, if it has a class, which the trie takes for any character.
	verify string
}

// NewSet indexes rules.
func NewSet(rules []*Rule) *Set {
	s := &Set{rules: rules, byName: make(map[string]*Rule, len(rules))}
	for i, rule := range rules {
		s.byName[rule.Name] = rule
		for _, tag := range slices.Concat(rule.Tags, rule.cancel.tags) {
			s.root.add(tag, i)
		}
		if rule.absence.Tag != "" {
			s.root.add(rule.absence.Tag, i)
		}
	}
	return s
}

// All returns the rules in the order in which they were written.
func (s *Set) All() []*Rule { return s.rules }

// Named returns the rule of a name, or nil.
func (s *Set) Named(name string) *Rule { return s.byName[name] }

func (n *node) add(pattern string, rule int) {
	end := ending{rule: rule}
	for rest := pattern; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		var edge **node
		switch class := classSize(rest); {
		case r == '*':
			edge, size = &n.star, len(rest)-len(strings.TrimLeft(rest, "*"))
		case r == '?':
			edge = &n.one
		case class > 0:
			edge, size, end.verify = &n.one, class, pattern
		default:
			i, found := slices.BinarySearch(n.labels, r)
			if !found {
				n.labels, n.next = slices.Insert(n.labels, i, r), slices.Insert(n.next, i, nil)
			}
			edge = &n.next[i]
		}
		if *edge == nil {
			*edge = &node{}
		}
		n, rest = *edge, rest[size:]
	}
	n.ends = append(n.ends, end)
}

// classSize returns the length of the class with which a pattern begins, or 0.
func classSize(pattern string) int {
	body, ok := strings.CutPrefix(pattern, "[")
	body = strings.TrimPrefix(body, "!")
	if !ok || body == "" {
		return 0
	}
	if end := strings.IndexByte(body[1:], ']'); end >= 0 {
		return len(pattern) - len(body) + end + 2
	}
	return 0
}

// Match returns the rules that a tag concerns, in the order in which they were written.
func (s *Set) Match(tag string) []*Rule {
	var space [3][8]*node
	// A star, once reached, fits whatever follows. The other nodes fit only the text so far.
	stars, fitting, following := space[0][:0], append(space[1][:0], &s.root), space[2][:0]
	if s.root.star != nil {
		stars = append(stars, s.root.star)
	}
	for _, r := range tag {
		following = following[:0]
		for _, n := range fitting {
			following = n.follow(r, following)
		}
		for _, n := range stars {
			following = n.follow(r, following)
		}
		for _, n := range following {
			if n.star != nil && !slices.Contains(stars, n.star) {
				stars = append(stars, n.star)
			}
		}
		fitting, following = following, fitting
		if len(fitting)+len(stars) == 0 {
			return nil
		}
	}
	found := make([]int, 0, 8)
	for _, n := range append(fitting, stars...) {
		for _, end := range n.ends {
			if end.verify == "" || glob.Match(end.verify, tag) {
				found = append(found, end.rule)
			}
		}
	}
	slices.Sort(found)
	var matched []*Rule
	for _, i := range slices.Compact(found) {
		matched = append(matched, s.rules[i])
	}
	return matched
}

func (n *node) follow(r rune, into []*node) []*node {
	if i, found := slices.BinarySearch(n.labels, r); found {
		into = append(into, n.next[i])
	}
	if n.one != nil {
		into = append(into, n.one)
	}
	return into
}
