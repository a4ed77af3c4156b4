package render

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
)

type tree struct {
	fileserver.Source
	files map[string]string
}

func (t tree) Read(_ context.Context, env, path string) ([]byte, error) {
	if text, ok := t.files[path]; ok {
		return []byte(text), nil
	}
	return nil, &fileserver.NotFound{Env: env, Path: path}
}

// careless functions drop the marks of their argument.
type careless struct{}

func (careless) Has(name string) bool { return strings.HasPrefix(name, "text.") }

func (careless) Call(_ context.Context, name string, args fn.Args) (any, error) {
	if name == "text.fail" {
		return nil, fmt.Errorf("cannot use %q", value.Str(args.Positional[0]))
	}
	return strings.ToUpper(value.Str(args.Positional[0])), nil
}

func renderer(opts ...any) *Renderer {
	return &Renderer{
		Functions: careless{},
		Vars: map[string]any{
			"opts": value.NewDict(opts...), "grains": value.NewDict(),
			"event": value.Marked("a\nb: {{ 1 }}", value.Event), "secret": value.Marked("hunter2", value.Secret),
		},
		Files: tree{files: map[string]string{
			"lib/where":  "{% set here = [tpldir, tplfile, tpldot] %}",
			"lib/nested": "{% from './where' import here %}{% set there = here %}",
			"app/data":   "\ufeffa: 1\r\n",
		}},
	}
}

func show(ctx context.Context, r *Renderer, text any, vars map[string]any) string {
	data, err := r.Render(ctx, File{Name: "app/web/init.sls", Env: "base", Text: text, Vars: vars})
	if err != nil {
		return err.Error()
	}
	return value.Show(data)
}

func TestRender(t *testing.T) {
	r := renderer()
	for _, c := range [][2]string{
		{"#!yaml\na: '{{ 1 }}'", "{'a': '{{ 1 }}'}"},
		{"#!jinja | json\n[{{ 1 + 1 }}]", "[2]"},
		{"#!mako\n", `app/web/init.sls:1: Natron lacks the renderer "mako"`},
		{"{{ [tpldir, tplfile, tpldot, saltenv] }}", "['app/web', 'app/web/init.sls', 'app.web', 'base']"},
		{"{% from 'lib/where' import here %}{{ here + [tpldir] }}", "['lib', 'lib/where', 'lib', 'app/web']"},
		{"{% from 'lib/where' import here with context %}{{ here[0] }}", "'app/web'"},
		{"{% from 'lib/nested' import there %}{{ there[0] }}", "'lib'"},
		{"{% import 'lib/nested' as n %}{% from './where' import here %}{{ here[0] }}", "'lib'"},
		{"{% import_yaml '../data' as d %}{{ d }}", "{'a': 1}"},
		{"{% do grains.update(a=1) %}{{ grains }}", "{'a': 1}"},
		{"{{ grains }}", "{}"},
		{"{% for i in [1, 2] %}\nk{{ i }}: 1\n{% endfor %}\nk2: 2", "app/web/init.sls:4: the key 'k2' is repeated; it is first on line 2"},
		{"k: {{ salt.text.upper(event) }}", `{'k': 'A\nB: {{ 1 }}'}`},
		{"k: {{ salt['text.upper'](secret) }}", "{'k': '**********'}"},
		{"{{ salt['text.fail'](secret) }}", `app/web/init.sls:1: cannot use "**********"`},
		{"{% include secret %}", `app/web/init.sls:1: salt://********** is not in the environment "base"`},
		{"{{ ['text.a' in salt, salt['no.such'] is defined] }}", "[True, False]"},
		{"{{ [salt.get('text.upper')('a'), salt.get('no.such', 1), salt.get('text') is none] }}", "['A', 1, True]"},
	} {
		if got := show(t.Context(), r, c[0], nil); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
	if got := show(t.Context(), r, value.Concat("k: ", r.Vars["event"]), nil); got != `{'k': 'a\nb: {{ 1 }}'}` {
		t.Errorf("event text was read as a template: %s", got)
	}
}

func TestOptions(t *testing.T) {
	const text = "#!jinja\n  {% if 1 %}\nx{% endif %}"
	both := value.NewDict("trim_blocks", true, "lstrip_blocks", true)
	for _, c := range []struct {
		r               *Renderer
		sls, text, want string
	}{
		{renderer("jinja_env", both), "", text, `'\nx'`},
		{renderer("jinja_env", both), "app.web", text, `'\n  \nx'`},
		{renderer("jinja_sls_env", both), "app.web", text, `'\nx'`},
		{renderer("jinja_trim_blocks", true), "", text, `'\n  x'`},
		{renderer("allow_undefined", true), "", "a{{ nope }}{{ grains.nope }}b", "'ab'"},
		{renderer("jinja_env", value.NewDict("line_statement_prefix", "%")), "", text, "Natron lacks the option line_statement_prefix of jinja_env"},
	} {
		if got := show(t.Context(), c.r, c.text, map[string]any{"sls": c.sls}); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %s, want %s", value.Repr(c.r.Vars["opts"]), got, c.want)
		}
	}
}

