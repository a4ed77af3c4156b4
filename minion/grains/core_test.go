package grains

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/natronhq/natron/internal/lang/value"
)

func machineWith(t *testing.T, files map[string]string) machine {
	dir, tree := t.TempDir(), fstest.MapFS{}
	for path, text := range files {
		tree[path] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return machine(dir)
}

func show(grains *value.Dict, names ...string) string {
	var picked value.Tuple
	for _, name := range names {
		picked = append(picked, grains.Get(name))
	}
	return value.Repr(picked)
}

func TestDistribution(t *testing.T) {
	for release, want := range map[string]string{
		"ID=debian\nNAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"":          "('Debian', 'Debian', 'Debian-12', 12, [12])",
		"ID=ubuntu\nNAME=Ubuntu\nVERSION_ID=\"22.04\"":                     "('Ubuntu', 'Debian', 'Ubuntu-22.04', 22, [22, 4])",
		"ID=\"rocky\"\nNAME=\"Rocky Linux\"\nVERSION_ID=\"9.3\"":           "('Rocky', 'RedHat', 'Rocky Linux-9', 9, [9, 3])",
		"ID=centos\nNAME=\"CentOS Stream\"\nVERSION_ID=9":                  "('CentOS Stream', 'RedHat', 'CentOS Stream-9', 9, [9])",
		"ID=homemade\nID_LIKE=\"ubuntu debian\"\nNAME=Home\nVERSION_ID=1a": "('Home', 'Debian', 'Home-1a', '1a', ['1a'])",
	} {
		grains := machineWith(t, map[string]string{"etc/os-release": release}).distribution("Linux", "x86_64")
		if got := show(grains, "os", "os_family", "osfinger", "osmajorrelease", "osrelease_info"); got != want {
			t.Errorf("%q gives %s, want %s", release, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	grains := machineWith(t, map[string]string{
		"etc/hosts":       "127.0.0.1 localhost\n192.0.2.7 web1.example.org web1 # me\n#192.0.2.8 web1\n",
		"etc/resolv.conf": "search example.org\nnameserver 192.0.2.53\n",
	}).names("web1")
	if got, want := show(grains, "fqdn", "host", "domain", "fqdn_ip4"), "('web1.example.org', 'web1', 'example.org', ['192.0.2.7'])"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := show(grains.Dict("dns"), "nameservers", "search"), "(['192.0.2.53'], ['example.org'])"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHardware(t *testing.T) {
	grains := machineWith(t, map[string]string{
		"proc/meminfo": "MemTotal:  2048000 kB\nSwapTotal: 0 kB\n", "sys/class/dmi/id/sys_vendor": "QEMU\n",
	}).hardware()
	if got, want := show(grains, "mem_total", "swap_total", "virtual"), "(2000, 0, 'kvm')"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestServerIDNeverChanges(t *testing.T) {
	if got := serverID("g"); got != 1016790569 {
		t.Errorf("got %d", got)
	}
}

func TestPlatform(t *testing.T) {
	m := machineWith(t, map[string]string{
		"sys/block/sda/device": "", "sys/block/nvme0n1/device": "", "sys/block/nvme0n1/queue/rotational": "0\n", "sys/block/loop0/size": "",
		"usr/lib64/systemd/libsystemd-shared-252-18.el9.so": "", "sys/fs/selinux/enforce": "1",
		"proc/net/route": "eth0 0002000A 00000000 0001 0 0 0 00FFFFFF 0\neth0 00000000 0A02020A 0003 0 0 0 00000000 0\n",
	})
	grains := m.disks()
	grains.Update(m.policies())
	grains.Update(m.gateways())
	const want = "(['nvme0n1', 'sda'], ['nvme0n1'], {'version': '252'}, {'enabled': True, 'enforced': 'Enforcing'}, '10.2.2.10', False, True)"
	if got := show(grains, "disks", "ssds", "systemd", "selinux", "ip4_gw", "ip6_gw", "ip_gw"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFirmware(t *testing.T) {
	const variable = "sys/firmware/efi/efivars/SecureBoot-8be4df61"
	for want, files := range map[string]map[string]string{
		"(False, False, True)": {"usr/sbin/transactional-update": ""},
		"(True, False, False)": {variable: "\x06\x00\x00\x00\x00"},
		"(True, True, False)":  {variable: "\x06\x00\x00\x00\x01"},
	} {
		if got := show(machineWith(t, files).policies(), "efi", "efi-secure-boot", "transactional"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
