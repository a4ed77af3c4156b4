package reactor_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
)

const keyedRule = " [{name: go, tag: go, key: data.k, react: [salt://n.sls]}]"

// callingN is echoN with a template that calls a function, so that a test sees it being rendered.
var callingN = []string{"srv/n.sls", "{% do salt['cmd.run'](data.n | string) %}\n" + echoN[1]}

func byKim(rule, key string) reactor.Request {
	return reactor.Request{Scope: reactor.Scope{Rule: rule, Key: key}, User: "kim"}
}

func (l *leader) change(f func(*store.Tx) (reactor.Outcome, error)) reactor.Outcome {
	outcome := must(store.Decide(l.Store, f))
	synctest.Wait()
	return outcome
}

func (l *leader) pause(rule, key string, length time.Duration) reactor.Outcome {
	return l.change(func(tx *store.Tx) (reactor.Outcome, error) {
		return l.Pause(tx, byKim(rule, key), false, "drill", length)
	})
}

func (l *leader) mute(rule, key string, length time.Duration) reactor.Outcome {
	return l.change(func(tx *store.Tx) (reactor.Outcome, error) { return l.Pause(tx, byKim(rule, key), true, "", length) })
}

func (l *leader) resume(rule, key string, drop bool) reactor.Outcome {
	return l.change(func(tx *store.Tx) (reactor.Outcome, error) { return l.Resume(tx, byKim(rule, key), drop) })
}

func (l *leader) drop(rule, key string) reactor.Outcome {
	return l.change(func(tx *store.Tx) (reactor.Outcome, error) { return l.Drop(tx, byKim(rule, key)) })
}

// sendKeyed sends an event for each word. Its key is the word's first letter.
func (l *leader) sendKeyed(words string) {
	for word := range strings.FieldsSeq(words) {
		l.send("go", "k", word[:1], "n", word)
	}
}

// blockRendering has the next rendering wait for a channel, and notes every one.
func (l *leader) blockRendering() (proceed chan struct{}, rendered *[]string) {
	proceed, rendered = make(chan struct{}), new([]string)
	l.called = func(call wire.Call) {
		*rendered = append(*rendered, value.Str(call.Arguments().Positional[0]))
		<-proceed
	}
	return proceed, rendered
}

func TestAPauseHoldsWhatIsBeingRendered(t *testing.T) {
	for _, rule := range []string{"", "go"} {
		lead(t, keyedRule, callingN, func(l *leader) {
			proceed, rendered := l.blockRendering()
			l.sendKeyed("a1 b2")
			l.pause(rule, "", 0)
			close(proceed)
			l.sendKeyed("a3")
			expect(t, "dispatched", l.echoed(), "")
			expect(t, "rendered", *rendered, "[a1]")
			expect(t, "a second pause changes", l.pause(rule, "", 0).Changed, false)
			l.resume(rule, "", false)
			expect(t, "after the pause", l.echoed(), "a1 b2 a3")
			expect(t, "a second resume changes", l.resume(rule, "", true).Changed, false)
		})
	}
}

func TestAResumeDuringOneRenderingDispatchesOnce(t *testing.T) {
	lead(t, keyedRule, callingN, func(l *leader) {
		proceed, _ := l.blockRendering()
		l.sendKeyed("a1 b2")
		l.pause("", "", 0)
		l.resume("", "", false)
		close(proceed)
		synctest.Wait()
		expect(t, "dispatched", l.echoed(), "a1 b2")
	})
}

func TestAHeldKeyDelaysNoOther(t *testing.T) {
	lead(t, keyedRule, callingN, func(l *leader) {
		proceed, rendered := l.blockRendering()
		l.sendKeyed("b1 a2 c3 a4 b5")
		l.pause("go", "a", 0)
		close(proceed)
		l.sendKeyed("a6 b7")
		expect(t, "rendered", *rendered, "[b1 c3 b5 b7]")
		expect(t, "dispatched", l.echoed(), "b1 c3 b5 b7")
		l.restart(false)
		expect(t, "the state", l.status(0).Get("state"), "partial")
		l.resume("go", "a", false)
		expect(t, "after the pause", l.echoed(), "b1 c3 b5 b7 a2 a4 a6")
	})
}

