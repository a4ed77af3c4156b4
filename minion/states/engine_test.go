package states_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/minion/states"
	"github.com/natronhq/natron/minion/states/statetest"
)

// digest gives each state's id and result, with "+" if it changed something, or else the run's messages; then its code.
func digest(outcome fn.Outcome) string {
	report, ok := outcome.Result.(*value.Dict)
	if !ok {
		return fmt.Sprint(value.Str(outcome.Result), " ", outcome.Code)
	}
	var b strings.Builder
	for _, entry := range report.All() {
		state, _ := entry.(*value.Dict)
		b.WriteString(state.Str("__id__") + "=" + value.Str(state.Get("result")))
		if state.Dict("changes").Len() > 0 {
			b.WriteString("+")
		}
		b.WriteString(" ")
	}
	return fmt.Sprint(b.String(), outcome.Code)
}

func wantDigest(t *testing.T, outcome fn.Outcome, want string) {
	t.Helper()
	if got := digest(outcome); !strings.Contains(got, want) {
		t.Errorf("got %s, want %s\n%s", got, want, value.Show(outcome.Result))
	}
}

func TestGuardsAndChecks(t *testing.T) {
	m := statetest.New(t)
	for args, want := range map[string]requisite.Status{
		"onlyif: [exit 0, true]":                                  requisite.Succeeded,
		"onlyif: [exit 0, exit 1]":                                requisite.Skipped,
		"onlyif: [{}]":                                            requisite.Succeeded,
		"unless: [{}]":                                            requisite.Succeeded,
		"unless: [{}, exit 0]":                                    requisite.Skipped,
		"onlyif: false":                                           requisite.Skipped,
		"unless: [exit 0, exit 1]":                                requisite.Succeeded,
		"unless: exit 3, success_retcodes: [3]":                   requisite.Skipped,
		"unless: test -d $D, cwd: $WORK, env: [D: out]":           requisite.Skipped,
		"unless: test -d out, cwd: $WORK, cmd_opts_exclude: cwd":  requisite.Succeeded,
		"unless: exit 1, cwd: $WORK/gone":                         requisite.Skipped,
		"creates: [$WORK/out, $WORK/etc]":                         requisite.Skipped,
		"creates: [$WORK/out, $WORK/gone]":                        requisite.Succeeded,
		"onlyif: [{fun: test.echo, args: [x]}]":                   requisite.Succeeded,
		"onlyif: [{fun: cmd.shell, cmd: echo x; exit 1}]":         requisite.Skipped,
		"onlyif: [{fun: test.arg, a: 0, get_return: 'kwargs:a'}]": requisite.Skipped,
		"onlyif: [{fun: no.such}]":                                requisite.Failed,
		"unless: [{args: []}]":                                    requisite.Failed,
		"check_cmd: [exit 0, exit 1]":                             requisite.Failed,
		"creates: []":                                             requisite.Skipped,
		"onlyif: ''":                                              requisite.Failed,
		"unless: ''":                                              requisite.Failed,
		"umask: 9":                                                requisite.Failed,
	} {
		if r := m.Apply("test.succeed_with_changes", "name: x, "+args); r.Status != want || want == requisite.Skipped && r.Changed() {
			t.Errorf("%s: %s, want %s: %v", args, r.Status, want, r.Comment.V)
		}
	}
	if r := m.Apply("cmd.run", "name: exit 1, check_cmd: exit 0"); r.Failed() {
		t.Errorf("check_cmd did not decide: %v", r.Comment.V)
	}
	m.Fails("cmd.run", "name: exit 0, timeout: soon, check_cmd: exit 0", "timeout")
	m.Try("cmd.run", m.Args("name: exit 0, check_cmd: touch $WORK/out/checked"), true)
	if _, err := os.Stat(m.Path("out/checked")); err == nil {
		t.Error("a dry run ran check_cmd")
	}
	r := m.Apply("cmd.run", "name: exit 0, cdw: /")
	if got := value.Repr(r.Extra.Get("warnings")); r.Failed() || !strings.Contains(got, `did you mean "cwd"`) {
		t.Errorf("an unknown argument gave %s and %s", r.Status, got)
	}
}

