package store

import (
	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// JobTables hold jobs by id, and their verdicts.
type JobTables struct {
	Jobs      LiveJobs
	EndedJobs Archive[Job]
	returns   returnTable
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
	// Each target is in one of Queue, Turns and Answered. Progress has the numbers 4, 5, 7, 11 and 12.
	batch.Progress[string]
	Answered []string `cbor:"6,keyasint,omitempty"`
	// Missing holds the verdicts other than "returned", by minion, up to the job's end.
	Missing map[string]wire.Verdict `cbor:"8,keyasint,omitempty"`
	// Ended is the time of that end.
	Ended int64 `cbor:"9,keyasint,omitempty"`
	// Waiting is set while a job on the master waits for a slot, and so has not begun.
	Waiting bool `cbor:"10,keyasint,omitempty"`
	// Sent holds the Salt minions that may have the job and have no verdict yet.
	Sent map[string]bool `cbor:"13,keyasint,omitempty"`
	// Cancelled is set once the rule that started the job has cancelled it.
	Cancelled bool `cbor:"20,keyasint,omitempty"`
	// Passed counts the returns with the code 0 and a value other than False, and Failed the other returns. Rows of earlier
	// releases lack both.
	Passed int `cbor:"60,keyasint,omitempty"`
	Failed int `cbor:"61,keyasint,omitempty"`
	// Referenced is the time of the last record that refers to one of its returns, and Reports are the jobs whose own do.
	Referenced int64    `cbor:"70,keyasint,omitempty"`
	Reports    []string `cbor:"71,keyasint,omitempty"`
}

// Job returns a live or ended job, or nil.
func (t *JobTables) Job(jid string) *Job {
	if job := t.Jobs.Get(jid); job != nil {
		return job
	}
	return t.EndedJobs.Get(jid)
}

// Return returns one target's verdict, or nil.
func (t *JobTables) Return(jid, minion string) *wire.Return { return t.returns.verdict(jid, minion) }

// StoredReturn is Return with what a record.Reference needs.
func (t *JobTables) StoredReturn(jid, minion string) *StoredReturn {
	return t.returns.whole(jid, minion)
}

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
					s.Jobs.put(jid, job)
				}
			}
		}
	case *record.Job:
		job := &Job{Record: body, Time: r.Time, Effect: r.Effect()}
		job.Start(job.policy(), body.Minions, r.Time)
		s.Jobs.add(job)
		s.LastJID = max(s.LastJID, body.JID)
	case *record.Return:
		s.foldReturn(r, body)
	case *record.JobWait:
		if job := s.Jobs.Get(body.JID); job != nil {
			job.Waiting = body.Waiting
			s.Jobs.put(body.JID, job)
		}
	case *record.JobSent:
		if job := s.Jobs.Get(body.JID); job != nil {
			job.markSent(body.Minions)
			s.Jobs.put(body.JID, job)
		}
	case *record.JobCancel:
		if job := s.Jobs.Get(body.JID); job != nil {
			job.Cancelled = true
			s.Jobs.put(body.JID, job)
		}
	case *record.JobHold:
		if job := s.Jobs.Get(body.JID); job != nil {
			job.Hold(job.policy(), body.Held, r.Time)
			s.Jobs.put(body.JID, job)
		}
	case *record.JobEnd:
		if job := s.Jobs.Get(body.JID); job != nil {
			job.Ended = r.Time
			s.EndedJobs.put(body.JID, job)
			s.Jobs.remove(job)
		}
	}
}

func (s *State) foldReturn(r *record.Record, body *record.Return) {
	ret := &body.Return
	row := &StoredReturn{Return: *ret, References: body.References}
	row.Value.V = record.Resolve(ret.Value.V, body.References, record.Omit)
	s.returns.put(returnKey(ret.JID, ret.Minion), row)
	s.noteReferences(body.References, ret.JID, r.Time)
	if job := s.Jobs.Get(ret.JID); job != nil {
		if job.Record.Owner.Run != "" {
			row.Seq = r.Seq
		}
		job.answer(ret, r.Time)
		s.Jobs.put(ret.JID, job)
	}
}

func (j *Job) markSent(minions []string) {
	if j.Sent == nil {
		j.Sent = make(map[string]bool, len(minions))
	}
	for _, minion := range minions {
		j.Sent[minion] = true
	}
}

// answer takes a verdict, which may be one that replaces "lost".
func (j *Job) answer(ret *wire.Return, now int64) {
	delete(j.Missing, ret.Minion)
	delete(j.Sent, ret.Minion)
	switch {
	case ret.Verdict != wire.Returned:
		if j.Missing == nil {
			j.Missing = map[string]wire.Verdict{}
		}
		j.Missing[ret.Minion] = ret.Verdict
	case ret.Code != 0 || ret.Value.V == false:
		j.Failed++
	default:
		j.Passed++
	}
	if _, ok := j.End(j.policy(), ret.Minion, ret.Code != 0, now); ok {
		j.Answered = append(j.Answered, ret.Minion)
	}
}

func (j *Job) policy() batch.Policy {
	spec := &j.Record.Spec
	return batch.Policy{Size: j.Record.AtOnce, Wait: spec.BatchWait, TTL: spec.TTL, Failhard: spec.Failhard}
}
