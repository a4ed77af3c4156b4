package cloud_test

import (
	"fmt"
	"testing"

	"github.com/natronhq/natron/internal/host/ssh/sshtest"
)

func TestGateway(t *testing.T) {
	s := running(t)
	inside := fmt.Sprint("inside.test:", s.ssh.Target.Port)
	bastion := sshtest.Start(t, sshtest.Options{Password: "sesame", Routes: map[string]*sshtest.Server{inside: s.ssh}})
	s.write("cloud.profiles.d/gated.conf", fmt.Sprintf(`
gated: {provider: rack, ssh_host: inside.test, ssh_gateway: '%s', ssh_gateway_password: sesame, ssh_gateway_command: nc -q0 %%h %%p}
gated-ocean: {extends: gated, provider: ocean, size: s-1vcpu-1gb, image: debian-12-x64}
`, bastion.Address()))
	for option, want := range map[string]string{
		"ssh_gateway_command=socat - TCP:%h:%p": "lacks an ssh_gateway_command",
		"ssh_gateway_private_key=gone.pem":      "ssh_gateway_private_key: no such file",
		"ssh_gateway_password=''":               "no way to sign in to ssh_gateway",
		"ssh_gateway=127.0.0.1:ssh":             "ssh_gateway: the port is not",
		"ssh_gateway=[a]":                       "ssh_gateway is a list",
		"ssh_gateway_port=70000":                "ssh_gateway: port is 70000",
	} {
		s.fails("salt-cloud", "-p", "gated-ocean", "web", option).has(want)
	}
	s.wantDroplets(0)

	s.fails("salt-cloud", "-p", "gated", "web", "ssh_gateway_password=mistaken").
		has("ssh to the bastion "+bastion.Address()+": permission denied").lacks("tried for", "mistaken")
	s.fails("salt-cloud", "-p", "gated", "web", "ssh_gateway="+s.ssh.Address(), "ssh_gateway_private_key=$KEY").
		has("does not allow forwarding").lacks("tried for")
	s.ok("salt-cloud", "-p", "gated", "web").has(`"deployed": true`).lacks("sesame")
	s.ok("salt-cloud", "-d", "web", "-y").lacks("may still be configured")

	// The gateway's key is remembered from one machine to the next.
	bastion.ChangeHostKey(t)
	s.fails("salt-cloud", "-p", "gated-ocean", "db", "ssh_gateway_username=other").has("the bastion " + bastion.Address() + ": the host key has changed")
}
