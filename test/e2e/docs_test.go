package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// block is an example in a page. One that stands within a line has no language.
type block struct {
	language, text string
	line           int
	fenced         bool
}

func blocksOf(path string) ([]block, error) {
	page, err := os.ReadFile(path)
	var blocks []block
	for _, at := range regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```|`([^`]+)`").FindAllSubmatchIndex(page, -1) {
		b := block{line: 1 + strings.Count(string(page[:at[0]]), "\n"), fenced: at[2] >= 0}
		if b.fenced {
			b.language, b.text = string(page[at[2]:at[3]]), string(page[at[4]:at[5]])
		} else {
			b.text = strings.ReplaceAll(string(page[at[6]:at[7]]), "\n", " ")
		}
		blocks = append(blocks, b)
	}
	return blocks, err
}

// commands returns the lines that a reader would type.
func (b block) commands() (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", "")) {
		line, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		// Within a sentence, one of Salt's names may stand for Salt's own command.
		if prompted || b.language == "sh" || !b.fenced && strings.HasPrefix(line, "natron ") && line != "natron ..." {
			lines = append(lines, line)
		}
	}
	return lines
}

// callsIn returns the arguments of each call of Natron in a line of shell.
func callsIn(line string) (calls [][]string, err error) {
	line = regexp.MustCompile(`(^|\s)#.*`).ReplaceAllString(line, "")
	line = regexp.MustCompile(`[<$]\(([^()]*)\)`).ReplaceAllString(line, " ; $1 ; ")
	words, err := shellquote.Split(line)
	for len(words) > 0 {
		end := slices.IndexFunc(append(words, ";"), func(word string) bool {
			return slices.Contains([]string{"|", "||", "&", "&&", ";", "<"}, word) || strings.HasPrefix(word, ">")
		})
		call := words[:end]
		for len(call) > 0 && (call[0] == "sudo" || strings.Contains(call[0], "=")) {
			call = call[1:]
		}
		if len(call) > 0 && call[0] == "natron" {
			calls = append(calls, call[1:])
		} else if len(call) > 0 && cmdtest.SaltNames[call[0]] != "" {
			calls = append(calls, append([]string{cmdtest.SaltNames[call[0]]}, call[1:]...))
		}
		words = words[min(end+1, len(words)):]
	}
	return calls, err
}

// checkCall refuses commands and flags that do not exist. A whole call must also have the right arguments.
func checkCall(args []string, whole bool) (*cobra.Command, error) {
	command, args, err := cmdtest.Tree().Find(args)
	if err != nil {
		return nil, err
	}
	command.InitDefaultHelpFlag()
	err = command.ParseFlags(args)
	if !whole && err != nil && !strings.HasPrefix(err.Error(), "unknown") {
		err = nil // a sentence may leave a value out, or put a name in its place
	}
	switch args = command.Flags().Args(); {
	case err != nil, command.Flags().Changed("help"), command.Flags().Changed("version"):
	case command.HasSubCommands() && len(args) > 0 && args[0] != "...":
		err = fmt.Errorf("%s has no command %s", command.CommandPath(), args[0])
	case whole:
		err = command.ValidateArgs(args)
	}
	return command, err
}

func (b block) check() (err error) {
	if b.language == "jinja" || b.language == "yaml" || b.language == "sls" {
		if _, err = jinja.Compile("the example", b.text); err == nil && !strings.Contains(b.text, "{{") && !strings.Contains(b.text, "{%") {
			_, err = yaml.Parse("the example", b.text)
		}
		return err
	}
	for _, line := range b.commands() {
		calls, unsplit := callsIn(line)
		if unsplit != nil && (strings.HasPrefix(line, "natron ") || strings.HasPrefix(line, "salt")) && b.fenced {
			err = errors.Join(err, fmt.Errorf("%s: %w", line, unsplit))
		}
		for _, call := range calls {
			if _, wrong := checkCall(call, b.fenced); wrong != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", line, wrong))
			}
		}
	}
	return err
}

