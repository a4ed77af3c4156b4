package store

import (
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

func TestTheWriterGoesOnWhileJobsAreRead(t *testing.T) {
	s := replayed(t, t.TempDir(), &sliceLog{})
	commitNow(t, s, finishedJob("1", record.Owner{})...)
	commitNow(t, s, &record.Job{JID: "2", Minions: []string{"a"}, AtOnce: 1})
	noError(t, s.freeze()())
	commitNow(t, s, finishedJob("3", record.Owner{})...)
	noError(t, s.ReadJobs(func(history *JobHistory) {
		// These would wait for ever if the reader held the lock. The live job moves to the disk meanwhile.
		commitNow(t, s, &record.Return{Return: wire.Return{JID: "2", Minion: "a", Verdict: wire.Returned}}, &record.JobEnd{JID: "2"})
		noError(t, s.freeze()())
		var jids []string
		for jid := range history.Before("") {
			jids = append(jids, jid)
		}
		if !slices.Equal(jids, []string{"3", "2", "1"}) {
			t.Errorf("the jobs are %v", jids)
		}
		if live := history.Job("2"); live.Ended != 0 || len(live.Answered) > 0 {
			t.Errorf("the writer changed the reader's job: %+v", live)
		}
		if history.Return("1", "a") == nil || history.Return("3", "a") == nil {
			t.Error("a verdict is missing")
		}
	}))
	if err := s.ReadJobs(func(*JobHistory) { noError(t, s.Close()) }); err == nil {
		t.Error("a store that was closed passed for one without jobs")
	}
}
