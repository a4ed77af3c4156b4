//go:build !linux

package boltfile

import "go.etcd.io/bbolt"

// Unmap does nothing on this system.
func Unmap(*bbolt.DB) {}
