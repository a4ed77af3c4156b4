package intake

import (
	"maps"
	"slices"
	"time"
)

// copyWindow is how long after a request its copies are expected.
const copyWindow = time.Minute

// copies holds the requests that are expected to come again. A Salt minion takes each member of a cluster for a master of its
// own, and sends an event to all that it is connected to. It belongs to the writer's loop. A new leader starts without it, and
// so may store a copy.
type copies struct {
	// expected holds when each request was stored whose copy has not come, oldest first.
	expected map[copyKey][]time.Time
	swept    time.Time
}

// copyKey is a minion's request, by its content, and the member through which a copy is to come.
type copyKey struct{ id, member string }

// expect notes that a request was stored, which the minion also sends through other members.
func (c *copies) expect(id string, members []string, now time.Time) {
	if now.Sub(c.swept) > copyWindow {
		c.swept = now
		maps.DeleteFunc(c.expected, func(key copyKey, _ []time.Time) bool { return len(c.pending(key, now)) == 0 })
	}
	for _, member := range members {
		key := copyKey{id, member}
		c.expected[key] = append(c.pending(key, now), now)
	}
}

// take reports whether a request is an expected copy, which is then expected no longer.
func (c *copies) take(id, member string, now time.Time) bool {
	key := copyKey{id, member}
	pending := c.pending(key, now)
	if len(pending) > 1 {
		c.expected[key] = pending[1:]
	} else {
		delete(c.expected, key)
	}
	return len(pending) > 0
}

func (c *copies) pending(key copyKey, now time.Time) []time.Time {
	stored := c.expected[key]
	expired, _ := slices.BinarySearchFunc(stored, now.Add(-copyWindow), time.Time.Compare)
	return stored[expired:]
}
