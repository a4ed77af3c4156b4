package check

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var scriptPatterns = sync.OnceValue(func() (p struct{ prose, binding, global *regexp.Regexp }) {
	p.prose = regexp.MustCompile(`(?s)"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*`)
	p.binding = regexp.MustCompile(`(?m)^[ \t]*(?:__salt__[ \t]*=([^=\n].*)|def \w+\([^)]*\b__salt__\b)`)
	p.global = regexp.MustCompile(`\bglobal\b.*\b__salt__\b`)
	return p
})

// script is Python source in two forms, both with every offset unchanged.
type script struct {
	file string
	// code has no comments or long strings, and bare has no strings at all.
	code, bare string
	breaks     []int
}

func newScript(file, text string) *script {
	code, bare := []byte(text), []byte(text)
	for _, span := range scriptPatterns().prose.FindAllStringIndex(text, -1) {
		found := text[span[0]:span[1]]
		long := found[0] == '#' || strings.HasPrefix(found, `"""`) || strings.HasPrefix(found, `'''`)
		for i := span[0]; i < span[1]; i++ {
			bare[i] = ' '
			if long {
				code[i] = ' '
			}
		}
	}
	s := &script{file: file, code: string(code), bare: string(bare)}
	for i := range len(text) {
		if text[i] == '\n' {
			s.breaks = append(s.breaks, i)
		}
	}
	return s
}

func (s *script) place(offset int) Place {
	line, _ := slices.BinarySearch(s.breaks, offset)
	return Place{s.file, line + 1}
}

// tried reports whether the statement at an offset, which is so far indented, is directly inside a try or an except.
func (s *script) tried(offset, indent int) bool {
	for before := s.bare[:offset]; indent > 0 && before != ""; {
		start := strings.LastIndexByte(before[:len(before)-1], '\n') + 1
		line := before[start:]
		if code := strings.TrimLeft(line, " \t\n"); code != "" && len(line)-len(code) < indent {
			return strings.HasPrefix(code, "try") || strings.HasPrefix(code, "except")
		}
		before = before[:start]
	}
	return false
}

// function returns where the innermost function around an offset starts and ends. Outside any, that is the whole script.
func (s *script) function(offset int) (start, end int) {
	type header struct{ start, indent int }
	var open []header
	for at, depth := 0, 0; at < len(s.bare); {
		line, _, _ := strings.Cut(s.bare[at:], "\n")
		code := strings.TrimLeft(line, " \t")
		indent, begins := len(line)-len(code), depth == 0 && strings.TrimSpace(code) != ""
		for begins && len(open) > 0 && open[len(open)-1].indent >= indent {
			if at > offset {
				return open[len(open)-1].start, at
			}
			open = open[:len(open)-1]
		}
		if at <= offset && strings.HasPrefix(strings.TrimPrefix(code, "async "), "def ") {
			open = append(open, header{at, indent})
		}
		depth += strings.Count(line, "(") - strings.Count(line, ")")
		at += len(line) + 1
	}
	if len(open) == 0 {
		return 0, len(s.bare)
	}
	return open[len(open)-1].start, len(s.bare)
}

// binding is a part of a script in which __salt__ is not what the loader put there.
type binding struct {
	start, end int
	// holds is what it holds there, and is empty if that cannot be told.
	holds family
}

// bindings finds where a script gives __salt__ a value of its own, as a runner does to call execution functions.
func (s *script) bindings() (found []binding) {
	for _, m := range scriptPatterns().binding.FindAllStringSubmatchIndex(s.bare, -1) {
		var b binding
		b.start, b.end = s.function(m[0])
		switch {
		case scriptPatterns().global.MatchString(s.bare[b.start:b.end]): // the order of the calls decides
			b.start, b.end = 0, len(s.bare)
		case m[2] < 0:
		case strings.Contains(s.bare[m[2]:m[3]], "minion_mods("):
			b.holds = execution
		case strings.Contains(s.bare[m[2]:m[3]], "loader.runner("):
			b.holds = runner
		}
		found = append(found, b)
	}
	return found
}
