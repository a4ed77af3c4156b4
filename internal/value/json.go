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
	b = append(b, '"')
	for _, r := range s {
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
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	v, err := decodeJSON(decoder, 0)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the JSON ends too early")
	}
	if err == nil && len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return nil, errors.New("there is more text after the JSON value")
	}
	return v, err
}

func decodeJSON(decoder *json.Decoder, depth int) (any, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Number:
		if n, err := token.Int64(); err == nil {
			return n, nil
		}
		if !strings.ContainsAny(string(token), ".eE") {
			return string(token), nil
		}
		return token.Float64()
	case json.Delim:
		var items []any
		for decoder.More() {
			item, err := decodeJSON(decoder, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		if _, err := decoder.Token(); err != nil {
			return nil, err
		}
		if token == '{' {
			return NewDict(items...), nil
		}
		return &List{Items: items}, nil
	}
	return token, nil
}
