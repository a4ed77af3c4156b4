// Package source holds what every reader of users' files shares: decoding, and errors that name a place.
package source

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Error is a fault at a place in a file.
type Error struct {
	File string
	Line int // 0 if unknown
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns a fault at a place.
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Err: fmt.Errorf(format, args...)}
}

// Place returns the innermost place that an error names.
func Place(err error) (file string, line int) {
	for at := new(Error); errors.As(err, &at); err = at.Err {
		file, line = at.File, at.Line
	}
	return file, line
}

// Decode returns a file's text. A byte order mark chooses UTF-8 or UTF-16 and is dropped, and CRLF becomes LF.
func Decode(data []byte) string {
	// The decoders replace what they cannot read, so there is no error.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// Suggest returns `; did you mean "x"?` for the candidate nearest to a misspelt name, or "" if none is near.
func Suggest(name string, candidates []string) string {
	best, limit := "", min(len(name)/3+1, 3)
	for _, candidate := range candidates {
		if len(name) > len(candidate)+limit {
			continue
		}
		d := levenshtein.ComputeDistance(strings.ToLower(name), candidate)
		if d < limit || d == limit && (best == "" || candidate < best) {
			best, limit = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
