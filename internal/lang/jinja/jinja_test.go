package jinja

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

var files = map[string]string{
	"base":    "<{% block a %}base{% endblock %}|{% for i in [7] %}{% block b scoped %}{% endblock %}{% endfor %}>",
	"middle":  "{% extends 'base' %}{% block a %}middle {{ super() }}{% endblock %}",
	"map":     "{% set ports = [80] %}{% macro who() %}{{ name }}{% endmacro %}",
	"data":    "a: {{ 1 + 1 }}\n",
	"broken":  "\n{% macro m() %}\n{{ 1 / 0 }}{% endmacro %}",
	"itself":  "{% include 'itself' %}",
	"its own": "{% extends 'its own' %}",
}

func environment(vars map[string]any) *Env {
	return &Env{Vars: vars, Load: func(name, _ string) (Source, error) {
		if text, ok := files[name]; ok {
			return Source{Name: name, Text: text}, nil
		}
		return Source{}, fs.ErrNotExist
	}}
}

func render(ctx context.Context, text string, vars map[string]any) (any, error) {
	template, err := Compile("t", text)
	if err != nil {
		return nil, err
	}
	out, err := template.Render(ctx, environment(vars))
	return out.Text, err
}

// TestTemplates reads testdata/templates.txt, whose results are those of Salt 3006, or of 3008 for its new filters.
func TestTemplates(t *testing.T) {
	for _, c := range cases(t) {
		if got, err := render(t.Context(), c[0], nil); err != nil || strings.ReplaceAll(value.Str(got), "\n", "⏎") != c[1] {
			t.Errorf("%s\n got %v, %v\nwant %s", c[0], got, err, c[1])
		}
	}
}

// cases returns pairs of a template and its output. Each takes a line, in which ⏎ is a line break.
func cases(t testing.TB) [][]string {
	data, err := os.ReadFile("testdata/templates.txt")
	if err != nil {
		t.Fatal(err)
	}
	var pairs [][]string
	for text := range strings.SplitSeq(strings.TrimSuffix(string(data), "\n"), "\n\n") {
		template, want, _ := strings.Cut(text, "\n")
		pairs = append(pairs, []string{strings.ReplaceAll(template, "⏎", "\n"), want})
	}
	return pairs
}

func TestInheritanceAndImports(t *testing.T) {
	for template, want := range map[string]string{
		"{% extends 'middle' %}no{% block a %}top {{ super() }}{% endblock %}{% block b %}{{ i }}{% endblock %}": "<top middle base|7>",
		"{% block a %}x{% endblock %}{{ self.a() }}":                                                             "xx",
		"{% import 'map' as m %}{% do m.ports.append(1) %}{% from 'map' import ports %}{{ ports }}":              "[80, 1]",
		"{% set name = 'n' %}{% from 'map' import who with context %}{{ who() }}":                                "n",
		"{% import_yaml 'data' as d %}{{ d }}{% include ['no', 'data'] %}{% include 'no' ignore missing %}":      "{'a': 2}a: 2",
		"{% set v = 1 %}{{ show_full_context() }}":                                                               "{'v': 1}",
		"{{ ifelse(false, 1, true, 2, 3) }}":                                                                     "2",
	} {
		if got, err := render(t.Context(), template, nil); got != want {
			t.Errorf("%s: got %q, %v, want %q", template, got, err, want)
		}
	}
}

