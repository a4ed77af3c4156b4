package runtime

import (
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

type localEventsArgs struct {
	After int64         `arg:"after" default:"-1"`
	Wait  time.Duration `arg:"wait"`
}

// localEvents returns a new position on the local bus and the events up to it. Without a position it returns the end.
func localEvents(ctx context.Context, env *Env, a localEventsArgs) ([]any, error) {
	services, ok := env.Jobs.(Services)
	if !ok && a.After < 0 { // a module that only sends asks for the position too
		return []any{0, []any{}}, nil
	} else if !ok {
		return nil, ErrNoDaemon
	}
	waiting, cancel := context.WithTimeout(ctx, a.Wait)
	defer cancel()
	events, last := services.ReadLocal(waiting, a.After)
	return []any{last, append([]any{}, events...)}, nil
}

// Fire sends an event to the master, as an effect of the job.
func (e *Env) Fire(ctx context.Context, event wire.Event) error {
	if e.Send == nil {
		return errors.New("this minion has no master to send events to")
	}
	event.JID, event.Data.V = e.JID, e.markReturn(ctx, value.Copy(event.Data.V))
	return e.Send(ctx, wire.Item{Event: &event})
}
