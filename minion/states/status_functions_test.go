//go:build linux

package states_test

import (
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestStatusAndTestFunctions(t *testing.T) {
	m := statetest.New(t)
	for _, c := range []struct {
		function string
		args     []any
		want     string
	}{
		{"status.uptime", nil, `^{'seconds': \d+, 'since_iso': '[-\d]+T[:.\d]+', 'since_t': \d+, 'days': \d+, 'time': '\d+:\d+'`},
		{"status.loadavg", nil, `^{'1-min': [\d.]+, '5-min': [\d.]+, '15-min': [\d.]+}$`},
		{"status.meminfo", nil, `'MemTotal': {'value': '\d+', 'unit': 'kB'}`},
		{"status.diskusage", []any{m.Dir, m.Path("gone")}, `^{'[^']+': {'available': \d+, 'total': [1-9]\d*}}$`},
		{"status.diskusage", []any{"pro?"}, `^{'/proc': {'available': 0, 'total': 0}`},
		{"test.fib", []any{0}, `^\[0, `},
		{"test.fib", []any{92}, `^\[7540113804746346429, `},
		{"test.fib", []any{93}, `from 0 to 92`},
		{"test.rand_str", nil, `^[0-9a-f]{64}$`},
		{"test.random_hash", []any{0, "md5"}, `^cfcd208495d565ef66e7dff9f98764da$`},
		{"test.versions_report", nil, `(?s)^Salt Version:\n +Salt: 3006.0\n.*system: Linux$`},
		{"test.raise_exception", []any{"TypeError", value.Marked("sesame", value.Secret)}, `TypeError: \*{10}$`},
	} {
		got := fn.Conclude(m.Env.Call(t.Context(), c.function, fn.Call(c.args...)))
		if !regexp.MustCompile(c.want).MatchString(value.Str(got.Result)) {
			t.Errorf("%s%v gave %s", c.function, c.args, value.Repr(got.Result))
		}
	}
}

func TestDiskUsage(t *testing.T) {
	m := statetest.New(t)
	m.Write("bin/df", `#!/bin/sh
echo 'Filesystem 1024-blocks Used Available Capacity Mounted on'
echo '/dev/sda1         1000  250       750      25% /'
echo '//nas/my share      10   10         0     100% /mnt/my share'
exit 1`)
	m.Call("file.set_mode", "path: $WORK/bin/df, mode: 755")
	t.Setenv("PATH", m.Path("bin"))
	usage, _ := m.Call("disk.usage", "").Result.(*value.Dict)
	sameText(t, "a row", usage.Get("/mnt/my share"), "{'filesystem': '//nas/my share', '1K-blocks': '10', 'used': '10', 'available': '0', 'capacity': '100%'}")
	for args, want := range map[string]string{"": "{'/': '25%', '/mnt/my share': '100%'}", "args: /": "25%", "args: /mnt": "{}"} {
		sameText(t, "disk.percent "+args, m.Call("disk.percent", args).Result, want)
	}
	if got := m.Call("disk.usage", "args: h"); !got.Raised {
		t.Errorf("a flag that changes the columns gave %s", value.Repr(got.Result))
	}
}

func TestNetworkConnect(t *testing.T) {
	m := statetest.New(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	mustSucceed(t, err)
	defer listener.Close()
	_, port, _ := strings.Cut(listener.Addr().String(), ":")
	for more, want := range map[string]bool{"": true, ", family: ipv4": true, ", family: ipv6": false} {
		if got, _ := m.Call("network.connect", "host: 127.0.0.1, port: "+port+more).Result.(*value.Dict); got.Get("result") != want {
			t.Errorf("%q gave %s", more, value.Repr(got))
		}
	}
}
