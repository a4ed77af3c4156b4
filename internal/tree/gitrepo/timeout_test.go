package gitrepo

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mirrorOf(t *testing.T, dir, address string, access Access) *Mirror {
	t.Helper()
	m, err := (&Set{Dir: dir, Log: slog.New(slog.DiscardHandler)}).Mirror(address, access)
	must(t, err)
	return m
}

// serve accepts one connection and sends it a text. The channel is closed when the client has closed the connection.
func serve(t *testing.T, text string) (address string, closed <-chan struct{}) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	done := make(chan struct{})
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, text)
		_, _ = io.Copy(io.Discard, conn)
	}()
	return listener.Addr().String(), done
}

func packet(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }

func TestASilentServerEndsTheFetch(t *testing.T) {
	dir := t.TempDir()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	access := Access{Privkey: filepath.Join(dir, "key")}
	must(t, os.WriteFile(access.Privkey, pem.EncodeToMemory(block), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "known"), nil, 0o600))
	t.Setenv("SSH_KNOWN_HOSTS", filepath.Join(dir, "known"))
	t.Setenv("NO_PROXY", "127.0.0.1")

	const short, long = 200 * time.Millisecond, time.Hour
	refs := packet(strings.Repeat("1", 40)+" refs/heads/master\x00ofs-delta\n") + "0000"
	for name, c := range map[string]struct {
		scheme, sends   string
		handshake, idle time.Duration
	}{
		"ssh":                {"ssh://git@", "", short, long},
		"ssh after greeting": {"ssh://git@", "SSH-2.0-test\r\n", short, long},
		"http":               {"http://", "", short, long},
		"https":              {"https://", "", short, long},
		"git":                {"git://", "", short, long},
		"git before a pack":  {"git://", refs, long, short},
		"git inside a pack":  {"git://", refs + packet("NAK\n") + "PACK\x00\x00\x00\x02\x00\x00\x00\x01", long, short},
	} {
		t.Run(name, func(t *testing.T) {
			address, closed := serve(t, c.sends)
			m := mirrorOf(t, t.TempDir(), c.scheme+address+"/repo", access)
			m.timeouts = timeouts{handshake: c.handshake, idle: c.idle, total: long}
			if _, err := m.Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "did not answer within 200ms") {
				t.Errorf("got %v, want a time-out", err)
			}
			if _, fetched := m.Age(); fetched {
				t.Error("the fetch counts as a good one")
			}
			if c.idle == short { // a handshake may time out before it has connected
				<-closed
			}
		})
	}
}

func TestAgeIsThatOfTheLastGoodFetch(t *testing.T) {
	dir := t.TempDir()
	address, closed := serve(t, "0000") // a repository without refs
	m := mirrorOf(t, dir, "git://"+address+"/repo", Access{})
	_, err := m.Fetch(t.Context())
	must(t, err)
	<-closed
	if age, fetched := m.Age(); !fetched || age >= time.Hour {
		t.Errorf("the age is %v, %v after a fetch", age, fetched)
	}
	must(t, os.Chtimes(m.refsFile(), time.Time{}, time.Now().Add(-time.Hour)))
	restarted := mirrorOf(t, dir, m.address, Access{})
	restarted.timeouts.handshake = time.Millisecond
	if _, err := restarted.Fetch(t.Context()); err == nil {
		t.Fatal("a server that no longer accepts was fetched")
	}
	if age, fetched := restarted.Age(); !fetched || age < time.Hour {
		t.Errorf("the age is %v, %v after a restart and a failure; want an hour", age, fetched)
	}
}

func TestURLHasNoPassword(t *testing.T) {
	for address, want := range map[string]string{
		"https://ops:sesame@git.example.com/r": "https://git.example.com/r",
		"ssh://git:sesame@git.example.com/r":   "ssh://git@git.example.com/r",
		"git@git.example.com:r":                "git@git.example.com:r",
	} {
		if got := withoutCredentials(address); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
