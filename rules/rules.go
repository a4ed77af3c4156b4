// Package rules matches events against reactor rules. It does no I/O and reads no clock.
package rules

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/glob"
	"github.com/natronhq/natron/internal/value"
)

// Rule says which files react to which events.
type Rule struct {
	Name string
	// Tag is a glob, in which * also matches a slash.
	Tag string
	// Files are salt:// URLs or absolute paths.
	Files []string
}

// Parse reads the "reactor" list of a configuration.
func Parse(list any) ([]*Rule, error) {
	entries, ok := value.Items(list)
	if !ok && list != nil {
		return nil, fmt.Errorf("reactor is a %s, want a list of rules, each as \"- TAG: [FILE, ...]\"", value.TypeName(list))
	}
	var rules []*Rule
	for _, entry := range entries {
		d, ok := entry.(*value.Dict)
		if !ok || d.Len() != 1 {
			return nil, fmt.Errorf("the rule %s is malformed, want \"- TAG: [FILE, ...]\"", value.Show(entry))
		}
		tag := value.Str(d.Keys()[0])
		files, err := fn.Convert[[]string](d.Entries()[0].Value)
		if err != nil {
			return nil, fmt.Errorf("the files of the rule %q: %w", tag, err)
		}
		rules = append(rules, &Rule{Name: tag, Tag: tag, Files: files})
	}
	return rules, nil
}

// Set is rules indexed by the literal beginning of their tags. It is never changed.
type Set struct {
	rules []*Rule
	root  node
}

type node struct {
	rules []int
	next  map[byte]*node
}

// NewSet indexes rules.
func NewSet(rules []*Rule) *Set {
	s := &Set{rules: rules}
	for i, rule := range rules {
		at := &s.root
		for _, c := range []byte(glob.Prefix(rule.Tag)) {
			if at.next == nil {
				at.next = map[byte]*node{}
			}
			if at.next[c] == nil {
				at.next[c] = &node{}
			}
			at = at.next[c]
		}
		at.rules = append(at.rules, i)
	}
	return s
}

// Match returns the rules whose tag matches, in the order in which they were written.
func (s *Set) Match(tag string) []*Rule {
	var found []int
	for at, depth := &s.root, 0; at != nil; at, depth = at.next[tag[depth]], depth+1 {
		for _, i := range at.rules {
			if glob.Match(s.rules[i].Tag[depth:], tag[depth:]) {
				found = append(found, i)
			}
		}
		if depth == len(tag) {
			break
		}
	}
	slices.Sort(found)
	matched := make([]*Rule, len(found))
	for i, index := range found {
		matched[i] = s.rules[index]
	}
	return matched
}
