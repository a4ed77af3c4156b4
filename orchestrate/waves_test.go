package orchestrate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// roll returns a step that has every minion work for ten seconds.
func roll(more string) string {
	return "roll: {salt.function: [{name: work}, {tgt: '*'}, {timeout: 5}, {arg: [roll, 10]}, {" + more + "}]}\n"
}

// addMinions accepts further minions, whose ids sort after those of the first three.
func (s *site) addMinions(count int) {
	s.mustDo(func(tx *store.Tx) error {
		for i := range count {
			id := fmt.Sprintf("x%04d", i)
			tx.Append(record.Cause{}, &record.Key{ID: id, Public: id, State: record.Accepted})
		}
		return nil
	})
}

func (s *site) expectWaves(step wire.StepView, want string) {
	s.t.Helper()
	var waves []string
	for _, wave := range step.Waves {
		waves = append(waves, wave.Status+" "+strings.Join(wave.Minions, " "))
	}
	if got := strings.Join(waves, ", "); got != want {
		s.t.Errorf("the waves of %s are %q, want %q", step.ID, got, want)
	}
}

func TestTheSizesOfWaves(t *testing.T) {
	for written, want := range map[string][]int{
		"[1, 25%, 100%]": {1, 3, 8}, "[1, 5]": {1, 5, 5, 1}, "50%": {6, 6}, "[1%, 40%]": {1, 4, 4, 3}, "[99]": {12},
		"[2], subset: 5": {2, 2, 1}, "'__slot__:expr:[4, 8]'": {4, 8},
	} {
		withSite(t, func(s *site) {
			s.addMinions(9)
			run := s.await(s.begin("a"))
			var sizes []int
			for _, wave := range run.Steps[0].Waves {
				sizes = append(sizes, len(wave.Minions))
			}
			if !slices.Equal(sizes, want) || run.Steps[0].Result.Dict("changes").Dict("ret").Len() != len(s.journal) {
				t.Errorf("waves: %s made waves of %v, want %v; its result is %v", written, sizes, want, run.Steps[0].Result)
			}
			s.expect(run, "succeeded: succeeded")
			s.expectSpan(run.Steps[0], run, 0, time.Duration(len(want))*10*time.Second)
		}, "a", roll("waves: "+written))
	}
}

func TestAFailedWaveEndsItsStep(t *testing.T) {
	withSite(t, func(s *site) {
		s.down["web2"] = true
		run := s.await(s.begin("a"))
		s.expect(run, "failed: failed succeeded")
		s.expectWaves(run.Steps[0], "succeeded web1, failed web2, not-reached web3")
		s.expectText(run.Steps[0], "comment", "Wave 2 of 3 failed. work failed on web2 (")
		s.expectText(run.Steps[0], "comment", "). Not reached: web3.")
		s.expectText(run.Steps[0], "changes", "{'ret': {'web1': 'roll', 'web2': False}}")
		s.expectWork("roll, ['web1', 'web2'] but not ['web3']")
	}, "a", roll("waves: [1]")+`back: {salt.function: [{name: work}, {tgt: web1}, {onfail: [roll]}, `+
		`{arg: ['__slot__:expr:"[''" + join(steps.roll.reached, "'', ''") + "''] but not [''" + steps.roll.not_reached[0] + "'']"']}]}`)
}

func TestTolerancesCountOverAllWaves(t *testing.T) {
	for more, want := range map[string]string{
		"allow_fail: 1":                     "succeeded web1, failed web2, not-reached web3",
		"allow_fail: 2":                     "succeeded web1, succeeded web2, succeeded web3",
		"allow_fail: 1, fail_minions: web1": "succeeded web1, succeeded web2, succeeded web3",
		"expect_minions: False":             "succeeded web1, succeeded web2, succeeded web3",
	} {
		withSite(t, func(s *site) {
			s.down["web1"], s.down["web2"] = true, true
			run := s.await(s.begin("a"))
			s.expectWaves(run.Steps[0], want)
			if failed := run.Status == record.RunFailed; failed != strings.Contains(want, "failed") {
				t.Errorf("with %s the run is %s", more, run.Status)
			}
		}, "a", roll("waves: [1], "+more))
	}
}

func TestMinionsWithoutAKeyFailTheirWave(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.mustDo(func(tx *store.Tx) error {
			tx.Append(record.Cause{}, &record.Key{ID: "web2", Public: "web2", State: record.Rejected})
			return nil
		})
		run := s.await(jid)
		s.expectWaves(run.Steps[0], "succeeded web1, failed web2, not-reached web3")
		s.expectText(run.Steps[0], "comment", "web2 (it is no longer an accepted minion)")
		s.expectWaves(run.Steps[1], "failed web1, not-reached web3")
		s.expectText(run.Steps[1], "comment", "failed on web9 (it is not an accepted minion). Not reached: web3.")
	}, "a", roll("waves: [1]")+"listed: {salt.function: [{name: work}, {tgt: [web1, web3, web9]}, {tgt_type: list}, {waves: [1]}]}")
}

