package fileserver

import (
	"sync"
	"time"
)

// Recent lets pieces of work share a snapshot. The zero value is ready for use.
type Recent struct {
	mu       sync.Mutex
	snapshot Source
	taken    time.Time
}

// Since returns a snapshot that has read nothing before a time. Every call names the same source.
func (r *Recent) Since(source Source, since time.Time) Source {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.taken.After(since) {
		r.snapshot, r.taken = Snapshot(source), time.Now()
	}
	return r.snapshot
}
