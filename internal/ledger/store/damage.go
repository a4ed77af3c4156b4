package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ErrShortLog is wrapped by the error for a log that ends before it once did.
var ErrShortLog = errors.New("the log is damaged or missing")

// reachedPath names a file that holds a position which the log has reached. JetStream cuts a damaged log short without
// an error, so a master that has also lost its checkpoint would otherwise start from an earlier state, revoked keys included.
func (s *Store) reachedPath() string { return filepath.Join(s.dir, "log.reached") }

// noteReached needs no sync: a file that is behind, or empty, is still true.
func (s *Store) noteReached(position uint64) error {
	return os.WriteFile(s.reachedPath(), fmt.Appendln(nil, position), 0o600)
}

// checkBounds refuses a log that does not continue the checkpoint, or that has lost its end.
func (s *Store) checkBounds(first, last uint64) error {
	text, _ := os.ReadFile(s.reachedPath())
	reached, _ := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	switch dir := s.dir; {
	case last < s.state.Log:
		return fmt.Errorf("%w: it ends at position %d, and %s stands at %d; restore %s from a backup",
			ErrShortLog, last, s.path(), s.state.Log, dir)
	case first > s.state.Log+1:
		return fmt.Errorf("%s stands at position %d, and the log has nothing to continue it with before %d; restore %s from a backup",
			s.path(), s.state.Log, first, dir)
	case last < reached:
		return fmt.Errorf("%w: it ends at position %d, and had reached %d; restore %s from a backup, "+
			"or delete %s to go on without what is lost", ErrShortLog, last, reached, dir, s.reachedPath())
	}
	return nil
}

// unreadable is what a table panics with when it cannot read a row. Its readers have no other way to fail, and must not take
// the row for absent.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

// catchUnreadable is deferred, and turns such a panic into an error.
func catchUnreadable(err *error) {
	switch caught := recover().(type) {
	case nil:
	case unreadable:
		*err = caught.error
	default:
		panic(caught)
	}
}

// Failed returns a channel that is closed when the open checkpoint turns out to be damaged. The store is then of no further
// use, and Failure says why.
func (s *Store) Failed() <-chan struct{} { return s.db.Failed() }

// Failure returns the damage that the open checkpoint has shown, or nil.
func (s *Store) Failure() error { return s.db.Err() }
