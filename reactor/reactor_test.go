package reactor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
)

var echoN = []string{"srv/n.sls", echo("say", "{{ data.n }}")}

func sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (l *leader) flood(tag string, count int) {
	l.do(func(tx *store.Tx) {
		for n := range count {
			tx.Append(record.Cause{}, &record.Event{Name: tag, Fields: value.NewDict("n", n)})
		}
	})
}

func TestSimultaneousEventsKeepTheirOwnInputs(t *testing.T) {
	file := "run:\n  runner.state.orchestrate:\n    - mods: deploy\n    - pillar: {{ data | json }}\n"
	lead(t, " [go: salt://run.sls]", []string{"srv/run.sls", file, "srv/deploy.sls", ""}, func(l *leader) {
		l.flood("go", 1000)
		jobs := bodies[*record.Job](l)
		expect(t, "runs", len(jobs), 1000)
		for n, job := range jobs {
			expect(t, "pillar", job.Spec.Call.Kwargs.Dict("pillar").Get("n"), n)
		}
		expect(t, "records beside the leader's first", len(l.recorded())-1, 4*1000)
	})
}

// Each leader over the log stands for another master of a cluster.
func TestEveryLeaderSharesOneDecision(t *testing.T) {
	for _, checkpoint := range []bool{true, false} {
		files := []string{"srv/n.sls", "{% do salt['cmd.run']('true') %}\n" + echoN[1]}
		lead(t, " [go: salt://n.sls]", files, func(l *leader) {
			l.called = func(wire.Call) {}
			l.send("go", "n", 1)
			first := l.Tasks.Context()
			l.called = func(wire.Call) {
				l.called = func(wire.Call) {}
				if first.Err() == nil {
					<-first.Done()
				}
			}
			l.send("go", "n", 2)
			expect(t, "while the second is rendered", l.echoed(), "1")
			l.restart(checkpoint)
			l.restart(checkpoint)
			expect(t, "under later leaders", l.echoed(), "1 2")
		})
	}
}

func TestABusyRuleDelaysNoOtherAndDropsNothing(t *testing.T) {
	const count = 9000 // more than a worker is handed
	files := append(echoN, "srv/slow.sls", "{% if data.n == 0 %}{% do salt['cmd.run']('true') %}{% endif %}\n"+echo("say", "{{ data.n }}"))
	lead(t, " [slow: salt://slow.sls, quick: salt://n.sls]", files, func(l *leader) {
		gate := make(chan struct{})
		l.called = func(wire.Call) { <-gate }
		l.flood("slow", count)
		sleep(30 * time.Second)
		l.send("quick", "n", "quick")
		expect(t, "the other rule", l.echoed(), "quick")
		expect(t, "waiting and lag", []any{l.status(0).Get("waiting"), l.status(0).Get("lag")}, []any{count, 30})
		close(gate)
		synctest.Wait()
		got := strings.Fields(l.echoed())[1:]
		expect(t, "reactions", len(got), count)
		for n := range got {
			expect(t, "order", got[n], n)
		}
		expect(t, "waiting", l.status(0).Get("waiting"), 0)
	})
}

func TestAHangingTemplateFailsAlone(t *testing.T) {
	files := append(echoN, "srv/hang.sls", "\n{% do salt['cmd.run']('sleep 9999') %}")
	lead(t, " [go: [salt://hang.sls, salt://n.sls]]", files, func(l *leader) {
		gate := make(chan struct{})
		defer close(gate)
		l.called = func(wire.Call) { <-gate }
		l.send("go", "n", 1)
		sleep(time.Minute)
		expect(t, "the other file", l.echoed(), "1")
		failure := bodies[*record.ReactionFailed](l)[0]
		expect(t, "place", []any{failure.File, failure.Line}, "[hang.sls 2]")
		expectIn(t, "cause", failure.Message, "reactor_render_timeout")
	})
}

func TestFailuresAreReportedAndRetriedOnce(t *testing.T) {
	mixed := echo("good", "good") + "bad:\n  local.test.echo:\n    - args: [text: mended]\n"
	files := []string{"srv/mixed.sls", mixed, "srv/syntax.sls", "\n{% if %}"}
	lead(t, " [go: [salt://mixed.sls, salt://absent.sls, salt://syntax.sls]]", files, func(l *leader) {
		atLoad := l.reports("natron/rules/broken")
		for i, want := range []string{`mixed.sls:6: the argument "tgt" is missing`, "absent.sls", "syntax.sls:2"} {
			expectIn(t, "at load", atLoad[i], want)
		}
		l.send("go")
		failures := bodies[*record.ReactionFailed](l)
		expect(t, "failures", len(failures), 3)
		id := failures[0].Reaction

		l.write("srv/mixed.sls", "{% broken")
		l.write("srv/absent.sls", echo("found", "found"))
		l.restart(true)
		first := must(l.retry(id, 1))
		expect(t, "the same request again", must(l.retry(id, 1)), first)
		expect(t, "after one retry", l.echoed(), "good found")

		l.write("srv/mixed.sls", mixed+"    - tgt: web1\n")
		l.write("srv/syntax.sls", "")
		l.restart(false)
		must(l.retry(id, 2))
		_, err := l.retry(id, 3)
		expectIn(t, "a third retry", err, "retried already")
		expect(t, "after all retries", l.echoed(), "good found mended")
		l.do(func(tx *store.Tx) { expect(t, "open failures", len(reactor.Failures(tx.State, 9).Items), 0) })
	})
}

