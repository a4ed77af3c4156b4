package wire

import (
	"context"
	"errors"
)

// ErrRetry is wrapped by the error of a master that cannot finish a request now, such as one that has stopped leading.
// The bus does not send such an error. It makes the request again when a master can answer it.
var ErrRetry = errors.New("try again")

// CutShort reports whether work was stopped, as opposed to having failed: its error wraps ErrRetry, or its context was
// cancelled. When a term ends, work in progress may meet either first.
func CutShort(err error) bool {
	return errors.Is(err, ErrRetry) || errors.Is(err, context.Canceled)
}
