package orchestrate_test

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/orchestrate"
)

// largeLabel is what each minion returns for largeWork.
var largeLabel = strings.Repeat("x", 2000)

func largeWork(id, more string) string {
	return id + ": {salt.function: [{name: work}, {tgt: '*'}, {arg: [" + largeLabel + "]}, {" + more + "}]}\n"
}

// expectLabels counts the whole returns in the result of a job on the master.
func (s *site) expectLabels(jid string, want int) {
	s.t.Helper()
	s.mustDo(func(tx *store.Tx) error {
		if got := strings.Count(value.Repr(tx.Return(jid, "").Value.V), largeLabel); got != want {
			s.t.Errorf("the result of %s has %d returns, want %d", jid, got, want)
		}
		return nil
	})
}

func TestResultsOfStepsAndRunsDoNotRepeatReturns(t *testing.T) {
	for name, c := range map[string]struct {
		sls     string
		returns int
	}{
		"a step": {largeWork("one", ""), 3},
		"waves":  {largeWork("one", "waves: [1]"), 3},
		"items":  {largeWork("one", "for_each: [1, 2]"), 6},
		"nested": {nesting, 3},
	} {
		t.Run(name, func(t *testing.T) {
			withSite(t, func(s *site) {
				jid := s.begin("a")
				s.await(jid)
				s.restart()
				s.expectLabels(jid, c.returns)
				run := s.show(jid)
				if shown := value.Repr(run.Document()); run.Status != record.RunSucceeded || strings.Count(shown, largeLabel) < c.returns {
					t.Errorf("the run is shown as %s", strings.ReplaceAll(shown, largeLabel, "LABEL"))
				}
				for _, data := range s.log.frames {
					frame, _ := record.Decode(data)
					for _, r := range frame.Records {
						ret, _ := r.Body.(*record.Return)
						step, _ := r.Body.(*record.Step)
						if (step != nil || ret != nil && ret.Return.Minion == "") && strings.Contains(value.Repr(r.Event().Data), largeLabel) {
							t.Errorf("the record of %s repeats a return", r.Tag())
						}
					}
				}
			}, "a", c.sls, "inner", largeWork("one", ""))
		})
	}
}

func TestALargeResultOutlastsARestartAndARetry(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.until(func(*store.Store) bool { return s.show(jid).Steps[1].Status == record.Waiting })
		s.restart()
		s.steer(jid, record.Deny)
		s.expect(s.await(jid), "failed: succeeded failed blocked")
		s.restart()
		again := s.call(orchestrate.RetryRunner, fn.Call(jid))
		s.restart()
		s.steer(jid, record.Approve)
		s.expect(s.await(jid), "succeeded: succeeded succeeded succeeded")
		s.expectLabels(jid, 3)
		s.expectLabels(again, 3)
	}, "a", largeWork("one", "")+"gate: natron.approval\n"+
		"check: {natron.assert: [{that: 'len(steps.one.changes.ret.web2) == 2000'}, {require: [gate]}]}")
}
