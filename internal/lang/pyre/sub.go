package pyre

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const maxResult = 1 << 30

// Piece is a part of a replacement: literal text, or a group's number if that is not negative.
type Piece struct {
	Text  string
	Group int
}

// Template parses a replacement, in which \1, \g<1> and \g<name> stand for groups.
func (re *Regexp) Template(template string) ([]Piece, error) {
	var pieces []Piece
	for {
		literal, rest, escaped := strings.Cut(template, `\`)
		if literal != "" {
			pieces = append(pieces, Piece{literal, -1})
		}
		if !escaped {
			return pieces, nil
		}
		piece, size, err := re.escapedPiece(rest)
		if err != nil {
			return nil, fmt.Errorf("bad replacement: %w", err)
		}
		pieces, template = append(pieces, piece), rest[size:]
	}
}

// escapedPiece reads what follows a backslash, and says how many bytes that took.
func (re *Regexp) escapedPiece(s string) (Piece, int, error) {
	if s == "" {
		return Piece{}, 0, errors.New("it ends in a backslash")
	}
	leading := func(set string, most int) int { return min(len(s)-len(strings.TrimLeft(s, set)), most) }
	var name string
	var size int
	switch octal, control := leading(digits[:8], 3), strings.IndexByte(`abfnrtv\`, s[0]); {
	case s[0] == '0' || octal == 3:
		code, err := strconv.ParseUint(s[:octal], 8, 8)
		return Piece{string(rune(code)), -1}, octal, err
	case control >= 0:
		return Piece{"\a\b\f\n\r\t\v\\"[control : control+1], -1}, 1, nil
	case leading(digits, 2) > 0:
		size = leading(digits, 2)
		name = s[:size]
	case strings.HasPrefix(s, "g<") && strings.Contains(s, ">"):
		size = strings.IndexByte(s, '>') + 1
		name = s[2 : size-1]
	case isLetter(s[0]):
		return Piece{}, 0, fmt.Errorf(`unknown escape \%c`, s[0])
	default:
		return Piece{`\`, -1}, 0, nil
	}
	group, ok := groupNumber(re.names, name)
	if !ok {
		return Piece{}, 0, errors.New("it refers to a group that is not there")
	}
	return Piece{Group: group}, size, nil
}

// Expand returns a replacement with the match's groups filled in.
func (m *Match) Expand(template string) (string, error) {
	pieces, err := m.re.Template(template)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	err = m.expand(&b, pieces)
	return b.String(), err
}

func (m *Match) expand(b *strings.Builder, pieces []Piece) error {
	for _, piece := range pieces {
		if piece.Group >= 0 {
			piece.Text = m.Group(piece.Group)
		}
		if b.Len()+len(piece.Text) > maxResult {
			return errors.New("the result of the replacement is larger than 1 GiB")
		}
		b.WriteString(piece.Text)
	}
	return nil
}

// Sub replaces the first count matches, or all if count is 0. It returns the result and the number replaced.
func (re *Regexp) Sub(template, text string, count int) (string, int, error) {
	pieces, err := re.Template(template)
	if err != nil {
		return "", 0, err
	}
	matches, err := re.FindAll(text, count)
	if err != nil {
		return "", 0, err
	}
	var b strings.Builder
	at := 0
	for _, m := range matches {
		start, end := m.Span(0)
		b.WriteString(text[at:start])
		if err := m.expand(&b, pieces); err != nil {
			return "", 0, err
		}
		at = end
	}
	return b.String() + text[at:], len(matches), nil
}
