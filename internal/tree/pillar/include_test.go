package pillar

import "testing"

func TestNamesAsPathsFromTheRoot(t *testing.T) {
	c := site(t, t.TempDir(), "", "p/top.sls", "base: {'*': [/sub/a]}", "p/sub/a.sls", "include: [/sub/b]", "p/sub/b.sls", "b: 1")
	compiles(t, c, Request{}, "{'b': 1}")
}
