package ssh_test

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/host/ssh/sshtest"
)

// behind starts a bastion in whose network a server has the name inside.test, and returns the way to that server.
func behind(t *testing.T, server *sshtest.Server) (*sshtest.Server, ssh.Target) {
	bastion := sshtest.Start(t, sshtest.Options{Routes: map[string]*sshtest.Server{"inside.test:22": server}})
	target := server.Target
	target.Host, target.Port, target.Via = "inside.test", 0, new(bastion.Target)
	return bastion, target
}

func tryAtOnce(t *testing.T, count int, target func(int) ssh.Target) {
	var dials sync.WaitGroup
	for i := range count {
		dials.Go(func() {
			if err := try(t.Context(), target(i)); err != nil {
				t.Error(err)
			}
		})
	}
	dials.Wait()
}

func TestTwoHops(t *testing.T) {
	inner, target := behind(t, sshtest.Start(t, sshtest.Options{}))
	outer, hop := behind(t, inner)
	target.Via = &hop
	wantInstalled(t, dial(t, target), someBinary(t))
	tryAtOnce(t, 20, func(int) ssh.Target { return target })
	if inner.Logins() != 1 || outer.Logins() != 1 {
		t.Errorf("the bastions had %d and %d logins, want one each", inner.Logins(), outer.Logins())
	}
	hop.Keys = target.Keys
	wantError(t, try(t.Context(), target), "ssh to the bastion inside.test:22 through "+outer.Address()+": permission denied")
}

func TestErrorsNameTheHop(t *testing.T) {
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	silentPort := silent.Addr().(*net.TCPAddr).Port
	server := sshtest.Start(t, sshtest.Options{})
	bastion := sshtest.Start(t, sshtest.Options{Routes: map[string]*sshtest.Server{
		"inside.test:22": server, "silent.test:22": {Target: ssh.Target{Host: "127.0.0.1", Port: silentPort}},
	}})
	atBastion, through := "ssh to the bastion "+bastion.Address()+": ", ":22 through "+bastion.Address()+": "
	for want, change := range map[string]func(*ssh.Target){
		atBastion + "permission denied":                 func(t *ssh.Target) { t.Via.Keys = t.Keys },
		atBastion + "the host key is not known":         func(t *ssh.Target) { t.Via.KnownHosts, t.Via.RecordKey = []string{os.DevNull}, false },
		bastion.Address() + ": reading the key":         func(t *ssh.Target) { t.Via.Keys = []string{t.Keys[0] + "-gone"} },
		"the bastion's host is":                         func(t *ssh.Target) { t.Via.Host = "-oX" },
		silent.Addr().String() + ": no answer within":   func(t *ssh.Target) { t.Via.Port, t.Via.Timeout = silentPort, 50*time.Millisecond },
		"does not allow forwarding":                     func(t *ssh.Target) { t.Via = &server.Target },
		"inside.test" + through + "permission denied":   func(t *ssh.Target) { t.Keys = t.Via.Keys },
		"inside.test" + through + "the host key is not": func(t *ssh.Target) { t.KnownHosts, t.RecordKey = []string{os.DevNull}, false },
		"other.test" + through + "the bastion cannot":   func(t *ssh.Target) { t.Host = "other.test" },
		"silent.test" + through + "no answer within":    func(t *ssh.Target) { t.Host, t.Timeout = "silent.test", 50*time.Millisecond },
	} {
		target := server.Target
		target.Host, target.Port, target.Via = "inside.test", 0, new(bastion.Target)
		change(&target)
		wantError(t, try(t.Context(), target), want)
	}
}

func TestCancellingAtASilentBastion(t *testing.T) {
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	_, target := behind(t, sshtest.Start(t, sshtest.Options{}))
	target.Via.Port, target.Via.Timeout = silent.Addr().(*net.TCPAddr).Port, time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() { failed <- try(ctx, target) }()
	conn := must(silent.Accept())
	defer conn.Close()
	cancel()
	wantError(t, <-failed, "the bastion "+silent.Addr().String()+": context canceled")
}

func TestOneAddressBehindTwoBastions(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{})
	bastion, first := behind(t, server)
	_, second := behind(t, sshtest.Start(t, sshtest.Options{}))
	second.KnownHosts = first.KnownHosts
	for _, record := range []bool{true, false} {
		first.RecordKey, second.RecordKey = record, record
		check(t, try(t.Context(), first))
		check(t, try(t.Context(), second))
	}

	// A line as OpenSSH writes it counts for a host that has none of its own.
	file := first.KnownHosts[0]
	line, _, _ := strings.Cut(string(must(os.ReadFile(file))), "\n")
	name, key, _ := strings.Cut(line, " ")
	if want := "inside.test/via/" + strings.Replace(bastion.Address(), ":", "/", 1); name != want {
		t.Errorf("the key is recorded for %s, want %s", name, want)
	}
	plain := []string{file + ".openssh"}
	check(t, os.WriteFile(plain[0], []byte("inside.test "+key+"\n"), 0o600))
	known, other := first, second
	known.KnownHosts, other.KnownHosts, other.RecordKey = plain, plain, true
	check(t, try(t.Context(), known))
	wantError(t, try(t.Context(), other), "add this one's under the name inside.test/via/")

	server.ChangeHostKey(t)
	first.RecordKey = true
	wantError(t, try(t.Context(), first), "remove the old key at "+file+":1")
	first.Instance = "i-2"
	check(t, try(t.Context(), first))

	bastion.ChangeHostKey(t)
	first.Via.User = "another" // The open connection is not this user's.
	err := try(t.Context(), first)
	if failure, ok := errors.AsType[*ssh.DialError](err); !ok || !failure.Bastion || !errors.Is(err, ssh.ErrChangedKey) {
		t.Errorf("a bastion's changed key gives %v", err)
	}
}
