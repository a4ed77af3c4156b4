package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/ledger/record"
)

// maxGrace bounds the time that minions get, after a master's start, to deliver the event that a rule waits for.
const maxGrace = 10 * time.Second

// window works out what becomes of one key of a rule at one moment. An event passes all_of, then threshold, then
// debounce or unless_followed_by, then throttle.
type window struct {
	rule     *Rule
	now      int64
	times    []int64 // those counted so far
	next     record.Window
	changed  bool
	decision Decision
}

func open(r *Rule, key string, old *record.WindowState, now int64) *window {
	w := &window{rule: r, now: now, next: record.Window{Rule: r.Name, Key: key}, decision: Decision{Rule: r.Name, Key: key}}
	if old != nil {
		w.next.WindowTimes, w.times = old.WindowTimes, old.Counted
	}
	return w
}

// past reports whether a stretch that began at a time is over.
func (w *window) past(began int64, length time.Duration) bool {
	return began+length.Microseconds() <= w.now
}

// decline says why the rule does not react now.
func (w *window) decline(reason record.Reason, why string) {
	w.decision.Reason, w.decision.Why, w.decision.Detail, w.decision.Until = reason, why, why, 0
}

func (w *window) follow() {
	w.decline(record.ReasonFollowUp, "nothing waits for this event")
	if w.next.Due != 0 {
		w.next.Due, w.changed, w.decision.Displaces = 0, true, record.ReasonCancelled
		w.decline(record.ReasonFollowUp, "it came in time, and ends the wait")
	}
}

func (w *window) joined(tag string) bool {
	if w.rule.allWithin == 0 {
		return true
	}
	seen := map[string]int64{}
	var missing []string
	for _, pattern := range w.rule.Tags {
		if glob.Match(pattern, tag) {
			seen[pattern] = w.now
		} else if at, ok := w.next.Seen[pattern]; ok && !w.past(at, w.rule.allWithin) {
			seen[pattern] = at
		} else {
			missing = append(missing, pattern)
		}
	}
	w.next.Seen, w.changed = nil, true
	if missing != nil {
		w.next.Seen = seen
		w.decline(record.ReasonIncomplete, "all_of still waits for "+strings.Join(missing, ", "))
	}
	return missing == nil
}

func (w *window) counted() bool {
	t := w.rule.threshold
	if t.Count == 0 {
		return true
	}
	for w.changed = true; w.next.Forget < len(w.times) && w.past(w.times[w.next.Forget], t.Within); {
		w.next.Forget++
	}
	if count := len(w.times) - w.next.Forget + 1; count < t.Count {
		w.next.Count = true
		w.decline(record.ReasonBelowThreshold, fmt.Sprintf("threshold has %d of %d events within %v", count, t.Count, t.Within))
		return false
	}
	w.next.Forget = len(w.times)
	return true
}

func (w *window) delayed() bool {
	switch r := w.rule; {
	case r.debounce > 0:
		if w.next.Due != 0 {
			w.decision.Displaces = record.ReasonSuperseded
		}
		w.hold(r.debounce, 0)
		w.decline(record.ReasonHeld, fmt.Sprintf("debounce waits for %v without a further event", r.debounce))
	case r.absence.Tag != "":
		reason := record.ReasonDuplicate
		if w.next.Due == 0 { // a repeat does not put the deadline off
			reason = record.ReasonHeld
			w.hold(r.absence.Within, min(r.absence.Within, maxGrace))
		}
		w.decline(reason, fmt.Sprintf("it waits up to %v for %s", r.absence.Within, r.absence.Tag))
	default:
		return false
	}
	w.decision.Until = w.next.Due
	return true
}

func (w *window) hold(wait, grace time.Duration) {
	w.next.Due, w.next.Grace, w.next.Hold, w.changed = w.now+wait.Microseconds(), grace.Microseconds(), true, true
}

// release ends the wait for the event that is held, at a time of the wall clock.
func (w *window) release(wall int64) {
	w.next.Due = 0
	if closed := w.rule.hours.closed(wall); closed != "" {
		w.decline(record.ReasonOutsideHours, closed)
	} else {
		w.fire()
	}
}

func (w *window) fire() {
	r := w.rule
	if w.next.Fired != 0 && !w.past(w.next.Fired, r.throttle) {
		w.decision.Why, w.decision.Detail = fmt.Sprintf("throttle allows one reaction in %v", r.throttle), ""
		w.decision.Reason, w.decision.Until = record.ReasonThrottled, w.next.Fired+r.throttle.Microseconds()
		return
	}
	if r.throttle > 0 {
		w.next.Fired, w.changed = w.now, true
	}
	w.decline("", "")
	w.decision.Match = &record.Match{Rule: r.Name, Files: r.Files, TTL: r.TTL, Limit: r.Concurrency, Shadow: r.Shadow}
	if r.Concurrency > 0 || r.Cancels() {
		w.decision.Match.Key = w.next.Key
	} else {
		w.decision.Match.KeyValue = w.next.Key
	}
}

func (w *window) close() Decision {
	if !w.changed {
		return w.decision
	}
	w.next.Expires = 0
	keep := func(began int64, length time.Duration) {
		w.next.Expires = max(w.next.Expires, began+length.Microseconds())
	}
	if w.next.Fired != 0 {
		keep(w.next.Fired, w.rule.throttle)
	}
	if len(w.next.Seen) > 0 {
		keep(slices.Max(slices.Collect(maps.Values(w.next.Seen))), w.rule.allWithin)
	}
	if w.next.Count {
		keep(w.now, w.rule.threshold.Within)
	} else if w.next.Forget < len(w.times) {
		keep(w.times[len(w.times)-1], w.rule.threshold.Within)
	}
	w.decision.Change = &w.next
	return w.decision
}
