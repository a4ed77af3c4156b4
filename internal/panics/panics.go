// Package panics turns a panic into an error, so that a bug fails the one
// piece of work that ran into it and the process carries on.
package panics

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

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

// Recover is Catch for the rest of the function that defers it. If that
// function panics, Recover logs the stack and sets *err to an *Error.
//
//	defer panics.Recover(&err)
func Recover(err *error) {
	value := recover()
	if value == nil {
		return
	}
	stack := debug.Stack()
	slog.Error("recovered from a panic; please report this bug", "panic", fmt.Sprint(value), "stack", string(stack))
	*err = &Error{Value: value, Stack: stack}
}
