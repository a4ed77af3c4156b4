package check

import (
	"regexp"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// A template's outline, with a hole for each expression, is seldom valid YAML. So it is read by its indentation alone, and
// only single values go to the parser.

// line is a line of an outline.
type line struct {
	number int
	text   string
}

// sheet collects the lines that one stretch of a template writes.
type sheet struct {
	lines   []line
	current strings.Builder
	number  int
	// written is set once the line has more than white space, and branched if a statement has come since.
	written, branched bool
}

func (s *sheet) write(text string, number int) {
	for piece := range strings.Lines(text) {
		piece, ends := strings.CutSuffix(piece, "\n")
		if strings.TrimSpace(piece) != "" {
			if s.branched {
				s.current.WriteString(hole) // which of the line's pieces come together is not known
			}
			if !s.written {
				s.number = number
			}
			s.written, s.branched = true, false
		}
		s.current.WriteString(piece)
		if ends {
			s.endLine()
			number++
		}
	}
}

func (s *sheet) endLine() {
	if s.written {
		s.lines = append(s.lines, line{s.number, strings.TrimRight(s.current.String(), " \t")})
	}
	s.current.Reset()
	s.written, s.branched = false, false
}

// outline returns what a template writes, and what each of its macros and captured blocks does.
func outline(template string) (main *node, fragments []*node) {
	o := jinja.OutlineOf(template)
	for _, parts := range o.Fragments {
		fragments = append(fragments, readParts(parts))
	}
	return readParts(o.Main), fragments
}

func readParts(parts []jinja.Part) *node {
	var s sheet
	for _, part := range parts {
		switch {
		case part.Kind == jinja.Literal:
			s.write(part.Source, part.Line)
		case part.Prints():
			s.write(hole, part.Line)
		default:
			s.branched = s.written
		}
	}
	return s.read()
}

var keyPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^\s#'"\[{](?:[^#]|\S#)*?)\s*:(?:\s+|$)`)
})

// level is a node that further lines may belong to.
type level struct {
	*node
	column int
}

// read turns the lines into nodes.
func (s *sheet) read() *node {
	s.endLine()
	root := &node{}
	stack := []level{{root, -1}}
	// parent returns the depth of the node to which something at a column belongs. A list may begin below its key.
	parent := func(column int, isItem bool) int {
		depth := len(stack) - 1
		for ; depth > 0; depth-- {
			if top := stack[depth]; top.scalar == nil && (top.column < column || top.column == column && isItem && top.kind == entry) {
				break
			}
		}
		return depth
	}
	push := func(n *node, column int) {
		stack = stack[:parent(column, n.kind == item)+1]
		top := stack[len(stack)-1]
		top.kids = append(top.kids, n)
		stack = append(stack, level{n, column})
	}
	for rest := s.lines; len(rest) > 0; {
		l := rest[0]
		rest = rest[1:]
		text := strings.TrimLeft(l.text, " \t")
		column := func() int { return len(l.text) - len(text) }
		if text[0] == '#' || text == "---" || text == "..." {
			continue
		}
		if isOutput(text) {
			top := stack[parent(column(), false)]
			if last := stack[len(stack)-1]; top.node == root && last.kind == entry && last.scalar == nil && last.kids == nil {
				top = last // what is printed brings its own indentation
			}
			top.kids = append(top.kids, &node{kind: output, line: l.number})
			continue
		}
		begun := false
		for ; (text == "-" || strings.HasPrefix(text, "- ")) && len(stack) < value.MaxDepth; text = strings.TrimLeft(text[1:], " ") {
			push(&node{kind: item, line: l.number}, column())
			begun = true
		}
		if m := keyPattern().FindStringSubmatch(text); m != nil {
			push(&node{kind: entry, key: strings.Trim(m[1], `'"`), line: l.number}, column())
			text = text[len(m[0]):]
			begun = true
		}
		owner := stack[len(stack)-1]
		if !begun {
			owner = stack[parent(column(), false)]
		}
		text, rest = wholeValue(text, owner.column, rest)
		if text != "" && owner.node != root && owner.kids == nil {
			owner.set(text, l.number)
			if owner.kids != nil {
				stack = stack[:parent(owner.column, false)+1]
			}
		}
	}
	return root
}

// isOutput reports whether a line has only holes, and perhaps a comment.
func isOutput(text string) bool {
	rest := strings.TrimSpace(strings.ReplaceAll(text, hole, ""))
	return strings.HasPrefix(strings.TrimSpace(text), hole) && (rest == "" || rest[0] == '#')
}

// wholeValue returns a value that begins with a text, and the lines after it. Column is that of its key or dash.
func wholeValue(text string, column int, lines []line) (string, []line) {
	if strings.HasPrefix(text, "&") {
		_, text, _ = strings.Cut(text, " ")
	}
	text = strings.TrimSpace(text)
	if text == "" || text[0] == '#' {
		return "", lines
	}
	block, enclosed := strings.ContainsAny(text[:1], "|>"), strings.ContainsAny(text[:1], `"'[{`)
	var whole strings.Builder
	whole.WriteString(text)
	for ; len(lines) > 0; lines = lines[1:] {
		next := strings.TrimLeft(lines[0].text, " \t")
		deeper := len(lines[0].text)-len(next) > column
		structure := next == "-" || next[0] == '#' || strings.HasPrefix(next, "- ") || keyPattern().MatchString(next)
		if !(block && isOutput(next) && whole.Len() == len(text) || enclosed && strings.ContainsAny(next[:1], "]}") ||
			deeper && (block || enclosed || !structure)) {
			break
		}
		whole.WriteString("\n " + next)
	}
	return whole.String(), lines
}

// set gives a node the value of some YAML that begins on a line. What is not YAML yet is a hole.
func (n *node) set(text string, number int) {
	parsed, err := yaml.Parse("", "v: "+text+"\n")
	d, _ := parsed.(*value.Dict)
	e, ok := d.Entry("v")
	if err != nil || !ok {
		n.scalar = hole
		return
	}
	read := nodeOf(entry, e, number-1)
	n.scalar, n.raw, n.kids = read.scalar, read.raw, read.kids
}
