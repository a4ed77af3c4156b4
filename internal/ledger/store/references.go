package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// What a step's job returns is stored once in the log and once in the checkpoint: the step's result and the run's refer to it.
// Rows are resolved from the table of returns, and retention keeps a job for as long as anything refers to it.

// returnGone takes the place of a return that damage or max_storage has taken.
const returnGone = "The return is no longer stored."

// StoredReturn is a verdict as the table of returns has it.
type StoredReturn struct {
	wire.Return
	// Seq is that of its record, if a run's step has started the job. Rows of earlier releases lack it.
	Seq uint64 `cbor:"20,keyasint,omitempty"`
	// References are those of its record.
	References []record.Reference `cbor:"21,keyasint,omitempty"`
}

// is reports whether the row is the return that a reference names, and not what a repair has put in its place.
func (r *StoredReturn) is(reference record.Reference) bool { return r.Seq == reference.Seq }

// returnTable holds verdicts by returnKey.
type returnTable struct{ Archive[StoredReturn] }

func returnKey(jid, minion string) string { return jid + "/" + minion }

// whole returns a row with its references resolved, or nil.
func (t *returnTable) whole(jid, minion string) *StoredReturn {
	row := t.Get(returnKey(jid, minion))
	if row == nil || row.References == nil {
		return row
	}
	resolved := *row
	resolved.Value.V = record.Resolve(row.Value.V, row.References, t.resolve)
	return &resolved
}

func (t *returnTable) verdict(jid, minion string) *wire.Return {
	if row := t.whole(jid, minion); row != nil {
		return &row.Return
	}
	return nil
}

// resolve is a record.Resolver.
func (t *returnTable) resolve(reference record.Reference) any {
	if row := t.whole(reference.JID, reference.Minion); row != nil && row.is(reference) {
		return reference.Part(row.Value.V)
	}
	return returnGone
}

// noteReferences tells the jobs to which a record refers, for retention. Report is the job whose return that record is, or "".
func (s *State) noteReferences(references []record.Reference, report string, now int64) {
	for i, reference := range references {
		s.hasReferences = true
		if i > 0 && references[i-1].JID == reference.JID {
			continue
		}
		ended := s.EndedJobs.Get(reference.JID)
		if ended == nil {
			continue // its row was damaged
		}
		job := *ended
		job.Referenced = now
		if report != "" && !slices.Contains(job.Reports, report) {
			job.Reports = append(slices.Clip(job.Reports), report)
		}
		s.EndedJobs.put(reference.JID, &job)
	}
}

// stillReferenced reports whether a run's result, or a record that the log has, refers to a return of a job.
func (s *State) stillReferenced(job *Job, expire *record.Expire) bool {
	return expire.LogBegins != 0 && job.Referenced >= expire.LogBegins ||
		slices.ContainsFunc(job.Reports, func(jid string) bool { return s.Job(jid) != nil })
}

// frameResolver resolves the references of a frame that was read from the log. It looks for a return in that frame, in the
// table of returns, and then in the rest of the log, which may still have what max_storage has taken from the table.
type frameResolver struct {
	store *Store
	ctx   context.Context
	frame *record.Frame
	// returns is nil until it is needed, and other holds the records of the last other frame that was read.
	returns *returnTable
	other   []*record.Record
	err     error
}

// resolveFrame resolves a frame's references in place. Only the goroutine that folds may give the state's table of returns.
func (s *Store) resolveFrame(ctx context.Context, frame *record.Frame, returns *returnTable) (err error) {
	defer catchUnreadable(&err)
	f := &frameResolver{store: s, ctx: ctx, frame: frame, returns: returns}
	for _, r := range frame.Records {
		r.Body, _ = record.Resolved(r.Body, f.resolve)
	}
	return f.err
}

func (f *frameResolver) resolve(reference record.Reference) any {
	found := returnAmong(f.frame.Records, reference.Seq)
	if found == nil {
		found = f.fromTable(reference)
	}
	if found == nil {
		found = f.fromLog(reference.Seq)
	}
	if found == nil {
		return returnGone
	}
	return reference.Part(record.Resolve(found.Value.V, found.References, f.resolve))
}

func returnAmong(records []*record.Record, seq uint64) *StoredReturn {
	i, found := slices.BinarySearchFunc(records, seq, func(r *record.Record, seq uint64) int { return cmp.Compare(r.Seq, seq) })
	if !found {
		return nil
	}
	body := records[i].Body.(*record.Return)
	return &StoredReturn{Return: body.Return, References: body.References}
}

func (f *frameResolver) fromTable(reference record.Reference) *StoredReturn {
	if f.returns == nil && f.err == nil {
		f.err = f.store.View(func(state *State) { f.returns = &returnTable{state.returns.detached()} })
	}
	if f.err != nil {
		return nil
	}
	row := f.returns.Get(returnKey(reference.JID, reference.Minion))
	if row == nil {
		_, f.err = f.store.db.Size() // a file that was closed meanwhile has read as empty
		return nil
	}
	if !row.is(reference) {
		return nil
	}
	return row
}

func (f *frameResolver) fromLog(seq uint64) *StoredReturn {
	if found := returnAmong(f.other, seq); found != nil || f.err != nil {
		return found
	}
	frame, _, err := f.store.readFrame(f.ctx, seq-1, f.store.Folded(), nil)
	if err == nil {
		f.other = frame.Records
	} else if gap := new(Gap); !errors.As(err, &gap) {
		f.err = err
	}
	return returnAmong(f.other, seq)
}
