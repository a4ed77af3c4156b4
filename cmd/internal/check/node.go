package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
)

// hole stands in the text for what only a render knows. YAML reads it as part of a word.
const hole = "__computed__"

func computed(text string) bool { return strings.Contains(text, hole) }

type nodeKind int

const (
	entry nodeKind = iota // "key: ..."
	item                  // "- ..."
	// output is a line that a template prints, which may be any number of entries or items.
	output
)

// node is a piece of YAML in which every branch of a template is present, so a key may be there many times. Its
// methods accept nil.
type node struct {
	kind nodeKind
	key  string
	line int
	// A node has a scalar, with its spelling if that is needed, or else kids.
	scalar any
	raw    string
	kids   []*node
}

// nodeOf returns a node for a value. Shift is added to the lines that the value's keys have.
func nodeOf(kind nodeKind, e value.Entry, shift int) *node {
	n := &node{kind: kind, line: e.Line + shift, raw: e.Raw}
	if e.Key != nil {
		n.key = value.Str(e.Key)
	}
	d, _ := e.Value.(*value.Dict)
	for _, inner := range d.Entries() {
		inner.Line = cmp.Or(inner.Line, e.Line)
		n.kids = append(n.kids, nodeOf(entry, inner, shift))
	}
	items, _ := value.Items(e.Value)
	for _, v := range items {
		n.kids = append(n.kids, nodeOf(item, value.Entry{Value: v, Line: e.Line}, shift))
	}
	if _, unknown := e.Value.(jinja.Computed); unknown {
		n.scalar = hole
	} else if n.kids == nil {
		n.scalar = e.Value
	}
	return n
}

// text returns the scalar if it is text.
func (n *node) text() string {
	if n == nil {
		return ""
	}
	s, _ := value.String(n.scalar)
	return s
}

func (n *node) all(kind nodeKind) []*node {
	if n == nil {
		return nil
	}
	return keep(n.kids, func(kid *node) bool { return kid.kind == kind })
}

// entries returns those of a map, or of a list of maps.
func (n *node) entries() []*node {
	entries := n.all(entry)
	for _, kid := range n.all(item) {
		entries = append(entries, kid.all(entry)...)
	}
	return entries
}

// words returns the node if it is text, or those of its items that are.
func (n *node) words() []*node {
	return keep(append(n.all(item), n), func(kid *node) bool { return kid.text() != "" })
}

// keep returns the nodes that are wanted, and nil if none is.
func keep(nodes []*node, wanted func(*node) bool) (kept []*node) {
	for _, n := range nodes {
		if wanted(n) {
			kept = append(kept, n)
		}
	}
	return kept
}

// named returns the nodes that have one of some keys.
func named(nodes []*node, keys ...string) []*node {
	return keep(nodes, func(n *node) bool { return slices.Contains(keys, n.key) })
}

// except returns the nodes that have none of some keys.
func except(nodes []*node, keys ...string) []*node {
	return keep(nodes, func(n *node) bool { return !slices.Contains(keys, n.key) })
}

// inside returns the entries of each node.
func inside(nodes []*node) (entries []*node) {
	for _, n := range nodes {
		entries = append(entries, n.entries()...)
	}
	return entries
}

// walk visits a node and all below it.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, kid := range n.kids {
		kid.walk(visit)
	}
}

// data returns the node's value, and whether that is certain: no render, branch or slot has a say in it.
func (n *node) data() (v any, certain bool) {
	if n.kids == nil {
		return n.scalar, n.kind != output && !computed(n.text()) && !strings.HasPrefix(n.text(), "__slot__:")
	}
	d, list := value.NewDict(), value.NewList()
	certain = true
	for _, kid := range n.kids {
		v, sure := kid.data()
		certain = certain && sure && !computed(kid.key) && kid.kind == n.kids[0].kind
		if kid.kind == entry {
			certain = certain && !d.Has(kid.key)
			d.Put(value.Entry{Key: kid.key, Value: v, Raw: kid.raw, Line: kid.line})
		} else {
			list.Items = append(list.Items, v)
		}
	}
	if d.Len() > 0 {
		return d, certain
	}
	return list, certain
}
