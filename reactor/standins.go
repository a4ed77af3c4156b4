package reactor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// draft is a template's outline as YAML, with a marked stand-in for each expression. Lines keep their numbers.
type draft struct {
	text any
	// open is set if statements or whole lines of output may give the rendered text another shape.
	open bool
}

func draftOf(parts []jinja.Part) (d draft) {
	var out value.Builder
	line, lineIsBlank := 1, true
	for _, part := range parts {
		if part.Line > line {
			out.WriteString(strings.Repeat("\n", part.Line-line))
			line, lineIsBlank = part.Line, true
		}
		switch part.Kind {
		case jinja.Literal:
			out.WriteString(part.Source)
			line += strings.Count(part.Source, "\n")
			last := strings.LastIndexByte(part.Source, '\n')
			lineIsBlank = (lineIsBlank || last >= 0) && strings.TrimSpace(part.Source[last+1:]) == ""
		case jinja.Print:
			d.open, lineIsBlank = d.open || lineIsBlank, false
			// What is no event text is marked as merely quoted, which keeps the YAML parser out of it and offends no check.
			out.WriteSpan(standIn(part), value.Span{Mark: cmp.Or(part.Mark, value.Quoted)})
		case jinja.Statement:
			d.open = true
		}
	}
	d.text = out.Value()
	return d
}

// standIn returns an expression as messages show it. Unless it is unquoted event text, it is one word to a shell.
func standIn(part jinja.Part) string {
	words := strings.Fields(strings.Trim(part.Source, "{}-+"))
	if part.Mark == value.Event {
		return "{{ " + strings.Join(words, " ") + " }}"
	}
	word := strings.Map(func(r rune) rune {
		if strings.ContainsRune("'\"`\\$;&|()<>#", r) {
			return '_'
		}
		return r
	}, "{{"+strings.Join(words, "")+"}}")
	if part.Mark != 0 {
		return value.ShellWord(word)
	}
	return word
}

// hasStandIn reports whether a value of a draft is text with a stand-in in it.
func hasStandIn(v any) bool {
	text, _ := value.String(v)
	return strings.Contains(text, "{{")
}

// callHasStandIn reports whether an expression names a call's function or one of its arguments.
func callHasStandIn(call wire.Call) bool {
	return hasStandIn(call.Fun) || slices.ContainsFunc(call.Kwargs.Keys(), hasStandIn)
}

// idHasStandIn reports whether an expression decides the shape of an id in a draft. That is so if it stands for the id's
// body, a reaction's type, a whole item of a call, or a list of names.
func idHasStandIn(data any, id string) bool {
	ids, _ := data.(*value.Dict)
	i := slices.IndexFunc(ids.Entries(), func(e value.Entry) bool { return label(e.Key) == id })
	if i < 0 {
		return false
	}
	body := ids.Entries()[i].Value
	calls, _ := body.(*value.Dict)
	return hasStandIn(body) || slices.ContainsFunc(calls.Entries(), func(call value.Entry) bool {
		kind, _, _ := strings.Cut(value.Str(call.Key), ".")
		items, isList := value.Items(call.Value)
		if !isList {
			return hasStandIn(call.Key)
		}
		return hasStandIn(kind) || slices.ContainsFunc(items, itemHasStandIn)
	})
}

func itemHasStandIn(item any) bool {
	keys, _ := item.(*value.Dict)
	return hasStandIn(item) || slices.ContainsFunc(keys.Keys(), hasStandIn) || hasStandIn(keys.Get("names")) || hasStandIn(keys.Get("order"))
}

// pieces returns the draft's top-level ids, each as a document with the same line numbers.
func (d *draft) pieces() []any {
	text := value.Str(d.text)
	var pieces []any
	start, end := 0, 0
	cut := func() {
		pieces = append(pieces, value.Concat(strings.Repeat("\n", strings.Count(text[:start], "\n")), value.Substring(d.text, start, end)))
		start = end
	}
	for line := range strings.Lines(text) {
		if end > start && !strings.ContainsAny(line[:1], " \t\n#-") {
			cut()
		}
		end += len(line)
	}
	cut()
	return pieces
}

// withPlainID returns a target as it would be if each event's value in it were a minion's id.
func withPlainID(tgt any) any {
	return value.MapLeaves(tgt, func(leaf any) any {
		text, ok := leaf.(*value.Text)
		if !ok {
			return leaf
		}
		var b value.Builder
		for part, span := range text.Parts() {
			if span.Mark&value.Event != 0 {
				part = "x"
			} else if span.Mark != 0 {
				part = "x:x" // what the author computes may be a key too
			}
			b.WriteSpan(part, span)
		}
		return b.Value()
	})
}
