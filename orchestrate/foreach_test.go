package orchestrate_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// each returns a step that has web1 work on each item, under the item as its label.
func each(id, list, kwarg string, more ...string) string {
	return fmt.Sprintf("%s: {salt.function: [{name: work}, {tgt: web1}, {for_each: %s}, {arg: ['__slot__:expr:item']}, {kwarg: {%s}}, {%s}]}\n",
		id, list, kwarg, strings.Join(more, ", "))
}

// failsOnce is a kwarg with which the item b fails the first time.
const failsOnce = `fails: '__slot__:expr:item == "b" ? 1 : 0'`

// onSite runs a subtest on a site whose SLS "main" has a text.
func onSite(t *testing.T, name, main string, test func(*testing.T, *site)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, newSite(t, map[string]string{"main": main})) })
	})
}

func (s *site) expectItems(step wire.StepView, want string) {
	s.t.Helper()
	var words []string
	for _, child := range step.Items {
		words = append(words, child.Status)
	}
	if got := strings.Join(words, " "); got != want {
		s.t.Errorf("the items of %s are %q, want %q", step.ID, got, want)
	}
}

func TestForEachResults(t *testing.T) {
	for _, c := range []struct{ name, sls, run, items, work, comment string }{
		{"in order", each("e", `'split("a b c", " ")'`, "") + work("after", "", "onchanges: [e]"),
			"succeeded: succeeded succeeded", "succeeded succeeded succeeded", "a, b, c, after", "Of 3 items: 3 succeeded."},
		{"a failure stops no other", each("e", "[a, b, c]", failsOnce) + work("after", "", "require: [e]") + work("back", "", "onfail: [e]"),
			"failed: failed blocked succeeded", "succeeded failed succeeded", "a, b, c, back", "2 succeeded, 1 failed.\nItem 1, 'b': work failed on web1"},
		{"failhard", each("e", "[a, b, c]", failsOnce, "failhard: True") + work("after", ""),
			"failed: failed blocked", "succeeded failed blocked", "a, b", "1 succeeded, 1 failed, 1 not run."},
		{"retry is for each", each("e", "[a, b, c]", failsOnce, "retry: {attempts: 2, interval: 1}"),
			"succeeded: succeeded", "succeeded succeeded succeeded", "a, b, b, c", "3 succeeded"},
		{"when of the item", each("e", "[a, b, c]", "", `when: 'item != "a" && index != 2'`),
			"succeeded: succeeded", "skipped succeeded skipped", "b", "1 succeeded, 2 skipped"},
		{"when of the step guards the list", each("e", "pillar.absent", "", "when: pillar.absent"), "succeeded: skipped", "", "", "when is false"},
		{"empty", each("e", "'[]'", "") + work("after", "", "require: [e]") + work("changed", "", "onchanges: [e]"),
			"succeeded: skipped succeeded skipped", "", "after", "no items"},
		{"text", each("e", `'"abc"'`, ""), "failed: failed", "", "", "for_each: it is 'abc', want a list"},
		{"a map", each("e", `'{a: 1}'`, ""), "failed: failed", "", "", "it is a map"},
		{"far too long", each("e", "1..100000000", ""), "failed: failed", "", "", "it makes too many values, and the limit is 10000 items"},
		{"too long", each("e", "1..10001", ""), "failed: failed", "", "", "it has 10001 items, and the limit is 10000"},
		{"later steps read the items", each("e", "[a, b]", failsOnce) +
			each("again", `'map(filter(steps.e.items, !.result), .item + string(.index))'`, "") + each("changed", "steps.e.changes.changed", ""),
			"failed: failed succeeded succeeded", "succeeded failed", "a, b, b1, a, b", "1 failed"},
		{"halted by another step", each("e", "[a, b, c]", "seconds: 2", "parallel: True") + work("bad", "seconds: 3, fails: 1", "failhard: True"),
			"failed: failed failed", "succeeded succeeded blocked", "bad, a, b", "2 succeeded, 1 not run"},
	} {
		onSite(t, c.name, c.sls, func(t *testing.T, s *site) {
			run := s.await(s.begin("main"))
			s.expect(run, c.run)
			s.expectItems(run.Steps[0], c.items)
			s.expectWork(c.work)
			if comment := run.Steps[0].Result.Str("comment"); !strings.Contains(comment, c.comment) {
				t.Errorf("the comment is %q, want %q in it", comment, c.comment)
			}
		})
	}
}

