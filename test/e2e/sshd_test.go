//go:build integration

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/host/ssh/sshdtest"
)

func TestSaltSSHWithPasswordAndSudo(t *testing.T) {
	target, dir := sshdtest.Start(t, sshdtest.AddSudoer), t.TempDir()
	big := strings.Repeat("\x03\x04\r\n\x11\x13\xff", 300000)
	for name, text := range map[string]string{
		"master": fmt.Sprintf("root_dir: %s\nfile_roots: {base: [%[1]s/srv]}\npillar_roots: {base: []}\nknown_hosts_file: %[1]s/known\n"+
			"roster_defaults: {host: 127.0.0.1, port: %d, user: %s, passwd: %q, sudo: True, priv: agent-forwarding, identities_only: True}\n",
			dir, target.Port, sshdtest.User, sshdtest.Password),
		"roster":  "pipes: {}\nterminal: {tty: True}\n",
		"srv/big": big,
		"srv/app.sls": "/etc/natron-test-{{ grains.id }}: {file.managed: [{source: 'salt://big'}]}\n" +
			"'stat -c %U:%s /etc/natron-test-{{ grains.id }}': cmd.run\n",
	} {
		if err := write(filepath.Join(dir, name), text); err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.Command("salt-ssh", "-c", dir, "-i", "*", "state.apply", "app").CombinedOutput()
	if err != nil || strings.Count(string(out), fmt.Sprint("root:", len(big))) != 2 {
		t.Errorf("%v:\n%s", err, out)
	}
	if _, err := os.Stat("/etc/natron-test-pipes"); err == nil {
		t.Error("the state was applied to the calling machine")
	}
}
