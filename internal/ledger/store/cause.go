package store

import (
	"context"

	"github.com/natronhq/natron/internal/ledger/record"
)

type causeKey struct{}

// WithCause returns a context for work that is no job, such as rendering a reaction. Cause returns the cause of what
// that work starts, or why it may start nothing.
func WithCause(ctx context.Context, cause func(*Tx) (record.Cause, error)) context.Context {
	return context.WithValue(ctx, causeKey{}, cause)
}

// CauseIn returns what WithCause has put in a context, or else no cause.
func (tx *Tx) CauseIn(ctx context.Context) (record.Cause, error) {
	if cause, ok := ctx.Value(causeKey{}).(func(*Tx) (record.Cause, error)); ok {
		return cause(tx)
	}
	return record.Cause{}, nil
}
