package catalog

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	dottedName  = regexp.MustCompile(`\w+(?:\.\w+)+`)
	commentLine = regexp.MustCompile(`(?m)^\s*#.*`)
	aliasCall   = regexp.MustCompile(`\.Alias\("([\w.]+)"\)`)
	declaration = regexp.MustCompile(`(?m)^## (\w+\.\w+)\n\n(.*)`)
)

func TestEveryFunctionHasATest(t *testing.T) {
	tested, aliases := map[string]bool{}, map[string]bool{}
	repository := os.DirFS("../../..")
	err := fs.WalkDir(repository, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, ".txtar"):
			return nil
		}
		text, err := fs.ReadFile(repository, path)
		if strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, ".txtar") {
			maps.Copy(tested, namesIn(path, text))
			return err
		}
		for _, match := range aliasCall.FindAllSubmatch(text, -1) {
			aliases[string(match[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for file, page := range Pages() {
		if file != "options.md" && !declaration.MatchString(page) {
			t.Errorf("found no function in %s", file)
		}
		for _, name := range untested(page, tested, aliases) {
			t.Errorf("no test calls %s of %s; CONTRIBUTING.md says where to add one", name, file)
		}
	}
}

// namesIn returns the dotted names in a script, or in the strings of a Go file. Comments do not count.
func namesIn(path string, text []byte) map[string]bool {
	searched := string(text)
	if strings.HasSuffix(path, ".go") {
		searched = stringsOf(text)
	}
	names := map[string]bool{}
	for _, name := range dottedName.FindAllString(commentLine.ReplaceAllString(searched, ""), -1) {
		names[name] = true
	}
	return names
}

func stringsOf(source []byte) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	var all strings.Builder
	for {
		switch _, kind, literal := s.Scan(); kind {
		case token.EOF:
			return all.String()
		case token.STRING:
			text, _ := strconv.Unquote(literal)
			all.WriteString(text + "\n")
		}
	}
}

// untested returns the functions of a reference page that no test names. An alias has the description of its original,
// and a test of either counts for both.
func untested(page string, tested, aliases map[string]bool) (missing []string) {
	functions := declaration.FindAllStringSubmatch(page, -1)
	for _, f := range functions {
		name, description := f[1], f[2]
		covers := func(other []string) bool {
			return tested[other[1]] && other[2] == description && (aliases[name] || aliases[other[1]])
		}
		if !tested[name] && !slices.ContainsFunc(functions, covers) {
			missing = append(missing, name)
		}
	}
	return missing
}

func TestOnlyAWholeNameOutsideCommentsCounts(t *testing.T) {
	const page = "## a.get\n\nGet.\n\n## a.fetch\n\nGet.\n\n## a.set\n\nSet.\n"
	aliases := map[string]bool{"a.fetch": true}
	for _, c := range []struct{ path, text, want string }{
		{"a.txtar", "salt-call a.get\nsalt-call a.set", ""},
		{"a.txtar", "salt-call a.fetch", "a.set"},
		{"a.txtar", "a.get a.set_all data.set b.a.set\n# a.set", "a.set"},
		{"a_test.go", `call("x\na.get", a.set) // "a.set"`, "a.set"},
		{"a_test.go", "call(`a.set`)", "a.get a.fetch"},
	} {
		if got := strings.Join(untested(page, namesIn(c.path, []byte(c.text)), aliases), " "); got != c.want {
			t.Errorf("%q leaves %q untested, want %q", c.text, got, c.want)
		}
	}
}
