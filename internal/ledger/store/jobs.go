package store

import (
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// JobTables hold jobs by id, and their verdicts.
type JobTables struct {
	Jobs      Live[Job]
	EndedJobs Archive[Job]
	returns   Archive[wire.Return]
}

func (t *JobTables) tables() map[string]table {
	return map[string]table{"jobs": &t.Jobs, "jobs.ended": &t.EndedJobs, "returns": &t.returns}
}

// Job is a job and how far it has come.
type Job struct {
	Record *record.Job `cbor:"1,keyasint"`
	Time   int64       `cbor:"2,keyasint"`
	// Effect is the cause of what follows from the job.
	Effect record.Cause `cbor:"3,keyasint"`
	// Each target is in one of Queue, Turns and Answered.
	Queue    []string         `cbor:"4,keyasint,omitempty"`
	Turns    map[string]*Turn `cbor:"5,keyasint,omitempty"`
	Answered []string         `cbor:"6,keyasint,omitempty"`
	// Halted is set by a failure in a failhard batch. The queue gets no further turn.
	Halted bool `cbor:"7,keyasint,omitempty"`
	// Missing holds the verdicts other than "returned", by minion, up to the job's end.
	Missing map[string]wire.Verdict `cbor:"8,keyasint,omitempty"`
	// Ended is the time of that end.
	Ended int64 `cbor:"9,keyasint,omitempty"`
	// Waiting is set while a job on the master waits for a slot, and so has not begun.
	Waiting bool `cbor:"10,keyasint,omitempty"`
	// Held is set while a batch gives no turn. NextTurn is when its batch_wait is over.
	Held     bool  `cbor:"11,keyasint,omitempty"`
	NextTurn int64 `cbor:"12,keyasint,omitempty"`
}

// Turn is the time within which one target may start a job, in Unix microseconds.
type Turn struct {
	From     int64 `cbor:"1,keyasint"`
	Deadline int64 `cbor:"2,keyasint"`
}

// Job returns a live or ended job, or nil.
func (t *JobTables) Job(jid string) *Job {
	if job := t.Jobs.Get(jid); job != nil {
		return job
	}
	return t.EndedJobs.Get(jid)
}

// Return returns one target's verdict, or nil.
func (t *JobTables) Return(jid, minion string) *wire.Return { return t.returns.Get(jid + "/" + minion) }

// Returns returns a job's verdicts in the order of their commits.
func (t *JobTables) Returns(job *Job) []*wire.Return {
	returns := make([]*wire.Return, len(job.Answered))
	for i, minion := range job.Answered {
		returns[i] = t.Return(job.Record.JID, minion)
	}
	return returns
}

func (s *State) foldJobs(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		for jid, job := range s.Jobs.All() {
			for _, turn := range job.Turns {
				if turn.Deadline > s.Time {
					turn.Deadline += r.Time - s.Time
				}
			}
			s.Jobs.put(jid, job)
		}
	case *record.Job:
		job := &Job{Record: body, Time: r.Time, Effect: r.Effect(), Queue: body.Minions, Turns: map[string]*Turn{}}
		job.giveTurns(r.Time)
		s.Jobs.put(body.JID, job)
		s.LastJID = max(s.LastJID, body.JID)
	case *record.Return:
		ret := &body.Return
		s.returns.put(ret.JID+"/"+ret.Minion, ret)
		if job := s.Jobs.Get(ret.JID); job != nil {
			job.answer(ret, r.Time)
			s.Jobs.put(ret.JID, job)
		}
	case *record.JobWait:
		if job := s.Jobs.Get(body.JID); job != nil {
			job.Waiting = body.Waiting
			s.Jobs.put(body.JID, job)
		}
	case *record.JobHold:
		if job := s.Jobs.Get(body.JID); job != nil {
			job.hold(body.Held, r.Time)
			s.Jobs.put(body.JID, job)
		}
	case *record.JobEnd:
		if job := s.Jobs.Get(body.JID); job != nil {
			job.Ended = r.Time
			s.EndedJobs.put(body.JID, job)
			s.Jobs.delete(body.JID)
		}
	}
}

// answer takes a verdict, which may be one that replaces "lost".
func (j *Job) answer(ret *wire.Return, now int64) {
	if delete(j.Missing, ret.Minion); ret.Verdict != wire.Returned {
		if j.Missing == nil {
			j.Missing = map[string]wire.Verdict{}
		}
		j.Missing[ret.Minion] = ret.Verdict
	}
	if j.Turns[ret.Minion] != nil {
		delete(j.Turns, ret.Minion)
	} else if i := slices.Index(j.Queue, ret.Minion); i == 0 {
		j.Queue = j.Queue[1:]
	} else if i > 0 {
		j.Queue = slices.Concat(j.Queue[:i], j.Queue[i+1:]) // the record shares the slice
	} else {
		return
	}
	j.Answered = append(j.Answered, ret.Minion)
	j.Halted = j.Halted || j.Record.Spec.Failhard && ret.Code != 0
	if len(j.Queue) > 0 {
		j.NextTurn = now + j.Record.Spec.BatchWait.Microseconds()
		j.giveTurns(j.NextTurn)
	}
}

// hold also takes back the turns that sit out a batch_wait.
func (j *Job) hold(held bool, now int64) {
	if j.Held = held; !held {
		j.giveTurns(max(now, j.NextTurn))
		return
	}
	var taken []string
	for minion, turn := range j.Turns {
		if turn.From > now {
			taken = append(taken, minion)
			delete(j.Turns, minion)
		}
	}
	slices.Sort(taken)
	j.Queue = append(taken, j.Queue...)
}

func (j *Job) giveTurns(from int64) {
	for ; len(j.Queue) > 0 && len(j.Turns) < j.Record.AtOnce && !j.Halted && !j.Held; j.Queue = j.Queue[1:] {
		if j.Turns == nil {
			j.Turns = map[string]*Turn{}
		}
		j.Turns[j.Queue[0]] = &Turn{From: from, Deadline: from + j.Record.Spec.TTL.Microseconds()}
	}
}
