package output

import (
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Color is a terminal's code for one.
type Color string

// The colours.
const (
	Red    Color = "0;31"
	Green  Color = "0;32"
	Yellow Color = "0;1;33"
	Cyan   Color = "0;36"
)

// Paint colours text, if the printer uses colour.
func (p *Printer) Paint(color Color, text string) string {
	if !p.Color {
		return text
	}
	return "\x1b[" + string(color) + "m" + text + "\x1b[0m"
}

func nested(p *Printer, v any) (string, error) {
	var b strings.Builder
	p.nest(&b, v, 0, "")
	return b.String(), nil
}

func (p *Printer) nest(b *strings.Builder, v any, indent int, bullet string) {
	line := func(color Color, text string) {
		b.WriteString(strings.Repeat(" ", indent) + p.Paint(color, text) + "\n")
	}
	switch v := v.(type) {
	case string, *value.Text:
		for _, text := range lines(v) {
			line(Green, bullet+text)
			bullet = strings.Repeat(" ", len(bullet))
		}
	case *value.Dict:
		if indent > 0 {
			line(Cyan, "----------")
		}
		for _, e := range v.Sorted() {
			line(Cyan, Printable(value.Str(e.Key))+":")
			p.nest(b, e.Value, indent+4, "")
		}
	case *value.List, value.Tuple:
		items, _ := value.Items(v)
		for _, item := range items {
			if value.Depth(item) == 0 {
				p.nest(b, item, indent, "- ")
				continue
			}
			line(Green, "|_")
			p.nest(b, item, indent+2, "")
		}
	default:
		line(Yellow, bullet+value.Repr(v))
	}
}
