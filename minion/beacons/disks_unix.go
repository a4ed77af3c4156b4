//go:build unix

package beacons

import (
	"os"
	"strings"
	"syscall"
)

func mountPoints() (mounts []string, err error) {
	table, err := os.ReadFile("/proc/self/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 1 {
			mounts = append(mounts, unescape.Replace(fields[1]))
		}
	}
	return mounts, err
}

// diskShare returns the percentage of a file system that is in use.
func diskShare(mount string) (float64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(mount, &stat)
	used := float64(stat.Blocks - stat.Bfree)
	return share(used, used+float64(stat.Bavail)), err
}
