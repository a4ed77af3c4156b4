package condition_test

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/value"
)

func TestWorkIsBounded(t *testing.T) {
	numbers, byName := value.NewList(), value.NewDict()
	for i := range int64(50_000) {
		numbers.Items = append(numbers.Items, i)
		byName.Set(value.Str(i), i)
	}
	data := value.NewDict("text", strings.Repeat("a", 500_000), "accents", strings.Repeat("é", 100_000), "numbers", numbers, "byName", byName,
		"pattern", strings.Repeat("(a?){1000}", 100), "short", "^a+$")
	const refused = "too much work"
	for source, want := range map[string]string{
		`data.text matches "(a?){1000}b"`:                            refused,
		`data.text matches data.pattern`:                             refused,
		`"a" matches data.text`:                                      refused,
		`any(data.numbers, data.text matches "b")`:                   refused,
		`any(data.numbers, data.text contains "b")`:                  refused,
		`all(data.numbers, # in data.numbers)`:                       refused,
		`all(data.numbers, data.numbers == data.numbers)`:            refused,
		`all(data.numbers, len(data.text) > 0)`:                      refused,
		`all(data.numbers, max(data.numbers) > 0)`:                   refused,
		`all(data.numbers, data.byName[data.text] == nil)`:           refused,
		`len(uniq(data.numbers))`:                                    refused,
		`len(trim(data.text, data.accents))`:                         refused,
		`len(groupBy(data.numbers, data.text))`:                      refused,
		`map(data.numbers, data.numbers)`:                            refused,
		`toJSON(reduce(1..60, [#acc, #acc], 0))`:                     refused,
		`data.text matches "("`:                                      "missing closing )",
		`data.numbers matches "a"`:                                   "wants text",
		`data.text matches "^a+$" && data.text matches data.short`:   "True",
		`data.text not matches "error|fail"`:                         "True",
		`data.gone matches "a" || data.text matches data.gone`:       "False",
		`all(data.numbers, string(#) in data.byName)`:                "True",
		`all(data.numbers, # < len(data.numbers))`:                   "True",
		`len(uniq(keys(data.byName))) + sum(take(data.numbers, 3))`:  "50003",
		`sortBy(take(data.numbers, 3), -#)[data.numbers[0]]`:         "2",
		`data.numbers[1] in 1..3 && 0 < data.numbers[1] < len(data)`: "True",
		`{(data.short): data.gone?.[data.short].deeper}[data.short]`: "None",
	} {
		var result any
		e, err := condition.Compile(source, "data")
		if err == nil {
			result, err = e.Value(value.NewDict("data", data))
		}
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && value.Repr(result) != want {
			t.Errorf("%s = %.80s, %v; want %s", source, value.Repr(result), err, want)
		}
	}
}
