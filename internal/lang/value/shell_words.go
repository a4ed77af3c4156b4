package value

import (
	"sort"
	"strings"
)

// shellWord is a word of a command line as its program is given it: without its quotes.
type shellWord struct {
	text any
	// expanded is set if a variable or a command's output becomes part of it, and fed if that command has event text.
	expanded, fed bool
}

// simpleCommand is a program and its arguments, without redirections.
type simpleCommand struct {
	words []shellWord
	// piped is set if event text may arrive on its standard input.
	piped bool
}

// splitter divides a command line into its simple commands, at any depth.
type splitter struct {
	line     *Text
	at       int
	commands []simpleCommand
}

// list reads commands up to and including a closing character, and reports whether any has event text.
func (s *splitter) list(closer byte) (hasEvent bool) {
	var current simpleCommand
	// flowing is set once event text may be in the output of the pipeline so far, and inPipe after a "|".
	var flowing, inPipe, redirected bool
	end := func() {
		if current.words != nil {
			s.commands = append(s.commands, current)
		}
		current = simpleCommand{piped: inPipe && flowing}
	}
	for text := s.line.S; s.at < len(text); {
		if strings.HasPrefix(text[s.at:], "\\\n") {
			s.at += 2
			continue
		}
		c := text[s.at]
		if c != closer && strings.IndexByte(wordEnds+"#", c) < 0 {
			w := s.word(closer)
			if w.fed || isRisky(w.text) {
				hasEvent, flowing = true, true
			}
			descriptor := s.at < len(text) && strings.IndexByte("<>", text[s.at]) >= 0 && strings.Trim(Str(w.text), "0123456789") == ""
			if !redirected && !descriptor {
				current.words = append(current.words, w)
			}
			redirected = false
			continue
		}
		s.at++
		switch {
		case c == closer:
			end()
			return hasEvent
		case c == '#':
			comment, _, _ := strings.Cut(text[s.at:], "\n")
			s.at += len(comment)
		case c == '<', c == '>':
			redirected = true
		case c == ' ', c == '\t', c == '&' && (redirected || strings.HasPrefix(text[s.at:], ">")):
		case c == '(':
			first := len(s.commands)
			if s.list(')') {
				hasEvent, flowing, current.piped = true, true, true
			}
			for i := first; inPipe && flowing && i < len(s.commands); i++ {
				s.commands[i].piped = true
			}
			redirected = false
		case c == '|' && !strings.HasPrefix(text[s.at:], "|"):
			inPipe = true
			end()
		case current.words != nil: // a line may break after a "|"
			if c == '|' {
				s.at++
			}
			// A group or a loop passes on the input and the output of each of its commands.
			if !strings.Contains(" { } while until for do done if then else fi ", " "+Str(current.words[0].text)+" ") && !s.closesGroup() {
				inPipe, flowing = false, false
			}
			end()
		}
	}
	end()
	return hasEvent
}

// wordEnds are the characters that end a word unless they are quoted.
const wordEnds = " \t\n;&|()<>"

func (s *splitter) closesGroup() bool {
	rest := strings.TrimLeft(s.line.S[s.at:min(s.at+80, len(s.line.S))], " \t\n")
	return strings.HasPrefix(rest, "}") || strings.HasPrefix(rest, "done") || strings.HasPrefix(rest, "fi ")
}

// word reads one word. Its event text has been through one reading, and is marked as quoted once less.
func (s *splitter) word(closer byte) (w shellWord) {
	var b Builder
	var quote byte
	text, start := s.line.S, s.at
	// skip keeps what has been read, and leaves out the character that is next.
	skip := func() {
		s.copyUnquoted(&b, start)
		s.at++
		start = s.at
	}
	for s.at < len(text) && (quote != 0 || text[s.at] != closer && strings.IndexByte(wordEnds, text[s.at]) < 0) {
		switch c, rest := text[s.at], text[s.at+1:]; {
		case c == quote:
			quote = 0
			skip()
		case quote == '\'':
			s.at++
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
			skip()
		case c == '\\' && strings.HasPrefix(rest, "\n"):
			skip()
			skip()
		case c == '\\' && rest != "" && (quote == 0 || strings.IndexByte("$`\"\\", rest[0]) >= 0):
			skip()
			s.at++
		case c == '`', c == '$' && strings.HasPrefix(rest, "("):
			inner := byte('`')
			skip()
			if c == '$' {
				inner = ')'
				skip()
			}
			b.WriteString("$_")
			w.expanded, w.fed = true, s.list(inner) || w.fed
			start = s.at
		default:
			w.expanded = w.expanded || c == '$'
			s.at++
		}
	}
	skip()
	s.at--
	w.text = b.Value()
	return w
}

// copyUnquoted writes the line from an offset up to the splitter's place. It joins the pieces of one marked stretch.
func (s *splitter) copyUnquoted(b *Builder, start int) {
	spans := s.line.Spans
	for i := sort.Search(len(spans), func(i int) bool { return spans[i].End > start }); i < len(spans) && spans[i].Start < s.at; i++ {
		from, to := max(spans[i].Start, start), min(spans[i].End, s.at)
		b.WriteString(s.line.S[start:from])
		if last := len(b.spans) - 1; last >= 0 && b.spans[last].End == b.Len() && spans[i].Start < start-1 {
			b.WriteString(s.line.S[from:to])
			b.spans[last].End = b.Len()
		} else if from < to {
			b.WriteSpan(s.line.S[from:to], Span{Mark: spans[i].Mark.readOnce()})
		}
		start = to
	}
	b.WriteString(s.line.S[start:s.at])
}
