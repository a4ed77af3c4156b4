package orchestrate_test

import (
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

// retry returns the run after its retry, and the refusal if there is one.
func (s *site) retry(jid string, keywords ...any) (run wire.RunView, refusal string) {
	job := s.call(orchestrate.RetryRunner, fn.Call(jid).With(keywords...))
	s.mustDo(func(tx *store.Tx) error {
		if ret := tx.Return(job, ""); ret != nil && ret.Raised {
			refusal = value.Str(ret.Value.V)
		}
		return nil
	})
	return s.await(jid), refusal
}

func nest(id, name string, more ...string) string {
	return id + ": {salt.runner: [{name: state.orch}, {arg: [" + name + "]}, {" + strings.Join(more, ", ") + "}]}\n"
}

func TestARetryAfterARollback(t *testing.T) {
	deploy := work("install", "") + work("migrate", "", "require: [install]") + work("restart", "", "onchanges: [install]") + work("check", "fails: 1")
	back := func(more ...string) string { return work("back", "", append(more, "onfail: [check]")...) }
	for name, c := range map[string]struct {
		plan          string
		options       []any
		refusal, work string
	}{
		"undeclared":       {plan: deploy + back(), refusal: "the step back ran on web1 after a failure, and may have undone the step install"},
		"from a step":      {plan: deploy + back(), options: []any{"from", "migrate"}, work: ", migrate, restart, check"},
		"from no step":     {plan: deploy + back(), options: []any{"from", "instal"}, refusal: `no step "instal"`},
		"failed only":      {plan: deploy + back(), options: []any{"failed_only", true}, work: ", check"},
		"declared":         {plan: deploy + back("undoes: [install]"), work: ", install, restart, check"},
		"undoes nothing":   {plan: deploy + back("undoes: []"), work: ", check"},
		"only looks":       {plan: deploy + strings.Replace(back(), "name: work", "name: look", 1), work: ", check"},
		"around a nested":  {plan: nest("check", "deploy") + back(), refusal: "may have undone the step check"},
		"undoes a nested":  {plan: nest("check", "deploy") + back("undoes: [check]"), work: ", install, migrate, restart, check"},
		"inside a nested":  {plan: nest("all", "silent"), refusal: "the step all ran on web1"},
		"nested confirmed": {plan: nest("all", "silent"), options: []any{"failed_only", true}, work: ", check"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, map[string]string{"run": c.plan, "deploy": deploy, "silent": deploy + back()})
				jid := s.await(s.begin("run")).JID
				s.restart()
				run, refusal := s.retry(jid, c.options...)
				s.expectWork("install, migrate, restart, check, back" + c.work)
				if !strings.Contains(refusal, c.refusal) || (refusal == "") != (run.Status == record.RunSucceeded) {
					t.Errorf("the run is %s with the refusal %q, want %q", run.Status, refusal, c.refusal)
				}
				if refusal == "" && (len(run.Earlier) != 1 || run.Earlier[0].Status != record.RunFailed || run.Earlier[0].RetriedBy != "ada" || len(run.Earlier[0].Steps) == 0) {
					t.Errorf("the earlier attempts are %+v", run.Earlier)
				}
			})
		})
	}
}

func TestANestedRunThatWasRetriedByItselfStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, map[string]string{
			"outer": nest("inner", "inner") + work("last", "", "require: [inner]"),
			"inner": work("once", "") + work("flaky", "fails: 1"),
		})
		outer := s.await(s.begin("outer"))
		inner, _ := s.retry(outer.Steps[0].Runs[0])
		s.expect(inner, "succeeded: succeeded succeeded")
		outer, _ = s.retry(outer.JID)
		s.expect(outer, "succeeded: succeeded succeeded")
		s.expectWork("once, flaky, flaky, last")
		if runs := outer.Steps[0].Runs; len(runs) != 1 || runs[0] != inner.JID {
			t.Errorf("the step's runs are %v, want %s", runs, inner.JID)
		}
	})
}

func TestPauseHoldsABatchAndItsNestedRun(t *testing.T) {
	for _, wait := range []string{"0", "20"} {
		synctest.Test(t, func(t *testing.T) {
			batch := strings.Replace(work("roll", "seconds: 4", "batch: 1", "batch_wait: "+wait), "tgt: web1", "tgt: 'web*'", 1)
			s := newSite(t, map[string]string{"outer": nest("inner", "inner"), "inner": batch})
			jid := s.begin("outer")
			time.Sleep(map[string]time.Duration{"0": time.Second, "20": 10 * time.Second}[wait])
			s.steer(jid, record.Pause)
			s.restart()
			time.Sleep(2 * time.Hour)
			s.expectWork("roll")
			inner := s.show(jid).Steps[0].Runs[0]
			err := s.do(func(tx *store.Tx) error {
				return orchestrate.Steer(tx, record.Cause{}, &record.Steer{JID: inner, Verb: record.Resume}, "")
			})
			if err == nil || !strings.Contains(err.Error(), "part of the run "+jid) {
				t.Errorf("resuming the nested run gave %v", err)
			}
			s.steer(jid, record.Resume)
			s.expect(s.await(jid), "succeeded: succeeded")
			s.expectWork("roll, web2 roll, web3 roll")
		})
	}
}
