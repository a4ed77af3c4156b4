// Package heap paces the garbage collector for a process that is small when it is idle and allocates fast when it is
// busy. Go's default collects each time the heap has doubled, which for a heap of a few MiB is hundreds of times a
// second.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// headroom is the garbage that a busy process may hold at least.
	headroom = 64 << 20
	// leastHeap is the heap that the runtime reckons with when less is live.
	leastHeap = 4 << 20
	// A process is busy from two collections within busyTime, until there has been none for idleTime.
	busyTime = 250 * time.Millisecond
	idleTime = 5 * time.Second
)

// Pace takes over the collector's pacing for the life of the process, unless GOGC is set.
func Pace() {
	runtime.MemProfileRate = 0 // a library links the profiler in, which then samples for nobody
	if os.Getenv("GOGC") == "" {
		(&pacer{}).watch()
	}
}

// percentFor returns the GOGC that gives a busy process its headroom. A large heap grows by a third, and not by Go's
// whole, since that of a master with thousands of connections decides what machine it needs.
func percentFor(live uint64) int {
	return int(max(33, 100*headroom/max(live, leastHeap)))
}

type pacer struct {
	mu   sync.Mutex
	last time.Time
	// idle is set while the process is busy.
	idle *time.Timer
}

// watch has collected called after the next collection.
func (p *pacer) watch() { runtime.AddCleanup(new(*byte), (*pacer).collected, p) }

func (p *pacer) collected() {
	defer p.watch()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil && time.Since(p.last) < busyTime {
		p.idle = time.AfterFunc(idleTime, p.rest)
	}
	if p.last = time.Now(); p.idle != nil {
		p.idle.Reset(idleTime)
		debug.SetGCPercent(percentFor(scanned()))
	}
}

// rest gives the headroom back to the system.
func (p *pacer) rest() {
	p.mu.Lock()
	if time.Since(p.last) < idleTime { // a collection came between, and has set the timer again
		p.mu.Unlock()
		return
	}
	p.idle = nil
	debug.SetGCPercent(min(100, percentFor(scanned())))
	p.mu.Unlock()
	debug.FreeOSMemory()
}

// scanned returns the bytes of which GOGC is a percentage.
func scanned() (bytes uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	for _, sample := range samples {
		bytes += sample.Value.Uint64()
	}
	return bytes
}
