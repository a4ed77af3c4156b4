package yaml

import (
	"strings"

	yamlv3 "gopkg.in/yaml.v3"
)

// Beyond these a text is left to the library, which has limits of its own.
const (
	maxSimpleDepth = 32
	maxSimpleKey   = 900
)

// simpleTree parses the YAML that most files keep to, in a tenth of the library's time: printable ASCII, maps and lists
// by indentation, and within one line plain scalars, quotes with no escape, and brackets. For any other text, and so
// for every fault, it returns nil and the library decides.
//
// It takes the first nodes from spare, which may be nil.
func simpleTree(text string, spare []yamlv3.Node) *yamlv3.Node {
	for _, c := range []byte(text) {
		if (c < ' ' || c > '~') && c != '\n' {
			return nil
		}
	}
	s := simple{text: text, line: 1, spare: spare}
	s.skip()
	if root := s.block(0); s.at == len(text) {
		return root
	}
	return nil
}

// simple is the state of simpleTree. A method that returns a node returns nil to give up.
type simple struct {
	text                string
	at, line, lineStart int
	spare               []yamlv3.Node
}

func (s *simple) node(kind yamlv3.Kind) *yamlv3.Node {
	if len(s.spare) == 0 {
		s.spare = make([]yamlv3.Node, min(2+(len(s.text)-s.at)/16, 128))
	}
	n := &s.spare[0]
	*n, s.spare = yamlv3.Node{Kind: kind, Line: s.line, Content: n.Content[:0]}, s.spare[1:]
	return n
}

// peek returns a byte ahead. The text's end reads as that of a line.
func (s *simple) peek(ahead int) byte {
	if s.at+ahead >= len(s.text) {
		return '\n'
	}
	return s.text[s.at+ahead]
}

// indicates reports whether c comes next, with white space after it.
func (s *simple) indicates(c byte) bool { return s.peek(0) == c && s.peek(1) <= ' ' }

// column is -1 at the text's end.
func (s *simple) column() int {
	if s.at == len(s.text) {
		return -1
	}
	return s.at - s.lineStart
}

func (s *simple) spaces() {
	for s.peek(0) == ' ' {
		s.at++
	}
}

// skip passes white space and comments, and reports whether the line has ended.
func (s *simple) skip() (ended bool) {
	for ; s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; {
		case c == '\n':
			ended, s.line, s.lineStart = true, s.line+1, s.at+1
		case c == '#' && (s.at == 0 || s.text[s.at-1] <= ' '):
			for s.peek(1) != '\n' {
				s.at++
			}
		case c != ' ':
			return ended
		}
	}
	return true
}

// block reads a value and goes on to the first word of the line after it.
func (s *simple) block(depth int) *yamlv3.Node {
	if depth > maxSimpleDepth {
		return nil
	}
	if s.indicates('-') {
		return s.list(depth)
	}
	column := s.column()
	first := s.inline(false, depth)
	s.spaces()
	if s.indicates(':') {
		return s.mapping(first, column, depth)
	}
	return s.last(first)
}

// last returns a value if its line ends behind it.
func (s *simple) last(n *yamlv3.Node) *yamlv3.Node {
	if !s.skip() {
		return nil
	}
	return n
}

func (s *simple) list(depth int) *yamlv3.Node {
	list, column := s.node(yamlv3.SequenceNode), s.column()
	for s.column() == column && s.indicates('-') {
		var item *yamlv3.Node
		s.at++
		if s.skip() && s.column() <= column {
			item = s.node(yamlv3.ScalarNode)
		} else {
			item = s.block(depth + 1)
			if item == nil || s.column() > column {
				return nil
			}
		}
		list.Content = append(list.Content, item)
	}
	return list
}

// mapping reads a map whose first key has been read.
func (s *simple) mapping(key *yamlv3.Node, column, depth int) *yamlv3.Node {
	for dict := s.node(yamlv3.MappingNode); s.colon(key); key = s.inline(false, depth) {
		var v *yamlv3.Node
		switch {
		case !s.skip():
			v = s.last(s.inline(false, depth))
		case s.column() > column || s.column() == column && s.indicates('-'):
			v = s.block(depth + 1)
		default:
			v = s.node(yamlv3.ScalarNode)
		}
		if v == nil || s.column() > column {
			return nil
		}
		dict.Content = append(dict.Content, key, v)
		if s.column() < column {
			return dict
		}
	}
	return nil
}

// colon passes the colon behind a key.
func (s *simple) colon(key *yamlv3.Node) bool {
	s.spaces()
	if key == nil || key.Kind != yamlv3.ScalarNode || !s.indicates(':') || s.column() > maxSimpleKey {
		return false
	}
	s.at++
	return true
}

// inline reads a scalar or brackets.
func (s *simple) inline(inBrackets bool, depth int) *yamlv3.Node {
	switch c := s.peek(0); c {
	case '[':
		return s.brackets(yamlv3.SequenceNode, ']', depth)
	case '{':
		return s.brackets(yamlv3.MappingNode, '}', depth)
	case '\'', '"':
		return s.quoted(c)
	case '-', '.':
		if next := s.peek(1); next <= ' ' || next == c { // a list's item, or a document's marker
			return nil
		}
	case '\n', '?', ':', ',', ']', '}', '#', '&', '*', '!', '|', '>', '%', '@', '`':
		return nil
	}
	return s.plain(inBrackets)
}

func (s *simple) plain(inBrackets bool) *yamlv3.Node {
	n, start := s.node(yamlv3.ScalarNode), s.at
	for ; s.at < len(s.text); s.at++ {
		c := s.text[s.at]
		if c == '\n' || c == ':' && s.peek(1) <= ' ' || c == ' ' && s.peek(1) == '#' || inBrackets && strings.IndexByte(",?[]{}", c) >= 0 {
			break
		}
	}
	n.Value = strings.TrimRight(s.text[start:s.at], " ")
	return n
}

func (s *simple) quoted(quote byte) *yamlv3.Node {
	content, _, closed := strings.Cut(s.text[s.at+1:], string(quote))
	if !closed || strings.ContainsAny(content, "\n\\") {
		return nil
	}
	n := s.node(yamlv3.ScalarNode)
	n.Value, n.Style = content, yamlv3.SingleQuotedStyle
	if quote == '"' {
		n.Style = yamlv3.DoubleQuotedStyle
	}
	s.at += len(content) + 2
	return n
}

func (s *simple) brackets(kind yamlv3.Kind, closing byte, depth int) *yamlv3.Node {
	n := s.node(kind)
	for s.at++; depth <= maxSimpleDepth; s.at++ {
		s.spaces()
		if s.peek(0) == closing && len(n.Content) == 0 {
			s.at++
			return n
		}
		item := s.inline(true, depth+1)
		if kind == yamlv3.MappingNode {
			if !s.colon(item) {
				return nil
			}
			s.spaces()
			n.Content, item = append(n.Content, item), s.inline(true, depth+1)
		}
		s.spaces()
		if item == nil || s.peek(0) != ',' && s.peek(0) != closing {
			return nil
		}
		n.Content = append(n.Content, item)
		if s.peek(0) == closing {
			s.at++
			return n
		}
	}
	return nil
}
