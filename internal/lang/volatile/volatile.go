// Package volatile tells work whose result may be kept from work that has read what can change unnoticed, such as the
// clock, chance or a program's output.
package volatile

import (
	"context"
	"sync/atomic"
)

type key struct{}

type watcher struct {
	context.Context
	count atomic.Int64
}

func (w *watcher) Value(k any) any {
	if k == (key{}) {
		return w
	}
	return w.Context.Value(k)
}

func watcherOf(ctx context.Context) *watcher {
	w, _ := ctx.Value(key{}).(*watcher)
	return w
}

// Watch returns a context that counts the calls of Note, beginning at 0.
func Watch(ctx context.Context) context.Context { return &watcher{Context: ctx} }

// Note says that the work of a context has read something volatile, or has had an effect.
func Note(ctx context.Context) {
	for w := watcherOf(ctx); w != nil; w = watcherOf(w.Context) {
		w.count.Add(1)
	}
}

// During calls f, and reports whether anything was noted meanwhile. It reports true for a context that nobody watches.
func During(ctx context.Context, f func()) bool {
	w := watcherOf(ctx)
	if w == nil {
		f()
		return true
	}
	before := w.count.Load()
	f()
	return w.count.Load() != before
}
