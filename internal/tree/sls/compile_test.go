package sls

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
)

// tree maps "environment/path" to a file's text.
type tree map[string]string

func (files tree) renderer(t *testing.T) *render.Renderer {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return &render.Renderer{
		Files: fileserver.Roots{Order: []string{"base", "dev"}, Dirs: map[string][]string{"base": {dir + "/base"}, "dev": {dir + "/dev"}}},
		Vars: map[string]any{"event": value.MarkAll(value.NewDict(
			"word", "include", "glob", "*", "names", value.NewList(value.NewDict("x", value.NewList(value.NewDict("onlyif", "reboot")))),
		), value.Event)},
	}
}

func TestChunksAndTheirOrder(t *testing.T) {
	for _, c := range []struct {
		name, mods, want string
		files            tree
	}{
		{"a file hides a folder", "a", "file", tree{"base/a.sls": "file: test.nop", "base/a/init.sls": "folder: test.nop"}},
		{"a glob", "p.*", "one two", tree{"base/p/b/init.sls": "two: test.nop", "base/p/a.sls": "one: test.nop", "base/q.sls": "no: test.nop"}},
		{"includes come first, and once", "a,c", "c b a", tree{
			"base/a.sls": "a: test.nop\ninclude: [b, c]", "base/b.sls": "include: [a, c]\nb: test.nop", "base/c.sls": "c: test.nop",
		}},
		{"relative includes", "w", "top low w", tree{
			"base/w/init.sls": "include: [.d.low]\nw: test.nop", "base/w/d/low.sls": "include: [...top, ..]\nlow: test.nop", "base/top.sls": "top: test.nop",
		}},
		{"another environment's includes are its own", "a", "dev-c", tree{
			"base/a.sls": "include: [dev: b]", "dev/b.sls": "include: [c]", "dev/c.sls": "{{ saltenv }}-c: test.nop", "base/c.sls": "no: test.nop",
		}},
		{"order", "a", "first one tie-a tie-b plain minus last", tree{"base/a.sls": `
last: {test.nop: [order: last]}
minus: {test.nop: [order: -1]}
plain: test.nop
tie-b: {test.nop: [order: 5]}
tie-a: {test.nop: [order: 5]}
one: {test.nop: [order: 1]}
first: {test.nop: [order: first]}`}},
		{"names keep their order", "a", "z y", tree{"base/a.sls": "x: {test.nop: [names: [z, y, z]]}"}},
		{"an extended name replaces names", "a", "new", tree{
			"base/a.sls": "include: [b]\nextend: {x: {test: [name: new]}}", "base/b.sls": "x: {test.nop: [names: [p, q]]}",
		}},
		{"an extension may add a module, which runs last", "a", "x y added", tree{
			"base/a.sls": "x: test.nop\ny: test.nop\nextend: {x: {cmd.run: [name: added]}}",
		}},
		{"exclude, and with a file its extensions", "a", "kept", tree{
			"base/a.sls":   "include: [b.c]\nexclude: [sls: b.*, id: gone, file: /nowhere]\ngone: test.nop\nkept: test.nop",
			"base/b/c.sls": "c: test.nop\nextend: {kept: {test: [name: other]}}",
		}},
		{"variables", "p.q.r", "p.q.r|p/q|p.q|p:q|p_q|p/q|p/q/r.sls", tree{
			"base/p/q/r.sls": "{{ sls }}|{{ slspath }}|{{ slsdotpath }}|{{ slscolonpath }}|{{ sls_path }}|{{ tpldir }}|{{ tplfile }}: test.nop",
		}},
		{"variables at the top", "a", "x||.", tree{"base/a.sls": "x|{{ slspath }}|{{ tpldir }}: test.nop"}},
		{"event text is no keyword", "a", "include", tree{"base/a.sls": "{{ event.word }}: test.nop"}},
		{"a file as Windows saves it", "a", "é", tree{"base/a.sls": "\ufeffinclude:\r\n  - b\r\n", "base/b.sls": "é:\r\n  test.nop"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			chunks, err := Compile(t.Context(), c.files.renderer(t), Request{Env: "base", Mods: strings.Split(c.mods, ",")})
			var names []string
			for _, chunk := range chunks {
				names = append(names, value.Str(chunk.Name()))
			}
			if got := strings.Join(names, " "); err != nil || got != c.want {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestHighAndLowData(t *testing.T) {
	high, err := Render(t.Context(), tree{
		"base/a.sls": `
include: [b]
exclude: [id: gone]
extend: {/etc/b: {file.managed: [mode: 600, require: [a]]}}
a: {cmd.run: [require_in: [test: gone]], test: [nop]}`,
		"base/b.sls": "b: {file.touch: [name: /etc/b, mode: 644, order: 7, require: [c]]}\ngone: test.nop",
	}.renderer(t), Request{Env: "base", Mods: []string{"a"}})
	if err != nil {
		t.Fatal(err)
	}
	want := `{'b': {'file': [{'name': '/etc/b'}, {'mode': 644}, {'order': 7}, {'require': ['c']}, 'touch'], '__sls__': 'b', '__env__': 'base'}, ` +
		`'gone': {'test': ['nop', {'order': 10000}], '__sls__': 'b', '__env__': 'base'}, ` +
		`'a': {'test': ['nop', {'order': 10001}], 'cmd': [{'require_in': [{'test': 'gone'}]}, 'run', {'order': 10002}], '__sls__': 'a', '__env__': 'base'}, ` +
		`'__extend__': [{'/etc/b': {'file': [{'mode': 600}, {'require': ['a']}, 'managed'], '__sls__': 'a', '__env__': 'base'}}], ` +
		`'__exclude__': [{'id': 'gone'}]}`
	chunks, err := high.Chunks()
	if got := value.Repr(high.Dict()); got != want || err != nil || len(chunks) != 3 {
		t.Fatalf("got %d chunks, %v and\n%s\nwant\n%s", len(chunks), err, got, want)
	}
	want = `{'state': 'file', 'name': '/etc/b', '__sls__': 'b', '__env__': 'base', '__id__': 'b', 'mode': 600, 'order': 7, 'require': ['c', 'a'], 'fun': 'managed'}`
	if got := value.Repr(chunks[0].Dict()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if left := chunks[2].Args.Get("require_in"); value.Truth(left) {
		t.Errorf("a requisite of an excluded state is left: %s", value.Repr(left))
	}
}

func TestEveryFaultIsNamedWithItsPlace(t *testing.T) {
	for text, want := range map[string][]string{
		"x: test.nop\ninclude: [b, nowhere, ...up, qa: b, 7]\ny: [1]\nz:\n  test.nop:": {
			`a.sls:2: there is no SLS "nowhere"`, "a.sls:2: include has '...up'", "no such environment", "a.sls:2: include has 7",
			"a.sls:3: the id 'y'", "a.sls:5: test.nop has a colon", "a.sls:1: the id 'x' is also declared at b.sls:1",
		},
		"extend:\n  q: {test: [a: 1]}\nm: {test: [name: a]}\nn: {test.nop: [names: 3]}": {
			"a.sls:2: 'q' cannot be extended", "a.sls:3: the id 'm' names the module test and no function", "a.sls:4: names is 3",
		},
		"include: b\nexclude: [3]\nextend: [x]":           {"a.sls:2: exclude has 3", "a.sls:3: extend must hold", "a.sls:1: include must hold"},
		"include: ['{{ event.glob }}']":                   {`there is no SLS "*"`},
		"x:\n  test.nop:\n    - names: {{ event.names }}": {"come from an event"},
		"x: {test.nop: [], test.fail: []}":                {"uses the module test twice"},
		"- x":                                             {"must render to a map"},
	} {
		_, err := Compile(t.Context(), tree{"base/a.sls": text, "base/b.sls": "x: test.nop"}.renderer(t), Request{Env: "base", Mods: []string{"a"}})
		if err == nil || len(Faults(err)) != len(want) {
			t.Errorf("%q: got %v, want %d faults", text, err, len(want))
			continue
		}
		for i, fault := range Faults(err) {
			if !strings.Contains(fault.Error(), want[i]) {
				t.Errorf("%q: got %q, want %q", text, fault, want[i])
			}
		}
	}
}
