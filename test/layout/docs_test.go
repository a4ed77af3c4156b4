package layout

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

// section returns the text below a heading of docs/architecture.md.
func section(t *testing.T, heading string) string {
	page, err := os.ReadFile(path.Join(root, "docs/architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, text, found := strings.Cut(string(page), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("docs/architecture.md has no section %q", heading)
	}
	text, _, _ = strings.Cut(text, "\n## ")
	return text
}

func TestArchitectureListsFoldersInImportOrder(t *testing.T) {
	rows := regexp.MustCompile("(?m)^\\| (`[^|]*) \\|").FindAllStringSubmatch(section(t, "Packages"), -1)
	if len(rows) != len(layers) {
		t.Fatalf("the table of packages has %d rows, and there are %d layers", len(rows), len(layers))
	}
	for i, folders := range layers {
		for folder := range folders {
			if !strings.Contains(rows[i][1], "`"+folder+"`") {
				t.Errorf("row %d of the table of packages names %s, and lacks %s", i+1, rows[i][1], folder)
			}
		}
	}
}

func TestArchitectureNamesRealFiles(t *testing.T) {
	// A file, and in parentheses the functions of it that are meant.
	mention := regexp.MustCompile("`([\\w/]+\\.go)`(?: \\(([^)]*)\\))?")
	for _, heading := range []string{"Packages", "Services, doors and callers", "One event's path through the code"} {
		mentions := mention.FindAllStringSubmatch(section(t, heading), -1)
		if len(mentions) == 0 {
			t.Errorf("%q names no file", heading)
		}
		for _, m := range mentions {
			source, err := os.ReadFile(path.Join(root, m[1]))
			if err != nil {
				t.Errorf("%q: %v", heading, err)
				continue
			}
			for _, name := range regexp.MustCompile(`\w+`).FindAllString(m[2], -1) {
				if !regexp.MustCompile(`(?m)^func (\([^)]*\) )?` + name + `\b`).Match(source) {
					t.Errorf("%q: %s has no function %s", heading, m[1], name)
				}
			}
		}
	}
}
