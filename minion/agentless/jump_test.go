package agentless

import (
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/host/ssh/sshtest"
	"github.com/natronhq/natron/minion"
)

func TestSpellingsOfABastion(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	for option, want := range map[string]string{
		`ProxyJump=gate`:                       me.Username + "@gate 0 [key];",
		` proxyjump  ops@gate:2222`:            "ops@gate 2222 [key];",
		`ProxyJump = "a@b@gate"`:               "a@b@gate 0 [key];",
		`ProxyJump=a@one,ssh://b@[fd00::1]:23`: "b@fd00::1 23 [key];a@one 0 [key];",
		`ProxyJump=None`:                       "",
		`ProxyCommand none`:                    "",

		`ProxyCommand="ssh -W %h:%p ops@gate"`:                                "ops@gate 0 [key];",
		`ProxyCommand ssh gate -qW '[%h]:%p' -p2222 -l ops -i own`:            "ops@gate 2222 [own];",
		`ProxyCommand='/usr/bin/ssh -o "User ops" -oPort=23 gate nc %h %p'`:   "ops@gate 23 [key];",
		`ProxyCommand=exec ssh -J a@one -i own b@two "nc -w 5 %h %p"`:         "b@two 0 [own];a@one 0 [key];",
		`ProxyCommand=ssh -o StrictHostKeyChecking=no -A -W %h:%p ops@gate`:   "ops@gate 0 [key];",
		`ProxyCommand=ssh -o CertificateFile=cert -W %h:%p gate`:              `error: lacks "CertificateFile"`,
		`ProxyCommand=ssh -F config -W %h:%p gate`:                            "error: lacks the flag -F",
		`ProxyCommand=ssh -W other:22 gate`:                                   "error: runs no command",
		`ProxyCommand=ssh -W %h:%p $GATE`:                                     "error: runs no command",
		`ProxyCommand=ssh -W %h:%p`:                                           "error: runs no command",
		`ProxyCommand=ssh gate`:                                               "error: runs no command",
		`ProxyCommand=ssh gate nc -x proxy %h %p`:                             "error: runs no command",
		`ProxyCommand=aws ssm start-session --target %h --parameters port=%p`: "error: runs no command",
		`ProxyCommand=ssh -W %h:%p gate -p`:                                   "error: -p has no value",
		`ProxyCommand=ssh -W %h:%p -p 1:2 gate`:                               "error: the port is not",
		`ProxyCommand=ssh -W %h:%p -l %r gate`:                                "error: lacks tokens",

		`ProxyJump=gate-%h`:          "error: lacks tokens",
		`ProxyJump=`:                 `error: host is ""`,
		`ProxyJump=one, two`:         `error: host is " two"`,
		`ProxyJump=gate:0`:           "error: the port is not",
		`ProxyJump="gate`:            "error: Unterminated",
		`ProxyJump=ops:hunter2@gate`: "error: cannot be given a password",
	} {
		via, err := bastionOf(ssh.Target{Keys: []string{"key"}, Password: "secret"}, option)
		got := ""
		for ; via != nil; via = via.Via {
			got += fmt.Sprintf("%s@%s %d %v%s;", via.User, via.Host, via.Port, via.Keys, via.Password)
		}
		if part, fails := strings.CutPrefix(want, "error: "); fails && !strings.Contains(fmt.Sprint(err), part) || !fails && (err != nil || got != want) {
			t.Errorf("%s gives %q and %v, want %q", option, got, err, want)
		}
	}
}

func TestARosterBehindBastions(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("SSH_AUTH_SOCK", "")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server := sshtest.Start(t, sshtest.Options{})
	routes := sshtest.Options{Routes: map[string]*sshtest.Server{"inside.test:22": server}}
	usual, other := sshtest.Start(t, routes), sshtest.Start(t, routes)
	check(os.Mkdir(filepath.Join(dir, ".ssh"), 0o700))
	check(os.Symlink(usual.Target.Keys[0], filepath.Join(dir, ".ssh", "id_ed25519")))
	check(os.WriteFile(filepath.Join(dir, "master"), fmt.Appendf(nil, `
root_dir: %s
ssh_priv: %s
ssh_options: ['ProxyJump=ops@%s', StrictHostKeyChecking=accept-new]
`, dir, server.Target.Keys[0], usual.Address()), 0o600))
	check(os.WriteFile(filepath.Join(dir, "roster"), fmt.Appendf(nil, `
usual: inside.test
direct: {host: 127.0.0.1, port: %d, ssh_options: [ProxyJump=none]}
other:
  host: inside.test
  ssh_options:
    - ProxyCommand="ssh -i %s -W %%h:%%p -p %d ops@127.0.0.1"
`, server.Target.Port, other.Target.Keys[0], other.Target.Port), 0o600))
	cfg, err := config.LoadMaster(dir)
	check(err)
	var caller Caller
	caller.Master, err = minion.NewHost(cfg.AsMinion(), slog.New(slog.DiscardHandler))
	check(err)
	caller.Options, err = LoadOptions(cfg.Files)
	check(err)
	hosts, err := caller.Select(t.Context(), "*", "glob")
	check(err)
	for _, host := range hosts {
		check(host.Err)
		client, err := ssh.Dial(t.Context(), host.Target)
		check(err)
		client.Close()
	}
	if server.Logins() != 3 || usual.Logins() != 1 || other.Logins() != 1 {
		t.Errorf("the host had %d logins and the bastions %d and %d, want 3, 1 and 1", server.Logins(), usual.Logins(), other.Logins())
	}
}
