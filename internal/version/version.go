// Package version says which release this is.
package version

import "runtime/debug"

// Salt is the release of Salt whose behaviour Natron follows.
const Salt = "3006.0"

// release is set by packaging/release, through the linker.
var release string

// Natron returns the release, or else the module's version as the Go toolchain recorded it.
func Natron() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
