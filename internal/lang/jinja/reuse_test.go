package jinja

import (
	"context"
	"io/fs"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
)

// site renders templates as a host would, and counts the calls of salt.count.
type site struct {
	files   map[string]string
	pillar  *value.Dict
	version int64
	calls   int
	ctx     context.Context
}

func (s *site) Inputs() any               { return s.version }
func (s *site) HasInputs(inputs any) bool { return inputs == s.version }

func (s *site) Attr(name string) (any, bool) {
	ctx := s.ctx
	return Func(func(args []any, _ *value.Dict) (any, error) {
		switch name {
		case "count":
			s.calls++
		case "clock":
			volatile.Note(ctx)
			s.calls++
			return int64(s.calls), nil
		case "upgrade":
			s.version++
		case "spoil_attribute":
			m, _ := args[0].(Object).Attr("m")
			asDict(m).Set("n", int64(9))
		case "spoil":
			asDict(iterate(args[0])[0]).Set("n", int64(9))
		}
		return s.version, nil
	}), true
}

func (s *site) render(t *testing.T, text string) string {
	t.Helper()
	s.ctx = volatile.Watch(t.Context())
	// The test's name keeps its templates apart from those of the others.
	load := func(name, _ string) (Source, error) {
		if text, ok := s.files[name]; ok {
			return Source{Name: t.Name() + name, Text: text}, nil
		}
		return Source{}, fs.ErrNotExist
	}
	vars := map[string]any{"salt": s, "pillar": Shared(func() any { return s.pillar })}
	out, err := must(Compile("main", text)).Render(s.ctx, &Env{Vars: vars, Load: load})
	if err != nil {
		t.Fatal(err)
	}
	return value.Str(out.Text)
}

func newSite(files ...string) *site {
	s := &site{files: map[string]string{}, pillar: value.NewDict("name", "a", "ports", value.NewList(int64(1)))}
	for i := 0; i < len(files); i += 2 {
		s.files[files[i]] = files[i+1]
	}
	return s
}

