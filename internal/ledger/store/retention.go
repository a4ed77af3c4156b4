package store

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
)

const (
	// sweepRows is about the most rows of a table that one Expire record looks at.
	sweepRows = 1000
	// retryTime is how long a command gets, under one leader, to repeat a request whose answer it missed.
	retryTime = time.Minute
	// absenceTime is how long beyond retention a minion may stay away with an unanswered batch in its outbox.
	absenceTime = 90 * 24 * time.Hour
)

// Sweep holds the keys after which the next Expire record goes on. They are empty when a pass is complete.
type Sweep struct {
	Job    string `cbor:"1,keyasint,omitempty"`
	Sender string `cbor:"2,keyasint,omitempty"`
}

// sweep forgets one slice of what is old. A new pass begins only when both tables have been passed through.
func (s *State) sweep(expire *record.Expire, now int64) {
	from := s.Sweep
	if from.Job != "" || from.Sender == "" {
		s.Sweep.Job = s.sweepJobs(from.Job, expire)
	}
	if from.Sender != "" || from.Job == "" {
		s.Sweep.Sender = s.sweepSenders(from.Sender, expire.Before, now)
	}
}

func (s *State) sweepJobs(after string, expire *record.Expire) string {
	rows := 0
	for jid, job := range s.EndedJobs.ScanAfter("", after, false) {
		if job.Time >= expire.Before {
			break
		}
		rows++
		if job.Ended < expire.Before && !s.keptWithRun(job.Record, expire) && !s.stillReferenced(job, expire) {
			for _, minion := range job.Answered {
				s.returns.delete(returnKey(jid, minion))
			}
			s.EndedJobs.delete(jid)
			rows += len(job.Answered)
		}
		if rows >= sweepRows {
			return jid
		}
	}
	return ""
}

// keptWithRun reports whether a job belongs to a run that is still there. The run's view and its retry read the job.
func (s *State) keptWithRun(job *record.Job, expire *record.Expire) bool {
	if s.Runs.Get(job.Owner.Run) != nil {
		return true
	}
	return expire.RunsBefore != nil && (s.RunHeads.Get(job.Owner.Run) != nil || s.RunHeads.Get(job.JID) != nil)
}

func (s *State) sweepSenders(after string, before, now int64) string {
	if now-s.Led < retryTime.Microseconds() {
		return ""
	}
	rows := 0
	for key, sent := range s.senders.ScanAfter("", after, false) {
		limit := before - absenceTime.Microseconds()
		if strings.HasPrefix(key, "/") {
			limit = min(before, now-retryTime.Microseconds())
		}
		if sent.Time < limit {
			s.senders.delete(key)
		}
		rows++
		if rows == sweepRows {
			return key
		}
	}
	return ""
}

// Expire forgets finished work, one slice to a commit, until no table has more to give up.
func (s *Store) Expire(expire record.Expire) error {
	for {
		more, err := Decide(s, func(tx *Tx) (bool, error) {
			deleted := tx.deletions()
			tx.Append(record.Cause{}, &expire)
			return tx.deletions() > deleted || tx.Sweep != Sweep{}, nil
		})
		if err != nil || !more {
			return err
		}
	}
}

func (s *State) deletions() (total int) {
	for _, t := range s.tables() {
		total += t.deletions()
	}
	return total
}

// Begins returns the time of the oldest record that the log has, or 0 if it has none.
func (s *Store) Begins(ctx context.Context) (int64, error) {
	s.trimming.RLock()
	defer s.trimming.RUnlock()
	first, _, err := s.log.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	data, _, _, err := s.readIntact(ctx, first, s.Folded().Log)
	if errors.Is(err, io.EOF) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	frame, err := record.DecodeHeader(data)
	if err != nil {
		return 0, err
	}
	return frame.Time, nil
}

// Saved returns the position of the last checkpoint that is on disk.
func (s *Store) Saved() Position { return *s.saved.Load() }

// Size returns the bytes of the checkpoint that are in use. The rest of its file is reused before the file grows.
func (s *Store) Size() (int64, error) { return s.db.Size() }

// Trim removes the log's frames from before a time, and at least a share of its positions. It keeps the last frame
// that the checkpoint on disk stands for, the one that ends at the position shared, and all after them. It reports
// whether it removed any.
func (s *Store) Trim(ctx context.Context, before int64, share float64, shared uint64) (bool, error) {
	first, last, err := s.log.Bounds(ctx)
	saved := min(s.Saved().Log, shared)
	if err != nil || saved <= first {
		return false, err
	}
	least := first + uint64(share*float64(last-first))
	found, err := s.search(ctx, saved, func(f *record.Frame, position uint64) bool {
		return f.Time >= before && (share == 0 || position > least)
	})
	if err != nil {
		return false, err
	}
	// The frame that was found is the last that is too old, unless none is or it must stay.
	var start uint64
	var kept *record.Frame
	for range 2 {
		data, from, end, err := s.readIntact(ctx, found, saved)
		if errors.Is(err, io.EOF) {
			break
		} else if err == nil {
			kept, err = record.DecodeHeader(data)
		}
		if err != nil {
			return false, err
		}
		start, found = from, end+1
		if kept.Time >= before && share == 0 {
			break
		}
	}
	if start <= first {
		return false, nil
	}
	s.trimming.Lock()
	defer s.trimming.Unlock()
	s.feed.drop(kept.First)
	return true, s.log.Trim(ctx, start)
}

// SetFull sets why new events are refused. Nil takes them again.
func (s *Store) SetFull(why error) { s.full.Store(&why) }

// Full returns why new events are refused, or nil. Returns and decisions never are.
func (s *Store) Full() error {
	if why := s.full.Load(); why != nil {
		return *why
	}
	return nil
}
