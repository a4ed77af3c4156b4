package rules_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

func eventAt(t *testing.T, at, tag, data string) *wire.Logged {
	t.Helper()
	moment, err := time.Parse(time.RFC3339, at)
	if err != nil {
		t.Fatal(err)
	}
	return &wire.Logged{Seq: 1, Time: moment.UnixMicro(), Tag: tag, Data: yaml.Argument(data).(*value.Dict)}
}

// summary gives each outcome as its reason, after "NUMBER:" for an item and "COUNTx" for several.
func summary(outcomes []rules.Outcome) string {
	var words []string
	for _, o := range outcomes {
		word := string(o.Reason)
		if o.Err != nil {
			word = "error"
		} else if o.Match != nil {
			word = "reacts"
		}
		if o.Item != nil {
			word = fmt.Sprint(o.Item.Number, ":", word)
		} else if o.Items > 0 {
			word = fmt.Sprint(o.Items, "x", word)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestEachItemIsDecidedOn(t *testing.T) {
	const list = "{l: [{h: a, n: 1}, {n: 1}, {h: b, n: 0}, {h: a, n: 1}, {h: c, n: 0}]}"
	for _, c := range []struct{ rule, data, want string }{
		{`for_each: data.l, when: item.n > 0, key: item.h, throttle: 1h`, list, "1:reacts 2:error 4:throttled 2xcondition_false"},
		{`for_each: 'filter(data.l, .h != nil)', key: item.h, debounce: 5`, list, "1:held 2:held 3:held 4:held 3:reacts 2:reacts 4:reacts"},
		{`for_each: data.l, threshold: {count: 2, within: 5}`, "{l: [1, 2, 3]}", "1:below_threshold 2:reacts 3:below_threshold"},
		{`for_each: data.l, not_during: {cron: '* * * * *', for: 1m}`, list, "5xoutside_hours"},
		{`for_each: [1, 2], when: item == 2`, "{}", "2:reacts 1xcondition_false"},
		{`for_each: data.l`, "{l: []}", "no_items"},
		{`for_each: data.l`, "{l: text}", "error"},
		{`for_each: data.l`, "{}", "error"},
		{`for_each: 0..10000`, "{}", "error"},
	} {
		s, e := simulate(t, "- {name: r, tag: a, react: /f, "+c.rule+"}"), eventAt(t, "2026-05-04T12:00:00Z", "a", c.data)
		if got := summary(append(s.Send(e, nil), s.Advance(2*e.Time)...)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.rule, got, c.want)
		}
	}
}

func TestHours(t *testing.T) {
	const office = `during: {cron: '0 9 * * 1-5', for: 8h, zone: Europe/Berlin}`
	const night = `during: {cron: '0 22 * * *', for: 8h, zone: Europe/Berlin}`
	const early = `during: {cron: '30 2 * * *', for: 1h, zone: Europe/Berlin}`
	const two = `during: [{cron: '0 1 * * *', for: 1h, zone: UTC}, {cron: '0 0 * * 7', for: 1d, zone: UTC}], not_during: {cron: '0 0 1 * *', for: 1d, zone: UTC}`
	// In Berlin the clocks go forward on 29 March 2026, and back on 25 October.
	for _, c := range []struct {
		rule, at string
		reacts   bool
	}{
		{office, "2026-05-04T08:59:59.9+02:00", false},
		{office, "2026-05-04T09:00:00+02:00", true},
		{office, "2026-05-04T16:59:59.9+02:00", true},
		{office, "2026-05-04T17:00:00+02:00", false},
		{office, "2026-05-03T12:00:00+02:00", false},
		{office, "2026-01-05T16:30:00+01:00", true},
		{night, "2026-03-29T05:59:00+02:00", true},
		{night, "2026-03-29T06:00:00+02:00", false},
		{night, "2026-10-25T05:59:00+01:00", true},
		{night, "2026-10-25T06:00:00+01:00", false},
		{early, "2026-03-29T03:10:00+02:00", true},
		{early, "2026-10-25T02:40:00+02:00", true},
		{early, "2026-10-25T02:40:00+01:00", true},
		{two, "2026-05-04T01:30:00Z", true},
		{two, "2026-05-03T12:00:00Z", true},
		{two, "2026-05-04T12:00:00Z", false},
		{two, "2026-05-01T01:30:00Z", false},
		{`when: 'now().In(timezone("Asia/Tokyo")).Hour() == 21'`, "2026-05-04T12:00:00Z", true},
	} {
		o := simulate(t, "- {name: r, tag: a, react: /f, "+c.rule+"}").Send(eventAt(t, c.at, "a", "{}"), nil)[0]
		if o.Err != nil || (o.Match != nil) != c.reacts {
			t.Errorf("%s at %s: got %+v, want a reaction: %v", c.rule, c.at, o.Decision, c.reacts)
		}
	}
}

func TestHoursApplyToHeldEventsAndNotToFollowUps(t *testing.T) {
	for events, want := range map[string]string{
		"11:00 a":          "held reacts",
		"11:50 a":          "held outside_hours",
		"12:50 a":          "outside_hours",
		"11:50 a, 12:01 b": "held follow_up",
	} {
		s := simulate(t, "- {name: r, tag: a, react: /f, unless_followed_by: {tag: b, within: 30m}, not_during: {cron: '0 12 * * *', for: 1h, zone: UTC}}")
		var outcomes []rules.Outcome
		for e := range strings.SplitSeq(events, ", ") {
			at, tag, _ := strings.Cut(e, " ")
			outcomes = append(outcomes, s.Send(eventAt(t, "2026-05-04T"+at+":00Z", tag, "{}"), nil)...)
		}
		if got := summary(append(outcomes, s.Advance(2*outcomes[0].Time)...)); got != want {
			t.Errorf("%s: got %s, want %s", events, got, want)
		}
	}
}

func TestBadItemsAndHours(t *testing.T) {
	for keys, want := range map[string]string{
		`when: item.x`:                                       "unknown name item",
		`for_each: item.x`:                                   "for_each: ",
		`for_each: null`:                                     "for_each is empty",
		`shadow: maybe`:                                      "shadow",
		`during: null`:                                       "is not a period",
		`during: []`:                                         "lists no period",
		`not_during: '0 9 * * *'`:                            "is not a period",
		`during: {cron: '0 9 * * *'}`:                        `"for" is missing`,
		`during: {cron: '0 9', for: 1h}`:                     "want five fields",
		`during: {cron: '0 9 * * *', for: 0}`:                "less than a second",
		`during: {cron: '0 0 30 2 *', for: 1h}`:              "never comes",
		`during: {cron: '@every 1h', for: 1h}`:               "want five fields",
		`during: {cron: '0 9 * * *', for: 1h, zone: Berlin}`: "want a name such as Europe/Berlin",
		`during: {cron: '0 9 * * *', for: 1h, zoen: UTC}`:    `did you mean "zone"`,
	} {
		if _, err := parse(t, "- {tag: a, react: /f, "+keys+"}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", keys, err, want)
		}
	}
}
