//go:build integration

package ssh_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/host/ssh/sshdtest"
	"github.com/natronhq/natron/internal/host/ssh/sshtest"
)

func TestPasswordAndSudoOnOpenSSH(t *testing.T) {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	input := bytes.Repeat(everyByte, 1000)
	for name, tty := range map[string]bool{"pipes": false, "terminal": true} {
		t.Run(name, func(t *testing.T) {
			setup := sshdtest.AddSudoer + "sed -i '1i echo Hello from bashrc' /home/$TEST_USER/.bashrc\n"
			if tty {
				setup += "echo 'Defaults requiretty' >/etc/sudoers.d/tty\n"
			}
			target := sshdtest.Start(t, setup)
			target.User, target.Keys, target.Password, target.Sudo, target.TTY = sshdtest.User, nil, sshdtest.Password, true, tty
			client := dial(t, target)
			if out, err := client.Output(t.Context(), ssh.Script("id -un; cat", input)); out != "root\n"+string(input) {
				t.Errorf("got %d bytes that begin %.40q, %v", len(out), out, err)
			}
			if path := wantInstalled(t, client, someBinary(t)); !strings.HasPrefix(path, "/var/tmp/.natron-0/") {
				t.Errorf("root runs %s", path)
			}
			file := filepath.Join(t.TempDir(), "data")
			check(t, os.WriteFile(file, bytes.Repeat(input, 20), 0o640))
			check(t, client.Put(t.Context(), file, "/etc/app/"))
			want := fmt.Sprintf("root 640\n%x  -\n", sha256.Sum256(must(os.ReadFile(file))))
			if out, err := client.Output(t.Context(), ssh.Script("stat -c '%U %a' /etc/app/data; sha256sum </etc/app/data", nil)); out != want {
				t.Errorf("the copy is %q, %v, want %q", out, err, want)
			}
			wantError(t, client.Put(t.Context(), file, "/etc/app/data/below"), "/etc/app/data")
			other := target
			other.SudoUser = "daemon"
			wantInstalled(t, dial(t, other), someBinary(t))

			id := ssh.Command{Argv: []string{"id"}}
			other = target
			other.SudoPassword = "wrong"
			_, err := dial(t, other).Run(t.Context(), id)
			wantError(t, err, "sudo refused the password")
			if tty {
				target.TTY = false
				_, err = dial(t, target).Run(t.Context(), id)
				wantError(t, err, "must have a tty")
			}
		})
	}
}

func TestAnotherUsersFolderIsRefused(t *testing.T) {
	target := sshdtest.Start(t, "install -d -o daemon /var/tmp/.natron-0")
	_, err := dial(t, target).Install(t.Context(), someBinary(t))
	wantError(t, err, "belongs to another user")
}

func TestAFleetThroughOpenSSH(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{})
	bastion := sshdtest.StartBastion(t, "PermitOpen "+server.Address())
	target := server.Target
	target.Via = &bastion
	wantInstalled(t, dial(t, target), someBinary(t))
	tryAtOnce(t, 100, func(int) ssh.Target { return target })
	// Hops with settings of their own share no connection.
	tryAtOnce(t, 30, func(i int) ssh.Target {
		own := target
		own.Via = new(bastion)
		own.Via.Timeout = time.Hour + time.Duration(i)
		return own
	})
	target.Port = bastion.Port
	wantError(t, try(t.Context(), target), "does not allow forwarding")
}
