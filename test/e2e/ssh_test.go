package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/natronhq/natron/internal/host/ssh/sshtest"
)

// TestSSH runs the scripts in the folder ssh. Each has a noisy SSH server of its own, which roster_defaults lead to,
// and two more commands: "rekey" changes its host key, and "unsent TEXT" checks that no command line had the text.
func TestSSH(t *testing.T) {
	t.Parallel()
	type serverKey struct{}
	testscript.Run(t, testscript.Params{
		Dir: "ssh",
		Setup: func(env *testscript.Env) error {
			if err := setUp(env); err != nil {
				return err
			}
			server := sshtest.Start(t, sshtest.Options{Login: "printf 'Welcome, stranger'; echo 'Mind the gap' >&2", Env: []string{"SHELL=/bin/sh"}})
			env.Values[serverKey{}] = server
			target := server.Target
			env.Setenv("CLOSED_PORT", freePort())
			roster, _ := os.ReadFile(env.WorkDir + "/etc/roster")
			if err := write(env.WorkDir+"/etc/roster", strings.ReplaceAll(string(roster), "CLOSED_PORT", env.Getenv("CLOSED_PORT"))); err != nil {
				return err
			}
			return write(env.WorkDir+"/etc/master.d/server.conf", fmt.Sprintf(
				"known_hosts_file: %s\nroster_defaults: {host: %s, port: %d, priv: %s, thin_dir: %s}\n",
				target.KnownHosts[0], target.Host, target.Port, target.Keys[0], target.CacheDir))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"start": start, "crash": signalDaemon(syscall.SIGKILL), "await": await,
			"rekey": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Value(serverKey{}).(*sshtest.Server).ChangeHostKey(t)
			},
			"unsent": func(ts *testscript.TestScript, _ bool, args []string) {
				for _, line := range ts.Value(serverKey{}).(*sshtest.Server).Commands() {
					if strings.Contains(line, args[0]) {
						ts.Fatalf("a command line has %q: %s", args[0], line)
					}
				}
			},
		},
	})
}
