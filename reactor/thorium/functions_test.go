package thorium

import (
	"fmt"
	"testing"
)

func TestChecksAndFigures(t *testing.T) {
	// The register "list" gets these numbers, and "mean" their mean, which is 4.
	numbers := []int{1, 2, 2, 3, 4, 12}
	for _, c := range []struct{ function, register, holds, fails string }{
		{"check.lt", "mean", "value: 5", "value: 4"},
		{"check.lte", "mean", "value: 4", "value: 3"},
		{"check.eq", "mean", "value: 4", "value: 5"},
		{"check.gte", "mean", "value: 4", "value: 5"},
		{"check.gt", "mean", "value: 3", "value: 4"},
		{"check.ne", "mean", "value: 5", "value: 4"},
		{"check.len_lt", "list", "value: 7", "value: 6"},
		{"check.len_lte", "list", "value: 6", "value: 5"},
		{"check.len_eq", "list", "value: 6", "value: 7"},
		{"check.len_gt", "list", "value: 5", "value: 6"},
		{"check.len_ne", "list", "value: 5", "value: 6"},
		{"calc.add", "list", "num: 2, minimum: 16, maximum: 16", "num: 3, maximum: 16"},
		{"calc.mul", "list", "num: 2, minimum: 48, maximum: 48", "num: 2, minimum: 49"},
		{"calc.mean", "list", "num: 6, minimum: 4, maximum: 4", "num: 2, maximum: 4"},
		{"calc.median", "list", "num: 6, minimum: 2.5, maximum: 2.5", "num: 6, minimum: 3"},
		{"calc.median_low", "list", "num: 6, minimum: 2, maximum: 2", "num: 6, minimum: 2.5"},
		{"calc.median_high", "list", "num: 6, minimum: 3, maximum: 3", "num: 6, maximum: 2.5"},
		{"calc.median_grouped", "list", "num: 2, minimum: 11.5, maximum: 11.5", "num: 2, maximum: 8"},
		{"calc.mode", "list", "num: 6, minimum: 2, maximum: 2", "num: 6, minimum: 3"},
		{"calc.calc", "list", "num: 3, oper: add, minimum: 19, maximum: 19", "num: 3, oper: mean, minimum: 19"},
	} {
		for args, want := range map[string]string{c.holds: "test.ping[]", c.fails: ""} {
			t.Run(c.function+" "+args, func(t *testing.T) {
				b := newBench(t, fmt.Sprintf(`
list: {reg.list: [add: n, match: app/*]}
mean: {reg.mean: [add: n, match: app/*]}
tested: {%s: [name: %s, %s]}
page: {local.cmd: [tgt: '*', func: test.ping, require: [tested]]}
`, c.function, c.register, args))
				var events []event
				for _, n := range numbers {
					events = append(events, b.event("app/a", "n", n))
				}
				b.expect(want, events...)
			})
		}
	}
}

func TestClearKeepsARegisterAndDeleteRemovesIt(t *testing.T) {
	for function, kept := range map[string]bool{"reg.clear": true, "reg.delete": false} {
		b := newBench(t, "errors: {reg.list: [add: code, match: app/*]}\nreset: {"+function+": [name: errors]}")
		b.expect("", b.event("app/a", "code", 1))
		if register := b.rows[Key("errors")]; (register != nil) != kept || len(membersOf(register)) > 0 {
			t.Errorf("%s leaves %v", function, register)
		}
	}
}