func pages(t *testing.T) []string {
	manual, _ := filepath.Glob("../../docs/*.md")
	top, _ := filepath.Glob("../../*.md")
	if len(manual) == 0 || len(top) == 0 {
		t.Fatal("there are no pages")
	}
	return append(manual, top...)
}

func TestExamplesParseAndNameRealCommands(t *testing.T) {
	for _, page := range pages(t) {
		blocks, err := blocksOf(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, b := range blocks {
			if err := b.check(); err != nil {
				t.Errorf("%s:%d: %v", page, b.line, err)
			}
		}
	}
}

// anchorsOf returns the fragments that lead to a page's headings.
func anchorsOf(page string) (anchors []string) {
	text, _ := os.ReadFile(page) // what is no page has none
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(text), -1) {
		anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.Contains(anchorsOf(target), link[2]) {
				t.Errorf("%s: %s leads nowhere", page, link[0][1:])
			}
		}
	}
}

func TestWrongExamplesAreFound(t *testing.T) {
	for _, b := range []block{
		{language: "sh", text: "natron evnet send a/b", fenced: true},
		{language: "sh", text: "echo 1 | sudo natron event sned - # a note", fenced: true},
		{language: "sh", text: "natron demo now", fenced: true},
		{language: "console", text: "$ salt-key --acept web1\nDone.", fenced: true},
		{language: "yaml", text: "a: [1", fenced: true},
		{language: "jinja", text: "{% if a %}", fenced: true},
		{text: "natron orch list --state"},
	} {
		if b.check() == nil {
			t.Errorf("%q passed", b.text)
		}
	}
}

func TestEveryHelpHasAnExample(t *testing.T) {
	for queue := []*cobra.Command{cmdtest.Tree()}; len(queue) > 0; queue = queue[1:] {
		command, shown := queue[0], queue[0].Hidden
		queue = append(queue, command.Commands()...)
		for _, line := range (block{language: "sh", text: command.Example}).commands() {
			calls, err := callsIn(line)
			for _, call := range calls {
				called, wrong := checkCall(call, true)
				err, shown = cmp.Or(err, wrong), shown || called != nil && strings.HasPrefix(called.CommandPath(), command.CommandPath())
			}
			if err != nil {
				t.Errorf("%s --help: %s: %v", command.CommandPath(), line, err)
			}
		}
		if !shown {
			t.Errorf("%s --help has no example of that command", command.CommandPath())
		}
	}
}

// fencedBlocks returns a page's examples, with their paths moved into the script's folder.
func fencedBlocks(ts *testscript.TestScript, page string) []block {
	blocks, err := blocksOf("../../docs/" + page + ".md")
	ts.Check(err)
	for i, b := range blocks {
		text := strings.ReplaceAll(b.text, "/etc/salt/", "/etc/")
		blocks[i].text = regexp.MustCompile(`/(etc|srv|usr/local)/`).ReplaceAllString(text, ts.Getenv("WORK")+"$0")
	}
	return slices.DeleteFunc(blocks, func(b block) bool { return !b.fenced })
}

func example(ts *testscript.TestScript, _ bool, args []string) {
	found := slices.DeleteFunc(fencedBlocks(ts, args[0]), func(b block) bool { return !strings.Contains(b.text, args[1]) })
	if len(found) != 1 {
		ts.Fatalf("%d examples hold that text", len(found))
	}
	ts.Check(write(ts.MkAbs(args[2]), found[0].text))
}

func typed(ts *testscript.TestScript, wantFailure bool, args []string) {
	var lines []string
	for _, b := range fencedBlocks(ts, args[0]) {
		lines = append(lines, slices.DeleteFunc(b.commands(), func(line string) bool { return !strings.Contains(line, args[1]) })...)
	}
	if len(lines) == 0 {
		ts.Fatalf("no command holds that text")
	}
	if err := ts.Exec("sh", "-exc", strings.Join(lines, "\n")); (err != nil) != wantFailure {
		ts.Fatalf("the commands ended with: %v", err)
	}
}
