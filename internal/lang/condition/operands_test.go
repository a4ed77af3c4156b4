package condition_test

import (
	"strings"
	"testing"

	"github.com/expr-lang/expr/builtin"

	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/value"
)

// outcome returns an expression's value as text, or "error".
func outcome(source string) string {
	ports := value.NewDict()
	ports.Set(int64(80), value.NewDict("name", "http"))
	ports.Set(true, "yes")
	ports.Set("", "blank")
	data := value.NewDict("null", nil, "host", "web1", "port", 80, "ports", ports, "empty", value.NewList(),
		"disks", value.NewList(value.NewDict("full", true), value.NewDict()))
	e, err := condition.Compile(source, "data")
	if err != nil {
		return "error"
	}
	got, err := e.Value(value.NewDict("data", data))
	if err != nil {
		return "error"
	}
	return value.Repr(got)
}

var missingKeys = []string{"data.gone", "data.no.such.key", `data["no"][0].key`, "data.null.key", "data.ports[81].name", "data.ports[data.gone]", "data?.no.such"}

func TestMissingKeys(t *testing.T) {
	for form, want := range map[string]string{
		`not X`: "True", `!X`: "True", `not not X`: "False", `not (X == 1)`: "True", `not (X ?? false)`: "True",
		`X && true`: "False", `true and X`: "False", `X || true`: "True", `X or X`: "False", `not (X or X)`: "True",
		`X ? 1 : 2`: "2", `X ?: 2`: "2", `if X { 1 } else { 2 }`: "2", `let x = X; not x`: "True",
		`X == nil`: "True", `X != 1`: "True", `X in [1]`: "False", `X not in data.ports`: "True", `1 not in X`: "True",
		`X contains "a"`: "False", `X not startsWith "a"`: "True", `X endsWith "a"`: "False", `X not matches "a"`: "True",
		`X[1:]`: "None", `X[:1].key`: "None", `get(X, 1)`: "None", `get(data.ports, X)`: "None", `data.disks[X]`: "None",
		`any(1..2, X)`: "False", `all(1..2, not X)`: "True", `none(1..2, X)`: "True", `one(1..2, X)`: "False",
		`filter(1..2, X)`: "[]", `count(1..2, X)`: "0", `find(1..2, X)`: "None", `findLast(1..2, not X)`: "2",
		`findIndex(1..2, not X)`: "0", `findLastIndex(1..2, not X)`: "1", `map(1..2, X)`: "[None, None]",
		`X > 1`: "error", `not (X > 1)`: "error", `X + 1`: "error", `all(X, true)`: "error", `X || "default"`: "error",
	} {
		for _, key := range missingKeys {
			if source := strings.ReplaceAll(form, "X", key); outcome(source) != want {
				t.Errorf("%s = %s, want %s", source, outcome(source), want)
			}
		}
	}
}

func TestBuiltinsTakeAMissingKeyForNil(t *testing.T) {
	for _, name := range builtin.Names {
		for _, arguments := range []string{"(X)", "(X, 1)", `(X, "a")`, "(data.disks, X)", "(data.host, X)"} {
			want := outcome(name + strings.ReplaceAll(arguments, "X", "data.null"))
			for _, key := range missingKeys {
				if source := name + strings.ReplaceAll(arguments, "X", key); outcome(source) != want {
					t.Errorf("%s = %s, want %s", source, outcome(source), want)
				}
			}
		}
	}
}

func TestConditionsAndKeysOfOtherTypes(t *testing.T) {
	for source, want := range map[string]string{
		`not data.host`: "False", `not data.empty`: "True", `data.port && data.ports`: "True", `count(data.disks, .full)`: "1",
		`data.ports[80].name`: "'http'", `data.ports["80"].name`: "'http'", `data.ports[data.port].name`: "'http'",
		`data.ports[true]`: "'yes'", `get(data.ports, 80).name`: "'http'", `{80: "a"}[80]`: "'a'",
		`80 in data.ports`: "True", `data.port in data.ports`: "True", `81 not in data.ports`: "True",
		`groupBy(1..3, # % 2)[1]`: "[1, 3]", `data.disks[-2].full`: "True", `data.disks[2]`: "error", `get(data.disks, 2)`: "None",
	} {
		if got := outcome(source); got != want {
			t.Errorf("%s = %s, want %s", source, got, want)
		}
	}
}
