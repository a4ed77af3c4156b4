package system

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
)

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }

// span splits a text after its leading characters of a class.
func span(s string, class func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(s, class)
	return s[:len(s)-len(rest)], rest
}

func compareNumbers(a, b string) int {
	a = strings.TrimLeft(a, "0")
	b = strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// splitVersion splits epoch:version-release.
func splitVersion(s string) (epoch, version, release string) {
	if before, after, ok := strings.Cut(s, ":"); ok {
		epoch, s = before, after
	}
	if i := strings.LastIndexByte(s, '-'); i >= 0 {
		return epoch, s[:i], s[i+1:]
	}
	return epoch, s, ""
}

// CompareDebian orders versions as dpkg does.
func CompareDebian(a, b string) int {
	ae, av, ar := splitVersion(a)
	be, bv, br := splitVersion(b)
	return cmp.Or(compareNumbers(ae, be), compareDebianPart(av, bv), compareDebianPart(ar, br))
}

func compareDebianPart(a, b string) int {
	weight := func(s string, i int) int {
		switch {
		case i >= len(s):
			return 0
		case s[i] == '~':
			return -1
		case isLetter(rune(s[i])):
			return int(s[i])
		}
		return int(s[i]) + 256
	}
	notDigit := func(r rune) bool { return !isDigit(r) }
	for a != "" || b != "" {
		var x, y string
		x, a = span(a, notDigit)
		y, b = span(b, notDigit)
		for i := range max(len(x), len(y)) {
			if c := cmp.Compare(weight(x, i), weight(y, i)); c != 0 {
				return c
			}
		}
		x, a = span(a, isDigit)
		y, b = span(b, isDigit)
		if c := compareNumbers(x, y); c != 0 {
			return c
		}
	}
	return 0
}

// CompareRPM orders versions as rpm does. Releases count only if both have one.
func CompareRPM(a, b string) int {
	ae, av, ar := splitVersion(a)
	be, bv, br := splitVersion(b)
	if ar == "" || br == "" {
		ar, br = "", ""
	}
	return cmp.Or(compareNumbers(ae, be), compareRPMPart(av, bv), compareRPMPart(ar, br))
}

func compareRPMPart(a, b string) int {
	// The kinds of segment, in rising order.
	const tilde, end, caret, letters, digits = 0, 1, 2, 3, 4
	next := func(s string) (kind int, segment, rest string) {
		_, s = span(s, func(r rune) bool { return !isDigit(r) && !isLetter(r) && r != '~' && r != '^' })
		switch {
		case s == "":
			return end, "", ""
		case s[0] == '~':
			return tilde, "", s[1:]
		case s[0] == '^':
			return caret, "", s[1:]
		case isDigit(rune(s[0])):
			segment, rest = span(s, isDigit)
			return digits, segment, rest
		}
		segment, rest = span(s, isLetter)
		return letters, segment, rest
	}
	for a != "" || b != "" {
		aKind, x, aRest := next(a)
		bKind, y, bRest := next(b)
		order := cmp.Compare(x, y)
		if aKind == digits {
			order = compareNumbers(x, y)
		}
		if c := cmp.Or(cmp.Compare(aKind, bKind), order); c != 0 {
			return c
		}
		a, b = aRest, bRest
	}
	return 0
}

// satisfies reports whether a version meets conditions such as "1.2*" or ">=1.2,<2". A condition with no epoch is
// compared with the version less its epoch, unless epochs are strict.
func satisfies(version, conditions string, strictEpoch bool, compare func(a, b string) int) bool {
	return !slices.ContainsFunc(strings.Split(conditions, ","), func(condition string) bool {
		operator, want := span(strings.TrimSpace(condition), func(r rune) bool { return strings.ContainsRune("<>=!", r) })
		want, have := strings.TrimSpace(want), version
		if want == "" {
			return false
		}
		if _, rest, ok := strings.Cut(have, ":"); ok && !strictEpoch && !strings.Contains(want, ":") {
			have = rest
		}
		order := compare(have, want)
		if glob.Match(want, have) {
			order = 0
		}
		switch {
		case operator == "!=":
			return order == 0
		case order == 0:
			return operator != "" && !strings.Contains(operator, "=")
		case order < 0:
			return !strings.Contains(operator, "<")
		}
		return !strings.Contains(operator, ">")
	})
}