func TestAPauseHoldsTheNextWave(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.steer(jid, record.Pause)
		s.expectWaves(s.show(jid).Steps[0], "running web1, pending web2 web3")
		time.Sleep(time.Minute)
		s.restart()
		s.addMinions(1)
		s.expectWaves(s.show(jid).Steps[0], "succeeded web1, pending web2 web3")
		s.steer(jid, record.Resume)
		run := s.await(jid)
		s.expectWaves(run.Steps[0], "succeeded web1, succeeded web2 web3")
		s.expectSpan(run.Steps[0], run, 0, 70*time.Second)
	}, "a", roll("waves: [1, 100%]"))
}

func TestInterruptedWavesKeepTheirResults(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.steer(jid, record.Pause)
		time.Sleep(time.Minute)
		s.steer(jid, record.Cancel)
		run := s.await(jid)
		s.expect(run, "cancelled: cancelled")
		s.expectWaves(run.Steps[0], "succeeded web1, not-reached web2, not-reached web3")
		s.expectText(run.Steps[0], "changes", "{'ret': {'web1': 'roll'}}")

		run = s.await(s.begin("b"))
		s.expect(run, "failed: failed")
		s.expectWaves(run.Steps[0], "succeeded web1, cancelled web2, not-reached web3")
		s.expectText(run.Steps[0], "comment", "deadline of 15s")
	}, "a", roll("waves: [1]"), "b", roll("waves: [1], deadline: 15"))
}

func TestEachAttemptBeginsWithTheFirstWave(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.expect(s.await(jid), "failed: failed")
		s.expectWork("x, x, web2 x")
		s.call(orchestrate.RetryRunner, fn.Call(jid))
		s.expect(s.await(jid), "succeeded: succeeded")
		s.expectWork("x, x, web2 x, x, web2 x, web3 x, x, web2 x, web3 x")
	}, "a", "x: {salt.function: [{name: work}, {tgt: '*'}, {arg: [x, 1, 1]}, {waves: [1]}, {retry: True}]}")
}

func TestTheLogGrowsWithTheNumberOfWaves(t *testing.T) {
	var bytes []int
	for _, count := range []int{100, 1000} {
		withSite(t, func(s *site) {
			s.addMinions(count - 3)
			s.expect(s.await(s.begin("a")), "succeeded: succeeded")
			bytes = append(bytes, s.log.bytes)
		}, "a", roll("waves: [1]"))
	}
	if bytes[1] > 12*bytes[0] {
		t.Errorf("100 waves logged %d bytes, and 1,000 logged %d", bytes[0], bytes[1])
	}
}

func TestWrongWavesDeadlinesAndAlwaysAreRefused(t *testing.T) {
	for more, want := range map[string]string{
		"waves: []":             "waves is empty",
		"waves: [1, 0]":         "waves has the size 0",
		"waves: [1.5]":          "waves has the size 1.5",
		"waves: [half]":         "waves has the size",
		"waves: True":           "waves has the size True",
		"waves: [1], batch: 2":  "either waves or batch",
		"waves: [1], ssh: True": "lacks waves together with ssh",
		"deadline: 0":           "deadline is 0, want",
		"deadline: soon":        "want seconds above 0",
		"deadline: True":        "deadline is True, want",
		"always: sometimes":     "want True or False",
	} {
		if _, err := planOf(roll(more)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q in it", more, err, want)
		}
	}
}

// A rollback must cover what any attempt has changed, however the step ends.
func TestReachedCountsEveryAttempt(t *testing.T) {
	for name, more := range map[string]string{
		"a later attempt fails sooner": "retry: {attempts: 2, interval: 60}",
		"a deadline between attempts":  "retry: {attempts: 2, interval: 60}, deadline: 50",
	} {
		onSite(t, name, roll("waves: [1], "+more), func(t *testing.T, s *site) {
			setDown := func(id string) {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.down[id] = true
			}
			setDown("web2")
			jid := s.begin("main")
			time.Sleep(40 * time.Second)
			setDown("web1")
			s.restart()
			result := s.await(jid).Steps[0].Result
			if got := value.Repr(result.Get("reached")) + value.Repr(result.Get("not_reached")); got != "['web1', 'web2']['web3']" {
				t.Errorf("the result is %s", value.Repr(result))
			}
		})
	}
}
