package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	digits     = "0123456789"
	maxNesting = 200
)

// translator rewrites a Python pattern in .NET's syntax. Named groups become plain ones, which .NET would number last.
type translator struct {
	rest    string
	out     strings.Builder
	flags   Flags
	names   []string
	inClass bool
	depth   int
}

func (t *translator) skip(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) translate() (err error) {
	for t.rest != "" && err == nil {
		c := t.rest[0]
		t.rest = t.rest[1:]
		switch {
		case c == '\\':
			err = t.escape()
		case t.inClass && c == '[':
			t.out.WriteString(`\[`)
		case t.inClass:
			t.inClass = c != ']'
			t.out.WriteByte(c)
		case c == '[':
			t.inClass = true
			t.out.WriteByte(c)
			if t.skip("^") {
				t.out.WriteByte('^')
			}
			if t.skip("]") {
				t.out.WriteString(`\]`)
			}
		case c == '(':
			err = t.group()
		case c == ')':
			t.depth--
			t.out.WriteByte(c)
		case c == '{' && strings.HasPrefix(t.rest, ",") && strings.HasPrefix(strings.TrimLeft(t.rest[1:], digits), "}"):
			t.out.WriteString("{0")
		case t.flags&Verbose != 0 && c == '#':
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case t.flags&Verbose != 0 && strings.IndexByte(" \t\n\r\v\f", c) >= 0:
		default:
			t.out.WriteByte(c)
		}
	}
	return err
}

func (t *translator) escape() error {
	if t.rest == "" {
		return errors.New("it ends in a backslash")
	}
	c := t.rest[0]
	t.rest = t.rest[1:]
	if class := asciiClass(c); class != "" && t.flags&ASCII != 0 {
		if !t.inClass {
			class = "[" + class + "]"
		}
		t.out.WriteString(class)
		return nil
	}
	switch {
	case c == 'Z':
		t.out.WriteString(`\z`)
	case c == 'U' && len(t.rest) >= 8:
		r, err := strconv.ParseUint(t.rest[:8], 16, 21)
		if err != nil {
			return errors.New(`\U wants eight hexadecimal digits`)
		}
		t.rest = t.rest[8:]
		t.out.WriteString(Escape(string(rune(r))))
	case c == '_' || c == '<' || c == '\'' || c >= 0x80:
		t.out.WriteByte(c)
	case c == '-':
		t.out.WriteString(`\x2d`)
	case isLetter(c) && strings.IndexByte("AbBdDsSwWafnrtvxu", c) < 0:
		return fmt.Errorf(`unknown escape \%c`, c)
	default:
		t.out.Write([]byte{'\\', c})
	}
	return nil
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// asciiClass returns the members of \d, \s, \w or their opposites under the ASCII flag.
func asciiClass(c byte) string {
	switch c {
	case 'd':
		return "0-9"
	case 's':
		return `\t-\r `
	case 'w':
		return "0-9A-Z_a-z"
	case 'D':
		return "\\x00-/:-\U0010ffff"
	case 'S':
		return "\\x00-\\x08\\x0e-\\x1f!-\U0010ffff"
	case 'W':
		return "\\x00-/:-@\\x5b-\\x5e`{-\U0010ffff"
	}
	return ""
}

// group translates what follows an opening parenthesis.
func (t *translator) group() error {
	t.depth++
	if t.depth > maxNesting {
		return errors.New("groups are nested too deeply")
	}
	switch {
	case !t.skip("?"):
		t.names = append(t.names, "")
		t.out.WriteByte('(')
	case t.skip("P<"):
		name, rest, ok := strings.Cut(t.rest, ">")
		if !ok || name == "" || slices.Contains(t.names, name) {
			return errors.New("a group's name is missing or used twice")
		}
		t.rest, t.names = rest, append(t.names, name)
		t.out.WriteByte('(')
	case t.skip("P="):
		t.depth--
		return t.reference(`(?:\%d)`)
	case t.skip("("):
		return t.reference("(?(%d)")
	case t.skip("#"):
		t.depth--
		_, t.rest, _ = strings.Cut(t.rest, ")")
	case strings.HasPrefix(t.rest, "<=") || strings.HasPrefix(t.rest, "<!") || t.rest != "" && strings.Contains(":=!>", t.rest[:1]):
		t.out.WriteString("(?")
	default:
		return t.inlineFlags()
	}
	return nil
}

func (t *translator) reference(format string) error {
	name, rest, closed := strings.Cut(t.rest, ")")
	n, ok := groupNumber(t.names, name)
	if !ok || !closed {
		return errors.New("it refers to a group that is not there")
	}
	t.rest = rest
	fmt.Fprintf(&t.out, format, n)
	return nil
}

func groupNumber(names []string, name string) (int, bool) {
	n, err := strconv.Atoi(name)
	if err != nil {
		n = slices.Index(names, name)
	}
	return n, name != "" && n >= 0 && n < len(names)
}

// inlineFlags reads (?i), which applies to the whole pattern wherever it stands, or the start of (?i:...).
func (t *translator) inlineFlags() error {
	after := strings.TrimLeft(t.rest, "aimsux-")
	letters := t.rest[:len(t.rest)-len(after)]
	t.rest = after
	if t.skip(":") {
		t.out.WriteString("(?" + strings.NewReplacer("a", "", "u", "").Replace(letters) + ":")
		return nil
	}
	flags, err := ParseFlags(strings.Split(letters, "")...)
	if err != nil || letters == "" || !t.skip(")") {
		return errors.New("unknown kind of group after (?")
	}
	t.depth--
	t.flags |= flags
	return nil
}
