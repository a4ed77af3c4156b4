package orchestrate_test

import (
	"fmt"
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

// withSite runs a test on a fake clock. The files are alternating names and texts.
func withSite(t *testing.T, f func(*site), files ...string) {
	tree := map[string]string{}
	for i := 0; i < len(files); i += 2 {
		tree[files[i]] = files[i+1]
	}
	synctest.Test(t, func(t *testing.T) { f(newSite(t, tree)) })
}

func (s *site) expectSpan(step wire.StepView, run wire.RunView, from, to time.Duration) {
	s.t.Helper()
	since := func(at int64) time.Duration { return time.Duration(at-run.Began) * time.Microsecond }
	if since(step.Started) != from || since(step.Ended) != to {
		s.t.Errorf("%s lasted from %v to %v, want from %v to %v", step.ID, since(step.Started), since(step.Ended), from, to)
	}
}

func (s *site) expectText(step wire.StepView, key, want string) {
	s.t.Helper()
	if got := step.Result.Str(key); !strings.Contains(got, want) {
		s.t.Errorf("the %s of %s is %q, want %q in it", key, step.ID, got, want)
	}
}

func TestParallelStepsWaitOnlyForWhatTheyNeed(t *testing.T) {
	withSite(t, func(s *site) {
		run := s.await(s.begin("a"))
		s.expectSpan(run.Steps[2], run, time.Second, 2*time.Second)
		s.expectSpan(run.Steps[3], run, time.Minute, time.Minute)
	}, "a", work("slow", "seconds: 60", "parallel: True")+work("quick", "seconds: 1", "parallel: True")+
		work("next", "seconds: 1", "parallel: True, require: [quick]")+work("reader", "", "parallel: True, when: steps.slow.result"))
}

func TestASilentMinionFailsItsStepByName(t *testing.T) {
	step := func(id, more string) string {
		return id + ": {salt.function: [{name: work}, {timeout: 5}, {" + more + "}]}\n"
	}
	withSite(t, func(s *site) {
		s.down["web2"] = true
		run := s.await(s.begin("a"))
		s.expect(run, "failed: failed failed succeeded succeeded succeeded failed")
		s.expectText(run.Steps[0], "comment", "web2 (Minion did not return. The job never started")
		s.expectText(run.Steps[1], "comment", "web9 (it is not an accepted minion)")
		s.expectText(run.Steps[2], "comment", "Tolerated: web2")
	}, "a", step("strict", "tgt: 'web*'")+step("listed", "tgt: [web1, web9], tgt_type: list")+
		step("counted", "tgt: 'web*', allow_fail: 1")+step("named", "tgt: 'web*', fail_minions: web2")+
		step("unexpected", "tgt: 'web*', expect_minions: False")+step("nobody", "tgt: web2, expect_minions: False"))
}

func TestDeadlinesAndBatchesOutlastRestarts(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		for range 12 {
			time.Sleep(7 * time.Second)
			s.restart()
		}
		run := s.await(jid)
		s.expect(run, "failed: succeeded failed failed succeeded")
		for i, step := range run.Steps {
			s.expectSpan(step, run, time.Duration(i)*30*time.Second, time.Duration(i+1)*30*time.Second)
		}
		s.expectWork("flaky, flaky, roll, web2 roll, web3 roll")
	}, "a", work("flaky", "fails: 1", "retry: {interval: 30}")+
		"wait: {salt.wait_for_event: [{id_list: [x]}, {timeout: 30}]}\ngate: {natron.approval: [{timeout: 30}]}\n"+
		"roll: {salt.function: [{name: work}, {tgt: '*'}, {batch: 1}, {arg: [roll, 10]}]}")
}

func TestARetryAfterALostJobSaysSo(t *testing.T) {
	withSite(t, func(s *site) {
		run := s.await(s.begin("a"))
		s.expect(run, "succeeded: succeeded")
		s.expectText(run.Steps[0], "warnings", "lost on web1")
	}, "a", work("once", "mute: True", "retry: True"))
}

func TestAWaitSeesEventsSinceTheStepBeforeItBegan(t *testing.T) {
	withSite(t, func(s *site) {
		s.call("send", fn.Call("up", "before"))
		jid := s.begin("a")
		s.call("send", fn.Call("up", "early"))
		time.Sleep(15 * time.Second)
		s.call("send", fn.Call("up", "second"))
		s.restart()
		run := s.await(jid)
		s.expect(run, "failed: succeeded succeeded failed")
		s.expectText(run.Steps[2], "comment", "No event came from before, early within")
		s.expectText(run.Steps[2], "changes", "['second']")
	}, "a", work("first", "seconds: 10")+work("second", "seconds: 10")+
		"wait: {salt.wait_for_event: [{name: up}, {id_list: [before, early, '__slot__:expr:steps.second.changes.ret.web1']}]}")
}

