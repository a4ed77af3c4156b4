package modules

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

// FileTimes returns when a file was last read, and when it was made.
func FileTimes(info fs.FileInfo) (atime, ctime time.Time) {
	data := info.Sys().(*syscall.Win32FileAttributeData)
	return time.Unix(0, data.LastAccessTime.Nanoseconds()), time.Unix(0, data.CreationTime.Nanoseconds())
}

// accessible reports whether a file exists, and for writing (2) whether it is not read-only, as Python does on Windows.
func accessible(path string, bits uint32) bool {
	info, err := os.Stat(path)
	return err == nil && (bits != 2 || info.IsDir() || info.Mode()&0o200 != 0)
}
