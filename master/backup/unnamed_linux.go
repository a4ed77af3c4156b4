package backup

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// openLinkable makes a file that has no name and can be given one. Not every file system can.
func openLinkable(dir string) (*os.File, error) {
	return os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
}

func link(file *os.File, path string) error {
	return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(file.Fd())), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}