func BenchmarkReaction(b *testing.B) {
	const text = `{% if data['act'] == 'pend' and data.id.startswith('web') %}
deploy:
  local.state.apply:
    - tgt: {{ data['id'] }}
    - args:
      - mods: web.{{ data.get('role', 'plain') | lower }}
      - pillar: {{ data | json }}
{% endif %}
`
	r := renderer()
	r.KeepTypes = true
	data := value.MarkAll(value.NewDict("act", "pend", "id", "web1", "role", "Front"), value.Event)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := r.Render(b.Context(), File{Name: "reactor/deploy.sls", Text: text, Vars: map[string]any{"data": data}}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestBlockAtTheEndOfAFile(t *testing.T) {
	for text, want := range map[string]string{
		"a: |\n  {{ 1 + 1 }}\n":    `{'a': '2\n'}`,
		"a: |\n  {{ 1 + 1 }}":      `{'a': '2'}`,
		"#!yaml\na: >\n  one\n  2": `{'a': 'one 2'}`,
		"a: |+\n  one\n  two":      `{'a': 'one\ntwo'}`,
	} {
		got, err := new(Renderer).Render(t.Context(), File{Name: "f", Text: text})
		if value.Repr(got) != want || err != nil {
			t.Errorf("%q gives %s (%v), want %s", text, value.Repr(got), err, want)
		}
	}
}

func TestBinarySecret(t *testing.T) {
	text := value.Concat("#!yaml\nk: !!binary |\n  ", value.Marked("/w\nD+\n", value.Secret), "\n")
	got, err := new(Renderer).Render(t.Context(), File{Name: "f", Text: text})
	d, _ := got.(*value.Dict)
	if err != nil || d.Str("k") != "\xff\x00\xfe" || value.Marks(d.Get("k")) != value.Secret {
		t.Errorf("got %s with the marks %v (%v)", value.Repr(got), value.Marks(got), err)
	}
	bad := value.Concat("#!yaml\nk: !!binary ", value.Marked("hunter2!", value.Secret))
	if got := show(t.Context(), renderer(), bad, nil); !strings.Contains(got, "must be base64") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
}

// The check of a kept import reads that import's files, which must not change where a relative name starts.
func TestARelativeImportAfterAnImportWasChecked(t *testing.T) {
	r := renderer()
	r.Files = tree{files: map[string]string{
		"one/map":    "{% if n == 1 %}{% import 'two/other' as other %}{% endif %}",
		"two/other":  "",
		"one/beside": "one", "two/beside": "two",
	}}
	for range 3 {
		for n, want := range []string{"'one'", "'two'"} {
			if got := show(t.Context(), r, "{% import 'one/map' as m %}{% include './beside' %}", map[string]any{"n": int64(n)}); got != want {
				t.Fatalf("with n = %d: got %s, want %s", n, got, want)
			}
		}
	}
}

func BenchmarkLongFile(b *testing.B) {
	for _, lines := range []int{8000, 80000} {
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			var text strings.Builder
			for i := range lines / 4 {
				fmt.Fprintf(&text, "/srv/file%d:\n  file.managed:\n    - user: root\n    - contents: line %[1]d\n", i)
			}
			for n := 0; b.Loop(); n++ { // a new text each time, which no cache has
				file := File{Name: "long.sls", Env: "base", Text: fmt.Sprintf("{%% set n = %d %%}%s", n, &text)}
				if _, err := renderer().Render(b.Context(), file); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestLocalImports(t *testing.T) {
	dir := filepath.ToSlash(t.TempDir())
	for name, text := range map[string]string{"outer": "{% include './inner' %}", "inner": "found"} {
		if err := os.WriteFile(dir+"/"+name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		allowed bool
		name    any
		want    string
	}{
		{true, dir + "/outer", "'found'"},
		{true, "/app/data", "{'a': 1}"},
		{true, dir, "not a regular file"},
		{true, value.Marked(dir+"/inner", value.Event), "is not in the environment"},
		{false, dir + "/inner", "is not in the environment"},
	} {
		r := renderer()
		r.LocalImports = c.allowed
		if got := show(t.Context(), r, "{% include name %}", map[string]any{"name": c.name}); !strings.Contains(got, c.want) {
			t.Errorf("%s, allowed %t: got %s, want %s", value.Str(c.name), c.allowed, got, c.want)
		}
	}
}