func TestDropLeavesWhatANarrowerPauseHolds(t *testing.T) {
	lead(t, keyedRule, echoN, func(l *leader) {
		l.pause("", "", 0)
		l.sendKeyed("a1 b2 c3 b4")
		l.pause("go", "a", 0)
		expect(t, "dropped of one key", l.drop("go", "c").Dropped, 1)
		expect(t, "dropped with the master's pause", l.resume("", "", true).Dropped, 2)
		l.resume("go", "", false)
		expect(t, "dispatched", l.echoed(), "a1")
		expect(t, "the decisions", value.Repr(l.status(0).Get("decisions")), "{'dropped': 3, 'paused': 4}")
	})
}

func TestAMuteDropsUntilItsTimeAndStartsNoThrottle(t *testing.T) {
	lead(t, " [{name: go, tag: go, key: data.k, throttle: 2h, react: [salt://n.sls]}]", echoN, func(l *leader) {
		l.pause("go", "", 0)
		l.sendKeyed("a1")
		expect(t, "dropped by the mute", l.mute("go", "", time.Hour).Dropped, 1)
		l.sendKeyed("b2")
		l.restart(true)
		time.Sleep(time.Hour - time.Second)
		l.sendKeyed("b3")
		time.Sleep(2 * time.Second)
		l.sendKeyed("b4")
		expect(t, "dispatched", l.echoed(), "b4")
		expect(t, "the end", *bodies[*record.PauseEnd](l)[0], record.PauseEnd{Rule: "go", User: "kim", Expired: true})
	})
}

func TestAPauseEndsWhileNoMasterIsUp(t *testing.T) {
	lead(t, keyedRule, echoN, func(l *leader) {
		l.pause("go", "a", time.Minute)
		l.sendKeyed("a1")
		l.stop()
		time.Sleep(time.Hour)
		l.start()
		synctest.Wait()
		expect(t, "dispatched", l.echoed(), "a1")
	})
}

func TestADeletedRuleKeepsItsQueue(t *testing.T) {
	lead(t, keyedRule, echoN, func(l *leader) {
		l.pause("go", "", 0)
		l.sendKeyed("a1 b2 a3")
		l.write("etc/master.d/rules.conf", "reactor: []")
		l.restart(true)
		l.do(func(tx *store.Tx) {
			expect(t, "listed of a key", len(reactor.Queue(tx.State, reactor.Scope{Rule: "go", Key: "a"}, 10).Items), 2)
			_, err := l.Drop(tx, byKim("og", ""))
			expectIn(t, "a misspelt name", err, "there is no rule 'og'")
		})
		expect(t, "the state", l.status(0).Get("state"), "paused")
		expect(t, "dropped", l.drop("go", "").Dropped, 3)
		l.resume("go", "", false)
		expect(t, "dispatched", l.echoed(), "")
	})
}

func TestABreakerCountsFailuresWithinItsTime(t *testing.T) {
	const rule = " [{name: go, tag: go, key: data.k, concurrency: 1, breaker: {failures: 3, within: 1h}, react: [salt://n.sls]}]"
	lead(t, rule, echoN, func(l *leader) {
		finish := func(code int, cancelled bool) {
			jobs := bodies[*record.Job](l)
			job := jobs[len(jobs)-1]
			l.do(func(tx *store.Tx) {
				if cancelled {
					tx.Append(record.Cause{}, &record.JobCancel{JID: job.JID})
				}
				tx.Append(record.Cause{}, &record.Return{Return: wire.Return{JID: job.JID, Verdict: wire.Returned, Code: code}})
				tx.Append(record.Cause{}, &record.JobEnd{JID: job.JID, Owner: job.Owner})
			})
		}
		l.sendKeyed("a1 a2 a3 a4 a5 a6")
		finish(1, false)
		time.Sleep(time.Hour)
		finish(1, false)
		finish(0, false)
		finish(1, true)
		l.send("go") // it has no key
		l.restart(true)
		expect(t, "after two failures in time", l.status(0).Get("state"), "active")
		finish(1, false)
		expect(t, "dispatched", l.echoed(), "a1 a2 a3 a4 a5")
		expect(t, "the pause", *bodies[*record.PauseBegin](l)[0],
			record.PauseBegin{Rule: "go", User: "breaker", Reason: "3 failures within 1h0m0s", Breaker: true})
		l.resume("go", "", false)
		finish(1, false)
		expect(t, "after a resume and one failure", l.status(0).Get("state"), "active")
	})
}

