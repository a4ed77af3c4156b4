package guards

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
)

type fixedPillar struct{ pillar.Merging }

func (fixedPillar) Compile(context.Context, pillar.Request) (*value.Dict, error) {
	return value.NewDict("role", "web", "password", value.Marked("hunter22", value.Secret)), nil
}

// inspectIn judges a call for a Linux minion. The files are named by their environment and path.
func inspectIn(t *testing.T, files map[string]string, written, event string) error {
	t.Helper()
	dir := t.TempDir()
	roots := fileserver.Roots{Order: []string{"base", "dev"}, Dirs: map[string][]string{}}
	for _, env := range roots.Order {
		roots.Dirs[env] = []string{filepath.Join(dir, env)}
		if err := os.Mkdir(roots.Dirs[env][0], 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run, ok := readRun(callOf(t, written, event))
	if !ok {
		t.Fatalf("%s is not read as a state run", written)
	}
	in := &Inspector{Term: t.Context(), Pillars: fixedPillar{pillar.Merging{Strategy: "smart"}}}
	return in.inspect(roots, run, "web1", value.NewDict("id", "web1", "kernel", "Linux"))
}

func TestFreeTextInPillarIsJudgedByTheStatesThatGetIt(t *testing.T) {
	const free, two, changes, calls = `closed: back at 5 # it's "true"`, "a; b", "changes the YAML", "calls a function"
	const write, template = "/a:\n  file.managed:\n    - contents: ", "/a: {file.managed: [{template: jinja}, {source: 'salt://"
	for _, c := range []struct{ sls, event, refusal string }{
		{write + "{{ pillar.text | json }}", free, ""},
		{write + "{{ pillar.text | json }}", "Tromsø\n\t{{ 1 }}\\", ""},
		{write + "{{ pillar.text | yaml_dquote }}", free, ""},
		{write + "{{ salt['pillar.get']('text', '') | tojson }}\n    - user: {{ salt.grains.get('id') }}", free, ""},
		{write + "{{ pillar.text }}", "two words", ""},
		{write + "{{ pillar.text | json }}\n    - mode: {{ pillar.text[:3] }}", "644 a", ""},
		{write + "|\n        {{ pillar.text | indent(8) }}\n", "a: b\nc", ""},
		{"/a: {file.managed: [{contents_pillar: text}]}", free, ""},
		{write + "{{ pillar.text }}", free, changes},
		{write + "{{ pillar.text }}", "a # b", changes},
		{write + "{{ pillar.text }}", "[a, b]", changes},
		{write + "{{ pillar.text }}", "a\n    - user: root", changes},
		{write + "'{{ pillar.text }}'", "a'\nb: {cmd.run: []}\n#", changes},
		{write + "{{ pillar.text | json }}", "a\u2028b", "line break"},
		{write + "{{ pillar.text | json }}", "__slot__:salt:test.echo(a)", calls},
		{"a:\n  cmd.run:\n    - name: echo {{ pillar.text }}", two, "shell"},
		{"a:\n  cmd.run:\n    - name: {{ pillar.text | json }}", two, "shell"},
		{"a:\n  cmd.run:\n    - name: echo {{ pillar.text | quote }}", two, ""},
		{"a:\n  cmd.run:\n    - name: echo {{ pillar.text | quote }}", "a #; b", changes},
		{"include: [shell]", two, "shell"},
		{"{% if pillar.role == 'web' and grains.id == 'web1' %}include: [shell]{% endif %}", two, "shell"},
		{"include: [quiet]\nextend: {a: {cmd.run: [{name: {{ pillar.text | json }} }]}}", two, "shell"},
		{"a: {cmd.run: [{ {{ pillar.text[:5] }}: root}]}", "runas a", "event"},
		{"{% do salt['cmd.run']('id') %}", two, "the function cmd.run"},
		{"{% if 'a.b' in salt %}include: [shell]{% endif %}", two, "the function a.b"},
		{"{% if opts is mapping %}include: [shell]{% endif %}", two, "opts"},
		{"{% if 'sh' | which %}include: [shell]{% endif %}", two, "which"},
		{"#!py\ndef run(): pass", two, "renderer"},
		{"a: {module.run: [{state.apply: [shell]}]}", two, calls},
		{"a: {cmd.run: [{name: '__slot__:salt:pillar.get(text)'}]}", two, calls},
		{"a: {test.nop: [{onlyif: [{fun: slsutil.renderer, path: 'salt://runs.j2'}]}]}", two, calls},
		{"a: {cmd.script: [{source: 'salt://prints.j2'}, {template: jinja}]}", two, "renders a template"},
		{"/a: {file.append: [{source: 'salt://runs.j2'}]}", two, "renders a template"},
		{template + "prints.j2'}, {context: {n: 1}}]}", free, ""},
		{template + "runs.j2'}]}", two, "the function cmd.run"},
		{template + "prints.j2'}, {contents_pillar: text}]}", two, "not one salt:// source"},
		{"/a: {file.managed: [{source: 'salt://runs.j2'}, {use: [/b]}]}", two, "through use"},
		{"", two, "no states"},
	} {
		err := inspectIn(t, map[string]string{
			"base/app.sls": c.sls, "base/shell.sls": "echo {{ pillar.text }}: cmd.run", "base/quiet.sls": "a: {cmd.run: [{name: id}]}",
			"base/prints.j2": "{{ n }} {{ name }} {{ pillar.text }}", "base/runs.j2": "{{ salt['cmd.run']('echo ' ~ pillar.text) }}",
		}, "[state.apply, [app], {pillar: {text: EVENT}}]", c.event)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s\nwith %q: got %v, want %q", c.sls, c.event, err, c.refusal)
		}
	}
}

func TestARunWithoutSaltenvIsJudgedInEveryEnvironment(t *testing.T) {
	files := map[string]string{"base/app.sls": "a: test.nop", "dev/app.sls": "echo {{ pillar.text }}: cmd.run"}
	for keywords, allowed := range map[string]bool{"saltenv: base": true, "saltenv: dev": false, "test: false": false} {
		if err := inspectIn(t, files, "[state.sls, [app], {pillar: {text: EVENT}, "+keywords+"}]", "a; b"); (err == nil) != allowed {
			t.Errorf("%s: got %v", keywords, err)
		}
	}
}

func TestARefusalShowsNoSecret(t *testing.T) {
	files := map[string]string{"base/app.sls": "a:\n  cmd.run:\n    - name: login {{ pillar.password }} {{ pillar.text }}"}
	for _, event := range []string{"a; b", "a: b"} {
		if err := inspectIn(t, files, "[state.sls, [app], {pillar: {text: EVENT}}]", event); err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%q: got %v", event, err)
		}
	}
}

func TestOnlyNamedSLSFilesWithFreeTextAreRendered(t *testing.T) {
	for _, c := range []struct {
		call, event string
		wanted      bool
	}{
		{"[state.apply, [], {mods: app, pillar: {a: EVENT}, queue: true}]", "a b", true},
		{"[state.apply, [app], {pillar: {a: EVENT}}]", "web1", false},
		{"[state.apply, [], {pillar: {a: EVENT}}]", "a b", false},
		{"[state.apply, [app], {pillar: EVENT}]", "a: b", false},
		{"[state.apply, [app], {pillar: {a: EVENT}, localconfig: /a}]", "a b", false},
		{"[state.top, [app], {pillar: {a: EVENT}}]", "a b", false},
	} {
		if got := (&Inspector{}).Wants(callOf(t, c.call, c.event)); got != c.wanted {
			t.Errorf("%s with %q: got %v", c.call, c.event, got)
		}
	}
}
