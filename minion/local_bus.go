package minion

import (
	"context"
	"slices"
	"sync"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
)

// maxBacklog is how far a listener may fall behind the local bus.
const maxBacklog = 1000

// localBus keeps the newest local events for custom modules that listen. It keeps none until one has asked.
type localBus struct {
	mu sync.Mutex
	// last is the position of the newest event, which is the last of events.
	last   int64
	events []any
	// grown is closed at the next event.
	grown chan struct{}
}

func (b *localBus) add(tag string, data any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.grown == nil {
		return
	}
	data = value.MarkAll(value.Mask(value.Copy(data)), value.Event)
	if fields, ok := data.(*value.Dict); ok {
		fields.Set("_stamp", clock.Now().UTC().Format("2006-01-02T15:04:05.000000"))
	}
	if len(b.events) == maxBacklog {
		b.events = b.events[1:]
	}
	b.last, b.events = b.last+1, append(b.events, value.NewDict("tag", value.Marked(tag, value.Event), "data", data))
	close(b.grown)
	b.grown = make(chan struct{})
}

// read waits for events after a position until the context ends. It returns those that are still kept, and the new position.
func (b *localBus) read(ctx context.Context, after int64) (events []any, last int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.grown == nil {
		b.grown = make(chan struct{})
	}
	if grown := b.grown; after == b.last {
		b.mu.Unlock()
		select {
		case <-grown:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
	if after < 0 || after > b.last {
		return nil, b.last
	}
	return slices.Clone(b.events[max(0, len(b.events)-int(b.last-after)):]), b.last
}

func (d *daemon) ReadLocal(ctx context.Context, after int64) ([]any, int64) {
	events, last := d.bus.read(ctx, after)
	if missed := last - after - int64(len(events)); after >= 0 && missed > 0 {
		d.host.Log.Error("a custom module fell behind the local bus, and has missed events", "count", missed)
	}
	return events, last
}
