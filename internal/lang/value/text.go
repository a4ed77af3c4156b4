package value

import (
	"errors"
	"sort"
	"strings"
)

// Mark says where a stretch of text came from.
type Mark uint8

// The marks. Their numbers are stored.
const (
	// Event text came from an event or a return, and is never read as structure.
	Event Mark = 1 << iota
	// Secret text was decrypted, and is masked on the way out.
	Secret
	// quotedOnce text is one shell word, as the quote filter wrote it. With quotedTwice the word is fit to be read as
	// a command line by a second shell, and with quotedThrice by a third.
	quotedOnce
	quotedTwice
	quotedThrice

	// Quoted is all the marks of quoting. Text that has any of them is one shell word.
	Quoted = quotedOnce | quotedTwice | quotedThrice
)

// readOnce returns the marks that text has after a shell has taken its quotes off.
func (m Mark) readOnce() Mark { return m&^Quoted | (m&Quoted)>>1&Quoted }

// ErrEventNamed is wrapped by the error for event text where only the file's author may write.
var ErrEventNamed = errors.New("comes from the event; compare the event's value in the template and write the name out, or vouch for it with | safe")

// Masked stands in for secret text.
const Masked = "**********"

// Span is a marked stretch of a Text, in bytes.
type Span struct {
	Start, End int
	Mark       Mark
	// Value is what the stretch was printed from. It takes the stretch's place where that is a whole YAML value. It
	// is not stored.
	Value *Box
	// Indent is the number of spaces that a template put after each line break inside the stretch. It is not stored.
	Indent int
}

// spanSize is the bytes that a Span takes.
const spanSize = 40

// Text is an immutable string with marked stretches, which are in order and do not overlap.
type Text struct {
	S     string
	Spans []Span
}

// Marked returns s with all of it marked, or s itself for no mark.
func Marked(s string, mark Mark) any {
	if mark == 0 {
		return s
	}
	return &Text{S: s, Spans: []Span{{End: len(s), Mark: mark}}}
}

// Printed returns s as the printed form of v, so that a YAML document reads it back as v. If v has no marks it
// returns s itself.
func Printed(s string, v any) any {
	mark := Marks(v) &^ Quoted
	if mark == 0 {
		return s
	}
	return &Text{S: s, Spans: []Span{{End: len(s), Mark: mark, Value: &Box{v}}}}
}

// Marks returns every mark found in a value, at any depth.
func Marks(v any) Mark {
	var mark Mark
	walk(v, func(leaf any) {
		if t, ok := leaf.(*Text); ok {
			for _, span := range t.Spans {
				mark |= span.Mark
			}
		}
	})
	return mark
}

// MarkAll returns a deep copy of v with every string, keys included, wholly marked. Existing marks stay.
func MarkAll(v any, mark Mark) any {
	if mark == 0 {
		return v
	}
	return MapLeaves(v, func(leaf any) any {
		switch leaf := leaf.(type) {
		case string:
			return Marked(leaf, mark)
		case *Text:
			var b Builder
			for part, span := range leaf.Parts() {
				b.WriteSpan(part, Span{Mark: span.Mark&^Quoted | mark})
			}
			return b.Value()
		}
		return leaf
	})
}

// Unmark returns a deep copy of v without the given marks.
func Unmark(v any, mark Mark) any {
	return mapSpans(v, func(part string, span Span) (string, Span) {
		return part, Span{Mark: span.Mark &^ mark}
	})
}

// Mask returns v with every secret stretch replaced. It returns v itself if there is none.
func Mask(v any) any {
	if Marks(v)&Secret == 0 {
		return v
	}
	return mapSpans(v, func(part string, span Span) (string, Span) {
		if span.Mark&Secret != 0 {
			part = Masked
		}
		return part, Span{Mark: span.Mark &^ Secret}
	})
}

// Show returns v as a message may quote it: printed, with secrets masked.
func Show(v any) string { return Repr(Mask(v)) }

