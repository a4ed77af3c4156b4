// Package platform holds the calls for locks, processes and folders that differ between Unix and Windows.
package platform

import (
	"errors"
	"os"
)

// ErrLocked is what TryLock returns while another open file has the lock.
var ErrLocked = errors.New("it is locked")

// Lock waits for a file's advisory lock, which lasts until Unlock or until the file is closed.
func Lock(file *os.File) error { return lock(file, true) }

// TryLock is Lock without the wait.
func TryLock(file *os.File) error { return lock(file, false) }
