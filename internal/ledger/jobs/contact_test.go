package jobs

import (
	"testing"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

func TestTheContactOfAJobWithOneTargetIsOneAllocation(t *testing.T) {
	s, job := &Service{}, &store.Job{Record: &record.Job{JID: "1"}}
	count := testing.AllocsPerRun(100, func() {
		s.contactFor(job, "a").sent = true
		delete(s.contacts, "1")
	})
	if count > 1 {
		t.Errorf("it takes %v allocations", count)
	}
}
