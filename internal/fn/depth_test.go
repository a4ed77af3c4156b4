package fn

import (
	"context"
	"errors"
	"testing"
)

func TestAFunctionThatCallsItselfFails(t *testing.T) {
	var f *Func[int]
	calls := 0
	f = New("a.again", "", func(ctx context.Context, env int, _ struct{}) (any, error) {
		calls++
		return f.Call(ctx, env, Args{})
	})
	if _, err := f.Call(t.Context(), 0, Args{}); !errors.Is(err, errTooDeep) || calls != maxDepth {
		t.Errorf("after %d calls: %v", calls, err)
	}
}
