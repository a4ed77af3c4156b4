// Package heap paces the garbage collector for a process that is small when it is idle and allocates fast when it is
// busy. Go's default collects each time the heap has doubled, which for a heap of a few MiB is hundreds of times a
// second.
package heap

import (
	"math"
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
	// manyStacks is what the stacks of a few thousand connections take.
	manyStacks = 48 << 20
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

// usage is a process's memory after a collection.
type usage struct {
	// needed is all but its garbage, its stacks and its free pages. Scanned is what GOGC is a percentage of.
	needed, stacks, scanned uint64
}

func measure() usage {
	const class = "/memory/classes/"
	return usage{
		needed: sum("/gc/heap/live:bytes", class+"heap/unused:bytes", class+"os-stacks:bytes",
			class+"metadata/mspan/inuse:bytes", class+"metadata/mspan/free:bytes", class+"metadata/other:bytes", class+"other:bytes"),
		stacks:  sum(class + "heap/stacks:bytes"),
		scanned: max(leastHeap, sum("/gc/heap/live:bytes", "/gc/scan/stack:bytes", "/gc/scan/globals:bytes")),
	}
}

// pace returns GOGC, and the memory that the process may take until its next collection. Unlike GOGC, a limit also counts
// stacks and the free pages that the runtime would keep.
//
// A master of thousands has no limit, and little garbage instead. The NATS server's stack for a connection grows to 32 KiB
// at each write, and a collection halves it. Under a limit a job for the whole fleet would cause one collection after
// another, and each would take further memory for the halved stacks before it freed the whole ones.
func (u usage) pace(busy bool) (percent int, limit int64) {
	if u.stacks > manyStacks {
		return int(100 * max(headroom/2, u.needed/5) / u.scanned), math.MaxInt64
	}
	percent = 100
	if busy {
		percent = int(max(100, 100*headroom/u.scanned))
	}
	return percent, int64(u.needed + max(headroom, u.needed*2/3, u.stacks+headroom/2))
}

func (u usage) apply(busy bool) {
	percent, limit := u.pace(busy)
	debug.SetGCPercent(percent)
	debug.SetMemoryLimit(limit)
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
	}
	measure().apply(p.idle != nil)
}

// rest gives the headroom back to the system.
func (p *pacer) rest() {
	p.mu.Lock()
	if time.Since(p.last) < idleTime { // a collection came between, and has set the timer again
		p.mu.Unlock()
		return
	}
	p.idle = nil
	measure().apply(false)
	p.mu.Unlock()
	debug.FreeOSMemory()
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
