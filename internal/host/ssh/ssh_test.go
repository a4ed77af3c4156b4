package ssh_test

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	xssh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/host/ssh/sshtest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func dial(t *testing.T, target ssh.Target) *ssh.Client {
	t.Helper()
	client, err := ssh.Dial(t.Context(), target)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func try(ctx context.Context, target ssh.Target) error {
	client, err := ssh.Dial(ctx, target)
	if err == nil {
		client.Close()
	}
	return err
}

func TestAnAuthorityIsNoHostKey(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{})
	recording, strict := server.Target, server.Target
	strict.RecordKey = false
	file := recording.KnownHosts[0]
	check(t, try(t.Context(), recording))
	check(t, os.WriteFile(file, append([]byte("@cert-authority "), must(os.ReadFile(file))...), 0o600))
	if err := try(t.Context(), strict); !errors.Is(err, ssh.ErrUnknownKey) {
		t.Fatalf("the authority's key, shown by the host, gives %v", err)
	}
	server.ChangeHostKey(t)
	check(t, try(t.Context(), recording))
	check(t, try(t.Context(), strict))
	server.ChangeHostKey(t)
	if err := try(t.Context(), recording); !errors.Is(err, ssh.ErrChangedKey) || !strings.Contains(err.Error(), file+":2") {
		t.Errorf("a changed key gives %v", err)
	}
}

func TestHostKeys(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{})
	recording, strict := server.Target, server.Target
	strict.RecordKey = false
	file := recording.KnownHosts[0]
	check(t, os.WriteFile(file, []byte("# saved on Windows\r\n# with no last line break"), 0o600))
	if err := try(t.Context(), strict); !errors.Is(err, ssh.ErrUnknownKey) {
		t.Fatalf("an unknown key gives %v", err)
	}
	var dials sync.WaitGroup
	for range 8 {
		dials.Go(func() {
			if err := try(t.Context(), recording); err != nil {
				t.Error(err)
			}
		})
	}
	dials.Wait()
	recorded := string(must(os.ReadFile(file)))
	if strings.Count(recorded, "\n[127.0.0.1]:") != 1 {
		t.Errorf("the key is not recorded once:\n%s", recorded)
	}
	check(t, try(t.Context(), strict))

	server.ChangeHostKey(t)
	for _, target := range []ssh.Target{strict, recording} {
		if err := try(t.Context(), target); !errors.Is(err, ssh.ErrChangedKey) || !strings.Contains(err.Error(), file+":3") {
			t.Errorf("a changed key gives %v", err)
		}
	}
	if string(must(os.ReadFile(file))) != recorded {
		t.Error("a changed key was recorded")
	}
}

