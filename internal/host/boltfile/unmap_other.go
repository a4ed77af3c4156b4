//go:build !linux

package boltfile

// Unmap does nothing on this system.
func (*DB) Unmap() {}
