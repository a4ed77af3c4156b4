// Package statetest takes states through a dry run, a run and a second run, on a masterless minion in a temporary
// folder. It imports package states, so tests that use it are in package states_test.
package statetest

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
)

// Minion is where the states of one test run. Its methods replace $WORK in their text by Dir.
type Minion struct {
	// Dir holds etc (the configuration), srv (the state tree), pillar, and out, which is empty.
	Dir string
	Env *runtime.Env
	// Watched is what states find in Env.Watched.
	Watched bool
	t       testing.TB
}

// New returns a minion whose configuration has the given further lines.
func New(t testing.TB, options ...string) *Minion {
	t.Helper()
	m := &Minion{Dir: t.TempDir(), t: t}
	m.Write("etc/minion", "id: solo\nfile_client: local\nroot_dir: $WORK\nfile_roots: {base: [$WORK/srv]}\npillar_roots: {base: [$WORK/pillar]}\n")
	m.Write("etc/minion.d/test.conf", strings.Join(options, "\n"))
	m.must(os.Mkdir(m.Path("out"), 0o755))
	cfg, err := config.LoadMinion(m.Path("etc"))
	m.must(err)
	host, err := minion.NewHost(cfg, slog.New(slog.DiscardHandler))
	m.must(err)
	m.Env = host.Env("", "tester")
	return m
}

func (m *Minion) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *Minion) expand(text string) string { return strings.ReplaceAll(text, "$WORK", m.Dir) }

// Path returns the path of a file below Dir.
func (m *Minion) Path(name string) string { return filepath.Join(m.Dir, name) }

// Write makes a file below Dir, and its folders.
func (m *Minion) Write(name, text string) {
	m.t.Helper()
	m.must(os.MkdirAll(filepath.Dir(m.Path(name)), 0o755))
	m.must(os.WriteFile(m.Path(name), []byte(m.expand(text)), 0o644))
}

// Read returns the text of a file below Dir.
func (m *Minion) Read(name string) string {
	m.t.Helper()
	data, err := os.ReadFile(m.Path(name))
	m.must(err)
	return string(data)
}

// Args reads a YAML map, with or without its braces.
func (m *Minion) Args(text string) *value.Dict {
	m.t.Helper()
	if !strings.Contains(text, "\n") && !strings.HasPrefix(text, "{") {
		text = "{" + text + "}"
	}
	v, err := yaml.Parse("arguments", m.expand(text))
	m.must(err)
	args, ok := v.(*value.Dict)
	if !ok {
		m.t.Fatalf("the arguments %s are no map", text)
	}
	return args
}

// Call calls an execution function, such as state.apply, with keywords in YAML.
func (m *Minion) Call(function, args string) fn.Outcome {
	m.t.Helper()
	return fn.Conclude(m.Env.Call(m.t.Context(), function, fn.Args{Keywords: m.Args(args)}))
}

// Try makes one attempt at a state, as a dry run if test is set.
func (m *Minion) Try(function string, args *value.Dict, test bool) *requisite.Result {
	state, fun, _ := strings.Cut(function, ".")
	env := *m.Env
	env.Test = test
	env.Files = fileserver.Snapshot(env.Files)
	chunk := &sls.Chunk{Origin: sls.Origin{Env: "base"}, ID: value.Box{V: args.Get("name")}, State: state, Fun: fun, Args: args}
	return states.Apply(m.t.Context(), &states.Env{Env: &env, Chunk: chunk, Watched: m.Watched})
}

// Apply applies a state once, with arguments in YAML.
func (m *Minion) Apply(function, args string) *requisite.Result {
	m.t.Helper()
	return m.Try(function, m.Args(args), false)
}

func (m *Minion) expect(pass, function, args string, test bool, status requisite.Status, changes bool) *requisite.Result {
	m.t.Helper()
	r := m.Try(function, m.Args(args), test)
	// A dry run may be unable to say what will change.
	if r.Status != status && (status != requisite.Succeeded || r.Status != requisite.Skipped) || r.Changed() != changes && status != requisite.WouldChange {
		m.t.Fatalf("%s %s: %s %s with the changes %s, want %s and changes %t\n%s",
			function, args, pass, r.Status, value.Show(r.Changes), status, changes, value.Show(r.Comment.V))
	}
	if warnings := r.Extra.Get("warnings"); warnings != nil {
		m.t.Fatalf("%s %s: %s warns: %s", function, args, pass, value.Show(warnings))
	}
	return r
}

// Converge checks that a dry run predicts a change and touches nothing below Dir, that a run then makes one, and that
// neither a second run nor a second dry run finds any. It returns the result of the first run.
func (m *Minion) Converge(function, args string) *requisite.Result {
	m.t.Helper()
	before := m.listing()
	m.expect("the dry run", function, args, true, requisite.WouldChange, true)
	if after := m.listing(); after != before {
		m.t.Fatalf("%s %s: the dry run changed\n%s\ninto\n%s", function, args, before, after)
	}
	result := m.expect("the run", function, args, false, requisite.Succeeded, true)
	m.Unchanged(function, args)
	return result
}

// Unchanged checks that neither a dry run nor a run finds anything to do.
func (m *Minion) Unchanged(function, args string) {
	m.t.Helper()
	m.expect("a dry run with nothing to do", function, args, true, requisite.Succeeded, false)
	m.expect("a run with nothing to do", function, args, false, requisite.Succeeded, false)
}

// Fails checks that a run fails with a comment that holds the given text.
func (m *Minion) Fails(function, args, text string) *requisite.Result {
	m.t.Helper()
	r := m.Apply(function, args)
	if !r.Failed() || !strings.Contains(value.Str(r.Comment.V), m.expand(text)) {
		m.t.Fatalf("%s %s: %s with the comment %s, want a failure with %q", function, args, r.Status, value.Show(r.Comment.V), text)
	}
	return r
}

// listing describes every file below Dir, but for Natron's own in var.
func (m *Minion) listing() string {
	var b strings.Builder
	m.must(filepath.WalkDir(m.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == m.Dir {
			return err
		} else if path == m.Path("var") {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil {
			fmt.Fprintln(&b, path, info.Mode(), info.Size(), info.ModTime())
		}
		return err
	}))
	return b.String()
}
