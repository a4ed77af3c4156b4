//go:build linux || darwin || freebsd

package master

import "syscall"

// freeSpace returns the bytes that can still be written to a folder's disk.
func freeSpace(dir string) (free uint64, known bool) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	return uint64(max(stat.Bavail, 0)) * uint64(stat.Bsize), err == nil && stat.Blocks > 0 //nolint:unconvert // the types differ between systems
}
