package pillar

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site returns a master's compiler for some options and files, given as path and text in turn. $ is their folder.
func site(t testing.TB, dir, options string, files ...string) *Compiler {
	t.Helper()
	files = append(files, "master", "root_dir: $\npillar_roots: {base: [$/p], qa: [$/qa]}\n"+options)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(files[i+1], "$", dir)), 0o644))
	}
	cfg, err := config.LoadMaster(dir)
	must(t, err)
	gpg, err := NewGPG(cfg.Files)
	must(t, err)
	c, err := New(&cfg.Common, func(_ context.Context, r Request, files fileserver.Source, sofar *value.Dict) *render.Renderer {
		return &render.Renderer{Files: files, Vars: map[string]any{"grains": r.Grains, "pillar": sofar}, Stages: map[string]render.Stage{"gpg": gpg.Stage}}
	}, nil, gpg, slog.New(slog.DiscardHandler))
	must(t, err)
	return c
}

func compiles(t *testing.T, c *Compiler, request Request, want string) *value.Dict {
	t.Helper()
	request.ID = "web1"
	pillar, err := c.Compile(t.Context(), request)
	must(t, err)
	if got := value.Show(pillar); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	return pillar
}

func TestMerging(t *testing.T) {
	for options, want := range map[string]string{
		"":                         "{'m': {'l': [2], 'a': 1}, 'q': 1}",
		"pillar_merge_lists: True": "{'m': {'l': [1, 2], 'a': 1}, 'q': 1}",
		"pillar_source_merging_strategy: overwrite": "{'m': {'l': [2]}, 'q': 1}",
		"pillar_source_merging_strategy: none":      "{'m': {'l': [2], 'a': 1}}",
		"pillarenv: qa":                             "{'q': 1}",
	} {
		compiles(t, site(t, t.TempDir(), options, "p/top.sls", "base: {'*': ['x.*']}", "p/x/a.sls", "m: {l: [1], a: 1}", "p/x/b/init.sls", "m: {l: [2]}",
			"qa/top.sls", "qa: {'*': [q]}", "qa/q.sls", "q: 1"), Request{}, want)
	}
}

func TestIncludes(t *testing.T) {
	files := []string{
		"p/top.sls", "base: {'*': [a.b]}",
		"p/a/b/init.sls", "{include: [.c, ..user: {defaults: {n: 1}, key: 'u:one'}, a/user: {defaults: {n: 2}, key: 'u:two'}], who: own}",
		"p/a/b/c.sls", "{include: [a.b], who: included, at: {{ slspath }} }", "p/a/user.sls", "id: {{ n }}",
	}
	compiles(t, site(t, t.TempDir(), "", files...), Request{}, "{'who': 'own', 'at': 'a/b', 'u': {'one': {'id': 1}, 'two': {'id': 2}}}")
	compiles(t, site(t, t.TempDir(), "pillar_includes_override_sls: True", files...), Request{},
		"{'who': 'included', 'at': 'a/b', 'u': {'one': {'id': 1}, 'two': {'id': 2}}}")
}

func TestErrorsKeepTheTemplateOnTheMaster(t *testing.T) {
	c := site(t, t.TempDir(), "", "p/top.sls", "base: {'*': [bad, gone, good], web1: [maybe, ignore_missing: True]}",
		"p/bad.sls", "\na: {{ hunter2 }}", "p/good.sls", "b: 1")
	compiles(t, c, Request{}, `{'b': 1, '_errors': ["Rendering SLS 'bad' failed at bad.sls:2; the master's log has the cause", `+
		`'There is no pillar SLS "gone" in the environment "base"']}`)
}

func TestGrainsCannotReachAnotherPillar(t *testing.T) {
	c := site(t, t.TempDir(), "", "p/top.sls", "base: {'*': ['hosts.{{ grains.id }}'], 'G@id:db1': [hosts.db1]}",
		"p/hosts/web1.sls", "role: {{ grains.role }}\nsize: {{ grains.size }}", "p/hosts/db1.sls", "password: x")
	pillar := compiles(t, c, Request{Grains: value.NewDict("id", "db1", "role", "a\ninclude: [hosts.db1]", "size", "12")},
		`{'role': 'a\ninclude: [hosts.db1]', 'size': 12}`)
	if value.Marks(pillar) != 0 {
		t.Error("the pillar keeps a mark")
	}
	if _, err := c.Compile(t.Context(), Request{ID: "web1", Pillarenv: "base: {'*': [hosts.db1]}\nx"}); err == nil {
		t.Error("YAML passes for the name of an environment")
	}
}

func TestFileTree(t *testing.T) {
	files := []string{
		"p/top.sls", "base: {'*': [a]}", "p/a.sls", "{d: {own: sls}, seen: {{ 'd' in pillar }} }",
		"t/nodegroups/webs/d/own", "group\n", "t/nodegroups/webs/d/k.pem", "key\n", "t/nodegroups/dbs/no", "x",
		"t/hosts/web1/d/own", "host\r\n", "t/hosts/web10/no", "x",
	}
	const options = "nodegroups: {webs: 'web*', dbs: 'db*'}\next_pillar: [file_tree: {root_dir: $/t, keep_newline: ['*.pem']}]\n"
	compiles(t, site(t, t.TempDir(), options, files...), Request{}, `{'d': {'own': 'host', 'k.pem': 'key\n'}, 'seen': False}`)
	compiles(t, site(t, t.TempDir(), options+"ext_pillar_first: True", files...), Request{}, `{'d': {'k.pem': 'key\n', 'own': 'sls'}, 'seen': True}`)
}

func TestARemoteThatWasNeverFetchedIsAnError(t *testing.T) {
	compiles(t, site(t, t.TempDir(), "ext_pillar: [git: ['main file://$/nowhere']]"), Request{},
		`{'_errors': ["The ext_pillar git failed; the master's log has the cause"]}`)
}

func TestARootThatHasGoneIsAnError(t *testing.T) {
	dir := t.TempDir()
	c := site(t, dir, "", "p/top.sls", "base: {'*': [a]}", "p/a.sls", "a: 1")
	compiles(t, c, Request{}, "{'a': 1}")
	must(t, os.RemoveAll(dir+"/p"))
	compiles(t, c, Request{}, `{'_errors': ['The pillar of the environment "base" cannot be read; the master\'s log has the cause']}`)
	must(t, c.ForgetMissing(t.Context()))
	compiles(t, c, Request{}, "{}")
}

func BenchmarkCompile(b *testing.B) {
	c := site(b, b.TempDir(), "", "p/top.sls", "base: {'*': [a]}", "p/a.sls", "{% for i in range(100) %}\nk{{ i }}: {id: {{ grains.id }} }{% endfor %}")
	for b.Loop() {
		_, err := c.Compile(b.Context(), Request{ID: "web1"})
		must(b, err)
	}
}
