// Package glob matches text against Python's fnmatch patterns, in which * and ? also match a slash.
package glob

import (
	"strings"
	"unicode/utf8"
)

// Prefix returns the literal text with which every match of the pattern begins.
func Prefix(pattern string) string {
	if i := strings.IndexAny(pattern, "*?["); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

// IsLiteral reports whether the pattern has no wildcard.
func IsLiteral(pattern string) bool { return Prefix(pattern) == pattern }

// Match reports whether all of text matches the pattern. Case matters. It takes at most len(pattern)*len(text) steps.
func Match(pattern, text string) bool {
	var afterStar, resume string
	starred := false
	for text != "" {
		if rest, ok := strings.CutPrefix(pattern, "*"); ok {
			if rest == "" {
				return true
			}
			pattern, afterStar, resume, starred = rest, rest, text, true
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		if rest, ok := matchOne(pattern, r); ok {
			pattern, text = rest, text[size:]
			continue
		}
		if !starred {
			return false
		}
		_, size = utf8.DecodeRuneInString(resume)
		resume = resume[size:]
		pattern, text = afterStar, resume
	}
	return strings.Trim(pattern, "*") == ""
}

// matchOne matches a character against the pattern's first element and returns the rest of the pattern.
func matchOne(pattern string, r rune) (string, bool) {
	first, size := utf8.DecodeRuneInString(pattern)
	if first == '[' {
		body, negated := strings.CutPrefix(pattern[1:], "!")
		// A bracket that comes first is a member, and a class that is never closed is literal text.
		if end := strings.IndexByte(body[min(1, len(body)):], ']'); end >= 0 {
			return body[end+2:], inClass([]rune(body[:end+1]), r) != negated
		}
	}
	return pattern[size:], size > 0 && (first == '?' || first == r)
}

func inClass(class []rune, r rune) bool {
	for i := 0; i < len(class); i++ {
		low, high := class[i], class[i]
		if i+2 < len(class) && class[i+1] == '-' {
			high = class[i+2]
			i += 2
		}
		if low <= r && r <= high {
			return true
		}
	}
	return false
}

// IsFilePattern reports whether a path or a salt:// URL may stand for several files. The "?" of "?saltenv=" is no wildcard.
func IsFilePattern(file string) bool {
	file, _, _ = strings.Cut(file, "?saltenv=")
	return !IsLiteral(file)
}