func TestUmaskBelongsToOneState(t *testing.T) {
	m := statetest.New(t)
	mask := func(more string) string {
		return m.Apply("module.run", "name: cmd.shell, cmd: umask"+more).Changes.Str("ret")
	}
	if before, during, after := mask(""), mask(", umask: 057"), mask(""); during != "0057" || after != before {
		t.Errorf("the mask was %s, then %s, then %s", before, during, after)
	}
}

func TestEventTextReachesNoShell(t *testing.T) {
	m := statetest.New(t)
	text := "x; touch " + m.Path("out/injected")
	for _, state := range []string{
		"test.nop: [onlyif: echo {{ pillar.x }}]", "test.nop: [unless: echo {{ pillar.x }}]", "test.nop: [check_cmd: echo {{ pillar.x }}]",
		"test.nop: [unless: [{fun: cmd.run, cmd: echo {{ pillar.x }} }]]", "test.nop: [comment: '__slot__:salt:cmd.run(echo {{ pillar.x }})']",
		"module.run: [name: cmd.run, cmd: echo {{ pillar.x }}]", "module.run: [cmd.run: [echo {{ pillar.x }}], check_cmd: exit 0]",
	} {
		m.Write("srv/a.sls", "a: {"+state+"}")
		outcome := fn.Conclude(m.Env.Call(t.Context(), "state.apply", fn.Call("a").With("pillar", value.NewDict("x", value.Marked(text, value.Event)))))
		if _, err := os.Stat(m.Path("out/injected")); err == nil || outcome.Code != 2 || !strings.Contains(value.Repr(outcome.Result), "| quote") {
			t.Fatalf("%s: %s", state, value.Repr(outcome.Result))
		}
	}
}

func TestEventsSetNoOptionalArgument(t *testing.T) {
	m := statetest.New(t)
	pillar := value.MarkAll(m.Args("list: [pwd, /tmp], padded: [pwd, /tmp, {}], map: {cwd: /}, call: {cmd.run: [pwd]}, guard: {onlyif: pwd}, word: pwd, one: [pwd], dir: /"), value.Event)
	for state, refused := range map[string]bool{
		"module.run: [cmd.run: {{ pillar.list | json }}]":                        true,
		"module.run: [cmd.run: {{ pillar.padded | json }}]":                      true,
		"module.run: [{{ pillar.call | json }}]":                                 true,
		"module.run: [name: cmd.run, cmd: pwd, kwargs: {{ pillar.map | json }}]": true,
		"module.run: [name: cmd.run, cmd: pwd, {{ pillar.map | json }}]":         true,
		"test.nop: [{{ pillar.guard | json }}]":                                  true,
		"test.nop: [onlyif: [{fun: cmd.run, args: {{ pillar.list | json }} }]]":  true,
		"module.run: [cmd.run: {{ pillar.one | json }}]":                         false,
		"module.run: [cmd.run: [{{ pillar.word }}, {{ pillar.dir }}]]":           false,
		"module.run: [test.arg: {{ pillar.list | json }}]":                       false,
		"module.run: [name: test.arg, kwargs: {{ pillar.map | json }}]":          false,
	} {
		m.Write("srv/a.sls", "a: {"+state+"}")
		outcome := fn.Conclude(m.Env.Call(t.Context(), "state.apply", fn.Call("a").With("pillar", pillar)))
		if got := value.Repr(outcome.Result); (outcome.Code != 0) != refused || strings.Contains(got, "comes from the event") != refused {
			t.Errorf("%s: %s", state, got)
		}
	}
}

