package value

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// inert reports whether a shell reads s as ordinary characters wherever it stands.
func inert(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		letter := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
		return !letter && !strings.ContainsRune("_@%+=:,./-", r)
	})
}

// ShellWord returns s as one word of a POSIX shell.
func ShellWord(s string) string {
	if s != "" && inert(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'"'"'`) + "'"
}

// ShellQuote returns v as one shell word. Marked text stays marked, and becomes fit for a command line.
func ShellQuote(v any) any {
	mark := Marks(v) &^ Quoted
	if mark != 0 {
		mark |= quotedOnce
	}
	if line, ok := v.(*Text); ok && mark&Event != 0 && (reading{}).check(line) == nil {
		mark |= quotedTwice | quotedThrice
		for part, span := range line.Parts() {
			if span.Mark&(Event|quotedTwice) == Event && !inert(part) {
				mark &^= quotedThrice
			}
		}
	}
	return Marked(ShellWord(Str(v)), mark)
}

// CheckCommand refuses a command line in which event text could be read as shell syntax, by the shell that runs it or
// by one that it starts.
func CheckCommand(command any) error {
	t, ok := command.(*Text)
	if !ok {
		return nil
	}
	if runtime.GOOS == "windows" {
		return CheckWindowsCommand(t)
	}
	return reading{}.check(t)
}

// checkQuoting refuses event text that is not a quoted word. Nested is set if another shell has read the line before.
func checkQuoting(t *Text, nested bool) error {
	var scan shellScanner
	for part, span := range t.Parts() {
		if span.Mark&Event != 0 && !inert(part) {
			shown := Show(Marked(part[:min(len(part), 60)], span.Mark))
			if span.Mark&Quoted == 0 && nested {
				return fmt.Errorf("the event text %s would be read by a second shell; quote it and then the command that it is in, "+
					"as in sh -c {{ ('echo ' ~ x | quote) | quote }}", shown)
			}
			if span.Mark&Quoted == 0 {
				return fmt.Errorf("the event text %s would be read by a shell; write it with | quote", shown)
			}
			if !scan.bare() {
				return fmt.Errorf("the event text %s stands inside quotes, a comment or a here-document, where "+
					"| quote cannot protect it; make it a word of its own, or pass it in env", shown)
			}
		}
		scan.read(part)
	}
	return nil
}

// CheckWindowsCommand is CheckCommand for Windows, and stricter. No quoting is safe in both cmd.exe and PowerShell, and they act on %, @ and commas.
func CheckWindowsCommand(t *Text) error {
	for part, span := range t.Parts() {
		if span.Mark&Event != 0 && (!inert(part) || strings.ContainsAny(part, "%@,")) {
			return fmt.Errorf("the event text %s would be read by a shell, from which on Windows | quote cannot protect it; pass it in stdin",
				Show(Marked(part[:min(len(part), 60)], span.Mark)))
		}
	}
	return nil
}

// shellScanner follows a command line far enough to know whether a single quote would open a quoted string.
type shellScanner struct {
	// open holds the constructs that have begun and not ended: a quote, a backquote, "(" for "$(", "{" for "${", "#".
	open    []byte
	last    byte
	escaped bool
	// word holds the plain letters that were read last.
	word []byte
	// opaque is set once the rest cannot be followed: after a here-document, arithmetic or $'...', and after what
	// need not come in pairs inside double quotes, which is a case pattern's ")" and an apostrophe in "${...}".
	opaque bool
}

func (s *shellScanner) bare() bool {
	inside := s.innermost()
	return (inside == 0 || inside == '(') && !slices.Contains(s.open, '`') && !s.escaped && !s.opaque && s.last != '$'
}

func (s *shellScanner) innermost() byte {
	if len(s.open) == 0 {
		return 0
	}
	return s.open[len(s.open)-1]
}

func (s *shellScanner) read(text string) {
	closers := map[byte]byte{'\'': '\'', '"': '"', '`': '`', '(': ')', '{': '}', '#': '\n'}
	for i := range len(text) {
		c, inside := text[i], s.innermost()
		switch {
		case s.escaped:
			s.escaped, c = false, 'x'
		case inside != 0 && c == closers[inside]:
			s.open = s.open[:len(s.open)-1]
		case inside == '\'' || inside == '#':
		case c == '\\':
			s.escaped = true
		case c == '`', s.last == '$' && (c == '(' || c == '{'):
			s.open = append(s.open, c)
		case c == '$' && s.last == '$':
			c = 'x' // the process id, which opens nothing
		case inside == '"', inside == '{' && (c == '(' || c == '#'):
		case c == s.last && (c == '<' || c == '('), s.last == '$' && (c == '\'' || c == '['):
			s.opaque = true
		case inside == '(' && (c == ' ' || c == '\t') && string(s.word) == "case", inside == '{' && c == '\'':
			s.opaque = s.opaque || slices.Contains(s.open, '"')
			if c == '\'' {
				s.open = append(s.open, c)
			}
		case c == '\'', c == '"', c == '(', c == '#' && strings.IndexByte("\x00 \t\n;&|()", s.last) >= 0:
			s.open = append(s.open, c)
		}
		s.last, s.word = c, append(s.word, c)
		if c < 'a' || c > 'z' {
			s.word = s.word[:0]
		}
	}
}
