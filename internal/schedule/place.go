package schedule

import "time"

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
}

// Resume returns a job's place, given the one that was kept, which may be the zero value. Starting is set the first
// time that a daemon sees the job. Random is from 0 to 1.
func (j *Job) Resume(kept Place, starting bool, now time.Time, random float64) Place {
	setBack := j.interval > 0 && kept.Due > now.Add(j.interval).UnixMicro()
	switch {
	case starting && j.RunOnStart:
		return j.place(now, random)
	case kept.Timing == j.timing && !setBack:
		return kept
	}
	return j.place(j.next(now), random)
}

// Advance takes the turn that has come. It returns the next place, and whether the job is to run now. Any number of
// missed turns count as one.
func (j *Job) Advance(from Place, now time.Time, random float64) (next Place, run bool) {
	due := j.next(time.UnixMicro(from.Due).In(now.Location()))
	inTime := j.interval > 0 || now.Sub(time.UnixMicro(from.At)) <= Grace
	if !due.IsZero() && !due.After(now) {
		recent := j.next(now.Add(-Grace))
		due, inTime = j.next(now), inTime || !recent.IsZero() && !recent.After(now)
	}
	return j.place(due, random), inTime && j.allows(now)
}

func (j *Job) place(due time.Time, random float64) Place {
	if due.IsZero() {
		return Place{Timing: j.timing}
	}
	delay := j.Splay.Start + time.Duration(random*float64(j.Splay.End-j.Splay.Start))
	return Place{Timing: j.timing, Due: due.UnixMicro(), At: due.Add(delay).UnixMicro()}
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
