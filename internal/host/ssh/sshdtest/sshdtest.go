// Package sshdtest starts OpenSSH's server on a throw-away machine, for integration tests. The machine has its own
// processes, and what it writes to the system's folders is discarded. It needs Linux, root, openssh-server and sudo.
package sshdtest

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	xssh "golang.org/x/crypto/ssh"

	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/host/ssh/sshtest"
)

// The account that AddSudoer makes.
const (
	User     = "deploy"
	Password = `it's a "$ecret"`
)

// AddSudoer is a setup script for an account that signs in with a password, which sudo asks for too.
const AddSudoer = `useradd -m -s /bin/bash "$TEST_USER"
printf '%s:%s\n' "$TEST_USER" "$TEST_PASSWORD" | chpasswd
echo "$TEST_USER ALL=(ALL) ALL" >/etc/sudoers.d/tester
`

const boot = `mount -t tmpfs scratch "$DIR/layers"
for name in etc home opt root srv usr var; do
	layer=$DIR/layers/$name
	mkdir "$layer" "$layer.work"
	mount -t overlay -o "lowerdir=/$name,upperdir=$layer,workdir=$layer.work" overlay "/$name"
done
mount -t tmpfs -o mode=755 run /run
mount -t tmpfs vartmp /var/tmp
mkdir /run/sshd
sh -ec "$SETUP"
/usr/sbin/sshd -D -e -f "$DIR/sshd_config" &
wait`

const settings = `ListenAddress 127.0.0.1:%d
HostKey %s
AuthorizedKeysFile %s
StrictModes no
UsePAM yes
PasswordAuthentication yes
Subsystem sftp internal-sftp
`

// Start boots a machine, runs a shell script on it as root, and returns a target that signs in as root with a key.
func Start(t testing.TB, setup string) ssh.Target {
	t.Helper()
	return start(t, setup, "")
}

// StartBastion boots a machine that only forwards connections, with sshd's default MaxStartups. It shares the test's
// network. Each of moreSettings is a line of sshd_config. Use the result as the Via of a target, or with GatewayOptions.
func StartBastion(t testing.TB, moreSettings ...string) ssh.Target {
	t.Helper()
	return start(t, "", "MaxSessions 0\n"+strings.Join(moreSettings, "\n")+"\n")
}

// GatewayOptions returns the options of a cloud machine that is behind a bastion, as lines of YAML.
func GatewayOptions(bastion ssh.Target) string {
	return fmt.Sprintf("ssh_gateway: %s\nssh_gateway_port: %d\nssh_gateway_username: %s\nssh_gateway_private_key: %s\n",
		bastion.Host, bastion.Port, bastion.User, bastion.Keys[0])
}

func start(t testing.TB, setup, moreSettings string) ssh.Target {
	t.Helper()
	dir := t.TempDir()
	port, err := freeport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	hostKey, _ := sshtest.NewKey(t)
	keyFile, key := sshtest.NewKey(t)
	authorized := filepath.Join(dir, "authorized_keys")
	if err := errors.Join(
		os.Mkdir(filepath.Join(dir, "layers"), 0o700),
		os.WriteFile(authorized, xssh.MarshalAuthorizedKey(key.PublicKey()), 0o600),
		os.WriteFile(filepath.Join(dir, "sshd_config"), fmt.Appendf([]byte(moreSettings), settings, port, hostKey, authorized), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	machine := exec.Command("unshare", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", boot)
	machine.Env = append(os.Environ(), "DIR="+dir, "SETUP="+setup, "TEST_USER="+User, "TEST_PASSWORD="+Password)
	machine.Stdout, machine.Stderr = &log, &log
	if err := machine.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = machine.Wait()
		close(ended)
	}()
	t.Cleanup(func() {
		_ = machine.Process.Kill()
		<-ended
		if t.Failed() {
			t.Logf("sshd:\n%s", &log)
		}
	})
	for giveUp := time.After(2 * time.Minute); ; {
		if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			_ = conn.Close()
			return ssh.Target{Host: "127.0.0.1", Port: port, User: "root", Keys: []string{keyFile}, KnownHosts: []string{filepath.Join(dir, "known_hosts")}, RecordKey: true}
		}
		select {
		case <-ended:
			t.Fatal("sshd did not start; this test needs root, openssh-server and sudo")
		case <-giveUp:
			t.Fatal("sshd does not listen")
		case <-time.After(50 * time.Millisecond):
		}
	}
}
