package orchestrate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/orchestrate"
)

func nestInner(more string) string {
	return "nest: {salt.runner: [{name: state.orch}, {arg: [inner]}, {" + more + "}]}\n"
}

func TestADeadlineEndsAnyStep(t *testing.T) {
	withSite(t, func(s *site) {
		s.begin("holder")
		jid := s.begin("a")
		for range 4 {
			time.Sleep(13 * time.Second)
			s.restart()
		}
		run := s.await(jid)
		s.expect(run, "failed: failed failed failed failed failed failed succeeded")
		for i, step := range run.Steps[:6] {
			s.expectSpan(step, run, time.Duration(i)*10*time.Second, time.Duration(i+1)*10*time.Second)
			s.expectText(step, "comment", "It did not end within its deadline of 10s.")
		}
		s.expect(s.show(run.Steps[5].Runs[0]), "cancelled: cancelled")
		s.expectWork("job, flaky, flaky, inner, quick")
	}, "holder", "hold: {natron.approval: [{lock: db}]}", "inner", work("inner", "seconds: 60"),
		"a", work("job", "seconds: 60", "deadline: 10, expect_minions: False, retry: True")+
			work("flaky", "fails: 9", "deadline: 10s, retry: {attempts: 9, interval: 6}")+work("locked", "", "deadline: 10, lock: db")+
			"wait: {salt.wait_for_event: [{id_list: [x]}, {deadline: 10}]}\ngate: {natron.approval: [{deadline: 10}]}\n"+
			nestInner("deadline: 10")+work("quick", "seconds: 9", "deadline: 10"))
}

func TestADeadlinePassesDuringAPause(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.steer(jid, record.Pause)
		time.Sleep(time.Minute)
		s.expect(s.show(jid), "paused: failed pending")
		s.steer(jid, record.Resume)
		s.expect(s.await(jid), "failed: failed succeeded")
		s.expectWork("flaky, next")
	}, "a", work("flaky", "fails: 1", "deadline: 20, retry: {interval: 5}")+work("next", ""))
}

func TestARunsDeadline(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a", "deadline", "15s")
		time.Sleep(12 * time.Second)
		s.restart()
		time.Sleep(5 * time.Second)
		s.restart()
		run := s.await(jid)
		s.expect(run, "failed: succeeded failed blocked succeeded")
		s.expectText(run.Steps[1], "comment", "The run did not end within its deadline of 15s.")
		s.expectSpan(run.Steps[3], run, 15*time.Second, 19*time.Second)
		s.call(orchestrate.RetryRunner, fn.Call(jid))
		s.expect(s.await(jid), "succeeded: succeeded succeeded succeeded succeeded")
		s.expectWork("one, two, tidy, two, three, tidy")
	}, "a", work("one", "seconds: 10")+work("two", "seconds: 10")+work("three", "")+work("tidy", "seconds: 4", "always: True, undoes: []"))
}

func TestARunThatNeverHadItsLockRunsNoAlwaysStep(t *testing.T) {
	withSite(t, func(s *site) {
		s.begin("holder", "lock", "db")
		run := s.await(s.begin("a", "lock", "db", "deadline", 5))
		s.expect(run, "failed: blocked")
		s.expectWork("")
		if len(run.Notes) != 1 || !strings.Contains(run.Notes[0], "deadline of 5s") {
			t.Errorf("the notes are %q", run.Notes)
		}
	}, "holder", "hold: {natron.approval: []}", "a", work("tidy", "", "always: True"))
}

func TestAlwaysStepsKeepTheirRequisitesAfterAFailhard(t *testing.T) {
	withSite(t, func(s *site) {
		s.expect(s.await(s.begin("a")), "failed: succeeded failed blocked succeeded skipped blocked blocked failed succeeded blocked")
		s.expectWork("first, bad, back, fails, reads")
	}, "a", work("first", "")+work("bad", "fails: 1", "failhard: True")+work("never", "")+
		work("back", "", "always: True, onfail: [bad], require: [first]")+work("needless", "", "always: True, onfail: [never]")+
		work("needy", "", "always: True, require: [never]")+work("plain", "", "onfail: [bad]")+
		work("fails", "fails: 1", "always: True, failhard: True")+
		work("reads", "", `always: True, lock: db, when: 'steps.never.status == "blocked"'`)+work("last", ""))
}

