package chaos

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// hostilePrefix begins the name of each generated rule, which is also its tag.
	hostilePrefix = "hostile/"
	// hugeKey is more bytes than bbolt takes for a key.
	hugeKey = 40_000
)

func hostileTag(rule int) string { return fmt.Sprint(hostilePrefix, rule) }

// generator makes values that are hard to store, and rules, reactions and orchestrations that make and pass on more of
// them. These call only functions that return or announce their arguments.
type generator struct {
	*rand.Rand
	// heavy allows values beyond the limit of a job's arguments, each of which takes a second or so.
	heavy bool
}

func newGenerator(seed uint64, heavy bool) *generator {
	return &generator{rand.New(rand.NewPCG(seed, 0)), heavy}
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) text() string {
	if g.oneIn(8) {
		return strings.Repeat(pick(g, "k", "\xff"), hugeKey)
	}
	return pick(g, "", "m0", "word", "\xff\xfe", "caf\xc3", "\xed\xa0\x80", "a\x00b", "a/b\nc: d", "[{", "*x", "{{ 7 * 7 }}", "a=b",
		"__slot__:expr:1", "__kwarg__", "\u2028", "-1", "1e999")
}

func (g *generator) scalar() any {
	if g.oneIn(2) {
		return g.text()
	}
	return value.From(pick[any](g, nil, true, false, 0, -1, 3, math.MaxInt64, math.MinInt64, 0.5, math.NaN(), math.Inf(-1), math.MaxFloat64))
}

// depth is mostly close to the limit, where a value is taken in and only what is built around it is too deep.
func (g *generator) depth() int {
	return pick(g, wire.MaxDepth-g.IntN(8), wire.MaxDepth-g.IntN(8), wire.MaxDepth+1, 100)
}

func (g *generator) value(levels int) any {
	switch n := g.IntN(40); {
	case n == 0:
		return strings.Repeat("x", wire.MaxEvent+pick(g, -2000, -200, 1))
	case n < 5:
		v, lists := g.scalar(), g.oneIn(2)
		for range g.depth() {
			if lists {
				v = value.NewList(v)
			} else {
				v = value.NewDict("k", v)
			}
		}
		return v
	case n < 10 && levels > 0:
		return value.NewList(g.value(levels-1), g.value(levels-1))
	case n < 18 && levels > 0:
		d := value.NewDict()
		for range g.IntN(3) {
			d.Set(g.text(), g.value(levels-1))
		}
		return d
	case n < 20:
		return value.NewDict(value.From(pick[any](g, nil, true, 7, 0.5)), g.scalar())
	}
	return g.scalar()
}

// data returns an event's data, which may lack the fields that reactions read.
func (g *generator) data() *value.Dict {
	data := value.NewDict()
	for _, key := range []string{"a", "b", pick(g, "id", "jid", "data", "_stamp", g.text())} {
		if !g.oneIn(4) {
			data.Set(key, g.value(2))
		}
	}
	return data
}

// nest returns one of some terms inside up to two of some forms, in which X stands for what is inside.
func (g *generator) nest(terms, forms []string) string {
	text := pick(g, terms...)
	for range g.IntN(3) {
		text = strings.ReplaceAll(pick(g, forms...), "X", text)
	}
	return text
}

// prelude defines what the terms of jinja refer to, beside the map d.
const prelude = `{% set ns = namespace(deep=1) %}{% for _ in range(DEPTH) %}{% set ns.deep = [ns.deep] %}{% endfor -%}
{% set circle = [] %}{% do circle.append(circle) %}{% macro call_me() %}{% endmacro %}
`

func (g *generator) prelude(d string) string {
	return strings.Replace(prelude, "DEPTH", strconv.Itoa(pick(g, g.depth(), g.depth(), value.MaxDepth-g.IntN(8), 1000)), 1) + "{% set d = " + d + " %}\n"
}