func TestSlots(t *testing.T) {
	m := statetest.New(t)
	event := func(s string) any { return value.Marked(s, value.Event) }
	for _, c := range []struct {
		written any
		want    string
	}{
		{"__slot__:salt:test.echo(two words)", "two words"},
		{`__slot__:salt:test.arg(a, "b, c)", (d, e), k = 'v=1').args`, "['a', 'b, c)', '(d, e)']"},
		{"__slot__:salt:test.arg(k=v).kwargs.k ~ /more", "v/more"},
		{value.NewList(value.NewDict("k", "__slot__:salt:test.echo(deep)")), "[{'k': 'deep'}]"},
		{"not __slot__:salt:test.ping()", "not __slot__"},
		{event("__slot__:salt:test.ping()"), "__slot__:salt:test.ping()"},
		{value.Concat("__slot__:salt:test.arg(", event(`a, k="v")`), ").args"), `['a, k="v")']`},
		{value.Concat("__slot__:salt:", event("test.ping"), "()"), "want the form"},
		{"__slot__:salt:test.echo(open", "want the form"},
		{"__slot__:salt:test.ping() ~ x", "text cannot be added"},
		{"__slot__:salt:no.such()", "is not available"},
	} {
		args := value.NewDict("x", c.written)
		before := value.Repr(args)
		filled, err := states.FillSlots(t.Context(), m.Env, args)
		if got := fmt.Sprint(filled.Str("x"), " ", err); !strings.Contains(got, c.want) || value.Repr(args) != before {
			t.Errorf("%s: got %s, want %s", before, got, c.want)
		}
	}
}

func TestStateFunctions(t *testing.T) {
	m := statetest.New(t)
	wantDigest(t, m.Call("state.apply", ""), "states=False 2")
	m.Write("srv/top.sls", "base: {'so*': [a], other: [nowhere]}")
	m.Write("srv/alt.sls", "base: {'*': [b]}")
	m.Write("srv/a.sls", "include: [b]\none: test.succeed_with_changes\ntwo: {test.nop: [watch: [one]]}")
	m.Write("srv/b.sls", "b{{ pillar.get('n', '') }}{{ '-dry' if opts.test else '' }}: test.nop")
	m.Write("srv/hard.sls", "x: test.fail_without_changes\ny: test.nop")
	for _, c := range [][3]string{
		{"state.apply", "", "b=True one=True+ two=True+ 0"},
		{"state.test", "mods: a", "b-dry=True one=None+ two=None+ 0"},
		{"state.highstate", "exclude: [id: two], pillar: {n: 1}", "b1=True one=True+ 0"},
		{"state.top", "topfn: alt.sls", "b=True 0"},
		{"state.sls", "mods: hard", "x=False y=True 2"},
		{"state.sls", "mods: hard, failhard: true", "x=False 2"},
		{"state.sls", "mods: hard, failhard: true, test: true", "x=False y=True 2"},
		{"state.sls", "mods: 'a,nowhere'", "init.sls is there'] 1"},
		{"state.sls", "mods: a, tset: true", `did you mean "test"? 1`},
		{"state.sls_id", "id_: two, mods: a", "one=True+ two=True+ 0"},
		{"state.sls_id", "id_: three, mods: a", "there is no id"},
		{"state.single", "fun: test.fail_with_changes, name: x", "x=False+ 2"},
		{"state.single", "fun: module.run, name: state.sls, mods: b", "state.sls=True+ 0"},
		{"state.single", "fun: module.run, name: state.sls, mods: hard", "state.sls=False+ 2"},
		{"state.high", "data: {x: {test: [nop]}}", "x=True 0"},
		{"state.template_str", "tem: 'x{{ 1 + 1 }}: test.nop'", "x2=True 0"},
		{"state.show_states", "", "['b', 'a'] 0"},
		{"state.sls_exists", "mods: nowhere", "False 0"},
		{"state.id_exists", "ids: 'b,two', mods: a", "True 0"},
		{"state.running", "", "[] 0"},
	} {
		t.Run(c[0], func(t *testing.T) { wantDigest(t, m.Call(c[0], c[1]), c[2]) })
	}
	low := m.Call("state.low", "data: {state: test, fun: show_notification, name: x, text: hello}")
	if result, _ := low.Result.(*value.Dict); result.Str("comment") != "hello" {
		t.Errorf("state.low gave %s", value.Show(low.Result))
	}
	dry := statetest.New(t, "test: True")
	wantDigest(t, dry.Call("state.single", "fun: test.succeed_with_changes, name: x"), "x=None+ 0")
	wantDigest(t, dry.Call("state.single", "fun: test.succeed_with_changes, name: x, test: false"), "x=True+ 0")
}

