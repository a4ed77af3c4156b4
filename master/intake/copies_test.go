package intake

import (
	"testing"
	"time"
)

func TestACopyIsExpectedOnceAndForAWhile(t *testing.T) {
	c, start := copies{expected: map[copyKey][]time.Time{}}, time.Now()
	want := func(id, member string, after time.Duration, isCopy bool) {
		t.Helper()
		if got := c.take(id, member, start.Add(after)); got != isCopy {
			t.Errorf("%s through %s after %v: a copy is %v, want %v", id, member, after, got, isCopy)
		}
	}
	c.expect("deploy", []string{"b", "c"}, start)
	c.expect("deploy", []string{"b", "c"}, start.Add(time.Second))
	c.expect("never copied", []string{"b"}, start)
	want("deploy", "a", time.Second, false)
	want("other", "b", time.Second, false)
	want("deploy", "b", time.Second, true)
	want("deploy", "b", time.Second, true)
	want("deploy", "b", time.Second, false)
	want("deploy", "c", copyWindow+time.Second/2, true)
	want("deploy", "c", copyWindow+time.Second/2, false)

	c.expect("later", nil, start.Add(2*copyWindow))
	if len(c.expected) != 0 {
		t.Errorf("copies that never came are still expected: %v", c.expected)
	}
}
