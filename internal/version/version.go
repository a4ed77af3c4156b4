// Package version says which release this is.
package version

import "runtime/debug"

// Salt is the release of Salt whose behaviour Natron follows.
const Salt = "3006.0"

// Natron returns the module's version as the Go toolchain recorded it.
func Natron() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
