package connect

import (
	"errors"
	"slices"
	"testing"
)

func TestHalvingFindsTheFirstRefusedEvent(t *testing.T) {
	events := make([]Event, 13)
	for i := range events {
		events[i].Seq = uint64(i)
	}
	for bad := range len(events) + 1 {
		var taken []Event
		sent, err := SendInHalves(events, func(batch []Event) error {
			if slices.ContainsFunc(batch, func(e Event) bool { return e.Seq >= uint64(bad) }) {
				return &RefusedError{Err: errors.New("too large")}
			}
			taken = append(taken, batch...)
			return nil
		})
		if sent != bad || !slices.Equal(taken, events[:bad]) || (err == nil) != (bad == len(events)) {
			t.Errorf("with %d refused, it sent %d and the server has %d: %v", bad, sent, len(taken), err)
		}
	}
	calls := 0
	sent, err := SendInHalves(events, func([]Event) error {
		calls++
		return errors.New("down")
	})
	if sent != 0 || err == nil || calls != 1 {
		t.Errorf("a server that is down got %d calls, and sent is %d: %v", calls, sent, err)
	}
}