// jinja returns a place in a template that prints a value.
func (g *generator) jinja() string {
	terms := []string{"d.a", "d.a", "d.a", "d.b", "d.b", "d.b", "d", "d", "d.missing", "ns.deep", "'/w==' | base64_decode", "'k' * " + strconv.Itoa(hugeKey)}
	switch {
	case g.heavy && g.oneIn(300):
		return "{{ [d.a, 'x' * 1000000] * 51 }}"
	case g.oneIn(6):
		terms = []string{"d.missing.deeper", "circle", "ns", "call_me", "salt", "d.items()", "range(3)", "1e308 * 10", "'x' * 1100000"}
	}
	return "{{ " + g.nest(terms, []string{
		"[X]", "[d.b, X]", "{'k': X}", "{'k': d.a, 'v': X}", "{(X): d.b}", "(X, d.a)", "(X) | json", "(X) | yaml", "(X) | string",
		"(X) | default(1)", "(X) ~ d.a", "salt['test.arg'](X)",
	}) + " }}"
}

// expr returns an expression of a step.
func (g *generator) expr() string {
	terms := []string{"pillar.a", "pillar.a", "pillar.b", "pillar.b", "pillar", "pillar.missing"}
	if g.oneIn(3) {
		terms = []string{
			fmt.Sprintf("repeat('k', %d)", hugeKey), "fromBase64('/w==')", "0.0 / 0.0", "1 % 0", "date('2020-01-01')", "duration('1h')", "$env", "1..1000",
			fmt.Sprintf("reduce(1..%d, [#acc], 0)", pick(g, g.depth(), value.MaxDepth-g.IntN(8), 1000)),
		}
	}
	return g.nest(terms, []string{"[X]", "{'k': X}", "{(X): 1}", "toJSON(X)", "string(X)", "((X) ?? 1)", "toPairs({'k': X})", "groupBy([X], #)"})
}

// key returns the key of a rule. It always compiles, since a master does not start with a broken rule.
func (g *generator) key() string {
	return strconv.Quote(pick(g, "data.a", "data.a", "data", "[data.a, data.b]", "toJSON(data.b)", "fromBase64('/w==')", fmt.Sprintf("repeat('k', %d)", hugeKey)))
}

// slot returns a value of a step, which is worked out at the rendering or at the step's turn.
func (g *generator) slot(step int) string {
	switch n := g.IntN(10); {
	case n < 2:
		return g.jinja()
	case n < 3:
		return strconv.Quote("__slot__:salt:test.arg(1)" + pick(g, "", ".args", ".missing", " ~ x"))
	case n < 6 && step > 0:
		return strconv.Quote("__slot__:expr:" + g.nest([]string{fmt.Sprintf("steps.s%d.changes", g.IntN(step))}, []string{"[X]", "[[[[X]]]]", "toJSON(X)"}))
	}
	return strconv.Quote("__slot__:expr:" + g.expr())
}

// sometimes returns each of some lines with a chance of one in six. An @ in a line is replaced by a new value.
func (g *generator) sometimes(fill func() string, lines ...string) (chosen []string) {
	for _, line := range lines {
		if g.oneIn(6) {
			chosen = append(chosen, strings.Replace(line, "@", fill(), 1))
		}
	}
	return chosen
}

func block(id, function string, lines []string) string {
	return id + ":\n  " + function + ":\n    - " + strings.Join(lines, "\n    - ") + "\n"
}

