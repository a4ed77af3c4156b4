package gitrepo

import (
	"context"
	"fmt"
	"io"
	"time"
)

// timeouts bound a fetch.
type timeouts struct {
	// handshake is for connecting, signing in and the list of refs.
	handshake time.Duration
	// idle is how long the server may send nothing after that.
	idle  time.Duration
	total time.Duration
}

func defaultTimeouts() timeouts {
	return timeouts{handshake: 30 * time.Second, idle: time.Minute, total: 10 * time.Minute}
}

// watchdog cancels a fetch when one of its steps takes too long.
type watchdog struct{ cancel context.CancelCauseFunc }

// start begins a step, which the result ends.
func (w watchdog) start(limit time.Duration) (stop func() bool) {
	return time.AfterFunc(limit, func() { w.cancel(fmt.Errorf("the server did not answer within %v", limit)) }).Stop
}

// timeoutReader makes each read a step, so that the time to store what was read does not count.
type timeoutReader struct {
	io.Reader
	watchdog watchdog
	limit    time.Duration
}

func (r timeoutReader) Read(p []byte) (int, error) {
	stop := r.watchdog.start(r.limit)
	defer stop()
	return r.Reader.Read(p)
}
