package bus

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/wire"
)

// loneMember starts the member a of three, and returns its keys too.
func loneMember(t *testing.T) (*Server, map[string]Key) {
	t.Parallel() // closing waits for the silent ones
	port, err := freeport.Reserve()
	fatalIf(t, err)
	address, dir, keys := fmt.Sprint("127.0.0.1:", port), t.TempDir(), map[string]Key{}
	// The other members are listeners that say nothing.
	cluster := &Cluster{Self: "a", Members: map[string]string{"a": address}}
	for _, name := range []string{"b", "c"} {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		fatalIf(t, err)
		t.Cleanup(func() { _ = silent.Close() })
		cluster.Members[name] = silent.Addr().String()
	}
	for _, name := range []string{AuthorityFile, CommandFile, ClusterFile} {
		keys[name], err = EnsureKey(filepath.Join(dir, name))
		fatalIf(t, err)
	}
	fatalIf(t, WriteOnce(filepath.Join(dir, MemberFile), cluster.Membership()))
	s, err := Listen(ServerOptions{Dir: dir, Host: "127.0.0.1", Port: server.RANDOM_PORT, Log: slog.New(slog.DiscardHandler), Cluster: cluster})
	fatalIf(t, err)
	t.Cleanup(s.Close)
	if !s.nats.ReadyForConnections(time.Minute) {
		t.Fatal("the server takes no routes")
	}
	return s, keys
}

func TestAMinorityRefusesCommandsAndKeepsSubscribersWaiting(t *testing.T) {
	s, _ := loneMember(t)
	audiences := map[wire.Method[wire.Nothing, wire.Nothing]]Audience{"write": Commands, "follow": Commands | Anywhere, "remember": Commands | WaitForLeader}
	for method, audience := range audiences {
		Handle(s, method, audience, func(context.Context, Peer, wire.Nothing) (wire.Nothing, error) { return wire.Nothing{}, nil })
	}
	s.Serve(t.Context(), &twoMinions{}, Behind)
	s.members.mu.Lock()
	s.members.began = time.Now().Add(-memberTimeout)
	s.members.mu.Unlock()
	for method := range audiences {
		request, err := encodeRequest(method, wire.Nothing{})
		fatalIf(t, err)
		reply := string(s.answer(t.Context(), Peer{Key: s.command}, request, time.Minute))
		if method == "write" && !strings.Contains(reply, "in a minority") || method != "write" && reply != "" {
			t.Errorf("%s was answered with %q", method, reply)
		}
	}
}

// A route may do anything, so nobody but a member gets as far as its greeting.
func TestRoutesNeedTheClustersCertificate(t *testing.T) {
	s, keys := loneMember(t)
	greeted := func(certificates ...tls.Certificate) bool {
		config := pinned(Pin(Fingerprint(keys[ClusterFile].public)))
		config.Certificates = certificates
		conn, err := tls.Dial("tcp", s.members.Members["a"], config)
		fatalIf(t, err)
		defer conn.Close()
		line, _ := bufio.NewReader(conn).ReadString('\n')
		return strings.HasPrefix(line, "INFO")
	}
	signedBy := func(key Key) tls.Certificate {
		certificate, err := key.certificate("", "")
		fatalIf(t, err)
		return certificate
	}
	forged := signedBy(NewKey())
	forged.Certificate[1] = signedBy(keys[ClusterFile]).Certificate[1]
	if !greeted(signedBy(keys[ClusterFile])) {
		t.Error("a member is not let in")
	}
	if greeted() || greeted(signedBy(NewKey())) || greeted(signedBy(keys[AuthorityFile])) || greeted(forged) {
		t.Error("a stranger is let in")
	}
}