// Scrub masks the secrets of v in a message that was made from its text.
func Scrub(message string, v any) string {
	walk(v, func(leaf any) {
		if t, ok := leaf.(*Text); ok {
			for part, span := range t.Parts() {
				part = strings.TrimSpace(part)
				if span.Mark&Secret != 0 && part != "" {
					escaped := Repr(part)
					message = strings.NewReplacer(part, Masked, escaped[1:len(escaped)-1], Masked).Replace(message)
				}
			}
		}
	})
	return message
}

func mapSpans(v any, f func(string, Span) (string, Span)) any {
	return MapLeaves(v, func(leaf any) any {
		t, ok := leaf.(*Text)
		if !ok {
			return leaf
		}
		var b Builder
		for part, span := range t.Parts() {
			b.WriteSpan(f(part, span))
		}
		return b.Value()
	})
}

// Parts yields the stretches of the text in order. An unmarked one comes with a zero Span.
func (t *Text) Parts() func(yield func(string, Span) bool) {
	return func(yield func(string, Span) bool) {
		at := 0
		for _, span := range t.Spans {
			if span.Start > at && !yield(t.S[at:span.Start], Span{}) {
				return
			}
			if !yield(t.S[span.Start:span.End], span) {
				return
			}
			at = span.End
		}
		if at < len(t.S) {
			yield(t.S[at:], Span{})
		}
	}
}

// Substring returns the bytes from start to end of a plain or marked string, with their marks.
func Substring(v any, start, end int) any {
	t, ok := v.(*Text)
	if !ok {
		return Str(v)[start:end]
	}
	part := &Text{S: t.S[start:end]}
	first := sort.Search(len(t.Spans), func(i int) bool { return t.Spans[i].End >= start })
	for _, span := range t.Spans[first:] {
		if span.Start > end {
			break
		}
		if span.Start < start || span.End > end {
			if span.End <= start || span.Start >= end || span.Mark == 0 {
				continue
			}
			span = Span{Start: max(span.Start, start), End: min(span.End, end), Mark: span.Mark &^ Quoted, Indent: span.Indent}
		}
		span.Start -= start
		span.End -= start
		part.Spans = append(part.Spans, span)
	}
	if len(part.Spans) == 0 {
		return part.S
	}
	return part
}

// Builder joins text and keeps its marks.
type Builder struct {
	text  strings.Builder
	spans []Span
}

// Len returns the number of bytes written.
func (b *Builder) Len() int { return b.text.Len() }

// Size returns the bytes that the text and its marks take.
func (b *Builder) Size() int { return b.Len() + spanSize*len(b.spans) }

// WriteString adds unmarked text.
func (b *Builder) WriteString(s string) { b.text.WriteString(s) }

// WriteSpan adds text as one stretch. The span's offsets are ignored.
func (b *Builder) WriteSpan(s string, span Span) {
	if span.Mark != 0 || span.Value != nil {
		span.Start, span.End = b.Len(), b.Len()+len(s)
		b.spans = append(b.spans, span)
	}
	b.text.WriteString(s)
}

// Write adds a value as Python's str prints it.
func (b *Builder) Write(v any) {
	switch v := v.(type) {
	case string:
		b.text.WriteString(v)
	case *Text:
		for part, span := range v.Parts() {
			b.WriteSpan(part, span)
		}
	case *List, *Dict, Tuple:
		b.Write(Printed(Repr(v), v))
	default:
		b.text.WriteString(Str(v))
	}
}

// Value returns what was written: a string, or a *Text if any of it is marked.
func (b *Builder) Value() any {
	if len(b.spans) == 0 {
		return b.text.String()
	}
	return &Text{S: b.text.String(), Spans: b.spans}
}

// Concat joins values as Python's str prints them, and keeps their marks.
func Concat(parts ...any) any {
	var b Builder
	for _, part := range parts {
		b.Write(part)
	}
	return b.Value()
}
