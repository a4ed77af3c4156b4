package reactor_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/cmd/cmdtest"
)

// TestGuide follows the guides to rules and to testing from top to bottom. It writes each block that begins with a file's name, and runs each
// console block.
func TestGuide(t *testing.T) {
	guide := string(must(os.ReadFile("../docs/rules.md"))) + string(must(os.ReadFile("../docs/testing.md")))
	f := newFolder(t)
	t.Chdir(string(f))
	places := strings.NewReplacer("# /etc/salt/", "etc/", "# /srv/salt/", "srv/", "# ", "")
	commands := 0
	for _, block := range regexp.MustCompile("(?ms)^```\\w+\n(.*?)\n(.*?)^```").FindAllStringSubmatch(guide, -1) {
		first, rest := block[1], block[2]
		if strings.HasPrefix(first, "# ") {
			f.write(places.Replace(first), rest)
			continue
		}
		line, ok := strings.CutPrefix(first, "$ ")
		if !ok {
			t.Fatalf("the block that begins with %q is neither a file nor a command", first)
		}
		var out strings.Builder
		if code := cmdtest.Main(t.Context(), append(must(shellquote.Split(line)), "-c", "etc"), nil, &out, &out); code != 0 || out.String() != rest {
			t.Errorf("%s: exit code %d and\n%s\nwant\n%s", line, code, &out, rest)
		}
		commands++
	}
	if commands == 0 {
		t.Error("the guide has no command")
	}
}