// pauseModel says what a rule with keys has dispatched. Its pauses are true for a mute, and have "" for the whole rule.
type pauseModel struct {
	master     bool
	pauses     map[string]bool
	waiting    []string
	dispatched []string
}

func (m *pauseModel) narrowest(word string) (key string, paused bool) {
	if _, paused = m.pauses[word[:1]]; paused {
		return word[:1], true
	}
	_, paused = m.pauses[""]
	return "", paused
}

func (m *pauseModel) settle() {
	m.waiting = slices.DeleteFunc(m.waiting, func(word string) bool {
		key, paused := m.narrowest(word)
		if !paused && !m.master {
			m.dispatched = append(m.dispatched, word)
			return true
		}
		return paused && m.pauses[key]
	})
}

// step does one random thing to a leader and to the model.
func (m *pauseModel) step(l *leader, random *rand.Rand, n int) {
	key, drop := []string{"", "a", "b"}[random.IntN(3)], random.IntN(2) == 0
	switch random.IntN(14) {
	case 0:
		m.master = true
		l.pause("", "", 0)
	case 1:
		m.waiting = slices.DeleteFunc(m.waiting, func(word string) bool {
			_, paused := m.narrowest(word)
			return drop && !paused
		})
		m.master = false
		l.resume("", "", drop)
	case 2:
		m.pauses[key] = false
		l.pause("go", key, 0)
	case 3:
		m.pauses[key] = true
		l.mute("go", key, 0)
	case 4, 5:
		m.waiting = slices.DeleteFunc(m.waiting, func(word string) bool {
			_, paused := m.narrowest(word)
			return drop && paused
		})
		clear(m.pauses)
		l.resume("go", "", drop)
	case 6:
		m.waiting = slices.DeleteFunc(m.waiting, func(word string) bool { return strings.HasPrefix(word, key) })
		l.drop("go", key)
	case 7:
		l.restart(drop)
	default:
		word := fmt.Sprintf("%c%d", 'a'+random.IntN(3), n)
		m.waiting = append(m.waiting, word)
		l.sendKeyed(word)
	}
	m.settle()
}

// expectHeld compares the number of reactions that each pause is said to hold.
func (m *pauseModel) expectHeld(t *testing.T, l *leader, what string) {
	want := map[reactor.Scope]int{}
	for _, word := range m.waiting {
		if key, paused := m.narrowest(word); paused {
			want[reactor.Scope{Rule: "go", Key: key}]++
		} else {
			want[reactor.Scope{}]++
		}
	}
	var pauses []wire.Pause
	l.change(func(tx *store.Tx) (reactor.Outcome, error) {
		pauses = reactor.Pauses(tx.State, reactor.Scope{})
		return reactor.Outcome{}, nil
	})
	for _, pause := range pauses {
		expect(t, what+": held by "+pause.String(), pause.Reactions, want[reactor.Scope{Rule: pause.Rule, Key: pause.Key}])
	}
}

func TestPausesAndRestartsInAnyOrder(t *testing.T) {
	byKey := func(words []string) []string {
		return slices.SortedStableFunc(slices.Values(words), func(a, b string) int { return strings.Compare(a[:1], b[:1]) })
	}
	for seed := range uint64(8) {
		lead(t, keyedRule, echoN, func(l *leader) {
			random, model := rand.New(rand.NewPCG(seed, 0)), &pauseModel{pauses: map[string]bool{}}
			for n := 0; n < 150 && !t.Failed(); n++ {
				model.step(l, random, n)
				what := fmt.Sprintf("seed %d, step %d", seed, n)
				expect(t, what+": dispatched", byKey(strings.Fields(l.echoed())), byKey(model.dispatched))
				expect(t, what+": waiting", l.status(0).Get("waiting"), len(model.waiting))
				model.expectHeld(t, l, what)
			}
		})
	}
}
