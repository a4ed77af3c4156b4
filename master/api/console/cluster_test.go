//go:build integration

package console_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master"
	"github.com/natronhq/natron/master/cluster"
)

const memberConfig = `
timeout: 90
sharedsecret: open sesame
external_auth: {sharedsecret: {night: ['.*', '@runner', '@jobs', '@events']}}
rest_cherrypy: {host: 127.0.0.1, port: %d, ssl_crt: %[2]s, ssl_key: %[2]s}
`

// member is a master in this process, with a copy of testdata/tree.
type member struct {
	*cmdtest.Site
	name, web string
	client    *client.Client
	stop      func()
}

// threeMasters is a cluster that serves the console over TLS, with the minions web1 and web2. Its site speaks to a follower.
type threeMasters struct {
	*site
	members []*member
	// leader is the member to which the load balancer sends new connections, for as long as it takes them.
	leader atomic.Pointer[member]
}

func startCluster(t *testing.T) *threeMasters {
	c := &threeMasters{site: &site{T: t, tree: t.TempDir()}}
	certificate, invitation, routes := c.certify(), filepath.Join(c.tree, "invitation"), map[string]string{}
	var masters []string
	for _, name := range []string{"a", "b", "c"} {
		tree, port := t.TempDir(), c.freePort()
		c.must(os.CopyFS(tree, os.DirFS("testdata/tree")))
		c.must(os.WriteFile(filepath.Join(tree, "site.conf"), fmt.Appendf(nil, memberConfig, port, certificate), 0o600))
		made, err := cmdtest.NewSite(t.TempDir(), tree, []string{"web1", "web2"})
		c.must(err)
		m := &member{Site: made, name: name, web: fmt.Sprint("127.0.0.1:", port)}
		c.members, masters = append(c.members, m), append(masters, c.configOf(m).LocalAddress())
		routes[name] = fmt.Sprint("127.0.0.1:", c.freePort())
	}
	first := c.members[0]
	c.must(cluster.Init(c.configOf(first), &bus.Cluster{Self: first.name, Members: routes}, invitation))
	for _, m := range c.members[1:] {
		_, err := cluster.Join(c.configOf(m), invitation, m.name)
		c.must(err)
	}
	for _, m := range c.members {
		c.start(m)
		t.Cleanup(func() { m.stop() })
	}
	c.settle()
	for _, id := range first.Minions {
		home := first.MinionDir(id)
		text := fmt.Sprintf("{id: %s, root_dir: %s, acceptance_wait_time: 0.05, master: ['%s']}", id, home, strings.Join(masters, "', '"))
		c.must(os.WriteFile(filepath.Join(home, "minion"), []byte(text), 0o600))
	}
	var minions errgroup.Group
	t.Cleanup(func() { _ = minions.Wait() })
	c.must(first.Start(t.Context(), c.Client, &minions, slog.New(slog.DiscardHandler)))
	c.address = "https://" + c.balance() + "/console/"
	return c
}

func (c *threeMasters) freePort() int {
	port, err := freeport.Reserve()
	c.must(err)
	return port
}

func (c *threeMasters) configOf(m *member) *config.Master {
	cfg, err := config.LoadMaster(m.Dir)
	c.must(err)
	return cfg
}

// certify writes a key and its self-signed certificate to one file.
func (c *threeMasters) certify() (path string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	c.must(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "console"}, NotBefore: time.Now(), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	c.must(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	c.must(err)
	path = filepath.Join(c.tree, "console.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	c.must(os.WriteFile(path, text, 0o600))
	return path
}

func (c *threeMasters) start(m *member) {
	ctx, cancel := context.WithCancel(context.Background())
	cfg, ended := c.configOf(m), make(chan error, 1)
	go func() {
		ended <- master.Run(ctx, cfg, master.Options{Log: slog.New(slog.DiscardHandler), Ready: func() {}})
	}()
	m.stop = sync.OnceFunc(func() {
		if m.client != nil {
			m.client.Close()
		}
		m.client = nil
		cancel()
		if err := <-ended; err != nil {
			c.Errorf("%s ended with %v", m.name, err)
		}
	})
}

// settle waits until all members can serve under one leader.
func (c *threeMasters) settle() {
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(50 * time.Millisecond) {
		var leaders []string
		for _, m := range c.members {
			if m.client == nil {
				var err error
				m.client, err = m.Dial(c.Context())
				c.must(err)
			}
			if status, err := bus.Call(c.Context(), m.client.Client, wire.Status, wire.Nothing{}); err == nil && status.Problem == "" {
				leaders = append(leaders, status.Leader)
			}
		}
		for i, m := range c.members {
			if slices.Equal(leaders, []string{m.name, m.name, m.name}) {
				c.leader.Store(m)
				c.Client = c.members[(i+1)%len(c.members)].client
				return
			}
		}
		if time.Now().After(deadline) {
			c.Fatalf("the members that can serve follow %q", leaders)
		}
	}
}

// balance passes connections on unread, to the leader or else to another member, and returns its address.
func (c *threeMasters) balance() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.must(err)
	c.Cleanup(func() { listener.Close() })
	forward := func(browser net.Conn) {
		defer browser.Close()
		for _, m := range append([]*member{c.leader.Load()}, c.members...) {
			if server, err := net.Dial("tcp", m.web); err == nil {
				go func() {
					_, _ = io.Copy(server, browser)
					server.Close()
				}()
				_, _ = io.Copy(browser, server)
				return
			}
		}
	}
	go func() {
		for browser, err := listener.Accept(); err == nil; browser, err = listener.Accept() {
			go forward(browser)
		}
	}()
	return listener.Addr().String()
}
