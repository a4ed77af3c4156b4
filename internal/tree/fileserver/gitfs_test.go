//go:build integration

package fileserver

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-C", dir + "/repo", "-c", "user.name=t", "-c", "user.email=t@example.invalid"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func commit(t *testing.T, dir string, files ...string) {
	t.Helper()
	plant(t, dir+"/repo", files...)
	git(t, dir, "init", "-q", "-b", "master")
	git(t, dir, "add", "-A")
	git(t, dir, "commit", "-qm", "change")
}

func TestGitEnvironmentsAndLinks(t *testing.T) {
	dir, large := t.TempDir(), strings.Repeat("0123456789", 300_000)
	commit(t, dir, "secret", "s", "salt/d/f", "one", "salt/large", large, "salt/in", "->d", "salt/out", "->../secret", "salt/abs", "->/d/f", "salt/d/up", "->..")
	first := git(t, dir, "rev-parse", "HEAD")
	git(t, dir, "tag", "-am", "release", "v1")
	git(t, dir, "branch", "wip-x")
	commit(t, dir, "salt/d/f", "two")
	git(t, dir, "gc", "-q")
	files := configured(t, dir, `fileserver_backend: [git]
gitfs_root: salt
gitfs_saltenv_blacklist: ['wip-*']
gitfs_remotes: ['file://$/repo': [mountpoint: 'salt://m/n', saltenv: [old: [ref: v1, mountpoint: '']]]]`)
	if envs, err := files.Envs(t.Context()); fmt.Sprint(envs, err) != "[base old v1] <nil>" {
		t.Errorf("the environments are %v, %v", envs, err)
	}
	serves(t, files, "base", "m/n/d/f", "two", "m/n/in/f", "two", "m/n/large", large, "m/n/large", large, "m/n/out", "", "m/n/abs", "", "m/n/../secret", "", "d/f", "")
	lists(t, files, "base", "", "m/n/d/f m/n/in/f m/n/large")
	serves(t, files, "v1", "m/n/d/f", "one")
	serves(t, files, first[:9], "m/n/d/f", "one")
	serves(t, files, "old", "d/f", "one")
	serves(t, files, "wip-x", "m/n/d/f", "")
}

// follows checks that a remote is fetched and updated, and that its copy outlasts it and the process.
func follows(t *testing.T, dir, remote string) {
	t.Helper()
	commit(t, dir, "f", "one")
	git(t, dir, "branch", "dev")
	text := "fileserver_backend: [gitfs]\ngitfs_remotes:\n- " + remote
	files := configured(t, dir, text)
	must(t, files.Update(t.Context()))
	serves(t, files, "dev", "f", "one")
	commit(t, dir, "f", "two")
	git(t, dir, "branch", "-D", "dev")
	must(t, files.Update(t.Context()))
	must(t, files.Update(t.Context()))
	serves(t, files, "base", "f", "two")
	refuses(t, files, "dev", `"dev" is no longer in the remote`)
	must(t, os.RemoveAll(dir+"/repo"))
	files = configured(t, dir, text)
	if err := files.Update(t.Context()); err == nil || strings.Contains(err.Error(), "sesame") {
		t.Errorf("got %v, want an error without the password", err)
	}
	serves(t, files, "base", "f", "two")
	refuses(t, files, "dev", `"dev" is no longer in the remote`)
}

func TestGitFromAFolder(t *testing.T) { follows(t, t.TempDir(), "file://$/repo") }

func TestGitOverItsOwnProtocol(t *testing.T) {
	dir := t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			socket, _ := conn.(*net.TCPConn).File() // what fails here shows as the client's error
			cmd := exec.Command("git", "daemon", "--inetd", "--export-all", "--log-destination=none", "--base-path="+dir)
			cmd.Stdin, cmd.Stdout = socket, socket
			_ = cmd.Run()
			_, _ = socket.Close(), conn.Close()
		}
	}()
	follows(t, dir, fmt.Sprintf("git://%s/repo", listener.Addr()))
}

func TestAnEnvironmentWhoseBranchHasGoneFails(t *testing.T) {
	one, two := t.TempDir(), t.TempDir()
	commit(t, one, "a", "a")
	commit(t, two, "b", "b")
	git(t, one, "branch", "dev")
	git(t, two, "branch", "dev")
	git(t, two, "branch", "only-two")
	files := configured(t, one, "fileserver_backend: [gitfs]\ngitfs_remotes: ['file://$/repo', 'file://"+two+"/repo']")
	envs := func(want string) {
		t.Helper()
		must(t, files.Update(t.Context()))
		if got, err := files.Envs(t.Context()); strings.Join(got, " ") != want || err != nil {
			t.Errorf("the environments are %v, %v; want %s", got, err, want)
		}
	}
	envs("base dev only-two")
	lists(t, files, "only-two", "", "b")

	git(t, one, "branch", "-D", "dev")
	envs("base only-two")
	refuses(t, files, "dev", "fileserver.clear_cache")
	git(t, one, "branch", "dev")
	envs("base dev only-two")
	lists(t, files, "dev", "", "a b")

	git(t, one, "branch", "-m", "master", "main")
	envs("base dev main only-two")
	refuses(t, files, "base", `"master" is no longer`)
	must(t, files.ForgetMissing(t.Context()))
	lists(t, files, "base", "", "b")
}

