package grains

import (
	"cmp"
	"runtime"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// distributions gives the os and os_family grains for an ID of os-release.
var distributions = map[string][2]string{
	"debian": {"Debian", "Debian"}, "ubuntu": {"Ubuntu", "Debian"}, "raspbian": {"Raspbian", "Debian"},
	"linuxmint": {"Mint", "Debian"}, "kali": {"Kali", "Debian"}, "devuan": {"Devuan", "Debian"}, "pop": {"Pop", "Debian"},
	"rhel": {"RedHat", "RedHat"}, "centos": {"CentOS", "RedHat"}, "fedora": {"Fedora", "RedHat"}, "rocky": {"Rocky", "RedHat"},
	"almalinux": {"AlmaLinux", "RedHat"}, "amzn": {"Amazon", "RedHat"}, "ol": {"OEL", "RedHat"},
	"photon": {"VMware Photon OS", "RedHat"}, "suse": {"SUSE", "Suse"}, "sles": {"SUSE", "Suse"}, "opensuse-leap": {"SUSE", "Suse"},
	"opensuse-tumbleweed": {"SUSE", "Suse"}, "arch": {"Arch", "Arch"}, "manjaro": {"Manjaro", "Arch"},
	"alpine": {"Alpine", "Alpine"}, "gentoo": {"Gentoo", "Gentoo"}, "freebsd": {"FreeBSD", "FreeBSD"},
}

var debianArchitectures = map[string]string{"386": "i386", "arm": "armhf", "ppc64le": "ppc64el"}

func (m machine) distribution(kernel, cpuarch string) *value.Dict {
	release := fields(cmp.Or(m.read("etc/os-release"), m.read("usr/lib/os-release")), "=")
	if len(release) == 0 {
		name := cmp.Or(map[string]string{"Darwin": "MacOS"}[kernel], kernel)
		return value.NewDict("os", name, "os_family", name, "osfullname", name, "osfinger", name, "osarch", cpuarch)
	}
	fullName := cmp.Or(release["NAME"], kernel)
	name, family := distributions[release["ID"]][0], ""
	for _, id := range append([]string{release["ID"]}, strings.Fields(release["ID_LIKE"])...) {
		family = cmp.Or(family, distributions[id][1])
	}
	name = cmp.Or(name, fullName)
	if fullName == "CentOS Stream" {
		name = fullName
	}
	short := fullName
	switch release["ID"] {
	case "debian", "raspbian":
		short = name
	case "opensuse-leap":
		fullName, short = "Leap", "Leap"
	}
	number, arch := release["VERSION_ID"], cpuarch
	major, _, _ := strings.Cut(number, ".")
	if release["ID"] == "ubuntu" {
		major = number
	}
	if family == "Debian" {
		arch = cmp.Or(debianArchitectures[runtime.GOARCH], runtime.GOARCH)
	}
	codename := cmp.Or(release["VERSION_CODENAME"], release["PRETTY_NAME"])
	grains := value.NewDict(
		"os", name, "os_family", cmp.Or(family, name), "osfullname", fullName, "osrelease", number, "oscodename", codename,
		"osfinger", short+"-"+major, "osarch", arch,
		"lsb_distrib_id", fullName, "lsb_distrib_release", number, "lsb_distrib_codename", codename,
	)
	parts := numbersOf(number)
	if number != "" {
		grains.Update(value.NewDict("osrelease_info", parts, "osmajorrelease", parts.Items[0]))
	}
	return grains
}
