package system

import (
	"errors"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

type (
	// Line is text with no line break, nor any other control character but a tab.
	Line string
	// Operand is a Line that no program takes for an option.
	Operand string
	// Word is an Operand with no white space.
	Word string
	// Path is a Line that is an absolute path.
	Path string
	// Words is a list of words, which may also be written as one text with commas.
	Words []Word
)

func checkLine(s string) error {
	if strings.ContainsFunc(s, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return errors.New("want one line with no control character")
	}
	return nil
}

func checkOperand(s string) error {
	if strings.HasPrefix(strings.TrimSpace(s), "-") {
		return errors.New("want a name that does not begin with -")
	}
	return checkLine(s)
}

func checkWord(s string) error {
	if strings.ContainsFunc(s, unicode.IsSpace) {
		return errors.New("want one word")
	}
	return checkOperand(s)
}

func checkPath(s string) error {
	if s != "" && !filepath.IsAbs(s) {
		return errors.New("want an absolute path")
	}
	return checkLine(s)
}

func setText[S ~string](into *S, e value.Entry, check func(string) error) error {
	var text fn.Text
	if err := text.SetArg(e); err != nil {
		return err
	}
	*into = S(text.String())
	return check(text.String())
}

// SetArg takes one line.
func (l *Line) SetArg(e value.Entry) error { return setText(l, e, checkLine) }

// SetArg takes one line that does not begin with a dash.
func (o *Operand) SetArg(e value.Entry) error { return setText(o, e, checkOperand) }

// SetArg takes one word that does not begin with a dash.
func (w *Word) SetArg(e value.Entry) error { return setText(w, e, checkWord) }

// SetArg takes an absolute path.
func (p *Path) SetArg(e value.Entry) error { return setText(p, e, checkPath) }

// SetArg takes a list, or text with commas.
func (w *Words) SetArg(e value.Entry) error {
	var names fn.Names
	if err := names.SetArg(e); err != nil {
		return err
	}
	*w = Words{}
	for _, name := range names {
		if err := checkWord(name); err != nil {
			return err
		}
		*w = append(*w, Word(name))
	}
	return nil
}

// Strings converts a list of words.
func Strings[S ~string](words []S) []string {
	converted := make([]string, len(words))
	for i, word := range words {
		converted[i] = string(word)
	}
	return converted
}

// Join joins words.
func Join[S ~string](words []S, separator string) string {
	return strings.Join(Strings(words), separator)
}
