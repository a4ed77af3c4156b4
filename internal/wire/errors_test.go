package wire

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

func TestCutShort(t *testing.T) {
	for err, want := range map[error]bool{
		fmt.Errorf("stopping: %w", ErrRetry): true,
		context.Canceled:                     true,
		context.DeadlineExceeded:             false,
		errors.New("try again"):              false,
	} {
		if got := CutShort(err); got != want {
			t.Errorf("CutShort(%v) = %v, want %v", err, got, want)
		}
	}
}