func TestAlwaysStepsFollowACancel(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.steer(jid, record.Pause)
		s.steer(jid, record.Cancel)
		s.restart()
		time.Sleep(15 * time.Second)
		s.expect(s.show(jid), "waiting: cancelled pending waiting pending")
		s.steer(jid, record.Pause)
		s.steer(jid, record.Approve)
		s.expect(s.show(jid), "paused: cancelled pending succeeded pending")
		s.steer(jid, record.Resume)
		s.expect(s.await(jid), "cancelled: cancelled cancelled succeeded succeeded")
		s.expectWork("inner, inner_tidy, tidy")
	}, "inner", work("inner", "seconds: 60")+work("inner_tidy", "seconds: 10", "always: True"),
		"a", nestInner("")+work("never", "")+"gate: {natron.approval: [{always: True}]}\n"+work("tidy", "", "always: True"))
}

func TestASecondCancelStopsAlwaysSteps(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.steer(jid, record.Cancel)
		s.mustDo(func(tx *store.Tx) error {
			orchestrate.Abort(tx, nil, jid, "a rule") // only a command counts as a second cancel
			return nil
		})
		s.expect(s.show(jid), "running: cancelled running pending")
		s.steer(jid, record.Cancel)
		run := s.await(jid)
		s.expect(run, "cancelled: cancelled cancelled cancelled")
		s.expect(s.show(run.Steps[1].Runs[0]), "cancelled: cancelled cancelled")
		s.expectWork("long, inner")
	}, "inner", work("inner", "seconds: 60")+work("inner_tidy", "", "always: True"),
		"a", work("long", "seconds: 60")+nestInner("always: True")+work("tidy", "", "always: True"))
}

func TestARetryRepeatsWhatAnAlwaysStepUndoes(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.await(jid)
		s.call(orchestrate.RetryRunner, fn.Call(jid))
		s.expect(s.await(jid), "succeeded: succeeded succeeded succeeded")
		s.expectWork("drain, deploy, undrain, drain, deploy, undrain")
	}, "a", work("drain", "")+work("deploy", "fails: 1", "failhard: True")+work("undrain", "", "always: True, undoes: [drain]"))
}

func TestAnAlwaysStepStillReadsAStepThatNeverRanAfterARestart(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		time.Sleep(time.Second)
		s.steer(jid, record.Pause)
		s.restart()
		s.expect(s.await(jid), "failed: failed blocked succeeded")
		s.expectWork("bad, blocked")
	}, "a", work("bad", "fails: 1", "failhard: True")+work("never", "")+
		"tidy: {salt.function: [{name: work}, {tgt: web1}, {arg: ['__slot__:expr:steps.never.status', 10]}, {always: True}]}")
}

func TestDeadlinesWavesAndAlwaysWithForEach(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		time.Sleep(22 * time.Second)
		s.restart()
		run := s.await(jid)
		s.expect(run, "failed: failed succeeded")
		s.expectSpan(run.Steps[0], run, 0, 25*time.Second)
		s.expectText(run.Steps[0], "comment", "deadline of 25s. Of 3 items: 1 succeeded, 1 failed, 1 not run.")
		s.expectWaves(run.Steps[0].Items[1], "cancelled web1, not-reached web2")
		s.expectWork("a, web2 a, b, tidy, tidy")
	}, "a", "each: {salt.function: [{name: work}, {tgt: 'web[12]'}, {arg: ['__slot__:expr:item', 10]}, {for_each: [a, b, c]}, "+
		"{waves: [1]}, {deadline: 25}, {failhard: True}]}\n"+work("tidy", "", "always: True, for_each: [1, 2]"))
}
