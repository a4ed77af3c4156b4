package states_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestBinaryFilesAreNoTemplates(t *testing.T) {
	m := statetest.New(t)
	binaries := map[string]string{
		"invalid": "\xff\x00{{\xfe\x01",
		"valid":   "\xff{#\xfe#}\r\n",
		"nul":     "{{ 1 }}\x00\r\n",
		"utf16":   "\xff\xfea\x00\r\x00\n\x00",
		"late":    strings.Repeat("text\r\n", 1000) + "\x00\xff{{",
	}
	for name, data := range binaries {
		m.Write("srv/kit/"+name, data)
	}
	long := strings.Repeat("€", 1000) // one of them lies across the end of the part that is probed
	m.Write("srv/kit/note", long+"{{ 1 + 1 }}\n")
	m.Write("srv/kit/bom", "\uFEFF{{ 1 + 1 }}\n")
	m.Converge("file.recurse", "name: $WORK/out/kit, source: salt://kit, template: jinja")
	sameText(t, "the template", m.Read("out/kit/note"), long+"2\n")
	sameText(t, "the template", m.Read("out/kit/bom"), "\uFEFF2\n")
	for name, data := range binaries {
		sameText(t, name, m.Read("out/kit/"+name), data)
		m.Call("cp.get_template", "path: salt://kit/"+name+", dest: $WORK/out/got")
		sameText(t, name+" by cp.get_template", m.Read("out/got"), data)
	}
	m.Write("srv/mixed", long+"caf\xe9 {{ 1 }}")
	m.Fails("file.managed", "name: $WORK/out/mixed, source: salt://mixed, template: jinja", "not UTF-8")
}

func TestTemplateIsNotRenderedOverItself(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/self", "{{ 42 }}")
	if err := os.Symlink("self", m.Path("out/link")); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{
		"name: $WORK/out/self, source: $WORK/out/self",
		"name: $WORK/out/link, source: 'file://$WORK/out/self'",
		"name: $WORK/out/self, source: [$WORK/none, $WORK/out/link]",
	} {
		m.Fails("file.managed", args+", template: jinja", "its own template")
	}
	if got := m.Call("cp.get_template", "path: $WORK/out/self, dest: $WORK/out"); !strings.Contains(value.Str(got.Result), "its own template") {
		t.Errorf("cp.get_template gives %s", value.Show(got.Result))
	}
	m.Converge("file.managed", "name: $WORK/out/link, source: $WORK/out/self, template: jinja, follow_symlinks: false")
	sameText(t, "the template", m.Read("out/self"), "{{ 42 }}")
}

func TestMaxDepth(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/d/f", "")
	m.Write("out/d/a/f", "")
	m.Write("out/d/a/b/f", "")
	m.Converge("file.directory", "name: $WORK/out/d, mode: 700, file_mode: 600, recurse: [mode]")
	for depth, want := range []string{
		"d:0750 d/a:0700 d/a/b:0700 d/a/b/f:0600 d/a/f:0600 d/f:0640",
		"d:0750 d/a:0750 d/a/b:0700 d/a/b/f:0600 d/a/f:0640 d/f:0640",
	} {
		m.Converge("file.directory", fmt.Sprint("name: $WORK/out/d, mode: 750, file_mode: 640, recurse: [mode], max_depth: ", depth))
		sameText(t, "the folder", treeOf(t, m.Path("out"), true), want)
	}
	m.Fails("file.directory", "name: $WORK/out/d, clean: true, max_depth: 1", "only one of max_depth and clean")
}

func TestUseETag(t *testing.T) {
	var version, sent atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tag := fmt.Sprintf(`"%d"`, version.Load())
		if r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		sent.Add(1)
		w.Header().Set("ETag", tag)
		_, _ = io.WriteString(w, tag)
	}))
	defer server.Close()
	m := statetest.New(t)
	args := "name: $WORK/out/f, use_etag: true, source: " + server.URL
	check := func(content string, downloads int32) {
		t.Helper()
		if got := m.Read("out/f"); got != content || sent.Load() != downloads {
			t.Fatalf("the file has %s after %d downloads, want %s after %d", got, sent.Load(), content, downloads)
		}
	}
	m.Converge("file.managed", args)
	m.Call("cp.cache_file", "use_etag: true, path: "+server.URL)
	check(`"0"`, 1)
	version.Store(1)
	m.Converge("file.managed", args)
	check(`"1"`, 2)

	// A download without use_etag must not leave the old tag beside other content.
	version.Store(2)
	m.Call("cp.cache_file", "path: "+server.URL)
	version.Store(1)
	m.Unchanged("file.managed", args)
	check(`"1"`, 4)

	m.Unchanged("file.managed", args+", keep_source: false")
	check(`"1"`, 5)
	m.Fails("file.managed", args+", source_hash: "+strings.Repeat("a", 64), "source_hash asks for")
}

