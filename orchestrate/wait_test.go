package orchestrate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// waitAsTold waits for the tag, the key and the ids that its pillar names.
const waitAsTold = "wait: {salt.wait_for_event: [{name: '__slot__:expr:pillar.tag'}, {event_id: '__slot__:expr:pillar.key'}, " +
	"{id_list: '__slot__:expr:pillar.ids'}, {timeout: 1h}]}"

func waitCall(tag, key string, ids ...any) fn.Args {
	return fn.Call("wait").With("pillar", value.NewDict("tag", tag, "key", key, "ids", value.NewList(ids...)))
}

func (s *site) send(tag string, data ...any) {
	s.append(&record.Event{Name: tag, Fields: value.NewDict(data...)})
}

func TestAnEventReachesExactlyTheRunsThatWaitForIt(t *testing.T) {
	waits := []struct {
		call fn.Args
		// endsAt is the position of the event that ends it.
		endsAt int
	}{
		{waitCall("up/*", "id", "a"), 1},
		{waitCall("up/*", "id", "a"), 1},
		{waitCall("up/*", "id", "a", "b"), 4},
		{waitCall("up/north", "id", "a"), 2},
		{waitCall("*/[ns]outh", "id", "b"), 4},
		{waitCall("up/*", "host", "a"), 3},
		{waitCall("up/*", "rack", int64(7), "c"), 5},
		{waitCall("up/*", "row", "a"), 6},
		{waitCall("up/*", "site", "a"), 6},
	}
	events := [][]any{
		{"down/north", "id", "a"},
		{"up/east", "id", value.Marked("a", value.Event)},
		{"up/north", "id", "a"},
		{"up/west", "data", value.NewDict("host", "a")},
		{"up/south", "id", "b"},
		{"up/south", "rack", value.NewList("c", 7.0)},
		{"up/", "row", "a", "site", "a"},
	}
	for _, restarts := range []bool{false, true} {
		withSite(t, func(s *site) {
			cancelled := s.call("state.orch", waits[0].call)
			var jids []string
			for _, wait := range waits {
				jids = append(jids, s.call("state.orch", wait.call))
			}
			s.steer(cancelled, record.Cancel)
			for at, event := range events {
				if restarts {
					s.restart()
				}
				s.send(event[0].(string), event[1:]...)
				for i, wait := range waits {
					if status := s.show(jids[i]).Status; (status == record.RunSucceeded) != (at >= wait.endsAt) {
						t.Errorf("after the event %d the wait %d is %s", at, i, status)
					}
				}
			}
		}, "wait", waitAsTold)
	}
}

func TestAWaitKeepsWhatItHasSeenForItsNextAttempt(t *testing.T) {
	withSite(t, func(s *site) {
		jid := s.begin("a")
		s.send("up", "id", "a")
		time.Sleep(15 * time.Second)
		s.send("up", "id", "b")
		s.expect(s.await(jid), "succeeded: succeeded")
	}, "a", "up: {salt.wait_for_event: [{id_list: [a, b]}, {timeout: 10}, {retry: {interval: 10}}]}")
}

// waitShapes are ways in which many runs wait, and an event that comes as close to them as one can without adding to any.
var waitShapes = []struct {
	name string
	call func(n string) fn.Args
	tag  string
}{
	{"tags", func(n string) fn.Args { return waitCall("order/"+n+"/paid", "id", "shop") }, "order/1/sent"},
	{"globs", func(n string) fn.Args { return waitCall("*/"+n+"/*", "id", "shop") }, "order/none/paid"},
	{"ids", func(n string) fn.Args { return waitCall("order/*", "id", n) }, "order/paid"},
	{"keys", func(n string) fn.Args { return waitCall("order/*", "key"+n, "shop") }, "order/paid"},
}

// startWaits returns a site on which so many runs wait.
func startWaits(tb testing.TB, count int, call func(n string) fn.Args) *site {
	s := newSite(tb, map[string]string{"wait": waitAsTold})
	for n := range count {
		s.call("state.orch", call(fmt.Sprint(n)))
	}
	return s
}

// BenchmarkEventBesideWaits is to take as long beside 10,000 waiting runs as beside 1,000.
func BenchmarkEventBesideWaits(b *testing.B) {
	for _, shape := range waitShapes {
		for _, count := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(shape.name, "/", count), func(b *testing.B) {
				s := startWaits(b, count, shape.call)
				for b.Loop() {
					s.send(shape.tag, "id", "shop")
				}
				s.mustDo(func(tx *store.Tx) error {
					if tx.Runs.Len() != count {
						b.Errorf("%d runs wait", tx.Runs.Len())
					}
					return nil
				})
			})
		}
	}
}
