package boltfile

import (
	"syscall"

	"go.etcd.io/bbolt"
)

// Unmap takes the pages that were read so far out of the process's resident memory. It is for rows that are read once.
func (db *DB) Unmap() {
	_ = db.bolt.View(func(tx *bbolt.Tx) error { // advice that is not taken does no harm
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, db.bolt.Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED)
		return nil
	})
}
