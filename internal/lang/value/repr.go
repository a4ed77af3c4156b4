package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Str is Python's str. The result has no marks, and holds secrets in clear: messages use Show.
func Str(v any) string {
	if s, ok := String(v); ok {
		return s
	}
	return Repr(v)
}

// Repr is Python's repr. The result has no marks.
func Repr(v any) string {
	if n, ok := v.(int64); ok {
		return strconv.FormatInt(n, 10)
	}
	return string(appendRepr(nil, v, nil))
}

func appendRepr(b []byte, v any, path []any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "None"...)
	case bool:
		if v {
			return append(b, "True"...)
		}
		return append(b, "False"...)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case float64:
		return append(b, formatFloat(v)...)
	case string, *Text:
		return appendQuoted(b, Str(v))
	case Tuple:
		b = appendItems(append(b, '('), v, path)
		if len(v) == 1 {
			b = append(b, ',')
		}
		return append(b, ')')
	case *List:
		if len(path) > MaxDepth || slices.Contains(path, any(v)) {
			return append(b, "[...]"...)
		}
		items, _ := Items(v)
		return append(appendItems(append(b, '['), items, append(path, v)), ']')
	case *Dict:
		if len(path) > MaxDepth || slices.Contains(path, any(v)) {
			return append(b, "{...}"...)
		}
		path = append(path, v)
		b = append(b, '{')
		for i, e := range v.Entries() {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = appendRepr(append(appendRepr(b, e.Key, path), ": "...), e.Value, path)
		}
		return append(b, '}')
	case fmt.Stringer:
		return append(b, v.String()...)
	}
	return fmt.Appendf(b, "<%s>", TypeName(v))
}

func appendItems(b []byte, items, path []any) []byte {
	for i, item := range items {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = appendRepr(b, item, path)
	}
	return b
}

func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	s := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(s, ".") {
		s += ".0"
	}
	return s
}

func appendQuoted(b []byte, s string) []byte {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	b = append(b, byte(quote))
	for _, r := range s {
		switch {
		case r == quote || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\n':
			b = append(b, `\n`...)
		case r == '\r':
			b = append(b, `\r`...)
		case r == '\t':
			b = append(b, `\t`...)
		case unicode.IsPrint(r):
			b = utf8.AppendRune(b, r)
		case r < 0x100:
			b = fmt.Appendf(b, `\x%02x`, r)
		case r < 0x10000:
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = fmt.Appendf(b, `\U%08x`, r)
		}
	}
	return append(b, byte(quote))
}