func TestAnImportRunsOnlyOnceForManyRenders(t *testing.T) {
	for name, main := range map[string]string{
		"without context":   `{% from 'map' import m %}{{ m.a }}`,
		"with context":      `{% set x = 1 %}{% from 'map' import m with context %}{{ m.a }}`,
		"other lists grow":  `{% import 'map' as map %}{% set l = [] %}{% do l.append(map.m) %}{{ l[0].a }}`,
		"through its macro": `{% set x = 'a' %}{% from 'map' import show with context %}{{ show() }}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite("map", `{% do salt.count() %}{% import_yaml 'data' as m %}{% do m.update(a=pillar.name) %}`+
				`{% macro show() %}{{ x }}{% endmacro %}`, "data", "a: none")
			for range 100 {
				if got := s.render(t, main); got != "a" {
					t.Fatalf("got %q", got)
				}
			}
			if s.calls > 60 { // the race detector makes a pool drop a quarter of what it is given
				t.Errorf("the import ran %d times in 100 renders", s.calls)
			}
		})
	}
}

func TestAnImportRunsAgainWhenWhatItReadChanges(t *testing.T) {
	s := newSite("data", "1", "map", `{% import_text 'data' as d %}{% set more %}{% include 'more' ignore missing %}{% endset %}`+
		`{% set m = [d, more, pillar.name, salt.version(), x | default('-')] | join(' ') %}`)
	main := `{% from 'map' import m with context %}{{ m }}`
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() {}, "1  a 0 -"},
		{func() { s.files["data"] = "2" }, "2  a 0 -"},
		{func() { s.files["more"] = "new" }, "2 new a 0 -"},
		{func() { s.pillar = value.NewDict("name", "b") }, "2 new b 0 -"},
		{func() { s.version++ }, "2 new b 1 -"},
		{func() { main = `{% set x = 5 %}` + main }, "2 new b 1 5"},
		{func() { main = strings.Replace(main, "5", "6", 1) }, "2 new b 1 6"},
		{func() { main = `{% do pillar.update(name='c') %}` + main }, "2 new c 1 6"},
		{func() { delete(s.files, "more") }, "2  c 1 6"},
	} {
		step.change()
		for range 3 {
			if got := s.render(t, main); got != step.want {
				t.Fatalf("got %q, want %q", got, step.want)
			}
		}
	}
}

func TestNoRenderSeesWhatAnotherHasChanged(t *testing.T) {
	const module = `{% set m = {'n': 1, 'l': [2, 1], 'd': {}} %}{% set ns = namespace(n=1) %}` +
		`{% macro add() %}{% do m.l.append(3) %}{% endmacro %}`
	for _, change := range []string{
		`do m.update(n=2)`, `do m.setdefault('z', 1)`, `do m.pop('n')`, `do m.popitem()`, `do m.clear()`, `do m.l.append(1)`, `do m.l.pop()`,
		`do m.l.sort()`, `do m.copy().l.reverse()`, `do m | set_dict_key_value('d:a:b', 1)`, `do m | set_dict_key_value('d:a', 1)`,
		`do m | append_dict_key_value('l', 1)`, `set ns.n = 2`, `do add()`, `do salt.spoil([m])`, `do m | method_call('clear')`,
		`import 'map' as map %}{% do salt.spoil_attribute(map)`,
	} {
		s := newSite("map", module)
		for range 4 {
			if got := s.render(t, `{% from 'map' import m, ns, add %}{{ m }}{{ ns.n }}{% `+change+` %}`); got != `{'n': 1, 'l': [2, 1], 'd': {}}1` {
				t.Fatalf("after %s: got %s", change, got)
			}
		}
	}
}

func TestAnImportSeesChangesThatPythonFindsEqual(t *testing.T) {
	for change, want := range map[string]string{
		`do pillar.ports.clear() %}{% do pillar.ports.append(true)`:      `{'name': 'a', 'ports': [True]}`,
		`do pillar.ports.clear() %}{% do pillar.ports.append(1.0)`:       `{'name': 'a', 'ports': [1.0]}`,
		`set name = pillar.pop('name') %}{% do pillar.update(name=name)`: `{'ports': [1], 'name': 'a'}`,
	} {
		s, main := newSite("map", `{% set shown = pillar | string %}`), `{% from 'map' import shown %}{{ shown }}`
		for range 3 {
			if got := s.render(t, main); got != `{'name': 'a', 'ports': [1]}` {
				t.Fatalf("after a render with %s: got %s", change, got)
			}
			if got := s.render(t, `{% `+change+` %}`+main); got != want {
				t.Fatalf("%s gave %s, want %s", change, got, want)
			}
		}
	}
}

func TestAnImportIsNotKeptIfItsInputsChangeWhileItRuns(t *testing.T) {
	s := newSite("map", `{% set v = salt.version() %}{% do salt.upgrade() %}`)
	for _, want := range []string{"0", "1", "2"} {
		if got := s.render(t, `{% from 'map' import v %}{{ v }}`); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestImportsInALoop(t *testing.T) {
	s := newSite("map", `{% set l = [i] %}`)
	for range 3 {
		got := s.render(t, `{% set all = [] %}{% for i in range(100) %}{% from 'map' import l with context %}{% do all.extend(l) %}{% endfor %}`+
			`{{ all == range(100) | list }}`)
		if got != "True" {
			t.Fatalf("got %s", got)
		}
	}
}

func TestEachRenderOfAnImportHasItsEffects(t *testing.T) {
	for name, c := range map[string]struct{ module, main, want string }{
		"on the pillar":     {`{% do pillar.ports.append(2) %}`, `{% import 'map' as m %}{{ pillar.ports }}`, "[1, 2]"},
		"shared with it":    {`{% set p = pillar.ports %}`, `{% import 'map' as m %}{{ m.p is sameas pillar.ports }}`, "True"},
		"on the importer":   {`{% do l.append(1) %}`, `{% set l = [] %}{% import 'map' as m with context %}{{ l }}`, "[1]"},
		"on another import": {`{% import 'lib' as lib %}{% do lib.l.append(1) %}`, `{% import 'lib' as lib %}{% import 'map' as m %}{{ lib.l }}`, "[1]"},
		"on a later import": {`{% import 'lib' as lib %}{% do lib.l.append(1) %}`, `{% import 'map' as m %}{% import 'lib' as lib %}{{ lib.l }}`, "[1]"},
		"on parsed data":    {`a: [1]`, `{% import_yaml 'map' as m %}{% do m.a.append(2) %}{{ m.a }}`, "[1, 2]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite("map", c.module, "lib", `{% set l = [] %}`)
			for range 5 {
				if got := s.render(t, c.main); got != c.want {
					t.Fatalf("got %s, want %s", got, c.want)
				}
			}
		})
	}
}

func TestAnImportThatReadsSomethingVolatileRunsEachTime(t *testing.T) {
	for _, expression := range []string{`salt.clock()`, `40 | random_str`, `1 | random_hash`, `range(40) | random_shuffle`} {
		s, seen := newSite("map", `{% set v = `+expression+` %}`), map[string]bool{}
		for range 5 {
			seen[s.render(t, `{% from 'map' import v %}{{ v }}`)] = true
		}
		if len(seen) != 5 {
			t.Errorf("%s gave %d results in 5 renders", expression, len(seen))
		}
	}
}

func TestATemplateHasItsOwnCopyOfASharedVariable(t *testing.T) {
	for text, want := range map[string]string{
		`{% do pillar.ports.append(2) %}{{ pillar['ports'] }} {{ pillar }}`:              `[1, 2] {'name': 'a', 'ports': [1, 2]}`,
		`{% do pillar.get('ports').append(2) %}{{ pillar.items() | list }}`:              `[('name', 'a'), ('ports', [1, 2])]`,
		`{% set get = pillar.get %}{% do pillar.pop('name') %}{{ get('name', 'gone') }}`: `gone`,
		`{{ pillar.x is defined }} {{ 'name' in pillar }} {{ pillar['keys']() | list }}`: `False True ['name', 'ports']`,
	} {
		s := newSite()
		if got := s.render(t, text); got != want || value.Repr(s.pillar) != `{'name': 'a', 'ports': [1]}` {
			t.Errorf("%s gave %s, want %s; the host has %s", text, got, want, value.Repr(s.pillar))
		}
	}
}

func TestATemplateHasItsOwnCopyOfADictInASharedVariable(t *testing.T) {
	const source = `{'a': {'b': {'c': [1]}, 'd': {}}}`
	for text, want := range map[string]string{
		`{% do pillar.a.b.c.append(2) %}{{ pillar['a'].b }} {{ pillar }}`:                        `{'c': [1, 2]} {'a': {'b': {'c': [1, 2]}, 'd': {}}}`,
		`{% set b = pillar.a.b %}{% do pillar.a.get('b').update(e=1) %}{{ b }}`:                  `{'c': [1], 'e': 1}`,
		`{% set d = pillar.a.d %}{{ (pillar.a.values() | list)[1] is sameas d }}`:                `True`,
		`{{ pillar.a.b.c[:1] }} {{ pillar.a.x is defined }} {{ pillar.a.get('x', pillar.a.d) }}`: `[1] False {}`,
		`{% import 'map' as m %}{{ m.n }} {{ pillar.a.b is mapping }} {{ pillar.a.b | length }}`: `1 True 1`,
		`{% do pillar.a.b.c.append(2) %}{% import 'map' as m %}{{ m.n }}`:                        `2`,
		`{% import 'holds' as m %}{% do m.b.update(e=1) %}{{ pillar.a.b.e }} {{ m.b | length }}`: `1 2`,
	} {
		s := newSite("map", `{% set n = pillar.a.b.c | length %}`, "holds", `{% set b = pillar.a.b %}`)
		s.pillar = value.NewDict("a", value.NewDict("b", value.NewDict("c", value.NewList(int64(1))), "d", value.NewDict()))
		for range 3 {
			s.render(t, `{% import 'map' as m %}`)
			if got := s.render(t, text); got != want || value.Repr(s.pillar) != source {
				t.Errorf("%s gave %s, want %s; the host has %s", text, got, want, value.Repr(s.pillar))
			}
		}
	}
}

func TestLinesFarIntoALiteral(t *testing.T) {
	out := must(must(Compile("main", "{# a\n #}"+strings.Repeat("123\n", 1000))).Render(t.Context(), &Env{}))
	for _, line := range []int{0, 10, 64, 999, 500} {
		if got := out.Line(4 * line); got != line+2 {
			t.Errorf("line %d of the output is said to come from line %d", line+1, got)
		}
	}
}
