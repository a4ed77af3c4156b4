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

// Pace takes over the collector's pacing for the life of the process, unless GOGC or GOMEMLIMIT is set.
func Pace() {
	runtime.MemProfileRate = 0 // a library links the profiler in, which then samples for nobody
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		(&pacer{}).arm()
	}
}

// percentFor returns the GOGC that gives a busy process its headroom.
func percentFor(scanned uint64) int { return int(max(100, 100*headroom/max(scanned, leastHeap))) }

// limitFor returns the memory that a process may take until its next collection. Unlike GOGC, a limit also counts stacks
// and the free pages that the runtime would keep. Stacks take the place of garbage: the NATS server's grow to 32 KiB for
// each connection that is written to, and shrink only in a collection, so a job for a whole fleet would add to the peak.
func limitFor(needed, stacks uint64) int64 {
	return int64(needed + max(headroom, needed*2/3, stacks+needed/12))
}

type pacer struct {
	mu   sync.Mutex
	last time.Time
	// idle is set while the process is busy.
	idle *time.Timer
}

// arm has collected called after the next collection.
func (p *pacer) arm() { runtime.AddCleanup(new(*byte), (*pacer).collected, p) }

func (p *pacer) collected() {
	defer p.arm()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil && time.Since(p.last) < busyTime {
		p.idle = time.AfterFunc(idleTime, p.rest)
	}
	p.last = time.Now()
	if p.idle != nil {
		p.idle.Reset(idleTime)
		debug.SetGCPercent(percentFor(sum("/gc/heap/live:bytes", "/gc/scan/stack:bytes", "/gc/scan/globals:bytes")))
	}
	debug.SetMemoryLimit(limitFor(needed(), sum("/memory/classes/heap/stacks:bytes")))
}

// rest gives the headroom back to the system.
func (p *pacer) rest() {
	p.mu.Lock()
	if time.Since(p.last) < idleTime { // a collection came between, and has set the timer again
		p.mu.Unlock()
		return
	}
	p.idle = nil
	debug.SetGCPercent(100)
	p.mu.Unlock()
	debug.FreeOSMemory()
}

// needed returns the process's memory without its garbage, its stacks and its free pages.
func needed() uint64 {
	const class = "/memory/classes/"
	return sum("/gc/heap/live:bytes", class+"heap/unused:bytes", class+"os-stacks:bytes",
		class+"metadata/mspan/inuse:bytes", class+"metadata/mspan/free:bytes", class+"metadata/other:bytes", class+"other:bytes")
}

func sum(names ...string) (bytes uint64) {
	samples := make([]metrics.Sample, len(names))
	for i, name := range names {
		samples[i].Name = name
	}
	metrics.Read(samples)
	for _, sample := range samples {
		bytes += sample.Value.Uint64()
	}
	return bytes
}
