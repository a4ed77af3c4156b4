package yaml

import (
	"crypto/rand"
	"sort"
	"strconv"
	"strings"

	yamlv3 "gopkg.in/yaml.v3"

	"github.com/natronhq/natron/internal/lang/value"
)

// A hole is a word that stands in for marked text while the document is parsed: holeStart, a number, holeEnd.
var holeStart = "Z" + rand.Text()[:10]

const holeEnd = "z"

type hole struct {
	text   string
	span   value.Span
	end    int // offset of the end of the word in the parsed text
	column int // of the word in its line
}

type holes []hole

// punch returns the text with a hole in place of each marked stretch.
func (h *holes) punch(text any) string {
	t, ok := text.(*value.Text)
	if !ok {
		return value.Str(text)
	}
	var b strings.Builder
	b.Grow(len(t.S) + 16*len(t.Spans))
	lineStart := 0
	for part, span := range t.Parts() {
		if span.Mark == 0 && span.Value == nil {
			if i := strings.LastIndexByte(part, '\n'); i >= 0 {
				lineStart = b.Len() + i + 1
			}
			b.WriteString(part)
			continue
		}
		column := b.Len() - lineStart
		b.WriteString(holeStart + strconv.Itoa(len(*h)) + holeEnd)
		*h = append(*h, hole{text: part, span: span, end: b.Len(), column: column})
	}
	return b.String()
}

// original turns an offset in the parsed text into one in the text that was given.
func (h holes) original(offset int) int {
	i := sort.Search(len(h), func(i int) bool { return h[i].end > offset })
	if i == 0 {
		return offset
	}
	return offset - h[i-1].end + h[i-1].span.End
}

// fill returns a scalar with the marked text put back, and whether it had a hole.
func (p *parser) fill(n *yamlv3.Node) (any, bool) {
	h := p.holes
	if len(h) == 0 || !strings.Contains(n.Value, holeStart) {
		return nil, false
	}
	var b value.Builder
	for at := 0; ; {
		before, after, _ := strings.Cut(n.Value[at:], holeStart)
		number, rest, _ := strings.Cut(after, holeEnd)
		i, err := strconv.Atoi(number)
		if err != nil || i < 0 || i >= len(h) {
			b.WriteString(n.Value[at:])
			return b.Value(), true
		}
		if printed := h[i].span.Value; printed != nil && n.Style == 0 && at == 0 && before == "" && rest == "" {
			return value.Copy(printed.V), true
		}
		b.WriteString(before)
		text := h[i].text
		if indent := h[i].span.Indent; indent > 0 {
			// The template indented this text to keep it inside a block, and the parser would have taken that off.
			column := at + len(before) - strings.LastIndexByte(n.Value[:at+len(before)], '\n') - 1
			text = strings.ReplaceAll(text, "\n"+strings.Repeat(" ", max(0, min(indent, h[i].column-column))), "\n")
		}
		text = p.chomp(n, text, rest)
		span := value.Span{Mark: h[i].span.Mark}
		if head, _, _ := strings.Cut(n.Value, holeStart); span.Mark != 0 && strings.Contains(head, "=") && keyword().MatchString(head) {
			span.Value = h[i].span.Value // Keywords may read this scalar again
		}
		b.WriteSpan(text, span)
		at = len(n.Value) - len(rest)
	}
}
