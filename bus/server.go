package bus

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
)

// ServerOptions configure a master's bus.
type ServerOptions struct {
	// Dir holds the keys and the log.
	Dir  string
	Host string
	Port int
	Log  *slog.Logger
	// Cluster is nil for a lone master.
	Cluster *Cluster
	// Proxied leaves Host and Port to the caller, who passes clients on with Proxy. The server listens on a loopback port of its own.
	Proxied bool
	// Offline takes no clients.
	Offline bool
	// Refusal, if set, is the answer to every command. The server then has no log and takes no minion.
	Refusal error
	// Unfenced has a member that was once elected go on leading, and write wherever the log ends. It shows that the
	// tests of the fence can fail.
	Unfenced bool
}

// Server is the embedded NATS server. It listens from the start, and holds clients off until Serve.
type Server struct {
	options       ServerOptions
	nats          *server.Server
	log           *serverLog
	own           Key // the master's in-process connections
	command       string
	authority     Key
	logConn, rpc  *nats.Conn
	members       *members // nil on a lone master
	listeners     listeners
	minionConns   minionConns
	signInLimiter signInLimiter
	background    sync.WaitGroup
	ctx           context.Context
	stop          context.CancelFunc

	// signingIn holds a *func() for the address of each proxied client that has not been let in yet.
	signingIn sync.Map

	// handlers are those of the next term.
	handlers map[string]handler
	term     atomic.Pointer[term]
	refusing atomic.Bool
	// advanced is raised by each new term and role.
	advanced signal
	floor    atomic.Uint64
}

// signInTime is generous because a whole fleet signs in at once after a restart.
const signInTime = 30 * time.Second

// maxSubscriptions bounds those of each connection, the master's own too.
const maxSubscriptions = 64

// ownConnections are logConn and rpc.
const ownConnections = 2

// key reads one of the master's keys, and makes it only for a new master. With another key an old one would be a stranger
// to its minions and to its cluster.
func (o ServerOptions) key(name string) (Key, error) {
	path := filepath.Join(o.Dir, name)
	if o.Cluster == nil && !HasLog(o.Dir) {
		return EnsureKey(path)
	}
	key, err := ReadKey(path)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return key, err
	case o.Cluster != nil:
		return key, fmt.Errorf("%s is missing; copy it from another member", path)
	}
	return key, fmt.Errorf("%s is missing, and minions know this master by it; take it from a backup, or make them a new master with "+
		"natron key --gen-keys %s --gen-keys-dir %s", path, strings.TrimSuffix(name, ".key"), o.Dir)
}

// Listen starts the server.
func Listen(options ServerOptions) (*Server, error) {
	if err := options.Cluster.CheckFolder(options.Dir); err != nil {
		return nil, err
	}
	authority, err := options.key(AuthorityFile)
	if err != nil {
		return nil, err
	}
	command, err := options.key(CommandFile)
	if err != nil {
		return nil, err
	}
	certificate, err := authority.certificate(options.Host, command.public)
	if err != nil {
		return nil, err
	}
	s := &Server{
		options: options, log: newServerLog(options.Log), own: NewKey(), command: command.public, authority: authority,
		handlers: map[string]handler{}, signInLimiter: newSignInLimiter(),
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	settings := &server.Options{
		ServerName: "natron", Host: options.Host, Port: options.Port, DontListen: options.Offline, NoSigs: true,
		JetStream: options.Refusal == nil, StoreDir: options.Dir, SyncAlways: true, DisableJetStreamBanner: true,
		JetStreamMaxStore: 1 << 60, // or else it is a share of what was free at the start; retention holds the real limit
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
			GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) { return nil, s.signInLimiter.enter(s.ctx, hello) },
		},
		TLSHandshakeFirst: true, TLSTimeout: signInTime.Seconds(), AuthTimeout: signInTime.Seconds(),
		CustomClientAuthentication: authenticator{s}, AlwaysEnableNonce: true,
		MaxPayload: partSize + 4096, MaxPending: 512 << 20, MaxSubs: maxSubscriptions, PingInterval: 20 * time.Second,
		MaxClosedClients: 1, // nobody reads the 10,000 that it would keep
	}
	clustered := options.Cluster != nil && options.Refusal == nil
	if clustered {
		if err := options.Cluster.configure(settings, options.Dir); err != nil {
			return nil, err
		}
	}
	if options.Proxied {
		settings.Host, settings.Port, settings.ProxyProtocol = proxiedHost, server.RANDOM_PORT, true
	}
	if s.nats, err = server.NewServer(settings); err != nil {
		return nil, err
	}
	s.nats.SetLoggerV2(s.log, false, false, false)
	s.nats.Start()
	if err = s.log.fatal(); err == nil {
		err = s.connectOwn()
	}
	if err == nil && clustered {
		err = s.joinMembers(options.Cluster)
	}
	if err == nil {
		err = s.readRequests()
	}
	if err = cmp.Or(s.log.fatal(), err); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot serve on %s: %w", net.JoinHostPort(options.Host, strconv.Itoa(options.Port)), err)
	}
	s.refusing.Store(options.Refusal != nil)
	s.advanced.raise()
	return s, nil
}

// connectOwn makes both connections at once, since the server waits 50 ms for a TLS hello on each.
func (s *Server) connectOwn() error {
	var group errgroup.Group
	for _, conn := range []**nats.Conn{&s.logConn, &s.rpc} {
		group.Go(func() (err error) {
			*conn, err = s.connectInProcess()
			return err
		})
	}
	return group.Wait()
}

func (s *Server) connectInProcess() (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(s.nats), nats.Nkey(s.own.public, s.own.pair.Sign),
		nats.Timeout(signInTime), nats.MaxReconnects(-1))
}

// Fingerprint returns what minions pin.
func (s *Server) Fingerprint() string { return Fingerprint(s.authority.public) }

// Close ends every request and connection.
func (s *Server) Close() {
	s.stop()
	s.nats.Shutdown()
	s.logConn.Close()
	s.rpc.Close()
	s.nats.WaitForShutdown()
	s.background.Wait()
}

// Broken returns why the log can no longer be stored, or nil. Only a new server fixes that.
func (s *Server) Broken() error {
	if err := s.log.fatal(); err != nil || s.nats.JetStreamEnabled() {
		return err
	}
	return s.log.whyDisabled()
}