func TestSigningIn(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{Password: "open"})
	key := *must(xssh.ParseRawPrivateKey(must(os.ReadFile(server.Target.Keys[0])))).(*ed25519.PrivateKey)
	locked := filepath.Join(t.TempDir(), "locked")
	check(t, os.WriteFile(locked, pem.EncodeToMemory(must(xssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("phrase")))), 0o600))
	keyring, socket := agent.NewKeyring(), filepath.Join(t.TempDir(), "a")
	check(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	listener := must(net.Listen("unix", socket))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
	stranger, _ := sshtest.NewKey(t)
	for _, c := range []struct{ key, passphrase, agent, password, want string }{
		{password: "open"},
		{key: stranger, password: "open"},
		{key: stranger, agent: socket},
		{key: locked, agent: socket},
		{key: locked, passphrase: "phrase"},
		{key: locked, want: "needs a passphrase"},
		{key: locked, passphrase: "wrong", want: "password incorrect"},
		{key: stranger, password: "shut", want: "permission denied for the user tester"},
		{agent: socket + "-gone", want: "no key, SSH agent or password"},
	} {
		target := server.Target
		target.Keys, target.Passphrase, target.Agent, target.Password = strings.Fields(c.key), c.passphrase, c.agent, c.password
		if err := try(t.Context(), target); c.want != "" {
			wantError(t, err, c.want)
		} else if err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestSilentServerTimesOut(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	target := sshtest.Start(t, sshtest.Options{}).Target
	target.Port, target.Timeout = listener.Addr().(*net.TCPAddr).Port, 50*time.Millisecond
	wantError(t, try(t.Context(), target), "no answer within 50ms")
}

func TestLoginNoiseIsLeftOut(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{Login: "printf 'Welcome'; echo warning >&2; set -x"})
	result, err := dial(t, server.Target).Run(t.Context(), ssh.Script("cat; echo bad >&2; exit 3", []byte("in\x00\xff")))
	if want := (ssh.Result{Stdout: "in\x00\xff", Stderr: "bad\n", Code: 3}); err != nil || result != want {
		t.Errorf("got %+v, %v", result, err)
	}
}

// sudoScript stands in for sudo, and asks for a password if WANT has one.
const sudoScript = `#!/bin/sh
prompt=$(printf %s "$4" | sed 's/%%/%/'); shift 7
while [ -n "$WANT" ]; do
	printf %s "$prompt" >&2
	IFS= read -r given || exit 1
	[ "$given" = "$WANT" ] && break
done
exec "$@"
`

func TestSudoPasswordReachesOnlySudo(t *testing.T) {
	bin := t.TempDir()
	check(t, os.WriteFile(filepath.Join(bin, "sudo"), []byte(sudoScript), 0o700))
	for _, c := range []struct{ asked, given, want string }{
		{asked: "s3cret", given: "s3cret"},
		{given: "s3cret"},
		{asked: "other", given: "s3cret", want: "sudo refused the password"},
		{asked: "other", want: "none is configured"},
	} {
		server := sshtest.Start(t, sshtest.Options{Login: "set -x", Env: []string{"WANT=" + c.asked, "PATH=" + bin + ":" + os.Getenv("PATH")}})
		target := server.Target
		target.Sudo, target.Password = true, c.given
		out, err := dial(t, target).Output(t.Context(), ssh.Command{Argv: []string{"cat"}, Stdin: []byte("input")})
		if c.want != "" {
			wantError(t, err, c.want)
		} else if err != nil || out != "input" {
			t.Errorf("%+v: got %q, %v", c, out, err)
		}
		if line := server.Commands()[0]; !strings.HasPrefix(line, "sudo ") || strings.Contains(line, "s3cret") {
			t.Errorf("the command line is %s", line)
		}
	}
}

func someBinary(t *testing.T) ssh.Binary {
	path := filepath.Join(t.TempDir(), "natron-plan9-mips")
	check(t, os.WriteFile(path, []byte("#!/bin/sh\necho installed\n"), 0o600))
	return must(ssh.ReadBinary(path))
}

func wantInstalled(t *testing.T, client *ssh.Client, binary ssh.Binary) string {
	t.Helper()
	path, err := client.Install(t.Context(), binary)
	check(t, err)
	if out, err := client.Output(t.Context(), ssh.Command{Argv: []string{path}}); out != "installed\n" {
		t.Fatalf("the binary prints %q, %v", out, err)
	}
	return path
}

func TestInstall(t *testing.T) {
	for _, noSFTP := range []bool{false, true} {
		server, binary := sshtest.Start(t, sshtest.Options{NoSFTP: noSFTP}), someBinary(t)
		target := server.Target
		target.CacheDir += `/odd '$name" *`
		client := dial(t, target)
		path := wantInstalled(t, client, binary)
		first := must(os.Stat(path))
		if !os.SameFile(first, must(os.Stat(wantInstalled(t, client, binary)))) {
			t.Error("the binary was uploaded twice")
		}
		if slices.Contains(server.Commands(), "sftp") == noSFTP {
			t.Errorf("with NoSFTP %v the commands are %q", noSFTP, server.Commands())
		}
		check(t, os.WriteFile(path, []byte("damaged"), 0o700))
		wantInstalled(t, client, binary)

		binary.Digest = strings.Repeat("0", 64)
		_, err := client.Install(t.Context(), binary)
		wantError(t, err, "the upload has the digest")
		folder := os.DirFS(filepath.Dir(filepath.Dir(path)))
		if left := slices.Concat(must(fs.Glob(folder, "upload*")), must(fs.Glob(folder, "000*/*"))); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	}
}

func TestInstallRefusesOpenFolders(t *testing.T) {
	own := "/.natron-" + strconv.Itoa(os.Getuid())
	for _, c := range []struct {
		prepare func(parent string) error
		want    string
	}{
		{func(p string) error { return errors.Join(os.Mkdir(p+own, 0o700), os.Chmod(p+own, 0o770)) }, "can be written by other users"},
		{func(p string) error { return errors.Join(os.Mkdir(p+own, 0o700), os.Chmod(p+own, 0o777|os.ModeSticky)) }, "can be written by other users"},
		{func(p string) error { return os.Chmod(p, 0o777) }, "can be written by other users"},
		{func(p string) error { return os.Symlink(p, p+own) }, "is not a folder"},
	} {
		target := sshtest.Start(t, sshtest.Options{}).Target
		check(t, c.prepare(target.CacheDir))
		_, err := dial(t, target).Install(t.Context(), someBinary(t))
		wantError(t, err, c.want)
	}
}

func TestBinaryForAnotherPlatform(t *testing.T) {
	other, binary := ssh.Platform{OS: "plan9", Arch: "mips"}, someBinary(t)
	if got, err := ssh.BinaryFor(other, filepath.Dir(binary.Path)); got != binary {
		t.Errorf("got %v, %v", got, err)
	}
	_, err := ssh.BinaryFor(other, "")
	wantError(t, err, "set binary_dir to a folder that has natron-plan9-mips")
	_, err = ssh.BinaryFor(other, t.TempDir())
	wantError(t, err, "has no natron-plan9-mips")
}
