package reactor_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
)

func render(site *reactor.Site, data *value.Dict) []reactor.Action {
	return site.Open().Render(context.Background(), &record.Match{Rule: "r", Files: []string{"salt://r.sls"}}, &wire.Logged{Tag: "go", Data: data})
}

func show(a reactor.Action) string {
	if a.Err != nil {
		return a.Err.Error()
	}
	s := &a.Spec
	return fmt.Sprint(s.Kind, " ", s.Call.Fun, " ", value.Repr(record.Arguments(s.Call, false)), " ", s.TargetType, value.Repr(value.From(s.Options)), a.Warnings)
}

func TestReactionKeys(t *testing.T) {
	f := newFolder(t)
	_, site := f.site(nil)
	data := must(yaml.Parse("", `{fun: cmd.run, pair: runas=root, map: {runas: root}, call: {local.cmd.run: [tgt: a]}, shell: "a; b",
		flow: '[a", b: c]', one: [ls], three: [sh, /, id], cmd: {cmd: ls}, leak: {with_pillar: True}, relay: {tag: t, data: {n: 1}}}`)).(*value.Dict)
	for body, want := range map[string]string{
		`cmd.test.arg: [tgt: a, expr_form: list, arg: [1, k=2], kwarg: {j: 3}]`: "local test.arg [1, {'k': 2, 'j': 3}] list{}[]",
		`local.test.arg: [tgt: a, args: [k: 1], arg: [2]]`:                      `[{'k': 1}] {}[r.sls:1: the key "arg" has no effect`,
		`local.test.ping: [tgt: a, ret: slack, metadata: {n: 1}]`:               "{'ret': 'slack', 'metadata': {'n': 1}}[]",
		`local.test.ping: [tgt: a, queue: True]`:                                `[] {}[r.sls:1: the key "queue" has no effect`,
		`local.test.ping: [tgt: a, unless: 'true']`:                             `[] {}[r.sls:1: the key "unless" has no effect`,
		`local.test.ping: [tgt: a, timeout: 5]`:                                 "is ttl",
		`local.test.ping: [tgt: a, module_executors: [sudo]]`:                   `Natron lacks the argument "module_executors"`,
		`runner.event.send: [tag: t, queue: True]`:                              `runner event.send [{'tag': 't'}] {}[r.sls:1: the key "queue"`,
		`runner.event.send: [arg: [t], kwargs: {a: 1}]`:                         `['t'] {}[r.sls:1: the key "kwargs"`,
		`runner.event.send: [args: {tag: t}, data: {}]`:                         `[{'tag': 't'}] {}[r.sls:1: the key "data"`,
		`runner.event.send: [tag: t, dta: {}]`:                                  `did you mean "data"`,
		`runner.test.arg: [queue: True, name: n]`:                               "[{'queue': True, 'name': 'n'}] {}[]",
		`wheel.key.accept: [match: web1]`:                                       "wheel key.accept [{'match': 'web1'}] {}[]",
		`caller.test.ping: []`:                                                  "on a minion",

		`local.{{ data.fun }}: [tgt: a]`:                            "the function 'local.cmd.run' comes from the event",
		`local.{{ data.fun | safe }}: [tgt: a]`:                     "local cmd.run []",
		`{{ data.fun }}`:                                            "comes from the event",
		`{{ data.call }}`:                                           "comes from the event",
		`local: [tgt: a, {{ data.fun }}]`:                           "comes from the event",
		`local.test.arg: [tgt: a, {{ data.map }}]`:                  "the key 'runas' comes from the event",
		`local.test.arg: [tgt: a, names: [n: [{{ data.map }}]]]`:    "come from an event",
		`local.test.arg: [tgt: a, arg: [{{ data.pair }}]]`:          "['runas=root']",
		`local.test.arg: [tgt: a, arg: [k={{ data.pair }}]]`:        "[{'k': 'runas=root'}]",
		`local.test.arg: [tgt: a, kwarg: {pillar: {{ data.map }}}]`: "[{'pillar': {'runas': 'root'}}]",
		`local.cmd.run: [tgt: a, arg: [echo {{ data.shell }}]]`:     "| quote",

		`local.test.arg: [tgt: a, args: [{{ data.map }}]]`:                                     "local test.arg [{'runas': 'root'}]",
		`local.event.send: [tgt: a, arg: [t], kwarg: {{ data.map | json }}]`:                   "local event.send ['t', {'runas': 'root'}]",
		`runner.event.send: [kwarg: {{ data.relay | json }}]`:                                  "runner event.send [{'tag': 't', 'data': {'n': 1}}]",
		`local.cmd.run: [tgt: a, kwarg: {{ data.cmd | json }}]`:                                "local cmd.run [{'cmd': 'ls'}]",
		`local.cmd.run: [tgt: a, arg: [ls], kwarg: {{ data.map | json }}]`:                     "the argument 'runas' comes from the event",
		`local.cmd.run: [tgt: a, arg: [cmd=id], kwarg: {{ data.cmd }}]`:                        "the argument 'cmd' comes from the event",
		`local.cmd.run: [tgt: a, args: [cmd: id, {{ data.cmd }}]]`:                             "the argument 'cmd' comes from the event",
		`runner.event.send: [tag: mine, kwarg: {{ data.relay }}]`:                              "the argument 'tag' comes from the event",
		`local.event.send: [tgt: a, arg: [t], kwarg: {{ data.leak }}]`:                         "the argument 'with_pillar' comes from the event",
		`local.state.apply: [tgt: a, kwarg: {{ data.map }}]`:                                   "the argument 'runas' comes from the event",
		`local.site.deploy: [tgt: a, kwarg: {{ data.map }}]`:                                   "the argument 'runas' comes from the event",
		`local.test.arg: [tgt: a, arg: ['p={"h": "{{ data.flow }}"}', 'q=[{{ data.flow }}]']]`: `{'p': {'h': '[a", b: c]'}, 'q': ['[a", b: c]']}`,
		`local.test.arg: [tgt: a, arg: ['p={{ data.flow }}', 'q=[ {{ data.fun }} ]']]`:         `{'p': '[a", b: c]', 'q': '[ cmd.run ]'}`,
		`local.cmd.run: [tgt: a, arg: {{ data.one }}]`:                                         "local cmd.run ['ls']",
		`local.test.arg: [tgt: a, arg: {{ data.three }}]`:                                      "local test.arg ['sh', '/', 'id']",
		`local.cmd.run: [tgt: a, arg: [cat, /, {{ data.shell }}]]`:                             "local cmd.run ['cat', '/', 'a; b']",
		`local.cmd.run: [tgt: a, arg: {{ data.three | json }}]`:                                `would set "cwd" of cmd.run`,
	} {
		f.write("srv/r.sls", "id:\n  "+body)
		expectIn(t, body, show(render(site, data)[0]), want)
	}
}

