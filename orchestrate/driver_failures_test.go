package orchestrate_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

func TestAPanicInOneRunFailsItAndPassesItsLockOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, map[string]string{
			"bad":  work("long", "seconds: 100", "parallel: True") + work("first", "seconds: 1") + "second: {salt.function: [{name: panic}, {tgt: web1}]}\n",
			"good": work("other", ""),
		})
		bad, good := s.begin("bad", "lock", "site"), s.begin("good", "lock", "site")
		run := s.await(bad)
		s.expect(run, "failed: failed succeeded blocked")
		if !strings.Contains(strings.Join(run.Notes, ""), "a bug in the dispatcher") {
			t.Errorf("the run's notes are %q", run.Notes)
		}
		s.expect(s.await(good), "succeeded: succeeded")
		s.mustDo(func(tx *store.Tx) error {
			if open := tx.Jobs.Keys(); len(open) > 0 {
				t.Errorf("the jobs %v have not ended", open)
			}
			return nil
		})
		if s.restart(); s.show(bad).Status != record.RunFailed {
			t.Error("the run is live again after a restart")
		}
	})
}
