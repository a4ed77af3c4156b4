// Package panics turns a panic into an error, so that a bug fails the one
// piece of work that ran into it and the process carries on.
package panics

import (
	"cmp"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
)

var logger atomic.Pointer[slog.Logger]

// LogTo has the stacks go to a daemon's log, and not to the default one.
func LogTo(log *slog.Logger) { logger.Store(log) }

// Error is a panic that was recovered.
type Error struct {
	// Value is what was passed to panic.
	Value any
	// Stack is the stack of the goroutine when it panicked.
	Stack []byte
}

func (e *Error) Error() string {
	return fmt.Sprintf("internal error: panic: %v", e.Value)
}

// Catch calls work and returns its error. If work panics, Catch logs the stack
// and returns an *Error.
func Catch(work func() error) (err error) {
	defer Recover(&err)
	return work()
}

// Contain is Catch for work that returns no error. Work in the background may ignore the result, which is logged.
func Contain(work func()) (err error) {
	defer Recover(&err)
	work()
	return nil
}

// Recover is Catch for the rest of the function that defers it. If that
// function panics, Recover logs the stack and sets *err to an *Error.
//
//	defer panics.Recover(&err)
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = Report(value)
	}
}

// Report logs the stack of a panic that the caller has just recovered, and returns its error.
func Report(value any) *Error {
	stack := debug.Stack()
	cmp.Or(logger.Load(), slog.Default()).Error("recovered from a panic; please report this bug", "panic", fmt.Sprint(value), "stack", string(stack))
	return &Error{Value: value, Stack: stack}
}