func TestErrorsNameTheirPlace(t *testing.T) {
	for template, want := range map[string]string{
		"\n{{ nope }}":                                          "t:2: the variable 'nope' is not defined",
		"\n\n{{ 1 | lengtz }}":                                  `t:3: there is no filter "lengtz"; did you mean "length"?`,
		"{{ 'a' | indent(wide=1) }}":                            "t:1: indent has no argument 'wide'",
		"{{ 'a'.strip(1, 2) }}":                                 "t:1: strip takes at most 1 arguments",
		"\n{% if 1 %}\n\n":                                      "t:2: the block that begins here is never closed",
		"{% if 0 %}\n{% elif x %}{% endif %}":                   "t:2: the variable 'x'",
		"{% for a in [1, 0] if 1 / a %}\n\n{{ a }}{% endfor %}": "t:1: division by zero",
		"{% load_json as x %}\n{\n{% endload %}":                "t:1: the load block",
		"{% from 'broken' import m %}{{ m() }}":                 "broken:3: division by zero",
		"\n{{ 'open }}":                                         "t:2: the string is never closed",
		"{{ raise('no ' ~ 1) }}":                                "t:1: no 1",
		"{{ [nope] | json }}":                                   "t:1: the variable 'nope'",
		"{{ '%s %s' % 1 }}":                                     "t:1: the format needs more arguments",
	} {
		if _, err := render(t.Context(), template, nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", template, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	doubled := func(pair string) string {
		return "{% set n = namespace(a=1, b=1) %}{% for _ in range(99) %}{% set n.a = " + pair + " %}{% set n.b = [n.b, n.b] %}{% endfor %}"
	}
	const cyclic = "{% set l = [] %}{% do l.extend([l, l]) %}"
	templates := []string{
		"{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
		"{% set l = [1] %}{% for a in l %}{% do l.append(1) %}{% endfor %}",
		"{% set l = [] %}{% for a in range(999) %}{% do l.append('x' * 60000000) %}{% endfor %}",
		"{% set n = namespace(s='x') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
		"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "{% macro m(a=m()) %}{% endmacro %}{{ m() }}",
		"{% include 'itself' %}", "{% extends 'its own' %}", "{% block a %}{{ self.a() }}{% endblock %}",
		"{{ " + strings.Repeat("(", 9999), "{{ 1" + strings.Repeat(" if 1", 9999) + " }}", strings.Repeat("{% if 1 %}", 9999),
		cyclic + "{{ l }}", cyclic + "{{ l | flatten }}", cyclic + "{{ l | map(*(['map'] * 9999)) }}",
		doubled("(n.a, n.a)") + "{{ {n.a: 1} }}", doubled("(n.a, n.a)") + "{{ n.a | safe }}",
	}
	for _, use := range []string{"n.a", "n.a == n.b", "n.a < n.b", "n.a in [n.b]", "n.a | json", "n.a | yaml", "'%s' % [n.a]", "f(n.a)", "[n.a, n.b].sort()"} {
		templates = append(templates, doubled("[n.a, n.a]")+"{{ "+use+" }}")
	}
	for _, huge := range []string{
		"'x' * 10**12", "[1] * 10**12", "range(10**12)", "'x'.center(10**12)", "'1'.zfill(10**12)", "'%999999999999s' % 1", "'%.*f' % (10**12, 1)",
		"'{:999999999999}'.format(1)", "'a' | indent(10**12)", "('\n' * 99999) | indent(99999, blank=true)", "[[1]] | json(indent=10**12)",
		"[1] | batch(10**12, 0)", "[1] | slice(10**12)", "('x' * 99999).replace('x', 'y' * 99999)", "range(99999) | join('x' * 99999)",
		"('x' * 9999) | regex_replace('x', 'y' * 99999)", "range(99) | permutations", "'::/8' | network_hosts", "9 ** 999", "(10**12) | random_str",
		"'\t'.expandtabs(10**12)",
	} {
		templates = append(templates, "{{ "+huge+" }}")
	}
	limit := regexp.MustCompile(`more than|larger than|does not fit`)
	for _, template := range templates {
		f := Func(func(args []any, _ *value.Dict) (any, error) { return value.Copy(args[0]), nil })
		if _, err := render(t.Context(), template, map[string]any{"f": f}); err == nil || !limit.MatchString(err.Error()) {
			t.Errorf("%.200s: got %v", template, err)
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := render(ctx, "{% for a in range(99999) %}{% endfor %}", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestUses(t *testing.T) {
	const text = "{{ salt['a.b'](1, x, k=None) | lower }}\n{% if 0 %}{{ salt.c.d() is odd }}\n{{ salt['e.' ~ f]() | nope }}{% endif %}"
	const want = "a.b:1 lower:1 c.d:2 odd:2 :3 nope:3 "
	for tail, faults := range map[string]int{"": 0, "{% trans %}{{ 1 + }}": 2, "{% endfor %}": 1} {
		uses, errs := Inspect("t", text+tail)
		got := ""
		for _, use := range uses {
			got += fmt.Sprintf("%s:%d ", use.Name, use.Line)
		}
		if got != want || len(errs) != faults || slices.IndexFunc(uses, Use.Lacking) != 5 {
			t.Fatalf("with %q: got %s, %v", tail, got, errs)
		}
		if args := uses[0].Args; !slices.Equal(args.Positional, []any{int64(1), Computed{}}) || !args.Keywords.Has("k") {
			t.Errorf("the arguments are %v", args)
		}
	}
}

// crashed reports whether an error is the engine's own fault, and not the template's.
func crashed(err error) bool {
	return err != nil && strings.Contains(err.Error(), "the template engine failed")
}

func FuzzLexer(f *testing.F) {
	for _, c := range cases(f) {
		f.Add(c[0], true)
	}
	f.Fuzz(func(t *testing.T, text string, trim bool) {
		l, count := lexer{Syntax: Syntax{TrimBlocks: trim, LstripBlocks: trim}, text: text, line: 1}, 0
		err := func() (err error) {
			defer rescue(&err, nil)
			for ; count <= len(text) && l.next().kind != tokenEOF; count++ {
			}
			return nil
		}()
		if crashed(err) || count > len(text) || l.line > 1+strings.Count(text, "\n") {
			t.Errorf("%d tokens, line %d, %v", count, l.line, err)
		}
	})
}

func FuzzTemplate(f *testing.F) {
	for _, c := range cases(f) {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := render(t.Context(), text, nil); crashed(err) {
			t.Error(err)
		}
	})
}
