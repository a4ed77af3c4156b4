//go:build integration

package states_test

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestRealMachineFunctions(t *testing.T) {
	inSandbox(t, func(m realSystem) {
		m.sh(`hostname demo; echo '127.0.1.1 demo.example.org demo' >/etc/hosts
ip link set lo up
ip link add demo0 address 02:00:00:00:00:01 type veth peer name demo1
ip address add 192.0.2.5/24 dev demo0
ip address add 2001:db8::5/64 dev demo0 nodad
mkdir out/data; mount -t tmpfs scratch out/data; mknod out/data/disk b 7 0
useradd ann; touch out/f; ln -s f out/l`)
		defer m.sh("umount out/data")
		for line := range strings.Lines(`timezone.set_zone Asia/Tokyo => True
timezone.get_zone => 'Asia/Tokyo'
file.readlink /etc/localtime => '/usr/share/zoneinfo/Asia/Tokyo'
mount.is_mounted $WORK/out/data => True
mount.is_mounted $WORK/out => False
file.is_blkdev $WORK/out/data/disk => True
file.lchown $WORK/out/l ann ann => None
file.get_user $WORK/out/l follow_symlinks=False => 'ann'
file.get_user $WORK/out/l => 'root'
file.chown $WORK/out/l ann ann => None
file.chgrp $WORK/out/f root => None
file.get_user $WORK/out/f => 'ann'
file.get_group $WORK/out/f => 'root'
network.get_hostname => 'demo'
network.get_fqdn => 'demo.example.org'
network.hw_addr demo0 => '02:00:00:00:00:01'
network.interface_ip demo0 => '192.0.2.5'
network.ipaddrs => ['192.0.2.5']
network.ip_addrs6 => ['2001:db8::5']
network.ipaddrs6 demo0 => ['2001:db8::5']
network.hwaddr demo0 => '02:00:00:00:00:01'
network.interface demo0 => [{'address': '192.0.2.5', 'netmask': '255.255.255.0', 'broadcast': '192.0.2.255', 'label': 'demo0'}]
network.subnets6 => ['2001:db8::/64']
network.routes inet => []
network.default_route => []
network.get_route 127.0.0.1 => {'destination': '127.0.0.1', 'gateway': None, 'interface': 'lo', 'source': '127.0.0.1'}
network.subnets => ['192.0.2.0/24']
network.in_subnet 192.0.2.0/28 => True
network.in_subnet 192.0.2.16/28 => False`) {
			expectCall(t, m.Minion, line)
		}
		active, _ := m.Call("mount.active", "").Result.(*value.Dict)
		if data := active.Dict(m.Path("out/data")); data.Str("device") != "scratch" || data.Str("fstype") != "tmpfs" {
			t.Errorf("the mount is listed as %s", value.Repr(data))
		}
	})
}
