package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON describes a layout of JSON text. The zero value is Python's: one line, with a space after commas and colons.
type JSON struct {
	Indent   int
	SortKeys bool
	// ASCII escapes every other character.
	ASCII bool
	// Compact leaves out the spaces after commas and colons.
	Compact bool
}

// Format returns v as JSON text without marks.
func (j JSON) Format(v any) string { return string(j.Append(nil, v)) }

// Append adds v to b as JSON text. A container that holds itself, and a float that is not finite, become null.
func (j JSON) Append(b []byte, v any) []byte { return j.append(b, v, make([]any, 0, 8)) }

func (j JSON) append(b []byte, v any, path []any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "null"...)
	case bool:
		return strconv.AppendBool(b, v)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return append(b, "null"...)
		}
		return append(b, formatFloat(v)...)
	case Tuple:
		return j.append(b, &List{Items: v}, path)
	case *List, *Dict:
		if len(path) > MaxDepth || slices.Contains(path, v) {
			return append(b, "null"...)
		}
		if d, ok := v.(*Dict); ok {
			return j.appendDict(b, d, append(path, v))
		}
		items, _ := Items(v)
		b = append(b, '[')
		for i, item := range items {
			b = j.append(j.separate(b, i, len(path)+1), item, append(path, v))
		}
		return append(j.close(b, len(items), len(path)), ']')
	}
	return j.appendString(b, Str(v))
}

func (j JSON) appendDict(b []byte, d *Dict, path []any) []byte {
	entries := d.Entries()
	if j.SortKeys {
		entries = d.Sorted()
	}
	b = append(b, '{')
	for i, e := range entries {
		key, ok := String(e.Key)
		if !ok {
			key = j.Format(e.Key)
		}
		b = append(j.appendString(j.separate(b, i, len(path)), key), ':')
		if !j.Compact {
			b = append(b, ' ')
		}
		b = j.append(b, e.Value, path)
	}
	return append(j.close(b, len(entries), len(path)-1), '}')
}

func (j JSON) separate(b []byte, i, depth int) []byte {
	if i > 0 {
		b = append(b, ',')
		if j.Indent == 0 && !j.Compact {
			b = append(b, ' ')
		}
	}
	return j.close(b, 1, depth)
}

func (j JSON) close(b []byte, count, depth int) []byte {
	if j.Indent <= 0 || count == 0 {
		return b
	}
	return append(append(b, '\n'), strings.Repeat(" ", depth*j.Indent)...)
}

func (j JSON) appendString(b []byte, s string) []byte {
	plain := 0
	for plain < len(s) && s[plain] >= ' ' && s[plain] < 0x7f && s[plain] != '"' && s[plain] != '\\' {
		plain++
	}
	b = append(append(b, '"'), s[:plain]...)
	for _, r := range s[plain:] {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r >= ' ' && r < 0x7f:
			b = append(b, byte(r))
		case r >= '\b' && r <= '\r' && r != '\v':
			b = append(b, '\\', "btnvfr"[r-'\b'])
		case r >= 0xa0 && !j.ASCII:
			b = utf8.AppendRune(b, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return append(b, '"')
}

// ParseJSON reads one JSON document. Objects keep their order, and an integer too large for 64 bits stays text.
func ParseJSON(text []byte) (any, error) {
	if !json.Valid(text) {
		return nil, jsonFault(text)
	}
	r := jsonReader{rest: string(text)}
	if v := r.value(0); r.err == nil {
		return v, nil
	}
	return nil, r.err
}

// jsonFault says why a text is not one JSON document.
func jsonFault(text []byte) error {
	switch err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)); {
	case err == nil:
		return errors.New("there is more text after the JSON value")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too early")
	case strings.Contains(err.Error(), "exceeded max depth"):
		return errTooDeep
	default:
		return err
	}
}

// jsonReader takes apart text that is known to be valid, which json.Decoder's tokens do at five times the cost.
type jsonReader struct {
	rest string
	err  error
}

// next passes white space and separators, and returns the first byte of a value, or the end of a container.
func (r *jsonReader) next() byte {
	for r.rest[0] <= ' ' || r.rest[0] == ',' || r.rest[0] == ':' {
		r.rest = r.rest[1:]
	}
	return r.rest[0]
}

func (r *jsonReader) take(count int) (token string) {
	token, r.rest = r.rest[:count], r.rest[count:]
	return token
}

func (r *jsonReader) value(depth int) any {
	if depth > MaxDepth {
		r.err = errTooDeep
		return nil
	}
	switch first := r.next(); first {
	case '"':
		return r.string()
	case '[', '{':
		items := make([]any, 0, 8)
		for r.take(1); r.err == nil && r.next() != ']' && r.next() != '}'; {
			items = append(items, r.value(depth+1))
		}
		r.take(1)
		if first == '{' {
			return NewDict(items...)
		}
		return &List{Items: slices.Clone(items)}
	}
	end := strings.IndexAny(r.rest, ",]} \t\r\n")
	if end < 0 {
		end = len(r.rest)
	}
	return r.word(r.take(end))
}

func (r *jsonReader) word(word string) any {
	switch word {
	case "null":
		return nil
	case "true", "false":
		return word == "true"
	}
	if strings.ContainsAny(word, ".eE") {
		var f float64
		f, r.err = strconv.ParseFloat(word, 64)
		return f
	}
	if n, err := strconv.ParseInt(word, 10, 64); err == nil {
		return n
	}
	return word
}

func (r *jsonReader) string() string {
	end := 1
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end++
		}
	}
	quoted := r.take(end + 1)
	if !strings.Contains(quoted, `\`) && utf8.ValidString(quoted) {
		return quoted[1:end]
	}
	var unescaped string
	r.err = json.Unmarshal([]byte(quoted), &unescaped)
	return unescaped
}
