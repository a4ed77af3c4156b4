package rules_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

func parse(t *testing.T, text string) ([]*rules.Rule, error) {
	t.Helper()
	list, err := yaml.Parse("r.conf", text)
	if err != nil {
		t.Fatal(err)
	}
	entries, _ := value.Items(list)
	return rules.Parse(entries, func(any) string { return "r.conf" })
}

func simulate(t *testing.T, text string) *rules.Simulation {
	t.Helper()
	list, err := parse(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return rules.NewSimulation(rules.NewSet(list))
}

const epoch = 1_000_000 * time.Second

func event(second int, tag, host string) *wire.Logged {
	at := epoch + time.Duration(second)*time.Second
	return &wire.Logged{Seq: uint64(second), Time: at.Microseconds(), Tag: tag, Data: value.NewDict("host", host)}
}

// Events are "SECOND TAG HOST", and reactions "SECOND<SECOND OF THE EVENT".
func TestWindows(t *testing.T) {
	for _, c := range []struct{ rule, events, want string }{
		{`tag: a, when: data.host == "x"`, "1 a x, 2 a y, 3 b x", "1<1"},
		{`tag: a, throttle: 10`, "1 a x, 2 a y, 10 a x, 11 a x, 12 a x", "1<1 11<11"},
		{`tag: a, throttle: 10, key: data.host`, "1 a x, 2 a y, 3 a x", "1<1 2<2"},
		{`tag: [a, b], when: true, throttle: 10, key: [tag, data.host]`, "1 a x, 2 b x, 3 a x", "1<1 2<2"},
		{`tag: a, debounce: 5`, "1 a x, 4 a x, 8 a x, 20 a x", "13<8 25<20"},
		{`tag: a, debounce: 5, throttle: 1m`, "1 a x, 20 a x, 70 a x", "6<1 75<70"},
		{`tag: a, threshold: {count: 3, within: 10}`, "1 a x, 2 a x, 11 a x, 12 a x, 13 a x, 14 a x, 15 a x, 16 a x", "13<13 16<16"},
		{`tag: a, threshold: {count: 2, within: 10}, debounce: 3`, "1 a x, 2 a x, 3 a x", "5<2"},
		{`all_of: {tags: [a, 'b*'], within: 10}, key: data.host`, "1 a x, 2 b y, 3 bb x, 4 b x, 20 a x, 21 b x", "3<3 21<21"},
		{`tag: a, unless_followed_by: {tag: b, within: 10}, key: data.host`, "1 a x, 2 a y, 3 b x, 5 a y, 12 b y", "12<2"},
		{`tag: a, unless_followed_by: {tag: a, within: 10}`, "1 a x, 9 a x, 18 a x", "28<18"},
		{`tag: a, when: data.host == "x", unless_followed_by: {tag: b, within: 10}`, "1 a x, 2 b y, 3 a y", ""},
	} {
		s := simulate(t, "- {name: r, react: /f, "+c.rule+"}")
		var outcomes []rules.Outcome
		for e := range strings.SplitSeq(c.events, ",") {
			words := strings.Fields(e)
			second, _ := strconv.Atoi(words[0])
			outcomes = append(outcomes, s.Send(event(second, words[1], words[2]), nil)...)
		}
		var got []string
		for _, o := range append(outcomes, s.Advance(2*epoch.Microseconds())...) {
			if o.Err != nil || o.Match == nil && o.Why == "" {
				t.Errorf("%s: the decision %+v has an error, or no reason", c.rule, o.Decision)
			} else if o.Match != nil {
				got = append(got, fmt.Sprintf("%d<%d", (o.Time-epoch.Microseconds())/1e6, o.Event.Seq))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.rule, got, c.want)
		}
	}
}

func TestKeysAreCappedLoudlyAndExpire(t *testing.T) {
	s := simulate(t, "- {tag: a, key: data.host, throttle: 10, react: /f}")
	for i := range rules.MaxKeys {
		s.Send(event(1, "a", strconv.Itoa(i)), nil)
	}
	if o := s.Send(event(2, "a", "new"), nil)[0]; o.Err == nil || !strings.Contains(o.Err.Error(), "100000 keys") {
		t.Errorf("past the cap: got %+v, want an error", o.Decision)
	}
	if o := s.Send(event(2, "a", "7"), nil)[0]; o.Err != nil || o.Match != nil {
		t.Errorf("a known key: got %+v, want it throttled", o.Decision)
	}
	if o := s.Send(event(11, "a", "new"), nil)[0]; o.Match == nil {
		t.Errorf("once the keys have expired: got %+v, want a reaction", o.Decision)
	}
}

func TestAKeyShowsNoSecret(t *testing.T) {
	for key, want := range map[string]string{"data.host": "web1", "data.token": "sha256:", `'"id " + data.token'`: "sha256:"} {
		e := event(1, "a", "web1")
		e.Data.Set("token", value.MarkAll("hunter2", value.Secret))
		o := simulate(t, "- {tag: a, key: "+key+", react: /f}").Send(e, nil)[0]
		if o.Match == nil || !strings.HasPrefix(o.Match.KeyValue, want) {
			t.Errorf("%s: got %+v, want a key that begins with %s", key, o.Match, want)
		}
	}
}

func TestIdentityComesFromTheSender(t *testing.T) {
	s := simulate(t, `- {tag: a, when: 'id == "web1" && grains.role == "web"', react: /f}`)
	for sender, want := range map[string]bool{"web1": true, "db1": false, "": false} {
		e := event(1, "a", "x")
		e.Sender = sender
		e.Data.Set("id", "web1")
		if o := s.Send(e, value.NewDict("role", "web"))[0]; o.Err != nil || (o.Match != nil) != want {
			t.Errorf("from %q: got %+v, want a reaction: %v", sender, o.Decision, want)
		}
	}
}

func TestBadRules(t *testing.T) {
	for rule, want := range map[string]string{
		`just text`:                                                                 "is not a rule",
		`{tag: a, name: n}`:                                                         `r.conf:2: the rule "n": the argument "react" is missing`,
		`{name: n, react: /f}`:                                                      "needs a tag",
		`{tag: a, react: /f, throtle: 1}`:                                           `did you mean "throttle"`,
		`{tag: a, react: /f, when: "a >"}`:                                          "column 3",
		`{tag: a, react: /f, key: host}`:                                            "unknown name host",
		`{tag: a, react: /f, ttl: soon}`:                                            "want seconds",
		`{tag: a, react: /f, name: first}`:                                          "the name is taken by the rule at r.conf:1",
		`{tag: a, react: /f, concurrency: 0}`:                                       "want 1 or more",
		`{tag: a, react: /f, threshold: {count: 3}}`:                                `"within" is missing`,
		`{tag: a, react: /f, threshold: {count: 0, within: 1}}`:                     "want 1 to 10000",
		`{tag: a, react: /f, all_of: {tags: [b], within: 1}}`:                       "both tag and all_of",
		`{tag: a, react: /f, debounce: 1, unless_followed_by: {tag: b, within: 1}}`: "only one thing",
	} {
		list, err := parse(t, "- first: /f\n- "+rule)
		if len(list) != 1 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %d rules and %v, want an error with %q", rule, len(list), err, want)
		}
	}
}

