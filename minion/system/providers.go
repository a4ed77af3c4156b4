package system

import (
	"path/filepath"
	"runtime"
)

// ProviderCheck returns the function that reports whether this package cannot do the work of one of Salt's modules on a
// machine, for the package, service or account of a name. It is nil for a module that has no providers.
func ProviderCheck(module string) func(m Machine, name string) bool {
	switch module {
	case "pkg", "pkgrepo":
		return func(m Machine, _ string) bool {
			_, err := m.Packages()
			return err != nil || m.Family == "Suse" // where apt-get may be a script that calls zypper
		}
	case "service":
		// While an image is built, systemctl still serves a unit that has no init script.
		return func(_ Machine, name string) bool {
			hasScript := name != "" && Exists(filepath.Join("/etc/init.d", filepath.Base(name)))
			return !systemdRuns() && (hasScript || !onPath("systemctl"))
		}
	case "user", "group", "shadow":
		return func(Machine, string) bool { return runtime.GOOS != "linux" }
	}
	return nil
}
