package grains

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// list returns the paths that match a pattern, from the machine's root.
func (m machine) list(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(string(m), pattern)) // the patterns are well formed
	for i, path := range paths {
		paths[i] = strings.TrimPrefix(path, string(m))
	}
	return paths
}

// disks gives the block devices that have hardware behind them.
func (m machine) disks() *value.Dict {
	all, solid := []string{}, []string{}
	for _, device := range m.list("sys/block/*/device") {
		dir := filepath.Dir(device)
		all = append(all, filepath.Base(dir))
		if m.read(dir+"/queue/rotational") == "0" {
			solid = append(solid, filepath.Base(dir))
		}
	}
	return value.NewDict("disks", all, "ssds", solid)
}

// policies gives the grains that trees test for to learn whether the machine has systemd, SELinux or UEFI.
func (m machine) policies() *value.Dict {
	grains := value.NewDict()
	const library = "systemd/libsystemd-shared-*.so"
	if found := slices.Concat(m.list("usr/lib*/"+library), m.list("usr/lib/*-linux-*/"+library), m.list("lib/"+library)); len(found) > 0 {
		release := strings.TrimPrefix(filepath.Base(found[0]), "libsystemd-shared-")
		grains.Set("systemd", value.NewDict("version", release[:strings.IndexAny(release, ".-")]))
	}
	if enforce := m.read("sys/fs/selinux/enforce"); enforce != "" || m.has("usr/sbin/selinuxenabled") {
		mode := map[string]string{"": "Disabled", "0": "Permissive", "1": "Enforcing"}[enforce]
		grains.Set("selinux", value.NewDict("enabled", enforce != "", "enforced", mode))
	}
	secureBoot := slices.Concat(m.list("sys/firmware/efi/efivars/SecureBoot-*"), m.list("sys/firmware/efi/vars/SecureBoot-*/data"))
	grains.Set("efi", m.has("sys/firmware/efi/efivars") || m.has("sys/firmware/efi/vars"))
	grains.Set("efi-secure-boot", len(secureBoot) > 0 && strings.HasSuffix(m.read(secureBoot[0]), "\x01"))
	grains.Set("transactional", m.has("usr/sbin/transactional-update"))
	return grains
}

// gateways gives the next hop of each default route: an address, True if it has none, or False without such a route.
func (m machine) gateways() *value.Dict {
	var v4, v6 any = false, false
	for _, route := range ParseRoutes(m.read("proc/net/route"), m.read("proc/net/ipv6_route")) {
		var hop any = true
		if route.Gateway.IsValid() && !route.Gateway.IsUnspecified() {
			hop = route.Gateway.String()
		}
		switch is4 := route.Destination.Addr().Is4(); {
		case route.Destination.Bits() != 0:
		case is4 && v4 == false:
			v4 = hop
		case !is4 && v6 == false && route.Interface != "lo":
			v6 = hop
		}
	}
	return value.NewDict("ip4_gw", v4, "ip6_gw", v6, "ip_gw", v4 != false || v6 != false)
}
