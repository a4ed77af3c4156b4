// Package pyre is Python's re: its syntax, flags and group numbering, with a limit on the time that a match may take.
//
// Offsets are in bytes. Errors quote neither the pattern nor the text, since either may be secret.
package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
	"github.com/dlclark/regexp2/syntax"
)

// Flags change how a pattern is read. They have Python's numbers.
type Flags int

// The flags.
const (
	IgnoreCase Flags = 2
	Multiline  Flags = 8
	DotAll     Flags = 16
	Unicode    Flags = 32
	Verbose    Flags = 64
	ASCII      Flags = 256
)

// TimeLimit is how long one use of a regular expression may take.
const TimeLimit = 5 * time.Second

const maxCached = 512

// ErrTimeout says that matching took too long.
var ErrTimeout = fmt.Errorf("the regular expression took more than %v", TimeLimit)

// ParseFlags combines flags given by name (MULTILINE, M or re.M, in any case) or by number.
func ParseFlags(names ...string) (Flags, error) {
	var flags Flags
	for _, name := range names {
		switch strings.TrimPrefix(strings.ToUpper(name), "RE.") {
		case "I", "IGNORECASE":
			flags |= IgnoreCase
		case "M", "MULTILINE":
			flags |= Multiline
		case "S", "DOTALL":
			flags |= DotAll
		case "U", "UNICODE":
			flags |= Unicode
		case "X", "VERBOSE":
			flags |= Verbose
		case "A", "ASCII":
			flags |= ASCII
		default:
			n, err := strconv.Atoi(name)
			if err != nil || Flags(n)&^(IgnoreCase|Multiline|DotAll|Unicode|Verbose|ASCII) != 0 {
				return 0, fmt.Errorf("%q is not a regular expression flag", name)
			}
			flags |= Flags(n)
		}
	}
	return flags, nil
}

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	names           []string // by group number
	search          *regexp2.Regexp
	anchored, whole func() (*regexp2.Regexp, error)
}

type cacheKey struct {
	pattern string
	flags   Flags
}

var cache struct {
	sync.Mutex
	compiled map[cacheKey]*Regexp
}

// Compile parses a pattern. Recent results are cached.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	cache.Lock()
	re := cache.compiled[cacheKey{pattern, flags}]
	cache.Unlock()
	if re != nil {
		return re, nil
	}
	t := translator{rest: pattern, flags: flags, names: []string{""}}
	if err := t.translate(); err != nil {
		return nil, fmt.Errorf("bad regular expression: %w", err)
	}
	expr, all := t.out.String(), t.flags
	search, err := compile(expr, all)
	if err != nil {
		return nil, err
	}
	anchoredUpTo := func(end string) func() (*regexp2.Regexp, error) {
		return sync.OnceValues(func() (*regexp2.Regexp, error) { return compile(`\A(?:`+expr+`)`+end, all) })
	}
	re = &Regexp{names: t.names, search: search, anchored: anchoredUpTo(""), whole: anchoredUpTo(`\z`)}
	cache.Lock()
	defer cache.Unlock()
	if cache.compiled == nil || len(cache.compiled) >= maxCached {
		cache.compiled = map[cacheKey]*Regexp{}
	}
	cache.compiled[cacheKey{pattern, flags}] = re
	return re, nil
}

func compile(expr string, flags Flags) (*regexp2.Regexp, error) {
	var options regexp2.RegexOptions
	if flags&IgnoreCase != 0 {
		options |= regexp2.IgnoreCase
	}
	if flags&Multiline != 0 {
		options |= regexp2.Multiline
	}
	if flags&DotAll != 0 {
		options |= regexp2.Singleline
	}
	re, err := regexp2.Compile(expr, options)
	if bad := new(syntax.Error); errors.As(err, &bad) {
		return nil, fmt.Errorf("bad regular expression: %s", strings.ReplaceAll(string(bad.Code), "%v", "?"))
	} else if err != nil {
		return nil, errors.New("bad regular expression")
	}
	re.MatchTimeout = TimeLimit
	return re, nil
}

// Groups returns the number of groups, not counting the whole match.
func (re *Regexp) Groups() int { return len(re.names) - 1 }

// Names returns each group's name by its number, "" for one that has none. The caller does not change them.
func (re *Regexp) Names() []string { return re.names }

// Match is one place where a pattern matched.
type Match struct {
	re      *Regexp
	text    string
	offsets []int
}

// Span returns where a group starts and ends, or -1, -1 if it took no part. Group 0 is the whole match.
func (m *Match) Span(group int) (start, end int) { return m.offsets[2*group], m.offsets[2*group+1] }

// Group returns a group's text, or "" if it took no part.
func (m *Match) Group(group int) string {
	if start, end := m.Span(group); start >= 0 {
		return m.text[start:end]
	}
	return ""
}

// Match returns the match at the start of text, or nil.
func (re *Regexp) Match(text string) (*Match, error) {
	anchored, err := re.anchored()
	if err != nil {
		return nil, err
	}
	return first(re.find(anchored, text, 1))
}

// MatchesWhole reports whether all of text is a match.
func (re *Regexp) MatchesWhole(text string) (bool, error) {
	whole, err := re.whole()
	if err != nil {
		return false, err
	}
	match, err := first(re.find(whole, text, 1))
	return match != nil, err
}

// Search returns the first match anywhere in text, or nil.
func (re *Regexp) Search(text string) (*Match, error) { return first(re.find(re.search, text, 1)) }

// FindAll returns the first count matches that do not overlap, or all of them if count is 0.
func (re *Regexp) FindAll(text string, count int) ([]*Match, error) {
	return re.find(re.search, text, count)
}

func first(matches []*Match, err error) (*Match, error) {
	if len(matches) == 0 {
		return nil, err
	}
	return matches[0], nil
}

func (re *Regexp) find(engine *regexp2.Regexp, text string, count int) ([]*Match, error) {
	var matches []*Match
	var byteAt []int // by character; nil where they are the same
	began := time.Now()
	found, err := engine.FindStringMatch(text)
	if found != nil && utf8.RuneCountInString(text) != len(text) {
		for i := range text {
			byteAt = append(byteAt, i)
		}
		byteAt = append(byteAt, len(text))
	}
	for ; found != nil && err == nil; found, err = engine.FindNextMatch(found) {
		m := &Match{re, text, slices.Repeat([]int{-1}, 2*len(re.names))}
		for i := range re.names {
			if g := found.GroupByNumber(i); g != nil && len(g.Captures) > 0 {
				start, end := g.Index, g.Index+g.Length
				if byteAt != nil {
					start, end = byteAt[start], byteAt[end]
				}
				m.offsets[2*i], m.offsets[2*i+1] = start, end
			}
		}
		matches = append(matches, m)
		if len(matches) == count {
			break
		}
		if time.Since(began) > TimeLimit {
			return nil, ErrTimeout
		}
	}
	if err != nil {
		return nil, ErrTimeout // the engine's only error, which quotes the text
	}
	return matches, nil
}

// Escape returns a pattern that matches exactly s.
func Escape(s string) string {
	var b strings.Builder
	for i := range len(s) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", s[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(s[i])
	}
	return b.String()
}
