package postgres

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
)

// appendList appends the events as the JSON list that insertEvents takes.
func appendList(b []byte, events []connect.Event) []byte {
	start := len(b)
	b = append(b, '[')
	for _, event := range events {
		b = append(event.AppendJSON(b), ',')
	}
	b[len(b)-1] = ']'
	replaceNUL(b[start:])
	return b
}

// appendLines appends the events as the lines that copyEvents takes.
func appendLines(b []byte, events []connect.Event) []byte {
	var data []byte
	for _, event := range events {
		b = append(strconv.AppendUint(b, event.Seq, 10), '\t')
		b = append(append(b, wire.Stamp(event.Time)...), '\t')
		b = append(appendText(b, event.Tag), '\t')
		data = value.JSON{Compact: true}.Append(data[:0], event.Data)
		replaceNUL(data)
		b = append(appendJSON(b, data), '\t')
		b = append(appendText(b, event.Sender), '\t')
		b = append(appendText(b, event.User), '\t')
		if event.Cause == 0 {
			b = append(b, null...)
		} else {
			b = strconv.AppendUint(b, event.Cause, 10)
		}
		b = append(b, '\n')
	}
	return b
}

// null is NULL in COPY's text format.
const null = `\N`

// appendText escapes a text for COPY. An empty one is NULL.
func appendText(b []byte, text string) []byte {
	if text == "" {
		return append(b, null...)
	}
	for _, r := range text {
		switch r {
		case 0:
			b = utf8.AppendRune(b, utf8.RuneError)
		case '\\':
			b = append(b, `\\`...)
		case '\t':
			b = append(b, `\t`...)
		case '\n':
			b = append(b, `\n`...)
		case '\r':
			b = append(b, `\r`...)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}

// appendJSON escapes JSON for COPY. It has no control characters, so only its backslashes need that.
func appendJSON(b, text []byte) []byte {
	for {
		before, after, found := bytes.Cut(text, []byte{'\\'})
		b = append(b, before...)
		if !found {
			return b
		}
		b, text = append(b, `\\`...), after
	}
}

// replaceNUL turns each NUL in JSON text into U+FFFD, since neither text nor jsonb can hold one.
func replaceNUL(text []byte) {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return
		}
		if bytes.HasPrefix(text[at:], []byte(`\u0000`)) {
			copy(text[at:], `\ufffd`)
		}
		text = text[at+2:] // what is escaped may be a backslash
	}
}