func TestIndexAgreesWithGlobs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all, want []*rules.Rule
		tag := rapid.StringOfN(rapid.RuneFrom([]rune("aabé/[]!")), 0, 6, -1).Draw(t, "tag")
		for _, pattern := range rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aabé/***?[]!-")), 1, 6, -1), 50, 300).Draw(t, "patterns") {
			rule := rules.NewShort(pattern, nil)
			all = append(all, rule)
			if glob.Match(pattern, tag) {
				want = append(want, rule)
			}
		}
		if got := rules.NewSet(all).Match(tag); !slices.Equal(got, want) {
			t.Fatalf("got %d rules, want %d", len(got), len(want))
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	for _, shape := range []struct{ name, pattern, tag string }{
		{"literal", "app/%d/%d/done", "app/0/7/done"},
		{"common-prefix", "salt/job/*/ret/web%d-%d", "salt/job/20250101120000123456/ret/web0-7"},
		{"leading-star", "*/service%d-%d/*", "site/north/service0-7/restarted"},
		{"two-parts", "team%d/*/app%d", "team0/deploy/app7"},
	} {
		for _, count := range []int{10, 10_000} {
			var all []*rules.Rule
			for i := range count {
				all = append(all, rules.NewShort(fmt.Sprintf(shape.pattern, i/100, i%100), nil))
			}
			set := rules.NewSet(all)
			b.Run(fmt.Sprint(shape.name, "/", count), func(b *testing.B) {
				for b.Loop() {
					if len(set.Match(shape.tag)) != 1 {
						b.Fatal("want one rule")
					}
				}
			})
		}
	}
}
