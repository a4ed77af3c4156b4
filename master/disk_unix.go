//go:build linux || darwin || freebsd

package master

import "syscall"

// diskOf measures the disk of a folder.
func diskOf(dir string) (d disk) {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) == nil {
		block := uint64(stat.Bsize)
		d = disk{free: uint64(max(stat.Bavail, 0)) * block, size: stat.Blocks * block} //nolint:unconvert // it is signed on FreeBSD
	}
	return d
}
