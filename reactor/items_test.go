package reactor_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
)

// explained returns every decision so far, after the tag of the event that it is about, or "reaction".
func (l *leader) explained() string {
	var lines []string
	for _, r := range l.recorded() {
		decided, ok := r.Body.(*record.Decided)
		for i := 0; ok && i < len(decided.Decisions); i++ {
			about := "reaction"
			if cause := l.recorded()[slices.IndexFunc(l.recorded(), func(c *record.Record) bool { return c.Seq == r.Cause.Seq })]; cause.Tag() != "" {
				about = cause.Tag()
			}
			lines = append(lines, fmt.Sprint(about, " ", decided.Decisions[i].Rule, " ", decided.Decisions[i].Reason))
		}
	}
	return strings.Join(lines, ", ")
}

func TestEveryRuleThatMatchesExplainsItself(t *testing.T) {
	rules := `
  - {name: never, tag: 'go/*', when: false, react: salt://n.sls}
  - {name: once, tag: 'go/*', throttle: 1h, react: salt://n.sls}
  - {name: last, tag: 'go/*', debounce: 1m, react: salt://n.sls}
  - {name: alarm, tag: go/1, unless_followed_by: {tag: go/2, within: 1m}, react: salt://n.sls}`
	lead(t, rules, echoN, func(l *leader) {
		l.send("other")
		expect(t, "records about an event that no rule matches", len(bodies[*record.Decided](l)), 0)
		l.send("go/1", "n", 1)
		expect(t, "records about one event", len(bodies[*record.Decided](l)), 1)
		l.send("go/2", "n", 2)
		expect(t, "decisions", l.explained(), "go/1 never condition_false, go/1 last held, go/1 alarm held, "+
			"go/1 last superseded, go/1 alarm cancelled, go/2 never condition_false, go/2 once throttled, go/2 last held, go/2 alarm follow_up")
		for _, checkpoint := range []bool{true, false} {
			l.restart(checkpoint)
			expect(t, "counts", value.Repr(l.status(2).Get("decisions")), "{'held': 2, 'superseded': 1}")
		}
	})
}

func TestAFalseConditionOnEveryTagCostsOneSmallRecord(t *testing.T) {
	lead(t, "\n  - {name: a, tag: '*', when: false, react: salt://n.sls}\n  - {name: b, tag: '*', for_each: 1..500, when: false, react: salt://n.sls}", echoN, func(l *leader) {
		before := len(l.recorded())
		l.send("go")
		expect(t, "records", len(l.recorded())-before, 2)
		if size := len(l.log.all[len(l.log.all)-1]); size > 150 {
			t.Errorf("the frame has %d bytes", size)
		}
		expect(t, "count", value.Repr(l.status(1).Get("decisions")), "{'condition_false': 500}")
	})
}

func TestItemsFailAndAreRetriedSingly(t *testing.T) {
	const rule = "\n  - {name: r, tag: go, for_each: data.list, key: %s, react: salt://item.sls}"
	lead(t, fmt.Sprintf(rule, "item.key"), []string{"srv/item.sls", echo("e", "{{ data.word }}{{ item.n }}")}, func(l *leader) {
		l.send("go", "word", "w", "list", value.NewList(
			value.NewDict("key", 1, "n", 1), value.NewDict("n", 2), value.NewDict("key", 3), value.NewDict("key", 4, "n", 4)))
		expect(t, "jobs", l.echoed(), "w1 w4")
		l.restart(true)
		l.write("etc/master.d/rules.conf", "reactor:"+fmt.Sprintf(rule, "tag"))
		l.write("srv/item.sls", echo("e", "{{ data.word }}{{ item.n | default(3) }}"))
		sleep(time.Second)
		var rows []any
		l.do(func(tx *store.Tx) { rows = reactor.Failures(tx.State, 9).Items })
		for i, row := range rows {
			expect(t, "item", row.(*value.Dict).Get("item"), i+2)
			must(l.retry(uint64(row.(*value.Dict).Get("reaction").(int64)), 1))
		}
		expect(t, "after the retries", l.echoed(), "w1 w4 w2 w3")
	})
}

func TestAnItemIsEventText(t *testing.T) {
	file := "e:\n  local.cmd.run:\n    - tgt: web1\n    - arg: ['echo {{ item }}']\n"
	lead(t, "\n  - {name: r, tag: go, for_each: 'split(data.text, \",\")', react: salt://item.sls}", []string{"srv/item.sls", file}, func(l *leader) {
		l.send("go", "text", "fine,a; b")
		expect(t, "jobs", len(bodies[*record.Job](l)), 1)
		expectIn(t, "failure", bodies[*record.ReactionFailed](l)[0].Message, "quote")
		expectIn(t, "the check", l.Site.Open().Inspect(t.Context(), l.Configured)[0].Err, "quote")
	})
}

