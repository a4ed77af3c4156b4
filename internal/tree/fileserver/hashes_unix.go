//go:build unix

package fileserver

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// changeTime is the inode's, which a copy that keeps the time of modification moves too.
func changeTime(file *os.File, _ fs.FileInfo) time.Time {
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return time.Now()
	}
	return time.Unix(stat.Ctim.Unix())
}
