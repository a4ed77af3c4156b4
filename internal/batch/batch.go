// Package batch gives the targets of a job their turns: so many at a time, with a pause, until one fails. It does no I/O
// and reads no clock; times are Unix microseconds. The store's fold uses it, so what it decides for the same calls must
// not change.
package batch

import (
	"cmp"
	"slices"
	"time"
)

// Policy is what a job's batch options come to.
type Policy struct {
	// Size is how many targets have their turn at a time.
	Size int
	// Wait comes between one target's end and the next one's turn, and TTL is how long a turn lasts.
	Wait, TTL time.Duration
	// Failhard gives no further turn after a failure.
	Failhard bool
}

// Turn is the time within which one target may start a job.
type Turn struct {
	From     int64 `cbor:"1,keyasint"`
	Deadline int64 `cbor:"2,keyasint"`
}

// Progress holds the targets that have not ended, each in Queue or in Turns. It is stored as part of a job's row, whose
// own fields have the other CBOR numbers.
type Progress[T cmp.Ordered] struct {
	Queue []T         `cbor:"4,keyasint,omitempty"`
	Turns map[T]*Turn `cbor:"5,keyasint,omitempty"`
	// Halted is set by a failure in a failhard batch. The queue gets no further turn.
	Halted bool `cbor:"7,keyasint,omitempty"`
	// Held is set while the batch gives no turn. NextTurn is when its Wait is over.
	Held     bool  `cbor:"11,keyasint,omitempty"`
	NextTurn int64 `cbor:"12,keyasint,omitempty"`
}

// Start queues the targets, and returns those that have their turn at once. It does not change the slice.
func (p *Progress[T]) Start(policy Policy, targets []T, now int64) []T {
	p.Queue = targets
	p.Turns = map[T]*Turn{}
	return p.giveTurns(policy, now)
}

// End takes a target's end, and returns those that get a turn in its place. It reports false for a target that is not in
// the batch, or has already ended.
func (p *Progress[T]) End(policy Policy, target T, failed bool, now int64) (next []T, ok bool) {
	if p.Turns[target] != nil {
		delete(p.Turns, target)
	} else if i := slices.Index(p.Queue, target); i == 0 {
		p.Queue = p.Queue[1:]
	} else if i > 0 {
		p.Queue = slices.Concat(p.Queue[:i], p.Queue[i+1:]) // the caller of Start shares the slice
	} else {
		return nil, false
	}
	p.Halted = p.Halted || policy.Failhard && failed
	if len(p.Queue) == 0 {
		return nil, true
	}
	p.NextTurn = now + policy.Wait.Microseconds()
	return p.giveTurns(policy, p.NextTurn), true
}

// Hold stops the giving of turns, and takes back those that have not begun. With held false it lets the batch go on.
func (p *Progress[T]) Hold(policy Policy, held bool, now int64) {
	p.Held = held
	if !held {
		p.giveTurns(policy, max(now, p.NextTurn))
		return
	}
	waiting := p.waiting(now)
	for _, target := range waiting {
		delete(p.Turns, target)
	}
	p.Queue = append(waiting, p.Queue...)
}

// NotBegun returns the targets whose turn has not begun: those that wait out the pause, and then the queue.
func (p *Progress[T]) NotBegun(now int64) []T { return append(p.waiting(now), p.Queue...) }

// Done reports whether every target has ended.
func (p *Progress[T]) Done() bool { return len(p.Turns) == 0 && len(p.Queue) == 0 }

// waiting returns, sorted, the targets whose turn lies ahead.
func (p *Progress[T]) waiting(now int64) (targets []T) {
	for target, turn := range p.Turns {
		if turn.From > now {
			targets = append(targets, target)
		}
	}
	slices.Sort(targets)
	return targets
}

func (p *Progress[T]) giveTurns(policy Policy, from int64) []T {
	if p.Halted || p.Held {
		return nil
	}
	count := max(0, min(len(p.Queue), policy.Size-len(p.Turns)))
	given := p.Queue[:count:count]
	p.Queue = p.Queue[count:]
	if p.Turns == nil {
		p.Turns = map[T]*Turn{}
	}
	for _, target := range given {
		p.Turns[target] = &Turn{From: from, Deadline: from + policy.TTL.Microseconds()}
	}
	return given
}
