package modules

import (
	"io/fs"
	"syscall"
	"time"
)

// FileTimes returns when a file was last read, and when its inode was last changed.
func FileTimes(info fs.FileInfo) (atime, ctime time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return time.Unix(stat.Atim.Unix()), time.Unix(stat.Ctim.Unix())
}