func TestFallbackServesForABranchThatHasGone(t *testing.T) {
	dir := t.TempDir()
	commit(t, dir, "f", "one")
	git(t, dir, "branch", "dev")
	commit(t, dir, "f", "two")
	files := configured(t, dir, "fileserver_backend: [gitfs]\ngitfs_remotes: ['file://$/repo': [fallback: master]]")
	serves(t, files, "dev", "f", "one")
	git(t, dir, "branch", "-D", "dev")
	must(t, files.Update(t.Context()))
	serves(t, files, "dev", "f", "two")
}

func TestAConfiguredRefOrRootMustBeInSomeRemote(t *testing.T) {
	one, two := t.TempDir(), t.TempDir()
	commit(t, one, "salt/a", "a")
	commit(t, two, "b", "b")
	git(t, one, "branch", "release")
	remotes := "fileserver_backend: [gitfs]\ngitfs_remotes: ['file://$/repo', 'file://" + two + "/repo']\n"
	files := configured(t, one, remotes+"gitfs_root: salt\ngitfs_saltenv: [prod: [ref: release], qa: [ref: typo]]")
	lists(t, files, "base", "", "a")
	lists(t, files, "prod", "", "a")
	refuses(t, files, "qa", `has no branch or tag "typo"`)
	refuses(t, configured(t, one, remotes+"gitfs_base: typo"), "base", `has no branch or tag "typo"`)
	refuses(t, configured(t, one, remotes+"gitfs_root: typo"), "base", `has no folder "typo"`)
}

func TestACommitThatNoRefReachesIsNotServed(t *testing.T) {
	dir := t.TempDir()
	ids := map[string]string{}
	for _, text := range []string{"kept", "tagged", "leaked"} {
		commit(t, dir, "f", text)
		ids[text] = git(t, dir, "rev-parse", "HEAD")
	}
	git(t, dir, "tag", "-am", "release", "v1", ids["tagged"])
	files := configured(t, dir, "fileserver_backend: [gitfs]\ngitfs_remotes: ['file://$/repo']")
	serves(t, files, ids["leaked"], "f", "leaked")
	git(t, dir, "reset", "-q", "--hard", ids["kept"])
	commit(t, dir, "f", "new")
	must(t, files.Update(t.Context()))
	refuses(t, files, ids["leaked"], "no longer")
	refuses(t, files, ids["leaked"][:7], "no longer")
	serves(t, files, ids["tagged"], "f", "tagged")
	serves(t, files, ids["kept"][:7], "f", "kept")
}

func TestACopyThatIsRemovedFailsUntilTheNextFetch(t *testing.T) {
	dir := t.TempDir()
	commit(t, dir, "f", "one")
	files := configured(t, dir, "fileserver_backend: [gitfs]\ngitfs_remotes: ['file://$/repo']")
	lists(t, files, "base", "", "f")
	must(t, os.RemoveAll(files.Mirrors.Dir))
	if _, err := files.Read(t.Context(), "base", "f"); err == nil || errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, want an error that does not call the file missing", err)
	}
	must(t, files.Update(t.Context()))
	serves(t, files, "base", "f", "one")
}

func TestGitOverHTTPS(t *testing.T) {
	program, err := exec.LookPath("git")
	must(t, err)
	for _, remote := range []string{"https://%s/repo: [user: ops, password: sesame, ssl_verify: False]", "https://ops:sesame@%s/repo: [ssl_verify: False]"} {
		dir := t.TempDir()
		backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "ops" || password != "sesame" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			backend.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		follows(t, dir, fmt.Sprintf(remote, server.Listener.Addr()))
	}
}

func TestGitOverSSH(t *testing.T) {
	dir := t.TempDir()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("sesame"))
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	plant(t, dir, "key", string(pem.EncodeToMemory(block)), "known", knownhosts.Line([]string{listener.Addr().String()}, signer.PublicKey()))
	t.Setenv("SSH_KNOWN_HOSTS", dir+"/known")
	options := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, nil }}
	options.AddHostKey(signer)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go uploadPack(conn, options, dir+"/repo")
		}
	}()
	follows(t, dir, fmt.Sprintf("ssh://git@%s/repo: [privkey: $/key, passphrase: sesame]", listener.Addr()))
}

// uploadPack serves one fetch. What fails here shows as the client's error.
func uploadPack(conn net.Conn, options *ssh.ServerConfig, repo string) {
	_, channels, requests, err := ssh.NewServerConn(conn, options)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	channel, requests, err := (<-channels).Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	_ = (<-requests).Reply(true, nil)
	cmd := exec.Command("git", "upload-pack", repo)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	cmd.Stdout = channel
	_ = cmd.Run()
	_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
}
