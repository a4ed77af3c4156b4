package check

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// A line of a case that is to have findings ends in a comment such as "# error: text; ignored: text". Each text is
// part of a message. Findings about a whole file are listed in the archive's comment, as "FILE level: text".
var expectation = regexp.MustCompile(`(error|warning|ignored|unjudged): ([^;]+)`)

func TestSites(t *testing.T) {
	cases, _ := filepath.Glob("testdata/*.txtar")
	if len(cases) == 0 {
		t.Fatal("there are no cases")
	}
	forms := map[string]func(string) string{
		"clean": func(text string) string { return text },
		"windows": func(text string) string {
			return "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
		},
	}
	for _, name := range cases {
		for form, saved := range forms {
			t.Run(filepath.Base(name)+"/"+form, func(t *testing.T) { trySite(t, name, saved) })
		}
	}
}

func trySite(t *testing.T, name string, saved func(string) string) {
	archive, err := txtar.ParseFile(name)
	if err != nil {
		t.Fatal(err)
	}
	dir, want := t.TempDir(), map[string][]string{}
	for line := range strings.Lines(string(archive.Comment)) {
		file, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		place := filepath.Join(dir, file)
		want[place] = append(want[place], rest)
	}
	for _, file := range archive.Files {
		path := filepath.Join(dir, file.Name)
		lines := strings.Split(strings.ReplaceAll(string(file.Data), "$DIR", dir), "\n")
		for i, line := range lines {
			if code, comment, ok := strings.Cut(line, "  # "); ok && expectation.MatchString(comment) {
				lines[i], want[fmt.Sprint(path, ":", i+1)] = code, expectation.FindAllString(comment, -1)
			}
		}
		write(t, path, saved(strings.Join(lines, "\n")))
	}
	request := Request{FileRoots: []string{dir}}
	if _, err := os.Stat(filepath.Join(dir, "etc")); err == nil {
		request = Request{ConfigDir: filepath.Join(dir, "etc")}
	}
	before := listing(t, dir)
	for _, f := range run(t, request).Findings {
		place := f.Place.String()
		i := slices.IndexFunc(want[place], func(expected string) bool {
			level, text, _ := strings.Cut(expected, ": ")
			return level == string(f.Level) && strings.Contains(f.Message, text)
		})
		if i < 0 || strings.Contains(f.Message, "hunter2") {
			t.Errorf("unexpected: %s: %s: %s", place, f.Level, f.Message)
		} else {
			want[place] = slices.Delete(want[place], i, i+1)
		}
	}
	for place, missing := range want {
		if len(missing) > 0 {
			t.Errorf("missing: %s: %q", place, missing)
		}
	}
	if after := listing(t, dir); !slices.Equal(before, after) {
		t.Errorf("the files were %v, and are %v", before, after)
	}
}

func run(t *testing.T, request Request) *Report {
	t.Helper()
	report, err := Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func listing(t *testing.T, dir string) (paths []string) {
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestLinks(t *testing.T) {
	root, formula := t.TempDir(), t.TempDir()
	write(t, filepath.Join(formula, "init.sls"), "a: {lvm.pv_present: [force: True]}")
	for name, target := range map[string]string{"formula": formula, "loop": ".", "nowhere": "gone"} {
		if err := os.Symlink(target, filepath.Join(root, name)); err != nil {
			t.Fatal(err)
		}
	}
	for kinds, roots := range map[string][]string{"link state ": {root}, "state ": {root, formula}} {
		got := ""
		for _, f := range run(t, Request{FileRoots: roots}).Findings {
			got += f.Kind + " "
		}
		if got != kinds {
			t.Errorf("with %d roots the findings are %q, want %q", len(roots), got, kinds)
		}
	}
}

func TestExamplesLackNothing(t *testing.T) {
	if report := run(t, Request{FileRoots: []string{"../../../examples"}}); report.Count(Error)+report.Count(Ignored) > 0 || report.Files < 5 {
		t.Error(report.Text())
	}
}

func FuzzOutline(f *testing.F) {
	f.Add("{% macro a() %}\n- - {{ b }}: |\n  {% endmacro %}x:\n  y.z: [{% if c %}\n{% raw %}{{")
	f.Add("{%}{#}{{}}-\n: \n&\n'")
	f.Fuzz(func(t *testing.T, text string) {
		root, _ := outline(text)
		root.walk(func(n *node) {
			if n.line < 0 {
				t.Errorf("a node is on line %d", n.line)
			}
		})
	})
}

func TestOddFilesAreNotPassedInSilence(t *testing.T) {
	for text, level := range map[string]Level{"{# a #}\ra:\r  lvm.pv_present: []\r": Error, "a: b\x00\n": Unjudged, "a:\n  pkg.group_info: []\n": Error} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "a.sls"), text)
		if report := run(t, Request{FileRoots: []string{dir}}); report.Count(level) != 1 {
			t.Errorf("%q: %s", text, report.Text())
		}
	}
}