// The items wait in a window, fail to be decided on, wait in a lane and fail to render, with a new leader after each.
func TestAnEventIsStoredOnceForAllItems(t *testing.T) {
	const items, size = 100, 200_000
	const rule = "\n  - {name: r, tag: go, for_each: %s, key: item, debounce: 5, react: salt://item.sls}" +
		"\n  - {name: slow, tag: go, for_each: 1..100, concurrency: 1, react: salt://item.sls}"
	for _, checkpoint := range []bool{true, false} {
		lead(t, fmt.Sprintf(rule, "data.gone"), []string{"srv/item.sls", echo("e", "{{ data.text | length // (item % 2) }}")}, func(l *leader) {
			l.send("go", "text", strings.Repeat("x", size))
			l.write("etc/master.d/rules.conf", "reactor:"+fmt.Sprintf(rule, "1..100"))
			l.restart(checkpoint)
			must(l.retry(bodies[*record.ReactionFailed](l)[0].Reaction, 1))
			l.restart(checkpoint)
			sleep(time.Minute)
			l.restart(checkpoint)
			l.end(bodies[*record.Job](l)[0])
			expect(t, "jobs that saw the data", strings.Count(l.echoed(), fmt.Sprint(size)), items/2+2)
			if logged := len(slices.Concat(l.log.all...)); logged > 5*size {
				t.Errorf("the log has %d bytes", logged)
			}
			if stored := must(os.Stat(l.path("data/" + store.CheckpointFile))).Size(); stored > items/4*size {
				t.Errorf("the checkpoint has %d bytes", stored)
			}
		})
	}
}

func TestAShadowRuleOnlyRecords(t *testing.T) {
	file := "{% do salt['cmd.run']('true') %}" + echo("e", "{{ data.n }}")
	lead(t, "\n  - {name: r, tag: go, shadow: True, concurrency: 1, react: salt://s.sls}", []string{"srv/s.sls", file}, func(l *leader) {
		_, dry := l.site(func(wire.Call) {})
		l.Site.Shadow = func() (*reactor.Site, error) { return dry, nil }
		l.called = func(call wire.Call) { t.Errorf("the template called %s", call.Fun) }
		l.send("go", "n", 1)
		l.send("go", "n", value.Marked("hush", value.Secret))
		expect(t, "jobs", len(bodies[*record.Job](l)), 0)
		expect(t, "decisions", l.explained(), "reaction r shadow, reaction r shadow")
		expect(t, "the first", bodies[*record.Decided](l)[0].Decisions[0].Text(0), "r: shadow; would dispatch local.test.echo(text=1) on web1")
		if last := l.status(0).Str("last_shadowed"); !strings.Contains(last, "test.echo") || strings.Contains(last, "hush") {
			t.Errorf("the last is %q, want a job with its secret masked", last)
		}
	})
}

func TestANewLeaderAtAnyPointChangesNoItemOrDecision(t *testing.T) {
	const rules = `
  - {name: each, tag: go, for_each: data.list, when: item != 2, key: item, debounce: 20m, throttle: 1h, react: salt://item.sls}
  - {name: slow, tag: go, for_each: data.list, concurrency: 1, react: salt://item.sls}
  - {name: hours, tag: go, for_each: data.list, key: item, debounce: 15m, during: {cron: '0 * * * *', for: 30m, zone: UTC}, react: salt://item.sls}
  - {name: shadow, tag: go, for_each: data.list, shadow: True, react: salt://item.sls}`
	const steps = 8
	story := func(restartAt int, checkpoint bool) (told []string) {
		lead(t, rules, []string{"srv/item.sls", echo("e", "{{ rule }}/{{ data.n }}/{{ item }}")}, func(l *leader) {
			ended := 0
			for step := range steps {
				l.send("go", "n", step, "list", value.NewList(int64(step%3), int64(step%4)))
				if step == restartAt {
					l.restart(checkpoint)
				}
				sleep(13 * time.Minute)
				for _, job := range bodies[*record.Job](l)[ended:] {
					l.end(job)
					ended++
				}
			}
			told = slices.Concat(strings.Fields(l.echoed()), strings.Split(l.explained(), ", "))
		})
		return slices.Sorted(slices.Values(told))
	}
	want := story(-1, false)
	for _, part := range []string{"each/", "slow/", "hours/", "throttled", "superseded", "outside_hours", "reaction shadow shadow"} {
		expectIn(t, "without a restart", want, part)
	}
	for step := range steps {
		expect(t, fmt.Sprint("from the checkpoint at step ", step), story(step, true), want)
		expect(t, fmt.Sprint("from the log at step ", step), story(step, false), want)
	}
}
