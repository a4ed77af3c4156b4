package jinja

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// spec says how to print one value, for both "%" and str.format.
type spec struct {
	fill                    string
	align, sign, group, typ byte // 0 if not given
	alternate               bool
	width, precision        int // precision is -1 if not given
}

// cursor reads through a format.
type cursor struct{ rest string }

// oneOf takes the next byte if it is in the set, and else returns 0.
func (c *cursor) oneOf(set string) byte {
	if c.rest == "" || strings.IndexByte(set, c.rest[0]) < 0 {
		return 0
	}
	b := c.rest[0]
	c.rest = c.rest[1:]
	return b
}

func (c *cursor) digits() int {
	n := 0
	for d := c.oneOf("0123456789"); d != 0; d = c.oneOf("0123456789") {
		n = n*10 + int(d-'0')
		checkSize(n)
	}
	return n
}

// percent is "format % arguments". If the format has marks, all of the result has them.
func (r *run) percent(format, arguments any) any {
	args, ok := arguments.(value.Tuple)
	if !ok {
		args = value.Tuple{arguments}
	}
	next := func() (arg any) {
		if len(args) == 0 {
			fail("the format needs more arguments")
		}
		arg, args = args[0], args[1:]
		return arg
	}
	var b value.Builder
	for c := (cursor{asString(r.made(format))}); c.rest != ""; {
		literal, rest, found := strings.Cut(c.rest, "%")
		write(&b, literal)
		c.rest = rest
		if !found {
			break
		}
		if c.oneOf("%") != 0 {
			write(&b, "%")
			continue
		}
		if c.oneOf("(") != 0 {
			var name string
			name, c.rest, _ = strings.Cut(c.rest, ")")
			args = value.Tuple{field(asDict(arguments), derive(name, format))}
		}
		s := c.percentSpec(next)
		write(&b, r.percentValue(next(), s))
	}
	if _, named := arguments.(*value.Dict); len(args) > 0 && !named {
		fail("the format has more arguments than it uses")
	}
	return derive(b.Value(), format)
}

func field(v, key any) any {
	found, ok := element(defined(v), key)
	if !ok {
		found = missing(v, key)
	}
	return defined(found)
}

func (c *cursor) percentSpec(next func() any) spec {
	s := spec{fill: " ", align: '>', precision: -1}
	for flag := c.oneOf("-+ #0"); flag != 0; flag = c.oneOf("-+ #0") {
		switch {
		case flag == '-':
			s.fill, s.align = " ", '<'
		case flag == '0' && s.align != '<':
			s.fill, s.align = "0", '='
		case flag == '#':
			s.alternate = true
		case flag == '+' || flag == ' ':
			s.sign = max(s.sign, flag)
		}
	}
	number := func() int {
		if c.oneOf("*") != 0 {
			return max(-maxSize, min(asInt(next()), maxSize+1))
		}
		return c.digits()
	}
	s.width = number()
	if s.width < 0 {
		s.fill, s.align, s.width = " ", '<', -s.width
	}
	if c.oneOf(".") != 0 {
		s.precision = max(0, number())
	}
	c.oneOf("hlL")
	s.typ = c.oneOf("sradiuoxXeEfFgGc")
	if s.typ == 0 {
		fail("a %% in the format is not followed by a conversion; write %%%% for the sign itself")
	}
	return s
}

func (r *run) percentValue(v any, s spec) any {
	switch s.typ {
	case 's', 'r', 'a', 'c':
		if s.align == '=' {
			s.fill, s.align = " ", '>'
		}
		if s.typ != 'c' || isString(v) {
			v, s.typ = r.convert(v, s.typ), 's'
		}
	case 'd', 'i', 'u':
		if f, ok := v.(float64); ok {
			v = truncate(f)
		}
		s.typ = 'd'
	}
	return r.formatValue(defined(v), s)
}

// convert is Python's repr for "r" and "a", and else its str.
func (r *run) convert(v any, how byte) any {
	if how == 'r' || how == 'a' {
		return printed(value.Repr(r.whole(defined(v))), v)
	}
	return r.text(v)
}

// formatter holds the arguments of str.format.
type formatter struct {
	run    *run
	source any
	args   value.Tuple
	kwargs *value.Dict
	next   int64
}

// format is str.format. If the format has marks, all of the result has them.
func (r *run) format(format any, args []any, kwargs *value.Dict) any {
	f := formatter{run: r, source: format, args: args, kwargs: kwargs}
	return derive(f.expand(asString(format), 0), format)
}

func (f *formatter) expand(s string, depth int) any {
	var b value.Builder
	for {
		at := strings.IndexAny(s, "{}")
		if at < 0 {
			write(&b, s)
			return b.Value()
		}
		if strings.HasPrefix(s[at+1:], s[at:at+1]) {
			write(&b, s[:at+1])
			s = s[at+2:]
			continue
		}
		end := at
		for open := 0; end < len(s); end++ {
			if s[end] == '{' {
				open++
			} else if s[end] == '}' {
				open--
				if open <= 0 {
					break
				}
			}
		}
		if end == at || end == len(s) || depth > 1 {
			fail("the braces of the format do not match; write {{ or }} for the brace itself")
		}
		write(&b, s[:at], f.replacement(s[at+1:end], depth))
		s = s[end+1:]
	}
}