func TestFailuresExpire(t *testing.T) {
	lead(t, " [go: salt://absent.sls]", nil, func(l *leader) {
		l.send("go")
		sleep(time.Minute)
		l.send("go")
		l.do(func(tx *store.Tx) {
			tx.Append(record.Cause{}, &record.Expire{Before: tx.Now - 1e6})
			expect(t, "kept", len(reactor.Failures(tx.State, 9).Items), 1)
		})
	})
}

func TestAnErrorInAConditionIsAFailedReaction(t *testing.T) {
	rule := "\n  - {name: r, tag: go, react: salt://n.sls, debounce: 1, %s}"
	for _, condition := range []string{"when: data.gone > 1", "key: data.gone"} {
		lead(t, fmt.Sprintf(rule, condition), echoN, func(l *leader) {
			l.send("go", "n", 7)
			failure := bodies[*record.ReactionFailed](l)[0]
			expect(t, "place", []any{failure.File, failure.Line}, []any{l.path("etc/master.d/rules.conf"), 2})
			l.write("etc/master.d/rules.conf", "reactor:"+fmt.Sprintf(rule, "key: data.n"))
			sleep(time.Second)
			must(l.retry(failure.Reaction, 1))
			sleep(time.Second)
			expect(t, "after the retry", l.echoed(), "7")
		})
	}
}

func TestCyclesAreCutAndChainsRun(t *testing.T) {
	var chain, fan string
	for n := range 30 {
		chain += fmt.Sprintf("{%% if tag == 'step/%d' %%}\n%s{%% endif %%}\n", n, sends("next", fmt.Sprint("step/", n+1)))
	}
	for n := range 3 {
		fan += sends(fmt.Sprint("again", n), "fan")
	}
	files := []string{
		"srv/loop.sls", sends("again_{{ data._stamp }}", "loop"), "srv/fan.sls", fan, "srv/chain.sls", chain, "srv/n.sls", echo("say", "x"),
		"srv/wide.sls", "{% for n in range(5000) %}\n" + sends("return{{ n }}", "return") + "{% endfor %}",
	}
	rules := " [loop: salt://loop.sls, fan: salt://fan.sls, 'step/*': salt://chain.sls, wide: salt://wide.sls, return: salt://n.sls]"
	lead(t, rules, files, func(l *leader) {
		run := func(tag string) (jobs, recurrences int, failures []*record.ReactionFailed) {
			l.records = nil
			l.send(tag)
			for _, r := range l.recorded() {
				if _, ok := r.Body.(*record.Job); ok && r.Cause.Recurs() {
					recurrences++
				}
			}
			return len(bodies[*record.Job](l)), recurrences, bodies[*record.ReactionFailed](l)
		}
		jobs, _, failures := run("loop")
		expect(t, "a loop's jobs and failures", []int{jobs, len(failures)}, []int{1 + 8, 1})
		_, recurrences, failures := run("fan")
		expect(t, "recurrences of a loop that fans out", recurrences, 1000)
		expectIn(t, "its failure", failures[0].Message, "1000 times")
		root := l.recorded()[0].Seq
		l.restart(true)
		l.do(func(tx *store.Tx) { expect(t, "the count after a restart", tx.Recurrences(root), 1000) })
		jobs, _, failures = run("step/0")
		expect(t, "a chain's jobs and failures", []int{jobs, len(failures)}, []int{30, 0})
		jobs, _, failures = run("wide")
		expect(t, "jobs and failures of a reaction to each return", []int{jobs, len(failures)}, []int{2 * 5000, 0})
	})
}

func TestReactionsToFailuresDoNotLoop(t *testing.T) {
	rules := `
  - go: salt://absent.sls
  - {name: broken, tag: 'natron/reaction/*', react: salt://absent.sls}
  - {name: undecided, tag: 'natron/reaction/*', when: data.gone > 1, react: salt://absent.sls}
  - {name: again, tag: 'natron/reaction/*', when: data.rule == "go", react: salt://again.sls}`
	lead(t, rules, []string{"srv/again.sls", sends("again", "go")}, func(l *leader) {
		l.send("go")
		expect(t, "jobs", len(bodies[*record.Job](l)), 2)
		expect(t, "failures", len(bodies[*record.ReactionFailed](l)), 9)
	})
}

func TestConcurrencyWaitsForEveryJobOfItsKey(t *testing.T) {
	rules := " [{tag: go, key: data.host, concurrency: 1, ttl: 7, react: [salt://n.sls, salt://ping.sls]}]"
	files := append(echoN, "srv/ping.sls", "ping: {local.test.ping: [tgt: web1]}")
	for _, checkpoint := range []bool{true, false} {
		lead(t, rules, files, func(l *leader) {
			for _, n := range []string{"a1", "a2", "b1", "a3"} {
				l.send("go", "n", n, "host", n[:1])
			}
			jobs := bodies[*record.Job](l)
			expect(t, "ttl", jobs[0].Spec.TTL, 7*time.Second)
			l.end(jobs[0])
			l.restart(checkpoint)
			expect(t, "while one job runs", l.echoed(), "a1 b1")
			l.end(jobs[1])
			expect(t, "once both have ended", l.echoed(), "a1 b1 a2")
		})
	}
}