func TestAPanicFailsOneFile(t *testing.T) {
	_, site := newFolder(t, "srv/r.sls", echo("a", "b")).site(nil)
	site.Renderer = nil
	expectIn(t, "the action", show(render(site, nil)[0]), "salt://r.sls: rendering crashed")
}

const everyPlace = `
{% macro say(word) %}<{{ word }}>{% endmacro %}
{% set copy = data.text ~ '' %}
whole_{{ data.text }}:
  local.test.arg:
    - tgt: {{ data.text }}
    - args:
      - plain: {{ data.text }}
      - json: {{ data.text | json }}
      - nested: {{ data.map }}
      - double: "<{{ copy }}>"
      - single: '<{{ data.text }}>'
      - macro: {{ say(data.text) }}
      - flow: [{{ data.text }}, 1]
      - block: |-
          <{{ data.text }}>
older: # {{ data.text }}
  cmd.test.arg:
    - tgt: web1
    - arg:
      - {{ data.text }}
      - key={{ data.text }}
      - {{ data.map }}
      - {{ data.text | upper }}{{ data.text.split(':') | join('=') }}
shell:
  local.cmd.run:
    - tgt: web1
    - arg: [echo {{ data.text | quote }}]
relay:
  runner.state.orchestrate:
    - mods: steps
    - pillar: {{ data | json }}
`

const steps = `
first:
  salt.function:
    - name: test.echo
    - tgt: web1
    - arg:
      - {{ pillar['text'] }}
{% for key in pillar.map %}
second_{{ key }}:
  salt.runner:
    - name: test.arg
    - text: "<{{ key }}>"
{% endfor %}
`

func TestNoEventTextChangesWhatIsRendered(t *testing.T) {
	for name, setting := range map[string]string{"rapid.seed": "20250101", "rapid.checks": "1000"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			check(f.Value.Set(setting))
		}
	}
	_, site := newFolder(t, "srv/r.sls", everyPlace, "srv/steps.sls", steps).site(nil)
	syntax := rapid.SampledFrom([]string{
		"\n", "\r\n", "\u2028", "\x00", "\t", " ", ": ", "- ", "#", "'", `"`, `\`, "{", "}", "[", "]", ",", "&a ", "*a", "!!binary ", "|", ">",
		"<<", "---\n", "{{ 7 * 7 }}", "{% endif %}", "#!py\n", "=", "k=v", "__kwarg__", "include", "no", "~", "0644", "1_000", "$(id)", "`",
		"\nextra:\n  local.cmd.run:\n    - tgt: '*'\n", "\n    - runas: root", "\n      - more: 1",
	})
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.OneOf(syntax, syntax, rapid.String()), 0, 6).Draw(rt, "text"), "")
		same := func(what string, got, want any) {
			if !value.Equal(value.From(got), value.From(want)) {
				rt.Fatalf("%s: got %s, want %s", what, value.Repr(value.From(got)), value.Repr(value.From(want)))
			}
		}
		nested, framed := value.NewDict(text, true), "<"+text+">"
		actions := render(site, value.NewDict("text", text, "map", nested))
		var calls []string
		for _, a := range actions {
			if a.Err != nil {
				rt.Fatal(a.Err)
			}
			calls = append(calls, fmt.Sprint(a.Spec.Kind, ".", a.Spec.Call.Fun, len(a.Spec.Call.Arguments().Positional), a.Spec.Call.Kwargs.Len()))
		}
		same("calls", calls, []string{"local.test.arg0 8", "local.test.arg3 1", "local.cmd.run1 0", "runner.state.orchestrate0 2"})
		same("target", actions[0].Spec.Target.V, text)
		same("arguments", actions[0].Spec.Call.Kwargs, value.NewDict("plain", text, "json", text, "nested", nested,
			"double", framed, "single", framed, "macro", framed, "flow", []any{text, 1}, "block", framed))
		same("older arguments", []any{actions[1].Spec.Call.Args.Items[0], actions[1].Spec.Call.Kwargs}, []any{text, value.NewDict("key", text)})

		var stored wire.Call
		check(wire.Decoding.Unmarshal(must(wire.Encoding.Marshal(actions[3].Spec.Call)), &stored))
		renderer := site.Renderer(context.Background(), reactions.Open(site.Files))
		renderer.Vars["pillar"], renderer.KeepTypes = stored.Kwargs.Dict("pillar"), true
		chunks, err := sls.Compile(context.Background(), renderer, sls.Request{Env: "base", Mods: []string{"steps"}})
		if err != nil || len(chunks) != 2 {
			rt.Fatalf("got %d steps and %v, want 2", len(chunks), err)
		}
		same("steps", []any{chunks[0].Function(), chunks[0].Args.Get("arg"), chunks[1].Function(), chunks[1].Args.Get("text")},
			[]any{"salt.function", []any{text}, "salt.runner", framed})
	})
}

