package jinja

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// operations returns every filter, method and operator as a format with an operand and an argument list.
func operations() []string {
	all := []string{
		"%s ~ (%s)", "%s + (%s)", "%s * 2 ~ (%s)", "%s %% (%s)", "%s[1:] ~ (%s)", "%s[::-1] ~ (%s)", "%s[0] ~ (%s)",
		"'%%s %%r' %% (%s, [%s])", "'{!r:>30}{}'.format(%s, %s)",
	}
	for name := range standard().filters {
		if name != "safe" && name != "dns_check" { // the one drops marks, and the other would ask a name server
			all = append(all, "%s | "+name+"(%s)")
		}
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(stringMethods)), slices.Collect(maps.Keys(listMethods)), slices.Collect(maps.Keys(dictMethods))) {
		all = append(all, "%s."+name+"(%s)")
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// checkMarks fails if any trace of the letters ж and щ, which only the marked text has, is left without its mark.
// It returns what the expression printed.
func checkMarks(t interface{ Errorf(string, ...any) }, expression, text string, mark value.Mark) any {
	leaks := func(s string) bool {
		s = strings.ToLower(s)
		return strings.ContainsAny(s, "жщ") || strings.Contains(s, `\u04`) || strings.Contains(s, "%d0")
	}
	// A cancelled render ends at its first look at the context, which cuts short such filters as permutations.
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	got, err := render(ctx, "{{ "+expression+" }}", map[string]any{"x": value.Marked(text, mark)})
	if crashed(err) || err != nil && mark == value.Secret && leaks(err.Error()) {
		t.Errorf("%s with %q: %v", expression, text, err)
	}
	for part, span := range value.Concat(value.Marked("", mark), got).(*value.Text).Parts() {
		if span.Mark&mark == 0 && leaks(part) {
			t.Errorf("%s with %q left %q unmarked", expression, text, part)
		}
	}
	return got
}

var (
	operands  = []string{"x", "('a %s\n{}' ~ x ~ ' b')", "[x, 'a', [x]]", "{x: x, 'a': [x]}", "'a b\n%s {}'", "[{'a': x}]", "{}"}
	arguments = []string{"", "x", "1", "'a'", "'a', x", "x, x", "9, x[0]", "9, true, x", "[x]", "'(.)', '\\\\1-'", "a=x", "'upper'"}
)

func TestEveryOperationKeepsMarks(t *testing.T) {
	for _, operation := range operations() {
		for _, operand := range operands {
			for _, args := range arguments {
				checkMarks(t, fmt.Sprintf(operation, operand, args), "жa щ\n: {ж} %(щ)s", value.Secret)
			}
		}
	}
}

func TestChainsKeepMarks(t *testing.T) {
	all := operations()
	pieces := rapid.SampledFrom([]string{"ж", "щ", "a", " ", "\n", `"`, "'", ": ", "%s", "{}", "[", "]", ",", `\`, "<", "/", "."})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "text"), "")
		mark := rapid.SampledFrom([]value.Mark{value.Event, value.Secret}).Draw(t, "mark")
		expression := rapid.SampledFrom(operands).Draw(t, "operand")
		for range 40 {
			longer := fmt.Sprintf(rapid.SampledFrom(all).Draw(t, "operation"), "("+expression+")", rapid.SampledFrom(arguments).Draw(t, "args"))
			// Only a link that works and still has marked text is worth building on.
			if got := checkMarks(t, longer, text, mark); value.Marks(got) != 0 && len(value.Str(got)) < 1000 {
				expression = longer
			}
		}
	})
}

func renderYAML(template string, x any) (any, error) {
	text, err := render(context.Background(), template, map[string]any{"x": x})
	if err != nil {
		return nil, err
	}
	return yaml.Parse("t", text)
}

func TestEventTextArrivesAsItWasSent(t *testing.T) {
	const macro = "{% macro m() %}k: {{ x }}\nother: 1{% endmacro %}"
	templates := []string{
		"k: {{ x }}", `k: "{{ x }}"`, "k: {{ x | json }}", "k: {{ x | tojson }}", "k: {{ x | yaml }}", "k: {{ x | yaml_encode }}",
		"k: {{ x | yaml_dquote }}", "k: {{ x | yaml_squote }}", "k: |-\n    {{ x | indent(4) }}", "{{ 'k: %s' % x }}", "{{ 'k: {}'.format(x) }}",
		"{{ ['k:', x] | join(' ') }}", "{{ 'k: X'.replace('X', x) }}", "{{ (' k: ' ~ x ~ '\nl: 1 ') | trim }}", "{{ ('-k: ' ~ x)[1:] }}",
		"{{ {'k': x} | yaml(false) }}", "{{ {'k': x} }}", "k: {{ x | load_yaml }}", "k: {{ x | json | load_json }}",
		"k: {{ (x | json | base64_encode | base64_decode | load_json) }}", macro + "{{ m() | indent(2, true) }}",
		macro + "{{ m() | indent(2, true) | indent(3, true) }}", "{% macro m() %}k: |-\n  {{ x | indent(2) }}{% endmacro %}{{ m() | indent(2, true) }}",
	}
	pieces := rapid.SampledFrom([]string{"\n", "\n", " ", "  ", "a", ": ", "- ", "#", `"`, "'", "{{", "yes", "1", "\r", "\t", "é", `\`})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "text"), "")
		for _, template := range templates {
			data, err := renderYAML(template, value.Marked(text, value.Event))
			d, _ := data.(*value.Dict)
			want := text
			if strings.Contains(template, "|-") {
				want = strings.TrimRight(text, "\n")
			}
			if !value.Equal(d.Get("k"), want) || value.Marks(d.Get("k")) != value.Event {
				t.Fatalf("%s: got %s, %v", template, value.Repr(data), err)
			}
		}
	})
}

func TestSecretsInYAML(t *testing.T) {
	for template, want := range map[string]string{
		"a: 1\n{{ {'b': x, 'c': 2} | yaml(false) }}": "{'a': 1, 'b': '**********', 'c': 2}",
		"{{ x | load_yaml | json }}":                 "{'**********': '**********'}",
	} {
		if got, err := renderYAML(template, value.Marked("user: pw", value.Secret)); value.Show(got) != want {
			t.Errorf("%s: got %s, %v", template, value.Show(got), err)
		}
	}
}

func TestOnlyUnalteredQuotingCounts(t *testing.T) {
	for expression, safe := range map[string]bool{
		"x | quote": true, "('a ' ~ x | quote) | trim": true, "[x, x] | map('quote') | join(' ')": true, "'a %s' % (x | quote)": true,
		"x": false, "(x | quote)[1:]": false, `x | quote | replace("'", '')`: false, `x | quote | trim("'")`: false,
		"x | quote | reverse": false, "x | quote | upper": false, "x | quote | json": false, "'%.4s' % (x | quote)": false,
	} {
		got, err := render(t.Context(), "echo {{ "+expression+" }}", map[string]any{"x": value.Marked("a; b", value.Event)})
		if err != nil || (value.CheckCommand(got) == nil) != safe {
			t.Errorf("%s: got %s, %v", expression, value.Repr(got), err)
		}
	}
}
