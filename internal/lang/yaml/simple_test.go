package yaml

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	yamlv3 "gopkg.in/yaml.v3"
)

// outline writes what is read of a tree.
func outline(n *yamlv3.Node) string {
	if n.Kind == yamlv3.ScalarNode {
		if n.Value == "" && n.Style == 0 {
			return "nothing"
		}
		return fmt.Sprintf("%d:%d%q", n.Line, n.Style, n.Value)
	}
	var parts []string
	for _, item := range n.Content {
		parts = append(parts, outline(item))
	}
	return fmt.Sprintf("%d:%d%v", n.Line, n.Kind, parts)
}

// agrees reports whether a text is simple, and fails if the library then reads it otherwise.
func agrees(t *testing.T, text string) bool {
	t.Helper()
	got := simpleTree(text, nil)
	if got == nil {
		return false
	}
	want, err := (&parser{text: text}).tree()
	if want == nil {
		t.Fatalf("%q is read as %s, and the library gives nothing: %v", text, outline(got), err)
	}
	if outline(got) != outline(want) {
		t.Fatalf("%q is read as %s, and by the library as %s", text, outline(got), outline(want))
	}
	return true
}

const usualState = `# a comment
/etc/motd:
  file.managed:
    - source: salt://motd#1 # another
    - mode: '0644'
    - context: {name: "a b", ports: [80, -443], none: {}}
    - require:
      - pkg: base-files
        version:
      -
        - nested
include:
- .other
`

func TestSimpleTextIsReadAsByTheLibrary(t *testing.T) {
	if !agrees(t, usualState) {
		t.Fatal("a usual state file is left to the library")
	}
	words := []string{
		"a", "a", "b c", "k: ", "k: ", "k:", "- ", "- ", "-", "\n", "\n", "\n", "\n  ", "\n  ", "\n ", "\n    ", " ", ":", ": ", "#", " #",
		"[", "]", "{", "}", ",", ", ", "'", "\"", "'q'", "\"q\"", "?", "---", "...", ".", "1", "\\", "&", "*", "|", "%", "<<", "[a]", "{a: b}",
	}
	random, simple := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 150_000 {
		var text string
		for range 1 + random.IntN(10) {
			text += words[random.IntN(len(words))]
		}
		if at := random.IntN(len(usualState) - 3); i%8 == 0 {
			text = usualState[:at] + words[random.IntN(len(words))] + usualState[at+random.IntN(4):]
		}
		if agrees(t, text) {
			simple++
		}
	}
	if simple < 7000 {
		t.Errorf("only %d texts were compared", simple)
	}
}

func FuzzSimpleText(f *testing.F) {
	f.Add(usualState)
	f.Add(strings.Repeat("k", 1100) + ": v")
	f.Fuzz(func(t *testing.T, text string) { agrees(t, text) })
}