func TestForEachIsChecked(t *testing.T) {
	for sls, want := range map[string]string{
		each("e", "5", ""):                                   "want an expression or a list",
		each("e", "item", ""):                                "it cannot read item or index",
		each("e", "steps.nope.changes", ""):                  `there is no step "nope"`,
		each("e", "['__slot__:expr:1']", ""):                 "its list has a slot",
		each("e", "[a]", "", "concurrency: 0"):               "want a number from 1",
		each("e", "[a]", "", "concurrency: True"):            "want a number from 1",
		work("w", "", "concurrency: 2"):                      "batch limits its minions",
		work("w", "", "when: index > 0"):                     "only a step with for_each",
		work("w", "", "lock: '__slot__:expr:1'"):             "neither a slot nor a secret",
		work("w", "") + each("e", "steps.w.change.list", ""): `a step has no field "change"`,
	} {
		if _, err := planOf(sls); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", sls, err, want)
		}
	}
	if _, err := planOf(work("w", "", "when: 'let item = 1; item > 0'")); err != nil {
		t.Errorf("an expression may declare its own item: %v", err)
	}
}

func TestConcurrencyAndLocksOfItems(t *testing.T) {
	for options, want := range map[string]time.Duration{
		"":                              40 * time.Second,
		"concurrency: 3":                20 * time.Second,
		"concurrency: 4, lock: for-all": 10 * time.Second,
		`concurrency: 4, lock: '__slot__:expr:"db" + string(index % 2)'`: 20 * time.Second,
	} {
		onSite(t, options, each("e", "[a, b, c, d]", "seconds: 10", options), func(t *testing.T, s *site) {
			began := time.Now()
			s.expect(s.await(s.begin("main")), "succeeded: succeeded")
			if took := time.Since(began); took != want {
				t.Errorf("it took %v, want %v", took, want)
			}
		})
	}
}

func TestSteeringItems(t *testing.T) {
	again := func(s *site, jid string, keywords ...any) wire.RunView {
		s.call(orchestrate.RetryRunner, fn.Call(jid).With(keywords...))
		return s.await(jid)
	}
	onSite(t, "retry", each("e", "[a, b, c]", failsOnce)+each("f", "[x]", "", "require: [e]"), func(t *testing.T, s *site) {
		jid := s.await(s.begin("main")).JID
		s.restart()
		run := again(s, jid)
		s.expect(run, "succeeded: succeeded succeeded")
		s.expectWork("a, b, c, b, x")
		if earlier := run.Earlier[0].Steps; earlier[len(earlier)-1].Address != "e/1" {
			t.Errorf("the earlier attempt has %v, want the failed child last", earlier)
		}
	})
	onSite(t, "retry from the step", each("e", "[a, b]", failsOnce)+each("f", "[x]", ""), func(_ *testing.T, s *site) {
		s.expect(again(s, s.await(s.begin("main")).JID, "from", "e"), "succeeded: succeeded succeeded")
		s.expectWork("a, b, x, a, b, x")
	})
	onSite(t, "retry after a rollback", each("e", "[a, b]", failsOnce)+work("back", "", "onfail: [e], undoes: [e]")+each("f", "[x]", ""),
		func(_ *testing.T, s *site) {
			s.expect(again(s, s.await(s.begin("main")).JID), "succeeded: succeeded skipped succeeded")
			s.expectWork("a, b, back, x, a, b")
		})
	onSite(t, "pause, cancel and retry", each("e", "[a, b, c]", "seconds: 10"), func(_ *testing.T, s *site) {
		jid := s.begin("main")
		s.steer(jid, record.Pause)
		time.Sleep(time.Minute)
		s.expectItems(s.show(jid).Steps[0], "succeeded pending pending")
		s.steer(jid, record.Resume)
		s.expect(s.show(jid), "running: running")
		s.steer(jid, record.Cancel)
		run := s.await(jid)
		s.expect(run, "cancelled: cancelled")
		s.expectItems(run.Steps[0], "succeeded cancelled cancelled")
		s.expect(again(s, jid), "succeeded: succeeded")
		s.expectWork("a, b, b, c")
	})
	onSite(t, "cancel between two children", each("e", "[a, b]", "seconds: 10")+each("tidy", "[x, y]", "", "always: True"), func(_ *testing.T, s *site) {
		jid := s.begin("main")
		s.steer(jid, record.Pause)
		time.Sleep(time.Minute)
		s.restart()
		s.steer(jid, record.Cancel)
		s.expect(s.await(jid), "cancelled: cancelled succeeded")
		s.expectWork("a, x, y")
	})
	onSite(t, "deadline and retry", each("e", "[a, b, c]", "seconds: 10", "deadline: 25"), func(_ *testing.T, s *site) {
		run := s.await(s.begin("main"))
		s.expectItems(run.Steps[0], "succeeded succeeded failed")
		s.expect(again(s, run.JID), "succeeded: succeeded")
		s.expectWork("a, b, c, c")
	})
	onSite(t, "approvals", "ask: {natron.approval: [{for_each: [a, b]}, {concurrency: 2}]}\n", func(t *testing.T, s *site) {
		jid := s.begin("main")
		run := s.show(jid)
		s.expect(run, "waiting: waiting")
		if run.Steps[0].WaitsFor != "approval" {
			t.Errorf("the step waits for %q", run.Steps[0].WaitsFor)
		}
		s.mustDo(func(tx *store.Tx) error {
			return orchestrate.Steer(tx, record.Cause{}, &record.Steer{JID: jid, Verb: record.Deny, User: "ada"}, "ask/1")
		})
		s.steer(jid, record.Approve)
		s.expectItems(s.await(jid).Steps[0], "succeeded failed")
	})
	onSite(t, "nested runs", "n: {salt.runner: [{name: state.orch}, {arg: [inner]}, {for_each: [a, b]}, {lock: x}, {pillar: {p: '__slot__:expr:item'}}]}\n",
		func(_ *testing.T, s *site) {
			s.files["inner"] = each("first", `'[pillar.p + "0"]'`, "", "lock: x") + each("e", "'[pillar.p]'", failsOnce)
			run := s.await(s.begin("main"))
			s.expectItems(run.Steps[0], "succeeded failed")
			s.expect(again(s, run.JID), "succeeded: succeeded")
			s.expectWork("a0, a, b0, b, b")
		})
}