func TestAWaitIgnoresItsOwnRun(t *testing.T) {
	withSite(t, func(s *site) {
		s.expect(s.await(s.begin("a")), "failed: succeeded failed")
	}, "a", work("first", "")+"wait: {salt.wait_for_event: [{name: '*'}, {event_id: step}, {id_list: [first]}]}")
}

func TestAWaitStoresEachIDOnce(t *testing.T) {
	ids := make([]string, 500)
	for i := range ids {
		ids[i] = fmt.Sprint("minion", i)
	}
	withSite(t, func(s *site) {
		jid := s.begin("a")
		for _, id := range ids {
			s.call("send", fn.Call("up", id))
		}
		if s.expect(s.await(jid), "succeeded: succeeded"); s.log.bytes > 1000*len(ids) {
			t.Errorf("%d bytes were logged", s.log.bytes)
		}
	}, "a", "up: {salt.wait_for_event: [{id_list: ["+strings.Join(ids, ", ")+"]}]}")
}

func TestLocksAreFirstComeFirstServed(t *testing.T) {
	withSite(t, func(s *site) {
		holder, whole, cancelled, failing := s.begin("holder"), s.begin("whole", "lock", "db"), s.begin("last"), s.begin("failing")
		last := s.begin("last")
		s.restart()
		s.expect(s.show(whole), "waiting: pending")
		s.steer(cancelled, record.Cancel)
		s.expectWork("")
		s.steer(holder, record.Cancel)
		time.Sleep(5 * time.Second)
		s.restart()
		s.expect(s.show(last), "waiting: waiting")
		s.expect(s.await(last), "succeeded: succeeded")
		s.expect(s.show(failing), "failed: failed")
		s.expectWork("inner, failing, last")
	}, "holder", "gate: {natron.approval: [{lock: db}]}", "whole", "nest: {salt.runner: [{name: state.orch}, {arg: [inner]}, {lock: db}]}",
		"inner", work("inner", "seconds: 10", "lock: db"), "failing", work("failing", "fails: 1", "lock: db"), "last", work("last", "", "lock: db"))
}

const nesting = "nest: {salt.runner: [{name: state.orch}, {arg: [inner]}]}\n"

func TestPauseAndApprovalReachNestedRuns(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.steer(jid, record.Pause)
		time.Sleep(time.Minute)
		s.restart()
		s.expect(s.show(jid), "paused: waiting")
		s.expectWork("first")
		s.steer(jid, record.Resume)
		time.Sleep(time.Minute)
		s.expect(s.show(jid), "waiting: waiting")
		s.steer(jid, record.Deny)
		inner := s.show(s.await(jid).Steps[0].Runs[0])
		s.expect(inner, "failed: succeeded succeeded failed")
		s.expectText(inner.Steps[2], "changes", "{'denied_by': 'ada'}")
	}, "a", nesting, "inner", work("first", "seconds: 1")+work("second", "")+"gate: natron.approval")
}

func TestCancelStartsNothingMore(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		time.Sleep(time.Second)
		s.steer(jid, record.Cancel)
		run := s.await(jid)
		s.expect(run, "cancelled: cancelled cancelled cancelled")
		s.expect(s.show(run.Steps[1].Runs[0]), "cancelled: cancelled")
		time.Sleep(time.Hour)
		s.expectWork("flaky, roll")
	}, "a", work("flaky", "fails: 1", "retry: True, parallel: True")+nesting+work("rescue", "", "onfail: [nest]"),
		"inner", "roll: {salt.function: [{name: work}, {tgt: '*'}, {batch: 1}, {arg: [roll, 10]}]}")
}

func TestRetryKeepsWhatSucceeded(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.expect(s.await(jid), "failed: succeeded failed succeeded succeeded blocked")
		s.call(orchestrate.RetryRunner, fn.Call(jid))
		s.expect(s.await(jid), "failed: succeeded failed succeeded succeeded blocked")
		s.call(orchestrate.RetryRunner, fn.Call(jid))
		s.restart()
		s.expect(s.await(jid), "succeeded: succeeded succeeded skipped skipped succeeded")
		s.expectWork("before, fine, kept, flaky, undo, tell, flaky, undo, tell, flaky, after")
	}, "a", work("before", "")+
		"nest: {salt.parallel_runners: [{runners: {a: {name: state.orch, arg: [fine]}, b: {name: state.orch, arg: [inner]}}}]}\n"+
		work("undo", "", "onfail: [nest]", "undoes: []")+work("tell", "", "onchanges: [undo]")+work("after", "", "require: [nest]"),
		"fine", work("fine", ""), "inner", work("kept", "")+work("flaky", "fails: 2, seconds: 1"))
}

func TestAListenerActsAgainAfterARetry(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.expect(s.await(jid), "failed: succeeded succeeded failed succeeded")
		s.call(orchestrate.RetryRunner, fn.Call(jid))
		s.expect(s.await(jid), "succeeded: succeeded succeeded succeeded succeeded")
		s.expectWork("reload, one, two, reload, two, reload")
	}, "a", work("reload", "", "listen: [one, two]")+work("one", "")+work("two", "fails: 1"))
}

