package rules

import "slices"

// Set is rules indexed by their tags. It is never changed.
type Set struct {
	rules  []*Rule
	byName map[string]*Rule
	// byTag holds positions in rules.
	byTag Index[[]int]
}

// NewSet indexes rules.
func NewSet(rules []*Rule) *Set {
	s := &Set{rules: rules, byName: make(map[string]*Rule, len(rules))}
	for i, rule := range rules {
		s.byName[rule.Name] = rule
		tags := slices.Concat(rule.Tags, rule.cancel.tags)
		if rule.absence.Tag != "" {
			tags = append(tags, rule.absence.Tag)
		}
		for _, tag := range tags {
			s.byTag.Put(tag, append(s.byTag.Get(tag), i))
		}
	}
	return s
}

// All returns the rules in the order in which they were written.
func (s *Set) All() []*Rule { return s.rules }

// Named returns the rule of a name, or nil.
func (s *Set) Named(name string) *Rule { return s.byName[name] }

// Match returns the rules that a tag concerns, in the order in which they were written.
func (s *Set) Match(tag string) []*Rule {
	found := make([]int, 0, 8)
	s.byTag.Match(tag, func(rules []int) { found = append(found, rules...) })
	slices.Sort(found)
	var matched []*Rule
	for _, i := range slices.Compact(found) {
		matched = append(matched, s.rules[i])
	}
	return matched
}
