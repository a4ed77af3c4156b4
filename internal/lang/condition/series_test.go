package condition_test

import (
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/value"
)

func compiled(t *testing.T, source string) *condition.Expr {
	t.Helper()
	e, err := condition.Compile(source, "data", "item", condition.Now)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestTimes(t *testing.T) {
	vars := value.NewDict("data", value.NewDict("_stamp", "2026-05-04T21:30:00.250000", "zoned", "2026-05-04T21:30:00+02:00"))
	vars.Set(condition.Now, time.Date(2026, 5, 4, 22, 30, 0, 0, time.UTC))
	for _, source := range []string{
		`now().Hour() == 22 && now().Weekday().String() == "Monday"`,
		`now().In(timezone("UTC")).Day() == 4`,
		`date(data._stamp).Hour() == 21`,
		`date(data._stamp).In(timezone("UTC")).Minute() == 30`,
		`now() - date(data._stamp) == duration("59m59.75s")`,
		`date(data.zoned).UTC().Hour() == 19`,
		`date("2026-05-04T22:00:00") < now() && date("2026-05-05") > now()`,
	} {
		if holds, err := compiled(t, source).Bool(vars); err != nil || !holds {
			t.Errorf("%s: got %v, %v", source, holds, err)
		}
	}
}

func TestItemsKeepTheirOwnMarksAndOrder(t *testing.T) {
	host := value.NewDict("z", 1, "a", "web1")
	data := value.NewDict("token", value.Marked("s3", value.Secret), "hosts", value.NewList(host, value.NewDict("z", 2)), "names", value.NewList("a"))
	for source, want := range map[string]string{
		`data.hosts`:                 `[{'z': 1, 'a': 'web1'}, {'z': 2}]`,
		`filter(data.hosts, .z < 2)`: `[{'z': 1, 'a': 'web1'}]`,
		`data.names`:                 `['a']`,
		`data.gone ?? []`:            `[]`,
		`1..2`:                       `[1, 2]`,
		`data.gone`:                  `is nil, want a list`,
		`data.hosts[0]`:              `is a dict, want a list`,
		`1..3`:                       `has 3 items, and the limit is 2`,
	} {
		items, err := compiled(t, source).Items(value.NewDict("data", data), 2)
		got := value.Repr(value.Mask(value.NewList(items...)))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
	items, err := compiled(t, `[data.token + "!"]`).Items(value.NewDict("data", data), 2)
	if err != nil || value.Marks(items[0])&value.Secret == 0 {
		t.Errorf("what is made from a secret: got %v, %v, want a secret", items, err)
	}
}

func TestASeriesHasOneLimit(t *testing.T) {
	const count = 10_000
	for _, source := range []string{`data.text contains string(item)`, `any(data.list, # == item)`} {
		vars := value.NewDict("data", value.NewDict("text", strings.Repeat("x", 1<<20), "list", value.NewList(make([]any, 100_000)...)), "item", 1)
		e := compiled(t, source)
		if _, err := e.Bool(vars); err != nil {
			t.Fatalf("%s alone: %v", source, err)
		}
		vars.Set("data", condition.Share(vars.Get("data")))
		condition.Repeat(vars, count)
		var err error
		for i := 0; i < count && err == nil; i++ {
			_, err = e.Bool(vars)
		}
		if err == nil {
			t.Errorf("%s: it ran %d times", source, count)
		}
	}
}