func TestCancelReachesARunThatAStepRetries(t *testing.T) {
	withSite(t, func(s *site) {
		failed := s.await(s.begin("a")).JID
		outer := s.begin("outer", "pillar", value.NewDict("run", failed))
		s.steer(outer, record.Cancel)
		s.expect(s.await(failed), "cancelled: cancelled")
	}, "a", work("flaky", "fails: 1, seconds: 60"), "outer", "again: {salt.runner: [{name: orch.retry}, {jid: '__slot__:expr:pillar.run'}]}")
}

func TestASilentRebootFails(t *testing.T) {
	withSite(t, func(s *site) {
		s.expect(s.await(s.begin("a")), "failed: failed")
	}, "a", "system.reboot: {salt.function: [{tgt: web1}, {kwarg: {mute: True}}]}")
}

func TestReturnersTravelWithTheJob(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.await(s.begin("a")).Steps[0].Jobs[0]
		s.mustDo(func(tx *store.Tx) error {
			if got := value.Repr(tx.Job(jid).Record.Spec.Options); got != "{'ret': 'redis', 'ret_kwargs': {'db': 1}}" {
				t.Errorf("the options are %s", got)
			}
			return nil
		})
	}, "a", work("a", "", "ret: redis, ret_kwargs: {db: 1}"))
}

func TestOnlyEndedRunsExpire(t *testing.T) {
	withSite(t, func(s *site) {
		s.await(s.begin("a"))
		live := s.begin("gate")
		time.Sleep(time.Hour)
		recent := s.await(s.begin("a"))
		s.mustDo(func(tx *store.Tx) error {
			tx.Append(record.Cause{}, &record.Expire{Before: tx.Now - 1})
			if runs := orchestrate.List(tx.State, wire.RunFilter{}); len(runs) != 2 || runs[0].JID != recent.JID || runs[1].JID != live {
				t.Errorf("the runs are %v", runs)
			}
			return nil
		})
	}, "a", work("a", ""), "gate", "gate: natron.approval")
}

func TestSlotsKeepTypesAndMarks(t *testing.T) {
	pillar := value.NewDict("made", value.NewDict("z", 1, "name", "a b", "slot", "__slot__:expr:1", "key", value.Marked("hunter2", value.Secret)))
	for source, want := range map[string]string{
		`steps.make.changes.ret.web1`:                                 "{'z': 1, 'name': 'a b', 'slot': '__slot__:expr:1', 'key': '**********'}",
		`steps.make.changes.ret.web1.z + 1`:                           "2",
		`"run " + quote(steps.make.changes.ret.web1.name)`:            `"run 'a b'"`,
		`[upper(steps.make.changes.ret.web1.key), steps.make.result]`: "['**********', True]",
		`steps.make.changes.nothing ?? "none"`:                        "'none'",
		`steps.make.result ? steps["make"].status : 0`:                "'succeeded'",
		`len(steps)`:             "1",
		`steps.make.changes.rte`: "steps.make.changes.rte is not there",
	} {
		withSite(t, func(s *site) {
			run := s.await(s.begin("a", "pillar", pillar))
			result := run.Steps[1].Result
			got := result.Dict("changes").Dict("ret").Get("web1")
			if value.Repr(got) != want && (got != nil || !strings.Contains(result.Str("comment"), want)) {
				t.Errorf("%s gave %s, want %s", source, value.Repr(result), want)
			}
			if d, ok := got.(*value.Dict); ok && value.CheckCommand(d.Get("name")) == nil {
				t.Error("an earlier result is not marked as event text")
			} else if strings.Contains(source, "quote") && value.CheckCommand(got) != nil {
				t.Error("quoted text is not fit for a shell")
			}
		}, "a", "make: {salt.function: [{name: work}, {tgt: web1}, {arg: ['__slot__:expr:pillar.made']}]}\n"+
			"use: {salt.function: [{name: work}, {tgt: web1}, {arg: ['__slot__:expr:"+source+"']}]}")
	}
}

func TestRefusals(t *testing.T) {
	for second, want := range map[string]string{
		"when: steps.first ==":                  "test.sls:2: the step 'second': when: ",
		"when: step.first":                      "unknown name step",
		"when: steps.frist.result":              `there is no step "frist"`,
		"when: steps.third.result":              "does not come before this one",
		"when: [1]":                             "want an expression",
		"tgt_type: '__slot__:expr:1 +'":         "test.sls:2: the step 'second': the slot in 'tgt_type'",
		"require: [nothing]":                    "test.sls:2: the step 'second': require names id: nothing",
		"require: [third], require_in: [third]": "cycle",
		"retry: often":                          "retry is 'often'",
		"lock: [a]":                             "lock is",
	} {
		_, err := planOf(work("first", "") + work("second", "", second) + work("third", ""))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", second, err, want)
		}
	}
}