func TestWindowsOutliveTheLeaderAndThenGo(t *testing.T) {
	rules := `
  - {tag: throttle, throttle: 1m, react: salt://n.sls}
  - {tag: debounce, debounce: 20, react: salt://n.sls}
  - {tag: threshold, threshold: {count: 2, within: 1m}, react: salt://n.sls}
  - {name: all, all_of: {tags: [one, two], within: 1m}, react: salt://n.sls}
  - {tag: began, key: data.n, unless_followed_by: {tag: ended, within: 5}, react: salt://n.sls}`
	for _, checkpoint := range []bool{true, false} {
		lead(t, rules, echoN, func(l *leader) {
			for _, tag := range []string{"throttle", "debounce", "threshold", "one", "began"} {
				l.send(tag, "n", tag)
			}
			l.send("began", "n", "kept by its minion")
			l.stop()
			sleep(10 * time.Second)
			l.stop = func() {}
			l.restart(checkpoint)
			l.send("ended", "n", "kept by its minion")
			for _, tag := range []string{"throttle", "threshold", "two"} {
				l.send(tag, "n", tag+"2")
			}
			sleep(6 * time.Second)
			sleep(time.Minute)
			expect(t, "reactions", l.echoed(), "throttle threshold2 two2 began debounce")
			l.do(func(tx *store.Tx) { expect(t, "windows and lanes left", tx.Windows.Len()+tx.Lanes.Len(), 0) })
		})
	}
}

func TestEditedRulesTakeEffect(t *testing.T) {
	lead(t, " [old: salt://n.sls]", echoN, func(l *leader) {
		edit := func(name, text string) string {
			l.write(name, text)
			sleep(time.Second)
			l.records = slices.DeleteFunc(l.records, func(r *record.Record) bool { return !strings.HasPrefix(r.Tag(), "natron/") })
			for _, tag := range []string{"old", "new", "listed"} {
				l.send(tag, "n", tag)
			}
			return l.echoed()
		}
		expect(t, "a new drop-in", edit("etc/master.d/z.conf", "reactor: [new: salt://n.sls]\nfile_roots: {base: [/nowhere]}"), "old new")
		expect(t, "broken YAML", edit("etc/master.d/z.conf", "reactor: ["), "old new")
		expect(t, "a broken rule", edit("etc/master.d/z.conf", "reactor:\n  - {tag: x, when: '1 +', react: /f}"), "old new")
		refusals := l.reports("natron/rules/refused")
		expect(t, "refusals", len(refusals), 2)
		expectIn(t, "the cause", refusals[1], "z.conf:2")
		l.write("etc/list.yaml", "[]")
		expect(t, "a list in a file of its own", edit("etc/master.d/z.conf", "reactor: list.yaml"), "")
		expect(t, "an edit of that file", edit("etc/list.yaml", "- listed: salt://n.sls"), "listed")
	})
}

func TestAFileThatShortRulesShareRunsOnce(t *testing.T) {
	rules := `
  - go: [salt://r/a.sls, $DIR/abs/c.sls]
  - 'g*': ['salt://r/*.sls', '$DIR/abs/[!x].sls', 'salt://r/*.sls?saltenv=dev']
  - 'g?': ['salt://r/b.sls?saltenv=base', 'salt://r/a.sls']
  - {name: long, tag: go, react: salt://r/a.sls}`
	var files []string
	for _, name := range []string{"srv/r/a", "srv/r/b", "srv/r/.hidden", "srv/r/sub/x", "abs/c", "abs/d", "abs/x", "dev/r/a"} {
		files = append(files, name+".sls", echo("say", name))
	}
	lead(t, rules, files, func(l *leader) {
		l.send("go")
		expect(t, "files", slices.Sorted(strings.FieldsSeq(l.echoed())), "[abs/c abs/d dev/r/a srv/r/a srv/r/a srv/r/b]")
	})
}

// BenchmarkReactions measures the way from an event to its job, but for the disk's part in the log.
func BenchmarkReactions(b *testing.B) {
	l := &leader{folder: newFolder(b, "etc/master.d/r.conf", "reactor: [go: salt://n.sls]", echoN[0], echoN[1])}
	l.start()
	defer l.stop()
	b.ReportAllocs()
	b.ResetTimer()
	for n := range b.N {
		l.Store.Go(func(tx *store.Tx) {
			tx.Append(record.Cause{}, &record.Event{Name: "go", Fields: value.NewDict("n", n)})
		})
	}
	for must(store.Decide(l.Store, func(tx *store.Tx) (int, error) { return tx.Lanes.Len(), nil })) > 0 {
		time.Sleep(time.Millisecond)
	}
}
