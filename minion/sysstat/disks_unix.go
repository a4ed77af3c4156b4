//go:build unix

package sysstat

import (
	"os"
	"strings"
	"syscall"
)

// Mounts returns the mounted file systems.
func Mounts() (mounts []Mount, err error) {
	table, err := os.ReadFile("/proc/self/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 2 {
			mounts = append(mounts, Mount{unescape.Replace(fields[1]), fields[2]})
		}
	}
	return mounts, err
}

// SpaceAt measures the file system that holds a path.
func SpaceAt(path string) (Space, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(path, &stat)
	block := uint64(stat.Bsize)
	return Space{stat.Blocks * block, (stat.Blocks - stat.Bfree) * block, stat.Bavail * block}, err
}
