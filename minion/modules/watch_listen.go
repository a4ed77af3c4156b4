package modules

import (
	"context"
	"time"
)

type localEventsArgs struct {
	After int64         `arg:"after" default:"-1"`
	Wait  time.Duration `arg:"wait"`
}

// localEvents returns a new position on the local bus and the events up to it. Without a position it returns the end.
func localEvents(ctx context.Context, env *Env, a localEventsArgs) ([]any, error) {
	watcher, ok := env.Jobs.(Watcher)
	if !ok && a.After < 0 { // a module that only sends asks for the position too
		return []any{0, []any{}}, nil
	} else if !ok {
		return nil, ErrNoDaemon
	}
	waiting, cancel := context.WithTimeout(ctx, a.Wait)
	defer cancel()
	events, last := watcher.ReadLocal(waiting, a.After)
	return []any{last, append([]any{}, events...)}, nil
}
