package condition_test

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/value"
)

func variables() *value.Dict {
	data := value.NewDict("n", 3, "f", 3.0, "host", "web1", "roles", []string{"web", "db"}, "disk", value.NewDict("used", 91.5))
	return value.NewDict("data", value.MarkAll(data, value.Event), "pin", value.Marked("hunter2", value.Secret))
}

func evaluate(source string) (any, error) {
	e, err := condition.Compile(source, "data", "pin")
	if err != nil {
		return nil, err
	}
	return e.Value(variables())
}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		`data.n == data.f && data.n == 3 && data.f in [1, 3]`: "True",
		`data.disk.used > 90`:                          "True",
		`data.no.such.key`:                             "None",
		`groupBy([1], 0.0 / 0.0)`:                      "{nan: [1]}",
		`data.no.such ?? 7`:                            "7",
		`(data.no?.such.key ?? 7) + 1`:                 "8",
		`"db" in data.roles && data.roles[0] == "web"`: "True",
		`[data.host, data.n + 1]`:                      "['web1', 4]",
		`split("a.b", ".")`:                            "['a', 'b']",
		`{b: 1, a: duration("1m")}`:                    "{'a': 60.0, 'b': 1}",
		`map([data.disk], .used)`:                      "[91.5]",
		`$env["data"].n`:                               "3",
	} {
		if got, err := evaluate(source); err != nil || value.Repr(got) != want {
			t.Errorf("%s = %s, %v; want %s", source, value.Repr(got), err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for source, want := range map[string]string{
		`data.n >`:                          "column 8",
		`dta.n > 1`:                         "unknown name dta",
		`data.gone > 1`:                     "invalid operation",
		`now()`:                             "unknown name now",
		`int(pin)`:                          "some are secret",
		`all(1..9999, all(1..9999, # > 0))`: "budget",
	} {
		if _, err := evaluate(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", source, err, want)
		}
	}
}

func TestResultsKeepMarks(t *testing.T) {
	got, err := evaluate(`upper(data.host)`)
	if err != nil || value.Marks(got) != value.Event {
		t.Errorf("got %#v, %v; want event text", got, err)
	}
}

func TestBool(t *testing.T) {
	for source, want := range map[string]bool{`data.gone`: false, `data.host`: true, `data.n < 2`: false} {
		e, err := condition.Compile(source, "data", "pin")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := e.Bool(variables()); got != want || err != nil || e.Uses("pin") {
			t.Errorf("%s = %v, %v; want %v without reading pin", source, got, err, want)
		}
	}
}
