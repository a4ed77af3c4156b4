package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"", "", true}, {"*", "", true}, {"?", "", false}, {"a/*/z", "a/b/c/z", true}, {"web?", "webé", true}, {"web", "Web", false},
		{"*.db", "a.db.db", true}, {"[a-c]1", "b1", true}, {"[!a-c]", "b", false}, {"[]]", "]", true}, {"[!]]", "a", true},
		{"[a-]", "-", true}, {"a[", "a[", true}, {"[]", "[]", true}, {`a\*`, `a\b`, true},
		{strings.Repeat("*a", 50) + "b", strings.Repeat("a", 500), false},
	} {
		if Match(c.pattern, c.text) != c.want {
			t.Errorf("Match(%q, %q) is not %v", c.pattern, c.text, c.want)
		}
		if c.want && !strings.HasPrefix(c.text, Prefix(c.pattern)) {
			t.Errorf("%q does not begin with the prefix of %q", c.text, c.pattern)
		}
	}
}
