// Package textdiff writes unified diffs that keep the marks of secrets.
package textdiff

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
	"golang.org/x/text/encoding/charmap"

	"github.com/natronhq/natron/internal/lang/value"
)

const (
	// MaxInput is the size of the largest file that is compared line by line.
	MaxInput = 4 << 20
	// Large and Binary stand in for a diff.
	Large, Binary = "Replace large file", "Replace binary file"

	maxOutput = 256 << 10
	context   = 3
)

// Unified returns the diff from an old text to a new one, which may have marks. If the new one has a secret, every
// removed line is secret too, for it may hold the secret of before.
func Unified(old string, updated any) any {
	text := value.Str(updated)
	switch {
	case old == text:
		return ""
	case len(old) > MaxInput || len(text) > MaxInput:
		return Large
	case strings.Contains(old, "\x00") || strings.Contains(text, "\x00"):
		return Binary
	}
	w := writer{old: slices.Collect(strings.Lines(old)), new: slices.Collect(strings.Lines(text))}
	if marked, ok := updated.(*value.Text); ok {
		w.spans, w.removed = marked.Spans, value.Marks(marked)&value.Secret
	}
	w.out.WriteString("--- \n+++ \n")
	// The library bounds its search, and past that gives a diff that is right but not the shortest.
	for edits := lcs.DiffLines(w.old, w.new); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*context {
			n++
		}
		w.hunk(edits[:n])
		edits = edits[n:]
	}
	if w.cut {
		w.out.WriteString("... the rest of the diff is left out\n")
	}
	return w.out.Value()
}

type writer struct {
	out      value.Builder
	old, new []string
	spans    []value.Span
	removed  value.Mark
	cut      bool
	// line is a line of the new text, and offset is where it starts.
	line, offset int
}

func (w *writer) hunk(edits []lcs.Diff) {
	if w.cut {
		return
	}
	first, last := edits[0], edits[len(edits)-1]
	before, after := min(context, first.Start), min(context, len(w.old)-last.End)
	w.out.WriteString(fmt.Sprintf("@@ -%s +%s @@\n",
		lineRange(first.Start-before, last.End+after), lineRange(first.ReplStart-before, last.ReplEnd+after)))
	at := first.ReplStart - before
	for _, edit := range edits {
		w.newLines(" ", at, edit.ReplStart)
		for _, line := range w.old[edit.Start:edit.End] {
			w.write("-", value.Marked(line, w.removed))
		}
		w.newLines("+", edit.ReplStart, edit.ReplEnd)
		at = edit.ReplEnd
	}
	w.newLines(" ", at, at+after)
}

func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func (w *writer) newLines(sign string, from, to int) {
	for ; w.line < to && !w.cut; w.line++ {
		start := w.offset
		w.offset += len(w.new[w.line])
		if w.line < from {
			continue
		}
		line := &value.Text{S: w.new[w.line]}
		for _, span := range w.spans[sort.Search(len(w.spans), func(i int) bool { return w.spans[i].End > start }):] {
			if span.Start >= w.offset {
				break
			}
			line.Spans = append(line.Spans, value.Span{
				Start: max(span.Start, start) - start, End: min(span.End, w.offset) - start, Mark: span.Mark &^ value.Quoted,
			})
		}
		w.write(sign, line)
	}
}

func (w *writer) write(sign string, line any) {
	text, ended := strings.CutSuffix(value.Str(line), "\n")
	w.cut = w.cut || w.out.Len()+len(text) > maxOutput
	if w.cut {
		return
	}
	line = value.Substring(line, 0, len(text))
	if !utf8.ValidString(text) {
		decoded, _ := charmap.ISO8859_1.NewDecoder().String(text) // every byte is a character of Latin-1
		line = value.Marked(decoded, value.Marks(line))
	}
	w.out.WriteString(sign)
	w.out.Write(line)
	w.out.WriteString("\n")
	if !ended {
		w.out.WriteString("\\ No newline at end of file\n")
	}
}