func TestInspect(t *testing.T) {
	f := newFolder(t, "srv/_modules/site.py", "")
	_, site := f.site(nil)
	run := func(cmd string) string {
		return "a:\n  local.cmd.run:\n    - tgt: {{ data.id }}\n    - arg:\n      - " + cmd + "\n"
	}
	for text, want := range map[string]string{
		run("echo {{ data.x | quote }} {{ data.n | int }} {{ rule }} {{ hosts[data.x] }}"):        "",
		"{% macro m() %}\n[: {% endmacro %}{# {{ #}\n" + echo("a_{{ tag }}", "{{ m() }}"):         "",
		"{% if data.x %}\n" + echo("a", "1") + "{% else %}\n" + echo("a", "2") + "{% endif %}":    "",
		"a:\n  wheel.key.{{ 'accept' if data.ok else 'reject' }}:\n    - match: {{ data.id }}":    "",
		"a:\n  local.test.ping:\n    - tgt: a\n    - ttl: {{ data.ttl }}\n    - args: {{ more }}": "",
		echo("a", "{b: {{ {'c': {'d': '}}'}} }}}"):                                                "",
		"a:\n  {{ kind }}.test.ping: [tgt: a]":                                                    "",
		"a:\n  local.test.echo:\n    - tgt: a\n    - args:\n      - {{ key }}: b":                 "",
		"a:\n  local.test.ping:\n    - tgt: a\n    - {{ item }}":                                  "",
		"a:\n  local.test.ping:\n    - tgt: a\n    - names: {{ list }}":                           "",
		"a:\n  local.test.ping:\n    - tgt: a\n    - order: {{ n }}":                              "",
		"a: {local.site.deploy: [tgt: a]}":                                                        "",

		run("echo {{ data.x }}"): "warning r.sls:1: cmd.run: ",
		"{% set host = data['data'].host %}\n" + run("ping {{ host }}"): "write it with | quote",
		run(`echo "{{ tag | quote }}"`):                                 "inside quotes",
		"a:\n  local.{{ data.fun }}: [tgt: a]":                          "warning r.sls:1: the function",

		"{% if data.x %}\n" + echo("a", "1") + "{% else %}\na: {runner.evnt.send: []}\n{% endif %}": `error r.sls:8: 'evnt.send' is not available.`,
		"a: {local.test.echo: [tgt: a, args: [txt: b]]}":                                            `error r.sls:1: test.echo: there is no argument "txt"`,
		"\n{% import_yaml 'gone.yaml' as gone %}":                                                   "error r.sls:2: salt://gone.yaml",
		"{% do salt['test.pnig']() %}":                                                              `Did you mean "test.ping"`,
		"a: [{{ tag }}":                                                                             "error r.sls:",
		"a:\n  local.{{ fun }}: []":                                                                 `error r.sls:1: the argument "tgt" is missing`,
		"a_{{ n }}: {local.test.ping: [tgt: a], local.test.echo: [tgt: a]}":                         "uses the module local twice",
		"\n\n{% for %}": "error r.sls:3",
	} {
		f.write("srv/r.sls", text)
		var got string
		for _, finding := range site.Open().Inspect(context.Background(), []*rules.Rule{rules.NewShort("go", []string{"salt://r.sls"})}) {
			got += fmt.Sprint(map[bool]string{true: "warning ", false: "error "}[finding.Warning], finding.Err, "\n")
		}
		expectIn(t, text, got, want)
		if want == "" {
			expect(t, text, got, "")
		}
	}
}
