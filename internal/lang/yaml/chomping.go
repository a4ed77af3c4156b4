package yaml

import (
	"strings"

	yamlv3 "gopkg.in/yaml.v3"
)

// chomp returns marked text that ends a block scalar with the final line breaks that the block's header leaves. Rest is
// what the parser has left after it.
func (p *parser) chomp(n *yamlv3.Node, text, rest string) string {
	if n.Style&(yamlv3.LiteralStyle|yamlv3.FoldedStyle) == 0 || rest != "" && rest != "\n" || !strings.HasSuffix(text, "\n") {
		return text
	}
	if p.lines == nil {
		p.lines = strings.Split(p.text, "\n")
	}
	header, _, _ := strings.Cut(p.lines[min(n.Line, len(p.lines))-1], " #")
	header = header[strings.LastIndexAny(header, "|>")+1:]
	switch trimmed := strings.TrimRight(text, "\n"); {
	case strings.Contains(header, "+"):
		return text
	case strings.Contains(header, "-"), rest != "":
		return trimmed
	default:
		return trimmed + "\n"
	}
}
