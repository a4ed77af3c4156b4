package views

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

func minute(n int) time.Time { return time.Date(2026, 1, 1, 0, n, 0, 0, time.UTC) }

// someJobs stores one job a minute. Each has the number of its minute as its argument.
func someJobs(t *testing.T) *store.Store {
	sim, err := store.NewSimulation(minute(0))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sim.Close() })
	ok, failed := wire.Return{Verdict: wire.Returned}, wire.Return{Verdict: wire.Returned, Code: 1}
	for n, job := range []struct {
		kind           wire.Kind
		function, user string
		minions        []string
		verdicts       []wire.Return
	}{
		{wire.Local, "state.apply", "ann", []string{"web1", "web10"}, []wire.Return{{Verdict: wire.Returned, Value: value.Box{V: value.NewDict()}}, failed}},
		{wire.Local, "test.ping", "bob", []string{"web10", "db1"}, []wire.Return{ok, ok}},
		{wire.Runner, "test.arg", "ann", []string{""}, []wire.Return{ok}},
		{wire.Local, "state.apply", "bob", []string{"web1"}, []wire.Return{{Verdict: wire.Expired, Code: 1}}},
		{wire.Local, "cmd.run", "ann", []string{"db1", "web1"}, []wire.Return{ok}},
	} {
		sim.AdvanceTo(minute(n).UnixMicro())
		sim.Go(func(tx *store.Tx) {
			jid, spec := wire.JID(minute(n)), wire.Spec{Kind: job.kind, User: job.user, Call: wire.CallOf(job.function, fn.Call(int64(n)))}
			tx.Append(record.Cause{}, &record.Job{JID: jid, Spec: spec, Minions: job.minions, AtOnce: len(job.minions)})
			for i, ret := range job.verdicts {
				ret.JID, ret.Minion = jid, job.minions[i]
				tx.Append(record.Cause{}, &record.Return{Return: ret})
			}
			if len(job.verdicts) == len(job.minions) {
				tx.Append(record.Cause{}, &record.JobEnd{JID: jid})
			}
		})
		if _, err := sim.Commit(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return sim.Store
}

func TestASearchFindsTheSameHoweverItIsCutUp(t *testing.T) {
	st := someJobs(t)
	for _, c := range []struct {
		search JobSearch
		want   string
		looked int
	}{
		{JobSearch{}, "4 running, 3 failed, 2 succeeded, 1 succeeded, 0 failed", 5},
		{JobSearch{Function: "test"}, "2 succeeded, 1 succeeded", 5},
		{JobSearch{Function: "test.*"}, "1 succeeded", 5},
		{JobSearch{Function: "runner.*"}, "2 succeeded", 5},
		{JobSearch{Minion: "web1"}, "4 running, 3 failed, 0 failed", 5},
		{JobSearch{Minion: "*", User: "a*"}, "4 running, 0 failed", 5},
		{JobSearch{On: "web1"}, "4 pending, 3 expired, 0 ok", 5},
		{JobSearch{On: "web1", States: true}, "0 ok", 5},
		{JobSearch{ID: "000300"}, "3 failed", 5},
		{JobSearch{ID: wire.JID(minute(1))}, "1 succeeded", 1},
		{JobSearch{From: minute(1).UnixMicro(), Until: minute(2).UnixMicro()}, "2 succeeded, 1 succeeded", 2},
		{JobSearch{From: minute(1).UnixMicro() + 1, Until: minute(3).UnixMicro() - 1}, "2 succeeded", 3},
		{JobSearch{User: "nobody"}, "", 5},
	} {
		for _, cut := range []struct {
			limit int
			late  bool
		}{{50, false}, {1, false}, {50, true}} {
			var got []string
			search, looked := c.search, 0
			search.Limit = cut.limit
			for more := true; more; more = search.Before != "" {
				err := st.ReadJobs(func(history *store.JobHistory) {
					found := search.run(history, func() bool { return cut.late })
					if cut.late && found.Looked > 1 || len(found.Jobs) > cut.limit {
						t.Errorf("%+v went on too long: %+v", search, found)
					}
					for _, job := range found.Jobs {
						got = append(got, fmt.Sprint(job.Arguments, " ", job.Status))
					}
					search.Before = found.Next
					looked += found.Looked
				})
				if err != nil {
					t.Fatal(err)
				}
			}
			if strings.Join(got, ", ") != c.want || looked != c.looked {
				t.Errorf("%+v, %+v: got %q of %d, want %q of %d", c.search, cut, got, looked, c.want, c.looked)
			}
		}
	}
}

func TestATimeRangeAllowsForAClockThatWasSetBack(t *testing.T) {
	search := JobSearch{Until: minute(5).UnixMicro()}
	_, before := search.idRange(store.ClockHistory{Steps: []store.ClockStep{{By: -time.Hour.Microseconds()}, {By: time.Hour.Microseconds()}}})
	if before <= wire.JID(minute(65)) || before > wire.JID(minute(66)) {
		t.Errorf("the search begins before %s", before)
	}
}

func TestVerdictsThatAreTooLargeToReadAreCounted(t *testing.T) {
	err := someJobs(t).ReadJobs(func(history *store.JobHistory) {
		for n, want := range []string{"failed", "succeeded", "succeeded", "failed", "running"} {
			if got := statusOf(history, history.Job(wire.JID(minute(n))), -1); got != want {
				t.Errorf("job %d is %q, want %q", n, got, want)
			}
		}
		uncounted := *history.Job(wire.JID(minute(0)))
		uncounted.Passed, uncounted.Failed = 0, 0
		if got := statusOf(history, &uncounted, 1); got != "ended" {
			t.Errorf("a job of an earlier release is %q", got)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}
