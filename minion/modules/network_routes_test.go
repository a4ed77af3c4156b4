package modules

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/grains"
)

func TestRoutes(t *testing.T) {
	zero := strings.Repeat("0", 32)
	// These addresses read the same in either order of bytes.
	routes := grains.ParseRoutes("Iface Destination Gateway Flags RefCnt Use Metric Mask MTU\n"+
		"eth0 00000000 0A02020A 0003 0 0 0 00000000 0\neth1 0A03030A 00000000 0005 0 0 0 FFFFFFFF 0\n",
		zero+" 00 "+zero+" 00 fe800000000000000000000000000001 00000400 1 0 00000003 eth0\n"+
			zero+" 00 "+zero+" 00 "+zero+" ffffffff 1 0 00200200 lo\n")
	for _, c := range []struct {
		family      string
		onlyDefault bool
		want        string
	}{
		{"inet", false, "[{'addr_family': 'inet', 'destination': '0.0.0.0', 'gateway': '10.2.2.10', 'netmask': '0.0.0.0', 'flags': 'UG', 'interface': 'eth0'}, " +
			"{'addr_family': 'inet', 'destination': '10.3.3.10', 'gateway': '0.0.0.0', 'netmask': '255.255.255.255', 'flags': 'UH', 'interface': 'eth1'}]"},
		{"inet6", true, "[{'addr_family': 'inet6', 'destination': '::/0', 'gateway': 'fe80::1', 'netmask': '', 'flags': 'UG', 'interface': 'eth0'}]"},
	} {
		if got := value.Repr(routesArgs{c.family}.describe(routes, c.onlyDefault)); got != c.want {
			t.Errorf("%s: got %s", c.family, got)
		}
	}
}