func TestEditsKeepSpelling(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/conf", "MaxClients 5\n#UseCache yes\n")
	m.Converge("file.keyvalue", "name: $WORK/out/conf, key_values: {maxclients: 9, usecache: never}, separator: ' ', uncomment: '#', key_ignore_case: true")
	sameText(t, "the file", m.Read("out/conf"), "MaxClients 9\nUseCache never\n")

	m.Write("out/block", "")
	m.Write("srv/a.sls", `
lines: {file.accumulated: [filename: $WORK/out/block, text: ["a\n", 1, "b\n"], require_in: [block]]}
block: {file.blockreplace: [name: $WORK/out/block, content: top, marker_start: '#<', marker_end: '#>', append_if_not_found: True]}`)
	m.Call("state.apply", "mods: a")
	sameText(t, "the block", m.Read("out/block"), "#<\ntop\na\n\n1\nb\n#>\n")
}

func TestStateSingleHandsArgumentsOn(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/a", "new")
	m.Write("out/b", "old")
	m.Call("state.single", "fun: file.copy, name: $WORK/out/b, source: $WORK/out/a, force: true")
	sameText(t, "the copy", m.Read("out/b"), "new")
	if got := m.Call("state.single", "fun: cmd.run, name: 'true', timeout: soon"); got.Code == 0 {
		t.Errorf("cmd.run was not given its timeout: %s", value.Show(got.Result))
	}
}

func TestSourcesOfTheTree(t *testing.T) {
	m := statetest.New(t, "file_roots: {base: [$WORK/srv], next: [$WORK/next]}")
	m.Write("srv/what?now", "caf\xe9\n")
	m.Write("out/odd", "tea\n")
	diff := m.Converge("file.managed", "name: $WORK/out/odd, source: 'salt://|what?now', keep_source: false").Changes.Str("diff")
	sameText(t, "the diff", diff, "--- \n+++ \n@@ -1 +1 @@\n-tea\n+café\n")
	cached := func() any { return m.Call("cp.is_cached", "path: 'salt://what?now'").Result }
	sameText(t, "the cached path", value.Str(cached()), "")
	m.Converge("file.managed", "name: $WORK/out/again, source: 'salt://what?now'")
	if data, err := os.ReadFile(value.Str(cached())); string(data) != "caf\xe9\n" {
		t.Errorf("the cache has %q (%v)", data, err)
	}

	m.Write("next/page", "from next")
	m.Write("local/port", "{% set port = 81 %}")
	m.Write("srv/site/page.sls", `{% from '$WORK/local/port' import port %}
page: {file.managed: [name: $WORK/out/{{ port }}, source: 'salt://page', __env__: next]}`)
	m.Write("srv/app.sls", "include: [/site/page]\napp: {test.nop: [require: [sls: /site/page]]}")
	if got := m.Call("state.apply", "mods: app"); got.Code != 0 {
		t.Fatal(value.Show(got.Result))
	}
	sameText(t, "the page", m.Read("out/81"), "from next")
	m.Call("state.low", "data: {state: file, fun: managed, name: $WORK/out/low, source: 'salt://page', __env__: next}")
	sameText(t, "the page", m.Read("out/low"), "from next")
}

func TestKeepSourceFalseDropsAnEarlierCopy(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/page", "text")
	m.Converge("file.managed", "name: $WORK/out/a, source: 'salt://page'")
	if m.Call("cp.is_cached", "path: 'salt://page'").Result == "" {
		t.Fatal("the source was not kept")
	}
	m.Converge("file.managed", "name: $WORK/out/b, source: 'salt://page', keep_source: false")
	if got := m.Call("cp.is_cached", "path: 'salt://page'").Result; got != "" {
		t.Errorf("the source is still in the cache, as %v", got)
	}
}