func TestRetryParallelAndSaltenv(t *testing.T) {
	m := statetest.New(t, "file_roots: {base: [$WORK/srv], dev: [$WORK/dev]}")
	m.Write("dev/file", "from dev")
	m.Write("srv/a.sls", `
waits: {cmd.run: [name: 'until test -e go; do sleep 0.01; done', cwd: $WORK/out, parallel: True]}
third: {cmd.run: [name: 'echo >>tries; test $(wc -l <tries) = 3 && touch go', cwd: $WORK/out, retry: {attempts: 9, interval: 0}]}
copy: {file.managed: [name: $WORK/out/file, source: 'salt://file', saltenv: dev, require: [waits]]}`)
	outcome := m.Call("state.apply", "mods: a")
	wantDigest(t, outcome, "waits=True+ third=True+ copy=True+ 0")
	if m.Read("out/tries") != "\n\n\n" || m.Read("out/file") != "from dev" || !strings.Contains(value.Repr(outcome.Result), "Attempt 2 gave False") {
		t.Errorf("got %s", value.Repr(outcome.Result))
	}
	for _, e := range outcome.Result.(*value.Dict).Entries() {
		if result := e.Value.(*value.Dict); result.Has("__parallel__") != (result.Str("__id__") == "waits") {
			t.Errorf("only the parallel state should have __parallel__: %s", value.Repr(result))
		}
	}
}

func TestModuleStates(t *testing.T) {
	m := statetest.New(t)
	for args, want := range map[string]string{
		"name: x, test.echo: [text: a], 'test.echo:2': [b]":    "{'test.echo': 'a', 'test.echo:2': 'b'}",
		"name: test.echo, text: a, stray: 1":                   "{'ret': 'a'}",
		"name: test.arg, args: [1], m_name: n, kwargs: {k: v}": "'args': [1], 'kwargs': {'name': 'n', 'k': 'v'}",
		"name: cmd.run, cmd: echo a; exit 1":                   "{'ret': 'a; exit 1'}",
		"name: cmd.shell, cmd: echo a; exit 1":                 "{'ret': 'a'}",
	} {
		if r := m.Apply("module.run", args); r.Failed() || !strings.Contains(value.Repr(r.Changes), want) {
			t.Errorf("%s: got %s and %v, want %s", args, value.Repr(r.Changes), r.Comment.V, want)
		}
	}
	m.Fails("module.run", "name: cmd.run_all, cmd: exit 1, python_shell: True", "failed")
	m.Fails("module.run", "name: x, test.false: []", "failed")
	m.Fails("module.run", "name: x, cmd.run: [touch $WORK/out/early], test.echo: []", "missing")
	m.Fails("module.run", "name: x, test.echo: [a], text: b", "both")
	m.Unchanged("module.wait", "name: cmd.run, cmd: touch $WORK/out/early")
	if _, err := os.Stat(m.Path("out/early")); err == nil {
		t.Error("a function ran that should not have")
	}
	m.Watched = true
	if r := m.Apply("module.wait", "name: test.ping"); r.Changes.Get("ret") != true {
		t.Errorf("a watch gave %s", value.Repr(r.Changes))
	}
}

func TestGrainsStates(t *testing.T) {
	m := statetest.New(t)
	m.Fails("grains.exists", "name: app", "no grain")
	for _, c := range [][3]string{
		{"grains.present", "name: app/port, value: 80, delimiter: /", "{'app': {'port': 80}}"},
		{"grains.append", "name: 'app:port', value: 81, convert: true", "{'added': 81}"},
		{"grains.list_present", "name: 'app:port', value: [81, 82]", "{'new': {'app': {'port': [80, 81, 82]}}}"},
		{"grains.list_absent", "name: 'app:port', value: [80, 99]", "{'deleted': [80]}"},
		{"grains.absent", "name: 'app:port', force: true", "{'grain': 'app:port', 'value': None}"},
		{"grains.absent", "name: 'app:port', destructive: true", "{'deleted': 'app:port'}"},
	} {
		if got := value.Repr(m.Converge(c[0], c[1]).Changes); got != c[2] {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
	m.Unchanged("grains.exists", "name: app")
	m.Fails("grains.present", "name: app, value: 1", "force")
	m.Fails("grains.list_present", "name: id, value: 1", "want a list")
}
