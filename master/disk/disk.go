// Package disk measures the free space of a master's disk, and says what the master may do with so much.
package disk

// Usage is the space of the disk where a master stores. One that cannot be measured has no size, and is never short of room.
type Usage struct{ Free, Size uint64 }

// Reserve is the free space that is left to returns and decisions.
func (d Usage) Reserve() uint64 { return min(128<<20, d.Size/8) }

// Low reports whether new events are refused.
func (d Usage) Low() bool { return d.Free < d.Reserve() }

// Full reports whether the master stops writing, before a write fails.
func (d Usage) Full() bool { return d.Free < d.Reserve()/16 }

// Usable reports whether a master may begin to write.
func (d Usage) Usable() bool { return d.Free >= d.Reserve()/4 }
