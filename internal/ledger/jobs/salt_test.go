package jobs

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

func TestSaltMinionsAreSentAJobOnce(t *testing.T) {
	a := wire.Minion{ID: "a", Key: "-----BEGIN PUBLIC KEY-----"}
	appears := func(s *Service, _ *store.Tx, _ string) {
		clear(s.Link.(*trace).absent)
		s.Appeared(a)
	}
	newLeader := func(s *Service, tx *store.Tx, _ string) {
		s.contacts = nil
		s.resume(tx)
	}
	reports := func(s *Service, _ *store.Tx, jid string) { s.Running(a, []string{jid}) }
	returns := func(s *Service, tx *store.Tx, jid string) {
		s.Finish(tx, &wire.Return{JID: jid, Minion: "a", Verdict: wire.Returned})
	}
	killed := func(s *Service, tx *store.Tx, jid string) {
		report := value.Box{V: "Signal 9 sent to job " + jid + " at pid 7"}
		s.endKilled(tx, &record.Return{Call: wire.Call{Fun: "saltutil.kill_job"}, Return: wire.Return{Minion: "a", Value: report}})
	}
	becomes := func(public string) func(*Service, *store.Tx, string) {
		return func(_ *Service, tx *store.Tx, _ string) {
			tx.Append(record.Cause{}, &record.Key{ID: "a", Public: public, State: record.Accepted})
		}
	}
	catchesUp := func(s *Service, tx *store.Tx, _ string) {
		_ = s.Link.Push([]wire.Minion{a}, new(s.Sync(tx, "a", wire.Pulse{CatchUp: true})))
	}

	// Each job has 5 seconds to start, and a minion 10 and 11 more to answer.
	for name, c := range map[string]struct {
		absent, natronFirst bool
		run                 string
		actions             []reviewAction
		want                string
	}{
		"a silent minion is asked twice":   {want: "0s send a, 5s ask a, 15s ask a, 26s lost a"},
		"an absent minion expires":         {absent: true, actions: []reviewAction{{6, appears}}, want: "5s expired a"},
		"a job waits for an absent minion": {absent: true, actions: []reviewAction{{2, appears}, {3, appears}, {4, returns}}, want: "2s send a, 4s returned a"},
		"a new leader does not send it again": {
			actions: []reviewAction{{2, newLeader}, {3, appears}}, want: "0s send a, 37s ask a, 47s ask a, 58s lost a",
		},
		"a new leader sends what was not sent": {
			absent: true, actions: []reviewAction{{2, newLeader}, {3, appears}, {4, returns}}, want: "3s send a, 4s returned a",
		},
		"a new leader knows that it never started": {absent: true, actions: []reviewAction{{2, newLeader}}, want: "5s expired a"},
		"a run's step waits for minions to find a new leader": {
			absent: true, run: "run", actions: []reviewAction{{12, appears}, {14, returns}}, want: "12s send a, 14s returned a",
		},
		"a long job is awaited": {
			actions: []reviewAction{{6, reports}, {16, reports}, {26, reports}, {34, returns}},
			want:    "0s send a, 5s ask a, 15s ask a, 25s ask a, 34s returned a",
		},
		"a killed job ends at once": {actions: []reviewAction{{2, killed}}, want: "0s send a, 2s lost a"},
		"Natron's minion is not sent what Salt's had": {
			actions: []reviewAction{{1, becomes("natron")}, {2, catchesUp}, {3, returns}}, want: "0s send a, 2s ask a, 3s returned a",
		},
		"Salt's minion is not sent what Natron's had": {
			natronFirst: true, actions: []reviewAction{{1, becomes(a.Key)}, {2, newLeader}, {3, appears}, {4, returns}},
			want: "0s send a, 4s returned a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tr := &trace{began: time.Now(), absent: map[string]bool{"a": c.absent}}
				s := leadingService(t, tr)
				s.Store.Go(func(tx *store.Tx) {
					tx.Append(record.Cause{}, &record.Lead{})
					tx.Append(record.Cause{}, &record.SaltIdentity{})
					if !c.natronFirst {
						becomes(a.Key)(s, tx, "")
					}
				})
				spec := wire.Spec{Kind: wire.Local, Call: wire.Call{Fun: "test.ping"}, Target: value.Box{V: "a"}, TTL: 5 * time.Second}
				job, err := store.Decide(s.Store, func(tx *store.Tx) (*record.Job, error) {
					return s.Start(tx, spec, record.Cause{}, record.Owner{Run: c.run})
				})
				if err != nil {
					t.Fatal(err)
				}
				for _, action := range c.actions {
					time.Sleep(time.Duration(action.second)*time.Second - time.Since(tr.began))
					s.Store.Go(func(tx *store.Tx) { action.do(s, tx, job.JID) })
				}
				time.Sleep(time.Hour)
				synctest.Wait()
				for i, line := range tr.lines {
					tr.lines[i], _, _ = strings.Cut(line, " for ")
				}
				if got := strings.Join(tr.lines, ", "); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			})
		})
	}
}