// replacement returns the text for "name!conversion:spec".
func (f *formatter) replacement(text string, depth int) any {
	f.run.step()
	end := 0
	for inIndex := false; end < len(text) && (inIndex || text[end] != ':' && text[end] != '!'); end++ {
		inIndex = text[end] == '[' || inIndex && text[end] != ']'
	}
	v, c := f.lookup(text[:end]), cursor{text[end:]}
	if c.oneOf("!") != 0 {
		v = f.run.convert(v, c.oneOf("rsa"))
	}
	c.oneOf(":")
	if c.rest == "" {
		return f.run.text(v)
	}
	options := f.expand(c.rest, depth+1)
	return derive(f.run.formatValue(v, parseSpec(asString(options), isString(v))), options)
}

func (f *formatter) lookup(path string) any {
	var v any
	for i, name := range strings.Split(strings.NewReplacer("[", ".", "]", "").Replace(path), ".") {
		key := derive(name, f.source)
		n, err := strconv.ParseInt(name, 10, 64)
		switch {
		case i == 0 && name == "":
			v, key = f.args, f.next
			f.next++
		case i == 0 && err == nil:
			v, key = f.args, n
		case i == 0:
			v = f.kwargs
		case err == nil:
			key = n
		}
		if _, ok := element(v, key); i == 0 && !ok {
			fail("the format has no argument %s", value.Show(key))
		}
		v = field(v, key)
	}
	return v
}

func parseSpec(text string, forString bool) spec {
	s, c := spec{precision: -1}, cursor{text}
	if second := offset(text, 1); second < len(text) && strings.IndexByte("<>^=", text[second]) >= 0 {
		s.fill, c.rest = text[:second], text[second:]
	}
	s.align, s.sign, s.alternate = c.oneOf("<>^="), c.oneOf("+- "), c.oneOf("#") != 0
	if c.oneOf("0") != 0 {
		s.fill = cmp.Or(s.fill, "0")
		if !forString {
			s.align = cmp.Or(s.align, '=')
		}
	}
	s.fill, s.width, s.group = cmp.Or(s.fill, " "), c.digits(), c.oneOf(",_")
	if c.oneOf(".") != 0 {
		s.precision = c.digits()
	}
	s.typ = c.oneOf("sbcdnoxXeEfFgG%")
	if c.rest != "" {
		fail("the format specification is not valid")
	}
	return s
}

func (r *run) formatValue(v any, s spec) any {
	if isString(v) && (s.typ == 0 || s.typ == 's') {
		if s.precision >= 0 {
			v = characters(v, 0, s.precision)
		}
		return pad(v, s.fill, s.width, cmp.Or(s.align, '<'))
	}
	r.step()
	var prefix, digits string
	number, every := asFloat(v), 3
	if _, isInt := integer(v); isInt && s.typ == 0 || strings.IndexByte("bcdoxX", s.typ) >= 0 {
		if s.group != 0 && s.precision >= 0 {
			fail("the format of an integer takes no precision")
		}
		digits = integerDigits(asInt(v), s)
		if strings.IndexByte("boxX", s.typ) >= 0 {
			every = 4
			if s.alternate {
				prefix = "0" + string(s.typ)
			}
		}
	} else {
		digits = floatDigits(math.Abs(number), s)
	}
	if math.Signbit(number) {
		prefix = "-" + prefix
	} else if s.sign == '+' || s.sign == ' ' {
		prefix = string(s.sign) + prefix
	}
	if s.group != 0 {
		digits = groupDigits(digits, s.group, every)
		for s.align == '=' && s.fill == "0" && len(prefix)+len(digits) < min(s.width, maxDepth) {
			digits = groupDigits("0"+strings.ReplaceAll(digits, string(s.group), ""), s.group, every)
		}
	}
	if s.align == '=' {
		return concat(prefix, pad(digits, s.fill, s.width-len(prefix), '>'))
	}
	return pad(prefix+digits, s.fill, s.width, cmp.Or(s.align, '>'))
}

func integerDigits(n int, s spec) string {
	base := 10
	switch s.typ {
	case 'c':
		return string(rune(n))
	case 'b':
		base = 2
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	}
	digits := strings.TrimPrefix(strconv.FormatInt(int64(n), base), "-")
	if s.typ == 'X' {
		digits = strings.ToUpper(digits)
	}
	return repeat("0", s.precision-len(digits)) + digits
}

func floatDigits(f float64, s spec) string {
	precision := s.precision
	checkSize(precision)
	if precision < 0 {
		precision = 6
	}
	var digits string
	switch typ := s.typ | 0x20; {
	case s.typ == 's':
		fail("the format s is for strings, and was given a number")
	case math.IsInf(f, 0) || math.IsNaN(f) || s.typ == 0 && s.precision < 0:
		digits = value.Repr(f)
	case typ == '%':
		return strconv.FormatFloat(f*100, 'f', precision, 64) + "%"
	case typ == 'e' || typ == 'f':
		digits = strconv.FormatFloat(f, typ, precision, 64)
	default:
		digits = strconv.FormatFloat(f, 'g', max(1, precision), 64)
		if s.typ == 0 && !strings.ContainsAny(digits, ".e") {
			digits += ".0"
		}
	}
	if s.typ >= 'A' && s.typ <= 'Z' {
		return strings.ToUpper(digits)
	}
	return digits
}

func groupDigits(digits string, separator byte, every int) string {
	whole := len(digits)
	if every == 3 {
		whole -= len(strings.TrimLeft(digits, "0123456789"))
	}
	for at := whole - every; at > 0; at -= every {
		digits = digits[:at] + string(separator) + digits[at:]
	}
	return digits
}
