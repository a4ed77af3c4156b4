//go:build integration

package cloud_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"testing"

	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/host/ssh/sshdtest"
)

// forward makes a machine's sshd reachable at another loopback address.
func forward(t *testing.T, from string, to ssh.Target) {
	listener, err := net.Listen("tcp", from)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", net.JoinHostPort(to.Host, strconv.Itoa(to.Port)))
			if err != nil {
				_ = near.Close()
				continue
			}
			for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
				go func() {
					_, _ = io.Copy(ends[0], ends[1])
					_ = ends[0].Close()
				}()
			}
		}
	}()
}

// TestTwoMachinesWithTheirOwnMasters signs in with a password, and installs through sudo.
func TestTwoMachinesWithTheirOwnMasters(t *testing.T) {
	s := running(t)
	must(t, os.Remove(s.dir+"/cloud"))
	sshPort, machines := freePort(), map[string]ssh.Target{}
	for _, host := range []string{"127.0.0.2", "127.0.0.3"} {
		// The machines share one network, so each moves its master off the default port.
		machines[host] = sshdtest.Start(t, sshdtest.AddSudoer+fmt.Sprintf(`mkdir -p /etc/salt/master.d /etc/salt/minion.d
echo '{interface: 127.0.0.1, ret_port: %[1]s}' >/etc/salt/master.d/port.conf
echo 'master_port: %[1]s' >/etc/salt/minion.d/port.conf`, freePort()))
		forward(t, host+":"+sshPort, machines[host])
	}
	s.write("cloud.providers.d/real.conf", "real: {driver: saltify, minion: {master: hq.invalid, grains: {site: real}}}")
	s.write("cloud.profiles.d/real.conf", fmt.Sprintf("hub: {provider: real, ssh_port: %s, ssh_username: %s, password: %q}",
		sshPort, sshdtest.User, sshdtest.Password))
	s.write("srv/hubs.sls", `
hubs:
  salt.runner:
    - name: cloud.profile
    - parallel: True
    - prof: hub
    - provider: real
    - instances: [127.0.0.2, 127.0.0.3]
    - kwarg: {script: bootstrap-salt, script_args: -M -P git v3006}
    - opts:
        minion: {id: x, master: localhost}
        master: {master_id: regional, order_masters: True}
`)
	s.ok("salt-run", "state.orch", "hubs").has(`"deployed": true`).lacks("ecret")
	s.ok("salt-key", "-L").lacks(`"x"`)
	for _, target := range machines {
		conn, err := ssh.Dial(t.Context(), target)
		must(t, err)
		said, err := conn.Output(t.Context(), ssh.Script("cat /etc/salt/master; /usr/local/bin/natron exec -t 60 x grains.item site --out=json", nil))
		conn.Close()
		must(t, err)
		output{t, said}.has("master_id: regional", "order_masters: true", `"site": "real"`)
	}
}
