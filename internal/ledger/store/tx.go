package store

import (
	"cmp"
	"fmt"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/panics"
)

// Tx is the frame that is being filled. Its state already includes the frame's records, and nobody else sees them
// before the commit. Code that is given a Tx runs in the writer's loop: it must not block, and it cannot take back what
// it has appended.
type Tx struct {
	*State
	// Now is the log's time for the frame's records, in Unix microseconds. It never runs backwards; see Wall for dates.
	Now      int64
	frame    record.Frame
	observed int
	// referred is what the records hold beyond their encoding.
	referred int
	// The answers to callers of Do follow all effects, also those that observers add later.
	effects, answers []func()
	// failed is Leader.Failed.
	failed func(error)
	// fatal is why the frame cannot be committed.
	fatal error
}

// Observer decides what follows from a record. What it appends is committed together with that record.
type Observer func(tx *Tx, r *record.Record)

// Append adds a record with a cause. See AppendRecord.
func (tx *Tx) Append(cause record.Cause, body record.Body) *record.Record {
	return tx.AppendRecord(&record.Record{Cause: cause, Body: body})
}

// AppendRecord gives a record its seq and time, and folds it. If the record cannot be stored, AppendRecord changes
// nothing and does not return: the innermost Try returns the error.
func (tx *Tx) AppendRecord(r *record.Record) *record.Record {
	err := cmp.Or(tx.fatal, checkNames(r.Body))
	if err == nil {
		err = tx.frame.Add(r)
	}
	if err == nil {
		// A fold that broke off has left a state which no log stands for, so the term must end.
		tx.fatal = tx.foldChecked(r)
		err = tx.fatal
	}
	if err != nil {
		panic(appendError{err})
	}
	r.KeepTag()
	tx.referred += record.ReferredBytes(r)
	return r
}

// appendError is the panic that takes AppendRecord's error to Try.
type appendError struct{ error }

// foldChecked folds a record, and returns a panic as an error.
func (s *State) foldChecked(r *record.Record) error {
	err := panics.Catch(func() (err error) {
		defer catchUnreadable(&err)
		s.fold(r)
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot apply the %s record %d: %w", r.Body.Kind(), r.Seq, err)
	}
	return nil
}

// Try calls f, and returns its error, or that of a panic or of a record that cannot be stored. What f had appended by
// then stays. The owner of a reaction, a run or a request calls Try, so that such an error fails that work alone.
// A damaged row fails no work: the whole frame is dropped, and the work is done again after the repair.
func (tx *Tx) Try(f func() error) (err error) {
	defer panics.Recover(&err)
	defer catchUnreadable(&err)
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case appendError:
			err = caught.error
		default:
			panic(caught) // the stack still holds the frames of the first panic
		}
	}()
	return f()
}

// TryAppend is Append for a record that may be refused.
func (tx *Tx) TryAppend(cause record.Cause, body record.Body) error {
	return tx.Try(func() error {
		tx.Append(cause, body)
		return nil
	})
}

// run is Try for work that has no owner to tell.
func (tx *Tx) run(f func()) {
	err := tx.Try(func() error {
		f()
		return nil
	})
	switch {
	case err == nil || tx.fatal != nil:
	case tx.failed == nil:
		tx.fatal = err
	default:
		tx.failed(err)
	}
}

// propose runs a proposal, and shows the observers every record that follows from it.
func (tx *Tx) propose(proposal func(*Tx), observers []Observer) {
	tx.run(func() { proposal(tx) })
	for ; tx.observed < len(tx.frame.Records) && tx.fatal == nil; tx.observed++ {
		for left := observers; len(left) > 0; { // it goes round again only after one has broken off
			tx.run(func() {
				for len(left) > 0 {
					observe := left[0]
					left = left[1:]
					observe(tx, tx.frame.Records[tx.observed])
				}
			})
		}
	}
}

// Empty reports whether the frame has no record yet. An empty frame is not written, so its effects run even on a leader
// that has been replaced.
func (tx *Tx) Empty() bool { return len(tx.frame.Records) == 0 }

// After runs an effect once the frame is committed, in the writer's loop. It never runs if the commit fails.
func (tx *Tx) After(effect func()) { tx.effects = append(tx.effects, effect) }
