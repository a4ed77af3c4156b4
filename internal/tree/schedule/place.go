package schedule

import (
	"time"

	"github.com/natronhq/natron/internal/host/clock"
)

// Grace is how late a run by the clock or the calendar may still start. A later one is left out, since what was meant
// for the night may do harm by day.
const Grace = 15 * time.Minute

// Place is where a job stands in its schedule. It is stored.
type Place struct {
	// Timing tells whether the job's times have been edited since.
	Timing string `cbor:"1,keyasint"`
	// Due is the next turn, and At the same with its splay, in Unix microseconds. They are 0 if none is left.
	Due int64 `cbor:"2,keyasint,omitempty"`
	At  int64 `cbor:"3,keyasint,omitempty"`
	// Offset is how far the wall clock was then ahead of the steady one. See Shift.
	Offset int64 `cbor:"4,keyasint,omitempty"`
	// Last is the Due of the last turn by the calendar that ran. It does not run again if the clock is set back.
	Last int64 `cbor:"5,keyasint,omitempty"`
}

// Shift returns a place as it stands now that the wall clock has an offset. An interval keeps its length across a step.
func (j *Job) Shift(kept Place, offset int64) Place {
	if step := offset - kept.Offset; j.interval > 0 && kept.At != 0 && clock.IsStep(step) {
		kept.Due += step
		kept.At += step
	}
	kept.Offset = offset
	return kept
}

// Resume returns a job's place, given the one that was kept, which may be the zero value. Starting is set the first
// time that a daemon sees the job. Random is from 0 to 1.
func (j *Job) Resume(kept Place, starting bool, now time.Time, random float64) Place {
	if starting && j.RunOnStart {
		return j.place(kept, now, random)
	}
	due := j.nextUnrun(kept, now)
	setBack := !due.IsZero() && (kept.Due == 0 || kept.Due > due.UnixMicro())
	if kept.Timing == j.timing && !setBack {
		return kept
	}
	return j.place(kept, due, random)
}

// Advance takes the turn that has come. It returns the next place, and whether the job is to run now. Any number of
// missed turns count as one.
func (j *Job) Advance(from Place, now time.Time, random float64) (next Place, run bool) {
	due := j.nextUnrun(from, time.UnixMicro(from.Due).In(now.Location()))
	inTime := j.interval > 0 || now.Sub(time.UnixMicro(from.At)) <= Grace
	if !due.IsZero() && !due.After(now) {
		recent := j.next(now.Add(-Grace))
		due, inTime = j.nextUnrun(from, now), inTime || !recent.IsZero() && !recent.After(now)
	}
	next, run = j.place(from, due, random), inTime && j.allows(now)
	if run && j.interval == 0 {
		next.Last = from.Due
	}
	return next, run
}

func (j *Job) place(from Place, due time.Time, random float64) Place {
	place := Place{Timing: j.timing, Offset: from.Offset, Last: from.Last}
	if !due.IsZero() {
		delay := j.Splay.Start + time.Duration(random*float64(j.Splay.End-j.Splay.Start))
		place.Due, place.At = due.UnixMicro(), due.Add(delay).UnixMicro()
	}
	return place
}

// nextUnrun is next, but passes over the turn that ran last.
func (j *Job) nextUnrun(from Place, after time.Time) time.Time {
	due := j.next(after)
	if !due.IsZero() && due.UnixMicro() == from.Last {
		return j.next(due)
	}
	return due
}

// next returns the first turn after a time, or the zero time.
func (j *Job) next(after time.Time) (first time.Time) {
	if j.interval > 0 {
		return after.Add(j.interval)
	}
	for _, times := range j.times {
		if at := times.Next(after); !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

func (j *Job) allows(now time.Time) bool {
	return (j.Range == nil || j.Range.holds(now)) && (j.Skip == nil || !j.Skip.holds(now)) &&
		(j.After == nil || !now.Before(j.After.on(now))) && (j.Until == nil || !now.After(j.Until.on(now)))
}
