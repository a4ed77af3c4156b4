package runtime

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
)

// ReadSDB returns the value at an sdb:// address in the daemon's own configuration.
func (h *Host) ReadSDB(ctx context.Context, address string) (any, error) {
	env := h.Env("", "")
	defer env.End()
	return env.Call(ctx, "sdb.get", fn.Call(address))
}
