package reactor_test

import (
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

func (l *leader) edit(rules string) {
	l.write("etc/master.d/rules.conf", "reactor:"+rules)
	sleep(time.Second)
}

func TestAShadowRuleEndsNoRealWork(t *testing.T) {
	for _, whenBusy := range []string{"wait", "latest", "replace", "drop"} {
		keys := "cancel_on: {tag: up}, when_busy: " + whenBusy
		lead(t, busyRule("concurrency: 1"), echoN, func(l *leader) {
			l.push("go", "a1 a2")
			l.edit(busyRule(keys + ", shadow: True"))
			l.push("go", "a3")
			l.push("up", "a!")
			l.restart(true)
			l.push("go", "a4")
			expect(t, keys+": cancelled jobs", l.cancelledJobs(), "")
			expect(t, keys+": cancelled reactions", l.fates(record.ReasonCancelled), "a3:a!")
			l.edit(busyRule(keys))
			l.restart(false)
			expect(t, keys+": cancelled for a shadow that still waits", l.cancelledJobs(), "")
			l.endJobs("a1")
			l.endJobs("a2")
			expect(t, keys+": jobs", l.echoed(), "a1 a2")
			expect(t, keys+": shadows", l.fates(record.ReasonShadow), "a4:")
		})
	}
}

var echoItem = []string{"srv/n.sls", echo("e", "{{ item }}")}

func TestCancelOnWithForEach(t *testing.T) {
	both, first := value.NewList("a", "b"), value.NewList("a")
	for _, c := range []struct {
		keys, tag string
		data      []any
		cancelled string
	}{
		{"key: item, cancel_on: {tag: up}", "up", []any{"list", first}, "a"},
		{"key: item, cancel_on: {when: data.over}", "go", []any{"list", first, "over", true}, "a"},
		{"cancel_on: {tag: up, when: item == 'c'}", "up", []any{"list", both}, ""},
		{"cancel_on: {tag: up, when: item == 'b'}", "up", []any{"list", both}, "a b"},
		{"cancel_on: {tag: up}", "up", nil, "a b"},
		{"key: data.site, cancel_on: {tag: up}", "up", []any{"site", 1}, "a b"},
		{"key: data.site, cancel_on: {tag: up}", "up", []any{"site", 2}, ""},
		{"key: data.site, cancel_on: {when: data.over}", "go", []any{"site", 1, "over", true}, "a b"},
	} {
		lead(t, " [{name: r, tag: go, for_each: data.list, react: salt://n.sls, "+c.keys+"}]", echoItem, func(l *leader) {
			l.send("go", "site", 1, "list", both)
			l.restart(true)
			l.send(c.tag, c.data...)
			expect(t, c.keys+": jobs", l.echoed(), "a b")
			expect(t, c.keys+": cancelled", l.cancelledJobs(), c.cancelled)
			expect(t, c.keys+": failures", len(bodies[*record.ReactionFailed](l)), 0)
		})
	}
}

func TestAFollowUpNeedsNoListUnlessTheKeyDoes(t *testing.T) {
	const rule = " [{name: r, tag: go, for_each: data.list, key: data.site, unless_followed_by: {tag: up, within: 1m}, react: salt://n.sls}]"
	lead(t, rule, echoItem, func(l *leader) {
		l.send("go", "site", 1, "list", value.NewList("a"))
		l.send("go", "site", 2, "list", value.NewList("b"))
		l.send("up", "site", 1)
		sleep(2 * time.Minute)
		expect(t, "jobs", l.echoed(), "b")
	})
}

func TestAMuteDropsWhatAKeysPauseNoLongerKeeps(t *testing.T) {
	lead(t, keyedRule, echoN, func(l *leader) {
		l.pause("go", "a", 0)
		l.pause("go", "b", time.Minute)
		l.pause("go", "c", 0)
		l.sendKeyed("a1 b2 c3")
		expect(t, "dropped by the mute at first", l.mute("go", "", 0).Dropped, 0)
		expect(t, "dropped when a key is resumed", l.resume("go", "a", false).Dropped, 1)
		l.restart(false)
		sleep(2 * time.Minute)
		l.resume("go", "", false)
		expect(t, "dispatched", l.echoed(), "c3")
	})
}

func TestTheBreakerHoldsTheRemainingItems(t *testing.T) {
	const rule = " [{name: r, tag: go, for_each: data.list, breaker: {failures: 2, within: 1h}, react: salt://n.sls}]"
	lead(t, rule, []string{"srv/n.sls", echo("e", "{{ item.n }}")}, func(l *leader) {
		l.send("go", "list", value.NewList(value.NewDict(), value.NewDict("n", "a"), value.NewDict(), value.NewDict("n", "b")))
		l.restart(true)
		expect(t, "jobs until it trips", l.echoed(), "a")
		l.resume("r", "", false)
		expect(t, "jobs after a resume", l.echoed(), "a b")
	})
}
