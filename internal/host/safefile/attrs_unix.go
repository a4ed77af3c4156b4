//go:build unix

package safefile

import (
	"io/fs"
	"syscall"
)

// Of returns the attributes that a file has.
func Of(info fs.FileInfo) Attrs {
	stat := info.Sys().(*syscall.Stat_t)
	return Attrs{Bits(uint32(stat.Mode)), Number(int(stat.Uid)), Number(int(stat.Gid))} //nolint:unconvert // narrower on BSD
}

// Inode returns the number that all hard links to a file share.
func Inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
