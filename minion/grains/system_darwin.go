package grains

import (
	"golang.org/x/sys/unix"

	"github.com/natronhq/natron/internal/lang/value"
)

// systemGrains returns what macOS tells through sysctl.
func systemGrains() *value.Dict {
	ask := func(name string) string {
		text, _ := unix.Sysctl(name) // what cannot be read is not known
		return text
	}
	memory, _ := unix.SysctlUint64("hw.memsize")
	release, arch := ask("kern.osproductversion"), ask("hw.machine")
	parts := numbersOf(release)
	return value.NewDict(
		"kernelrelease", ask("kern.osrelease"), "kernelversion", ask("kern.version"), "cpuarch", arch, "osarch", arch,
		"osfullname", "macOS", "osrelease", release, "osrelease_info", parts, "osmajorrelease", parts.Items[0],
		"osfinger", "macOS-"+value.Str(parts.Items[0]), "osbuild", ask("kern.osversion"),
		"cpu_model", ask("machdep.cpu.brand_string"), "mem_total", int64(memory>>20),
	)
}