func TestItemsThatWait(t *testing.T) {
	onSite(t, "for an early event", "send: {salt.runner: [{name: send}, {for_each: [a, c]}, {arg: [up, '__slot__:expr:item']}]}\n"+
		"up: {salt.wait_for_event: [{for_each: [b, a, c, d]}, {concurrency: 1}, {id_list: ['__slot__:expr:item']}, {timeout: 5}]}\n",
		func(_ *testing.T, s *site) {
			jid := s.begin("main")
			s.restart()
			s.call("send", fn.Call("up", "b"))
			s.expectItems(s.await(jid).Steps[1], "succeeded succeeded succeeded failed")
		})
	onSite(t, "for their own tags", `up: {salt.wait_for_event: [{for_each: [a, b, 'c*']}, {name: '__slot__:expr:"up/" + item'}, {id_list: [x]}]}`,
		func(_ *testing.T, s *site) {
			jid := s.begin("main")
			s.call("send", fn.Call("up/b", "x"))
			s.restart()
			s.call("send", fn.Call("up/cc", "x"))
			s.expectItems(s.await(jid).Steps[0], "failed succeeded succeeded")
		})
}

func TestItemsKeepTheirMarks(t *testing.T) {
	onSite(t, "secret", each("e", "pillar.list", "fails: 1", "lock: '__slot__:expr:item'"), func(t *testing.T, s *site) {
		list := value.NewList(value.Marked("hunter2", value.Secret), value.Marked("__slot__:expr:1", value.Event))
		run := s.await(s.begin("main", "pillar", value.NewDict("list", list)))
		if shown := value.Repr(run.Document()); strings.Contains(shown, "hunter2") || !strings.Contains(shown, "neither a slot nor a secret") {
			t.Errorf("the run is shown as %s", shown)
		}
		s.expectWork("__slot__:expr:1")
	})
}

// runItems runs a step whose children each read the variable that holds the whole list, and returns the bytes logged.
func runItems(tb testing.TB, count, concurrency int) int {
	list := value.NewList()
	for i := range count {
		list.Items = append(list.Items, fmt.Sprint("item", i))
	}
	s := newSite(tb, map[string]string{"main": each("e", "pillar.list", "", fmt.Sprint("when: 'item == pillar.list[index]', concurrency: ", concurrency))})
	if run := s.await(s.begin("main", "pillar", value.NewDict("list", list))); run.Status != "succeeded" || len(s.journal) != count {
		tb.Fatalf("the run %s after %d of %d items", run.Status, len(s.journal), count)
	}
	return s.log.bytes
}

func TestTheLogGrowsWithTheItems(t *testing.T) {
	if small, large := runItems(t, 100, 1), runItems(t, 1000, 1); large > 11*small {
		t.Errorf("100 items logged %d bytes, and 1,000 logged %d", small, large)
	}
}

// BenchmarkForEach reports what ten times the items cost. None of x-time, x-allocated and x-stored is to pass 12.
func BenchmarkForEach(b *testing.B) {
	for _, concurrency := range []int{1, 10_000} {
		var small [3]float64
		for _, count := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("concurrency=%d/items=%d", concurrency, count), func(b *testing.B) {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				bytes := 0
				for b.Loop() {
					bytes = runItems(b, count, concurrency)
				}
				runtime.ReadMemStats(&after)
				b.ReportMetric(float64(bytes), "stored-B/op")
				costs := [3]float64{b.Elapsed().Seconds() / float64(b.N), float64(after.TotalAlloc-before.TotalAlloc) / float64(b.N), float64(bytes)}
				if count == 1000 {
					small = costs
				} else if small[0] > 0 {
					for i, unit := range []string{"x-time", "x-allocated", "x-stored"} {
						b.ReportMetric(costs[i]/small[i], unit)
					}
				}
			})
		}
	}
}
