package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/time/rate"
)

// ErrNoSpace means that the log's disk was full.
var ErrNoSpace = fmt.Errorf("cannot store the log: %w", syscall.ENOSPC)

// ErrLogDisabled is wrapped by the error for a JetStream that has turned itself off, unless that was for lack of space.
var ErrLogDisabled = errors.New("cannot store the log")

// serverLog passes the server's messages on, and keeps those that it cannot go on after.
type serverLog struct {
	log *slog.Logger
	mu  sync.Mutex
	err error
	// disabled is the reason that JetStream gave for turning itself off.
	disabled error
	// denied is the last message that quotes a permission error, and with it the file.
	denied string
	// notTLS paces the warning about clients that do not speak TLS.
	notTLS rate.Sometimes
}

func newServerLog(log *slog.Logger) *serverLog {
	return &serverLog{log: log, notTLS: rate.Sometimes{Interval: time.Minute}}
}

// whyDisabled returns the cause for a JetStream that is off.
func (l *serverLog) whyDisabled() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.disabled, fmt.Errorf("%w: JetStream has turned itself off", ErrLogDisabled))
}

// noteDisabled looks for JetStream's reason to turn itself off, which it gives only in its messages.
func (l *serverLog) noteDisabled(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if strings.Contains(message, ": "+syscall.EACCES.Error()) || strings.Contains(message, ": "+syscall.EPERM.Error()) {
		l.denied = message
	}
	switch {
	case l.disabled != nil || !strings.Contains(message, "disabling JetStream") && !strings.Contains(message, "DISABLED"):
	case strings.Contains(message, "JetStream out of"):
		l.disabled = ErrNoSpace
	case strings.Contains(message, "permission denied"):
		l.disabled = fmt.Errorf("%w: %w (%s); let the master's user write to its data folder", ErrLogDisabled, fs.ErrPermission, cmp.Or(l.denied, message))
	default:
		l.disabled = fmt.Errorf("%w: %s", ErrLogDisabled, message)
	}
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
	l.noteDisabled(message)
	if slices.ContainsFunc(expected, func(part string) bool { return strings.Contains(message, part) }) {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, "nats: "+message)
}

// Errorf logs at a low level: the server calls every port probe, and every try with a pending key, an error.
func (l *serverLog) Errorf(format string, v ...any) {
	message, level := fmt.Sprintf(format, v...), slog.LevelInfo
	l.noteDisabled(message)
	if strings.Contains(message, server.ErrAuthentication.Error()) {
		level = slog.LevelDebug
	} else if strings.Contains(message, "does not look like a TLS handshake") {
		l.notTLS.Do(func() {
			from, _, _ := strings.Cut(message, " ")
			l.log.Warn("a client does not speak Natron's protocol; if it is one of Salt's minions, the master needs salt_protocol: True", "from", from)
		})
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
