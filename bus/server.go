package bus

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/internal/wire"
)

// ServerOptions configure a master's bus.
type ServerOptions struct {
	// Dir holds the keys and the log.
	Dir  string
	Host string
	Port int
	Log  *slog.Logger
}

// Gate decides which minions may use the bus.
type Gate interface {
	// Admit is asked when a minion that has proved its key connects.
	Admit(ctx context.Context, minion Peer) bool
	// Accepted is asked before each request of a minion.
	Accepted(minion Peer) bool
}

// Server is the embedded NATS server. It listens from the start, and holds clients off until Serve.
type Server struct {
	nats         *server.Server
	own          Key // the master's in-process connections
	command      string
	authority    Key
	logConn, rpc *nats.Conn
	handlers     map[string]handler
	gate         Gate
	listeners    listeners
	serving      chan struct{}
	ctx          context.Context
	stop         context.CancelFunc
}

// signInTime is generous because a whole fleet signs in at once after a restart.
const signInTime = 30 * time.Second

// Listen starts the server.
func Listen(options ServerOptions) (*Server, error) {
	authority, err := EnsureKey(filepath.Join(options.Dir, AuthorityFile))
	if err != nil {
		return nil, err
	}
	command, err := EnsureKey(filepath.Join(options.Dir, CommandFile))
	if err != nil {
		return nil, err
	}
	certificate, err := authority.certificate(options.Host, command.public)
	if err != nil {
		return nil, err
	}
	s := &Server{own: NewKey(), command: command.public, authority: authority, handlers: map[string]handler{}, serving: make(chan struct{})}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.nats, err = server.NewServer(&server.Options{
		ServerName: "natron", Host: options.Host, Port: options.Port, NoSigs: true,
		JetStream: true, StoreDir: options.Dir, SyncAlways: true, DisableJetStreamBanner: true,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13},
		TLSHandshakeFirst: true, TLSTimeout: signInTime.Seconds(), AuthTimeout: signInTime.Seconds(),
		CustomClientAuthentication: authenticator{s}, AlwaysEnableNonce: true,
		MaxPayload: partSize + 4096, MaxPending: 512 << 20, MaxSubs: 64, PingInterval: 20 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	logger := &serverLog{log: options.Log}
	s.nats.SetLoggerV2(logger, false, false, false)
	s.nats.Start()
	if err = logger.fatal(); err == nil {
		err = s.connectOwn()
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot serve on %s: %w", net.JoinHostPort(options.Host, strconv.Itoa(options.Port)), err)
	}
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
}

// Connected reports whether a minion's daemon is listening for jobs.
func (s *Server) Connected(minion Peer) bool {
	return s.nats.GlobalAccount().SubscriptionInterest(jobsPrefix + minion.token())
}

// Push sends jobs to a minion. It does not wait: a minion asks for what it missed.
func (s *Server) Push(minion Peer, backlog *wire.Backlog) error {
	message, err := wire.Encoding.Marshal(backlog)
	if err != nil {
		return err
	}
	return publish(s.rpc, jobsPrefix+minion.token(), 0, message)
}

// Disconnect closes a minion's connections, and not those of another that has the same key.
func (s *Server) Disconnect(minion Peer) error {
	return s.disconnect(minion.Key, func(conn *server.ConnInfo) bool { return conn.Name == minion.Minion })
}

func (s *Server) disconnect(key string, chosen func(*server.ConnInfo) bool) error {
	conns, err := s.connections(key)
	for _, conn := range conns {
		if chosen(conn) {
			_ = s.nats.DisconnectClientByID(conn.Cid) // it fails only if the connection has gone already
		}
	}
	return err
}

// connections returns those that were made with a key, or all for "".
func (s *Server) connections(key string) ([]*server.ConnInfo, error) {
	found, err := s.nats.Connz(&server.ConnzOptions{User: key, Username: true, Limit: math.MaxInt32})
	if err != nil {
		return nil, err
	}
	return found.Conns, nil
}

// Addresses returns the IP address from which each minion is connected.
func (s *Server) Addresses() (map[Peer]string, error) {
	conns, err := s.connections("")
	addresses := map[Peer]string{}
	for _, conn := range conns {
		addresses[Peer{Minion: conn.Name, Key: conn.AuthorizedUser}] = conn.IP
	}
	return addresses, err
}

type authenticator struct{ *Server }

// Check replaces all of the server's own checks, that of the signature too.
func (a authenticator) Check(client server.ClientAuthentication) bool {
	opts := client.GetOpts()
	peer := Peer{Minion: opts.Name, Key: opts.Nkey}
	public, err := nkeys.FromPublicKey(peer.Key)
	signature, _ := base64.RawURLEncoding.DecodeString(opts.Sig)
	if err != nil || client.Kind() != server.CLIENT || public.Verify(client.GetNonce(), signature) != nil {
		return false
	}
	if peer.Key == a.own.public {
		client.RegisterUser(&server.User{Username: "master"})
		return true
	}
	select {
	case <-a.serving:
	case <-a.ctx.Done():
		return false
	}
	if a.admitListener(client, peer.Key) {
		return true
	}
	isCommand := peer.Minion == "" && peer.Key == a.command
	if !isCommand && (wire.CheckID(peer.Minion) != nil || !a.gate.Admit(a.ctx, peer)) {
		return false
	}
	client.RegisterUser(&server.User{Username: peer.token(), Permissions: peer.permissions()})
	return true
}

// serverLog passes the server's messages on, and keeps the one that stopped it from starting.
type serverLog struct {
	log *slog.Logger
	mu  sync.Mutex
	err error
}

func (l *serverLog) fatal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = errors.Join(l.err, fmt.Errorf(format, v...))
}

func (l *serverLog) Warnf(format string, v ...any) {
	// The server warns at each start that TLS comes first, which is intended.
	if !strings.Contains(format, "TLS Handshake First") {
		l.log.Warn("nats: " + fmt.Sprintf(format, v...))
	}
}

// Errorf logs at a low level: the server calls every port probe, and every try with a pending key, an error.
func (l *serverLog) Errorf(format string, v ...any) {
	message, level := fmt.Sprintf(format, v...), slog.LevelInfo
	if strings.Contains(message, server.ErrAuthentication.Error()) {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, "nats: "+message)
}

func (l *serverLog) Noticef(format string, v ...any) {
	l.log.Debug("nats: " + fmt.Sprintf(format, v...))
}
func (*serverLog) Debugf(string, ...any) {}
func (*serverLog) Tracef(string, ...any) {}
