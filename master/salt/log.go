package salt

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// A burst of so many lines is logged, and then one in each logInterval.
const (
	logBurst    = 20
	logInterval = 5 * time.Second
)

// limitedLog is for lines that a stranger can cause, who must not be able to fill the disk.
type limitedLog struct {
	log     *slog.Logger
	limiter *rate.Limiter
	dropped atomic.Int64
}

func newLimitedLog(log *slog.Logger) *limitedLog {
	return &limitedLog{log: log, limiter: rate.NewLimiter(rate.Every(logInterval), logBurst)}
}

func (l *limitedLog) warn(message string, args ...any) {
	if !l.limiter.Allow() {
		l.dropped.Add(1)
		return
	}
	if dropped := l.dropped.Swap(0); dropped > 0 {
		args = append(args, "lines_dropped", dropped)
	}
	l.log.Warn(message, args...)
}

// hungUp reports whether an error only says that a connection has ended.
func hungUp(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op != "dial" {
		return !errors.Is(err, os.ErrDeadlineExceeded)
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
