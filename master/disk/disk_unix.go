//go:build linux || darwin || freebsd

package disk

import "syscall"

// Of measures the disk of a folder.
func Of(dir string) (d Usage) {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) == nil {
		block := uint64(stat.Bsize)
		d = Usage{Free: uint64(max(stat.Bavail, 0)) * block, Size: stat.Blocks * block} //nolint:unconvert // it is signed on FreeBSD
	}
	return d
}