// reaction calls a function on minions or on the master, or else starts the orchestration of its rule.
func (g *generator) reaction(rule int) string {
	id := "go"
	if g.oneIn(10) {
		id = g.jinja()
	}
	text := g.prelude("data.data if data.cmd is defined else data")
	if g.oneIn(2) {
		text += "{% do salt['test.ping']() %}\n" // which makes the reaction a commit of its own
	}
	switch g.IntN(6) {
	case 0, 1:
		lines := []string{"tgt: " + pick(g, "m0", "m1", "'m[01]'", "'m[01]'", "'m[01]'", g.jinja()), "arg:\n      - " + g.jinja()}
		lines = append(lines, g.sometimes(g.jinja, "kwarg:\n        k: @", "metadata: @", "ret_kwargs: @", "ttl: @", "batch: @")...)
		return text + block(id, "local."+pick(g, "test.arg", "test.arg", "test.echo"), lines)
	case 2:
		return text + pick(g,
			block(id, "runner.test.arg", []string{"args:\n      - k: " + g.jinja()}),
			block(id, "runner.event.send", []string{"args:\n      - tag: " + pick(g, "echoed", "echoed", g.jinja()) + "\n      - data:\n          k: " + g.jinja()}))
	}
	args := fmt.Sprintf("args:\n      - mods: hostile.run%d\n      - pillar:\n          a: %s\n          b: %s", rule, pick(g, "{{ d.a | default(1) }}", g.jinja()), "{{ d.b | default(1) }}")
	return text + block(id, "runner.state.orch", []string{args + strings.Join(g.sometimes(g.jinja, "\n      - lock: @"), "")})
}

func (g *generator) orchestration() string {
	text := g.prelude("{'a': pillar.a, 'b': pillar.b}")
	for step := range 1 + g.IntN(3) {
		slot := func() string { return g.slot(step) }
		function, lines := "test.configurable_test_state", []string{"result: True", "comment: " + slot()}
		switch g.IntN(6) {
		case 0, 1:
			function, lines = "salt.function", []string{"name: test.arg", "tgt: " + pick(g, "m0", "m1", "m1", slot()), "arg:\n      - " + slot()}
		case 2:
			function, lines = "salt.runner", []string{"name: test.arg", "k: " + slot()}
		case 3:
			function, lines = "salt.wait_for_event", []string{"name: " + pick(g, "echoed", slot()), "timeout: 0.01", "id_list:\n      - " + slot()}
		case 4:
			function, lines = "test.succeed_with_changes", []string{"name: " + slot()}
		}
		lines = append(lines, g.sometimes(slot, pick(g, "lock: @", "fire_event: @"), "parallel: True")...)
		lines = append(lines, g.sometimes(func() string { return strconv.Quote("(" + g.expr() + ") != nil") }, "when: @")...)
		text += block(fmt.Sprint("s", step), function, lines)
	}
	return text
}

// writeRules writes reactions and orchestrations into a state tree, and their rules into its hostile.conf.
func (g *generator) writeRules(tree string, count int) error {
	dir, rules := filepath.Join(tree, "hostile"), "reactor:\n"
	err := os.Mkdir(dir, 0o700)
	for i := range count {
		rules += fmt.Sprintf("  - tag: %s\n    react: [salt://hostile/react%d.sls]\n", hostileTag(i), i)
		for _, line := range g.sometimes(g.key, "key: @\n    "+pick(g, "concurrency: 1", "debounce: 1ms")) {
			rules += "    " + line + "\n"
		}
		err = errors.Join(err,
			os.WriteFile(filepath.Join(dir, fmt.Sprintf("react%d.sls", i)), []byte(g.reaction(i)), 0o600),
			os.WriteFile(filepath.Join(dir, fmt.Sprintf("run%d.sls", i)), []byte(g.orchestration()), 0o600))
	}
	return errors.Join(err, os.WriteFile(filepath.Join(tree, "hostile.conf"), []byte(rules), 0o600))
}

// busyRule returns an error if the status of a generated rule has a count other than 0 in one of some columns.
func busyRule(status value.Box, columns ...string) error {
	rows, _ := value.Items(status.V)
	for _, item := range rows {
		row := item.(*value.Dict)
		for _, column := range columns {
			if count, ok := value.Number(row.Get(column)); (!ok || count > 0) && strings.HasPrefix(row.Str("rule"), hostilePrefix) {
				return fmt.Errorf("a rule has not come to an end: %s", value.Repr(row))
			}
		}
	}
	return nil
}
