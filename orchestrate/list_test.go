package orchestrate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

const oneGate = "gate: {natron.approval: [{name: Ship}]}\n"

func TestPagesOfASearchHoldEachRunOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, map[string]string{"quick": work("quick", ""), "gated": oneGate})
		var all []string
		for _, name := range strings.Fields("gated quick quick gated quick quick quick gated") {
			all = slices.Insert(all, 0, s.begin(name))
			time.Sleep(time.Minute)
		}
		search := func(filter wire.RunFilter, mostRead int) (jids []string) {
			s.mustDo(func(tx *store.Tx) error {
				for more := true; more; more = filter.Before != "" {
					page := orchestrate.Search(tx.State, filter, mostRead)
					for _, run := range page.Runs {
						jids = append(jids, run.JID)
					}
					filter.Before = page.Next
				}
				return nil
			})
			return jids
		}
		for limit := range 10 {
			for mostRead := range 7 {
				if got := search(wire.RunFilter{Limit: limit}, mostRead); !slices.Equal(got, all) {
					t.Errorf("with a limit of %d, and %d read at once: %v, want %v", limit, mostRead, got, all)
				}
			}
		}
		if got, want := search(wire.RunFilter{SLS: "g*", Limit: 2}, 1), []string{all[0], all[4], all[7]}; !slices.Equal(got, want) {
			t.Errorf("by name: %v, want %v", got, want)
		}
		if got := search(wire.RunFilter{Since: s.show(all[5]).Began, Until: s.show(all[2]).Began}, 2); !slices.Equal(got, all[3:6]) {
			t.Errorf("by time: %v, want %v", got, all[3:6])
		}
		var waiting wire.Approvals
		s.mustDo(func(tx *store.Tx) error { waiting = orchestrate.ListApprovals(tx.State, 2); return nil })
		if waiting.Total != 3 || len(waiting.Runs) != 2 || waiting.Runs[0].JID != all[7] || waiting.Runs[0].Steps[0].Wait.Question != "Ship" {
			t.Errorf("the approvals are %+v, want the older two of three", waiting)
		}
	})
}

func TestARunKeepsItsHistoryAcrossRetriesAndRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, map[string]string{"gated": oneGate + work("clean", "seconds: 3", "always: True")})
		jid := s.begin("gated")
		time.Sleep(time.Minute)
		s.steer(jid, record.Pause)
		s.steer(jid, record.Resume)
		s.append(&record.PauseBegin{User: "kim"})
		s.append(&record.PauseEnd{User: "kim"})
		s.steer(jid, record.Deny)
		s.await(jid)
		s.call(orchestrate.RetryRunner, fn.Call(jid))
		time.Sleep(time.Minute)
		s.restart()
		s.steer(jid, record.Cancel)
		if run := s.show(jid); !run.Cancelling {
			t.Errorf("a cancelled run whose last step works is only %s", run.Status)
		}
		run := s.await(jid)
		var told []string
		for _, command := range run.History {
			told = append(told, command.Action+command.Step+map[bool]string{true: "*" + command.User}[command.WithMaster])
		}
		if got, want := strings.Join(told, " "), "pause resume pause*kim resume*kim denygate retry cancel"; got != want || run.Cancelling {
			t.Errorf("the history is %q, want %q; cancelling is %v", got, want, run.Cancelling)
		}
	})
}

func TestAPageOfManyLiveRunsHasTheNewestAndApprovalsTheOldest(t *testing.T) {
	withSite(t, func(s *site) {
		var all []string
		for range 60 {
			all = append(all, s.begin("gated"))
		}
		s.mustDo(func(tx *store.Tx) error {
			for _, limit := range []int{1, 2, 7, 59, 60} {
				var oldest, newest []string
				waiting, page := orchestrate.ListApprovals(tx.State, limit), orchestrate.Search(tx.State, wire.RunFilter{Limit: limit}, 0)
				for i := range page.Runs {
					oldest, newest = append(oldest, waiting.Runs[i].JID), slices.Insert(newest, 0, page.Runs[i].JID)
				}
				if waiting.Total != 60 || !slices.Equal(oldest, all[:limit]) || !slices.Equal(newest, all[60-limit:]) || (page.Next == "") != (limit == 60) {
					t.Errorf("with the limit %d, %v of %d approvals and the runs %v are listed", limit, oldest, waiting.Total, newest)
				}
			}
			return nil
		})
	}, "gated", oneGate)
}

// BenchmarkViewsOfWaitingRuns is to take at most twelve times as long for ten times the runs.
func BenchmarkViewsOfWaitingRuns(b *testing.B) {
	for _, count := range []int{5000, 50_000} {
		s := newSite(b, map[string]string{"free": oneGate, "locked": "gate: {natron.approval: [{lock: one}]}"})
		var last string
		for range count / 2 {
			s.begin("free")
			last = s.begin("locked")
		}
		for name, view := range map[string]func(*store.State){
			"page":      func(state *store.State) { orchestrate.Search(state, wire.RunFilter{Limit: 50}, 2000) },
			"all":       func(state *store.State) { orchestrate.List(state, wire.RunFilter{}) },
			"approvals": func(state *store.State) { orchestrate.ListApprovals(state, 500) },
			"show":      func(state *store.State) { _, _ = orchestrate.Show(state, wire.RunQuery{JID: last}) },
		} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					if err := s.store.View(view); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
