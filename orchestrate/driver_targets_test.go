package orchestrate_test

import (
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// These tests use the real clock, since the goroutine that times regular expressions cannot live on a fake one.

func regexpStep(id, pattern, more string) string {
	return id + ": {salt.function: [{name: work}, {tgt: '" + pattern + "'}, {tgt_type: pcre}, {arg: [" + id + "]}, {" + more + "}]}\n"
}

func TestStepsWithARegularExpressionKeepTheirOrder(t *testing.T) {
	s := newSite(t, map[string]string{"a": regexpStep("one", "w.b2", "") + work("two", "") +
		regexpStep("three", ".*3", "lock: l, kwarg: {fails: 1}, retry: {attempts: 2, interval: 0.01}") + regexpStep("four", "db", "")})
	run := s.await(s.begin("a"))
	s.expect(run, "failed: succeeded succeeded succeeded failed")
	s.expectText(run.Steps[3], "comment", "matches no accepted minion")
	s.expectWork("web2 one, two, web3 three, web3 three")
}

func TestAStepThatIsCancelledWhileItsTargetIsMatchedDoesNotStart(t *testing.T) {
	s := newSite(t, map[string]string{"a": "ask: natron.approval\n" + regexpStep("one", "w.b2", "")})
	jid := s.begin("a")
	s.until(func(st *store.Store) (asks bool) {
		_ = st.View(func(state *store.State) { asks = state.Step(jid, 0) != nil })
		return asks
	})
	steer := func(tx *store.Tx, verb record.Verb) error {
		return orchestrate.Steer(tx, record.Cause{}, &record.Steer{JID: jid, Verb: verb, User: "ada"}, "")
	}
	s.mustDo(func(tx *store.Tx) error {
		// This is queued before the approval's commit, and so before the next step's target is matched.
		s.store.Go(func(tx *store.Tx) {
			if err := steer(tx, record.Cancel); err != nil {
				t.Error(err)
			}
		})
		return steer(tx, record.Approve)
	})
	s.expect(s.await(jid), "cancelled: succeeded cancelled")
	s.expectWork("")
}

func TestATargetIsMatchedAgainForAMinionThatArrivesMeanwhile(t *testing.T) {
	s := newSite(t, nil)
	service := &jobs.Service{Config: &config.Master{Common: config.Common{Files: &config.Files{}}}, Store: s.store}
	spec := wire.Spec{Target: value.Box{V: `web[34]`}, TargetType: "pcre"}
	service.Resolve(&spec)
	s.mustDo(func(tx *store.Tx) error {
		held := service.Resolved(tx.State, &spec)
		tx.Append(record.Cause{}, &record.Key{ID: "web4", Public: "web4", State: record.Accepted})
		if !held || service.Resolved(tx.State, &spec) {
			t.Error("want the answer to hold until a minion is accepted, and no longer")
		}
		return nil
	})
	chosen, err := jobs.Decide(service, func(tx *store.Tx) ([]string, error) { return service.Targets(tx.State, spec) }, &spec)
	if err != nil || !slices.Equal(chosen, []string{"web3", "web4"}) {
		t.Errorf("got %v, %v; want web3 and web4", chosen, err)
	}
}
