package orchestrate_test

import (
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
