package rules

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/glob"
)

// Index maps globs of tags to values. The zero value is empty.
//
// All patterns share one trie, in which a wildcard is an edge like any other. A tag is walked down every branch that
// fits it, so the cost depends on the tag and on the patterns that nearly match, and not on how many there are.
type Index[T any] struct{ root node[T] }

type node[T any] struct {
	// text is the literal text that leads to the node, if it is one of its parent's next, and first is its firstRune.
	text  string
	first rune
	// next is in the order of first.
	next []*node[T]
	// one follows ? or a class, and star follows *.
	one, star *node[T]
	// ends has several entries only for patterns that differ in their classes, or in how often they repeat a star.
	ends []ending[T]
}

type ending[T any] struct {
	pattern string
	value   T
}

// Get returns the value of a pattern, or the zero value.
func (x *Index[T]) Get(pattern string) (value T) {
	n := &x.root
	for rest := pattern; rest != ""; {
		if n, rest = n.child(rest); n == nil {
			return value
		}
	}
	if i := n.endOf(pattern); i >= 0 {
		return n.ends[i].value
	}
	return value
}

// Put sets the value of a pattern.
func (x *Index[T]) Put(pattern string, value T) {
	n := &x.root
	for rest := pattern; rest != ""; {
		n.makeChild(rest)
		n, rest = n.child(rest)
	}
	if i := n.endOf(pattern); i >= 0 {
		n.ends[i].value = value
	} else {
		n.ends = append(n.ends, ending[T]{pattern, value})
	}
}

// Delete removes a pattern, and the nodes that no other needs.
func (x *Index[T]) Delete(pattern string) { x.root.remove(pattern, pattern) }

// Empty reports whether the index has no pattern.
func (x *Index[T]) Empty() bool { return x.root.isLeaf() && len(x.root.ends) == 0 }

func (n *node[T]) isLeaf() bool { return len(n.next) == 0 && n.one == nil && n.star == nil }

// endOf returns the position of a pattern among the node's ends, or -1.
func (n *node[T]) endOf(pattern string) int {
	return slices.IndexFunc(n.ends, func(end ending[T]) bool { return end.pattern == pattern })
}

// wildcard returns the edge for the wildcard with which a pattern begins, and its length. The edge is nil if there is none.
func (n *node[T]) wildcard(pattern string) (edge **node[T], size int) {
	if stars := len(pattern) - len(strings.TrimLeft(pattern, "*")); stars > 0 {
		return &n.star, stars
	}
	if pattern[0] == '?' {
		return &n.one, 1
	}
	if class := classSize(pattern); class > 0 {
		return &n.one, class
	}
	return nil, 0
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

// place returns where the node that begins with a character is among next, or else where it belongs.
func (n *node[T]) place(first rune) (i int, found bool) {
	return slices.BinarySearchFunc(n.next, first, func(next *node[T], first rune) int { return cmp.Compare(next.first, first) })
}

// child returns the node to which the beginning of a pattern leads, or nil, and the rest of the pattern.
func (n *node[T]) child(pattern string) (*node[T], string) {
	if edge, size := n.wildcard(pattern); edge != nil {
		return *edge, pattern[size:]
	}
	return n.afterText(pattern)
}

// afterText returns the one of next whose text begins s, or nil, and what follows that text.
func (n *node[T]) afterText(s string) (*node[T], string) {
	if i, found := n.place(firstRune(s)); found && strings.HasPrefix(s, n.next[i].text) {
		return n.next[i], s[len(n.next[i].text):]
	}
	return nil, ""
}

// firstRune gives each byte that is no UTF-8 a number of its own, so that texts with the same first have a common prefix.
func firstRune(s string) rune {
	r, size := utf8.DecodeRuneInString(s)
	if r == utf8.RuneError && size == 1 {
		return -rune(s[0])
	}
	return r
}

// makeChild sees to it that the beginning of a pattern leads to a node.
func (n *node[T]) makeChild(pattern string) {
	if edge, _ := n.wildcard(pattern); edge != nil {
		if *edge == nil {
			*edge = &node[T]{}
		}
		return
	}
	text := glob.Prefix(pattern)
	if text == "" {
		text = "[" // it is never closed
	}
	i, found := n.place(firstRune(text))
	if !found {
		n.next = slices.Insert(n.next, i, &node[T]{text: text, first: firstRune(text)})
		return
	}
	longer := n.next[i]
	if common := commonPrefix(longer.text, text); common < len(longer.text) {
		n.next[i] = &node[T]{text: longer.text[:common], first: longer.first, next: []*node[T]{longer}}
		longer.text = longer.text[common:]
		longer.first = firstRune(longer.text)
	}
}

// commonPrefix returns the length of the whole characters with which both texts begin.
func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && firstRune(a[length:]) == firstRune(b[length:]) {
		_, size := utf8.DecodeRuneInString(a[length:])
		length += size
	}
	return length
}

func (n *node[T]) remove(pattern, rest string) {
	if rest == "" {
		n.ends = slices.DeleteFunc(n.ends, func(end ending[T]) bool { return end.pattern == pattern })
		return
	}
	child, below := n.child(rest)
	if child == nil {
		return
	}
	child.remove(pattern, below)
	if !child.isLeaf() || len(child.ends) > 0 {
		return
	}
	if edge, _ := n.wildcard(rest); edge != nil {
		*edge = nil
	} else {
		i, _ := n.place(child.first)
		n.next = slices.Delete(n.next, i, i+1)
	}
}

// Match calls found once with the value of each pattern that a tag matches, in no order. Found does not change the index.
func (x *Index[T]) Match(tag string, found func(T)) {
	var stars [8]*node[T]
	x.root.match(tag, tag, stars[:0], found)
}

// match walks the rest of a tag down from a node. It is given the stars that have been tried, and returns them with those
// that it adds. A star is first reached with the longest rest, and then tries all shorter ones, so once is enough.
func (n *node[T]) match(tag, rest string, stars []*node[T], found func(T)) []*node[T] {
	if n.star != nil && !slices.Contains(stars, n.star) {
		stars = append(stars, n.star)
		if !n.star.isLeaf() {
			for skipped := range rest {
				stars = n.star.match(tag, rest[skipped:], stars, found)
			}
		}
		stars = n.star.match(tag, "", stars, found)
	}
	if rest == "" {
		for _, end := range n.ends {
			if !strings.Contains(end.pattern, "[") || glob.Match(end.pattern, tag) { // the trie takes a class for any character
				found(end.value)
			}
		}
		return stars
	}
	if next, after := n.afterText(rest); next != nil {
		stars = next.match(tag, after, stars, found)
	}
	if n.one != nil {
		_, size := utf8.DecodeRuneInString(rest)
		stars = n.one.match(tag, rest[size:], stars, found)
	}
	return stars
}
