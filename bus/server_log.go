package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/nats-io/nats-server/v2/server"
)

// ErrNoSpace means that the log's disk was full.
var ErrNoSpace = fmt.Errorf("cannot store the log: %w", syscall.ENOSPC)

// serverLog passes the server's messages on, and keeps those that it cannot go on after.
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

// expected are parts of the server's warnings about what is intended or usual: TLS comes first, routes are verified by
// a pin and not by host names, and members start one after another.
var expected = []string{"TLS Handshake First", "solicited routes will not be verified", "Waiting for routing", "with a meta leader", "Metalayer"}

func (l *serverLog) Warnf(format string, v ...any) {
	message, level := fmt.Sprintf(format, v...), slog.LevelWarn
	if slices.ContainsFunc(expected, func(part string) bool { return strings.Contains(message, part) }) {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, "nats: "+message)
}

// Errorf logs at a low level: the server calls every port probe, and every try with a pending key, an error.
func (l *serverLog) Errorf(format string, v ...any) {
	message, level := fmt.Sprintf(format, v...), slog.LevelInfo
	if strings.Contains(message, server.ErrAuthentication.Error()) {
		level = slog.LevelDebug
	} else if strings.Contains(message, syscall.ENOSPC.Error()) {
		l.mu.Lock()
		l.err = cmp.Or(l.err, ErrNoSpace)
		l.mu.Unlock()
	}
	l.log.Log(context.Background(), level, "nats: "+message)
}

func (l *serverLog) Noticef(format string, v ...any) {
	l.log.Debug("nats: " + fmt.Sprintf(format, v...))
}
func (*serverLog) Debugf(string, ...any) {}
func (*serverLog) Tracef(string, ...any) {}
