package reactor_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// laneModel is what the documentation says of one key of a rule.
type laneModel struct {
	whenBusy         string
	limit            int
	waiting, running []string
	started          []string
	cancelled        map[string]bool
}

func (m *laneModel) full() bool { return m.limit > 0 && len(m.running) >= m.limit }

func (m *laneModel) advance() {
	for ; len(m.waiting) > 0 && !m.full(); m.waiting = m.waiting[1:] {
		m.running, m.started = append(m.running, m.waiting[0]), append(m.started, m.waiting[0])
	}
}

func (m *laneModel) event(name string) {
	switch {
	case m.whenBusy == "drop" && m.full():
		return
	case m.whenBusy == "latest":
		m.waiting = nil
	case m.whenBusy == "replace":
		all := slices.Concat(m.running, m.waiting)
		for _, older := range all[:max(0, len(all)+1-m.limit)] {
			m.cancelled[older] = true
		}
		m.waiting = slices.DeleteFunc(m.waiting, func(name string) bool { return m.cancelled[name] })
	}
	m.waiting = append(m.waiting, name)
	m.advance()
}

func (m *laneModel) cancel() {
	m.waiting = nil
	for _, name := range m.running {
		m.cancelled[name] = true
	}
}

func (m *laneModel) end(name string) {
	m.running = slices.DeleteFunc(m.running, func(other string) bool { return other == name })
	m.advance()
}

func (m *laneModel) compare(t *testing.T, l *leader, host, history string) {
	ofHost := func(words string) []string {
		return slices.DeleteFunc(strings.Fields(words), func(word string) bool { return word[:1] != host })
	}
	expect(t, "started after"+history, ofHost(l.echoed()), m.started)
	expect(t, "cancelled after"+history, ofHost(l.cancelledJobs()), slices.DeleteFunc(slices.Clone(m.running), func(name string) bool { return !m.cancelled[name] }))
}

// crashWhileRendering sends an event, and replaces the leader before a template can get past its first call.
func (l *leader) crashWhileRendering(name string, checkpoint bool) {
	term := l.Tasks.Context()
	l.called = func(wire.Call) { <-term.Done() }
	l.push("go", name)
	l.restart(checkpoint)
	l.called = func(wire.Call) {}
}

func TestCrashesChangeNothingAboutWhenBusyAndCancelOn(t *testing.T) {
	for seed := range 27 {
		whenBusy, limit := []string{"wait", "latest", "replace", "drop"}[seed%4], 1+seed%3
		keys := fmt.Sprintf("cancel_on: {tag: up}, when_busy: %s, concurrency: %d", whenBusy, limit)
		if seed >= 24 {
			whenBusy, limit, keys = "wait", 0, "cancel_on: {tag: up}"
		}
		lead(t, busyRule(keys), [][]string{echoN, slowEchoN}[seed/12%2], func(l *leader) {
			l.called = func(wire.Call) {}
			models, random, history := map[string]*laneModel{}, rand.New(rand.NewPCG(uint64(seed), 0)), " "+keys+":"
			for _, host := range []string{"a", "b"} {
				models[host] = &laneModel{whenBusy: whenBusy, limit: limit, cancelled: map[string]bool{}}
			}
			for n := 0; n < 40 && !t.Failed(); n++ {
				host := []string{"a", "b"}[random.IntN(2)]
				history += " " + randomMove(l, models[host], random, fmt.Sprint(host, n))
				for host, m := range models {
					m.compare(t, l, host, history)
				}
			}
			l.push("up", "a! b!")
			for _, m := range models {
				for _, name := range m.running {
					l.endJobs(name)
				}
			}
			l.do(func(tx *store.Tx) {
				expect(t, "left after"+history, tx.Lanes.Len()+tx.BusyReactions.Len()+tx.Jobs.Len(), 0)
			})
			expect(t, "failures after"+history, len(bodies[*record.ReactionFailed](l)), 0)
		})
	}
}

// randomMove does one thing to both the leader and the model, and describes it.
func randomMove(l *leader, m *laneModel, random *rand.Rand, name string) string {
	switch move := random.IntN(10); {
	case move == 0:
		l.push("up", name)
		m.cancel()
		return "cancel-" + name[:1]
	case move == 1:
		l.restart(random.IntN(2) == 0)
		return "crash"
	case move == 2:
		l.crashWhileRendering(name, random.IntN(2) == 0)
		m.event(name)
		return name + "+crash"
	case move < 6 && len(m.running) > 0:
		name = m.running[random.IntN(len(m.running))]
		l.endJobs(name)
		m.end(name)
		return "end-" + name
	}
	l.push("go", name)
	m.event(name)
	return name
}
