package clients

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
)

// The names of the sockets in sock_dir.
const (
	readersSocket = "master_event_pub.ipc"
	sendersSocket = "master_event_pull.ipc"
	// publisherSocket takes nothing. LocalClient looks for it to tell whether a master runs.
	publisherSocket = "publish_pull.ipc"
)

var socketNames = []string{readersSocket, sendersSocket, publisherSocket}

type sockets struct {
	dir                         string
	readers, senders, publisher net.Listener
}

// openSockets replaces the sockets that nobody listens on, and changes none if another master listens on one.
func openSockets(dir string) (_ *sockets, err error) {
	for _, name := range socketNames {
		if err := checkUnused(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	s := &sockets{dir: dir}
	for i, listener := range []*net.Listener{&s.readers, &s.senders, &s.publisher} {
		if *listener, err = listenPrivately(filepath.Join(dir, socketNames[i])); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

func checkUnused(path string) error {
	if len(path) >= len(syscall.RawSockaddrUnix{}.Path) {
		return fmt.Errorf("the path %s is too long for a socket; set a shorter sock_dir", path)
	}
	conn, err := net.DialTimeout("unix", path, time.Second)
	switch {
	case err == nil:
		hangUp(conn)
		return fmt.Errorf("another master listens on %s; stop it and restart this one, or set another sock_dir and cachedir", path)
	case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNREFUSED):
		return nil
	}
	return fmt.Errorf("another master may be running: %w", err)
}

// listenPrivately makes a socket in a closed folder and then moves it, so that no other user can ever connect.
func listenPrivately(path string) (net.Listener, error) {
	dir, err := os.MkdirTemp(filepath.Dir(path), ".")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	temporary := filepath.Join(dir, "s")
	listener, err := net.Listen("unix", temporary)
	if err != nil {
		return nil, err
	}
	if err = os.Chmod(temporary, 0o600); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (s *sockets) close() {
	for i, listener := range []net.Listener{s.readers, s.senders, s.publisher} {
		if listener != nil {
			_ = os.Remove(filepath.Join(s.dir, socketNames[i])) // the next start replaces one that stays
			_ = listener.Close()
		}
	}
}

// accept calls add with each connection in turn, until the service stops.
func (s *Service) accept(listener net.Listener, add func(net.Conn)) {
	for ctx := s.tasks.Context(); ; {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			add(conn)
		case ctx.Err() != nil:
			return
		default:
			s.log.Warn("a client in sock_dir cannot be accepted", "cause", err)
			_ = clock.Sleep(ctx, time.Second)
		}
	}
}

func hangUp(conn net.Conn) { _ = conn.Close() }
