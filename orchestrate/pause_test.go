package orchestrate_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

func (s *site) append(body record.Body) {
	s.mustDo(func(tx *store.Tx) error {
		tx.Append(record.Cause{}, body)
		return nil
	})
}

func TestTheMastersPauseHoldsABatchAndItsNestedRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		batch := strings.Replace(work("roll", "seconds: 4", "batch: 1"), "tgt: web1", "tgt: 'web*'", 1)
		s := newSite(t, map[string]string{"outer": nest("inner", "inner"), "inner": batch})
		jid := s.begin("outer")
		time.Sleep(time.Second)
		s.append(&record.PauseBegin{User: "kim"})
		s.restart()
		time.Sleep(2 * time.Hour)
		s.expectWork("roll")
		s.append(&record.PauseEnd{User: "kim", Drop: true})
		s.expect(s.await(jid), "succeeded: succeeded")
		s.expectWork("roll, web2 roll, web3 roll")
	})
}

func TestARunsOwnPauseAndResumeComeBeforeTheMasters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, map[string]string{"held": work("held", ""), "kept": work("kept", ""), "outer": nest("inner", "inner"), "inner": work("fix", "")})
		s.append(&record.PauseBegin{User: "kim"})
		held, kept, fix := s.begin("held"), s.begin("kept"), s.begin("outer")
		time.Sleep(time.Hour)
		s.expectWork("")
		s.steer(kept, record.Pause)
		s.steer(fix, record.Resume)
		s.expect(s.await(fix), "succeeded: succeeded")
		s.restart()
		s.append(&record.PauseEnd{User: "kim"})
		s.await(held)
		time.Sleep(time.Hour)
		s.expectWork("fix, held")
	})
}
