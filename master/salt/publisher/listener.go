package publisher

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/connlimit"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/zmtp"
)

const (
	// greetTime is what a connection gets for its greeting and first subscription, and proofTime for all up to its proof.
	greetTime = 30 * time.Second
	proofTime = 5 * time.Minute
	// maxProved bounds the connections of one minion. It has several only if some are dead, or its machine was cloned.
	maxProved = 4
	// A minion subscribes to one or two topics, and sends nothing else.
	maxSubscriptions     = 8
	maxSubscriptionBytes = 256
	acceptPause          = 100 * time.Millisecond
)

// subscriber is a connection to publish_port. The publisher's lock guards what changes after its greeting.
type subscriber struct {
	socket net.Conn
	// origin has its idLength from the greeting on.
	origin    origin
	connected time.Time
	conn      *zmtp.Conn
	// topic is the first that it subscribed to. It is empty unless the minion has zmq_filtering.
	topic []byte

	// waiting is its place among the unproved, and nil once it is proved or closed.
	waiting *connlimit.Entry
	closed  bool
	// timer begins or ends an attempt, and attempts counts those that have ended.
	timer    *time.Timer
	attempts int
	// tried holds the ids of the minions that the latest attempt has probed for, and probes the job ids of all probes.
	attemptBegan  time.Time
	tried, probes []string

	// minion, key and since are set by the proof. Signed is set while the minion has answered no probe without a signature.
	minion wire.Minion
	key    *crypt.Key
	since  int64
	signed bool

	// queue holds what is yet to be written, and writing is set while a goroutine does that.
	queue   []message
	writing bool
	// asked is when a probe was queued, if no job has been since.
	asked time.Time
	// serial is that of the last message. It belongs to the goroutine that writes.
	serial int64
}

// Serve takes subscribers until the term ends, and then closes the listener.
func (p *Publisher) Serve(listener net.Listener) {
	ctx := p.tasks.Context()
	p.tasks.Go("publish_port", func() {
		<-ctx.Done()
		_ = listener.Close() // nothing depends on it
	})
	p.tasks.Go("publish_port", func() {
		for ctx.Err() == nil {
			socket, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				p.log.Debug("cannot accept a connection to publish_port", "cause", err)
				time.Sleep(acceptPause)
				continue
			}
			if sub := p.admit(socket); sub != nil {
				p.tasks.Go("subscriber", func() { p.serve(sub) })
			}
		}
	})
}

// admit returns nil if there is no room for a connection. One that is closed to make room is dropped by its own serve.
func (p *Publisher) admit(socket net.Conn) *subscriber {
	sub := &subscriber{socket: socket, origin: origin{address: connlimit.RemoteAddress(socket).String()}, connected: time.Now()}
	var reached error
	if sub.waiting, reached = p.limiter.Add(socket); reached != nil {
		p.warnOfLimit.Do(func() {
			p.log.Warn("publish_port is at its limit of connections that have answered no probe", "from", sub.origin.address, "cause", reached)
		})
	}
	if sub.waiting == nil {
		_ = socket.Close() // nothing depends on it
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unproved[sub] = true
	return sub
}

// serve returns when a connection has ended.
func (p *Publisher) serve(sub *subscriber) {
	defer p.close(sub)
	defer context.AfterFunc(p.tasks.Context(), func() { p.close(sub) })()
	if err := sub.greet(); err != nil {
		p.log.Debug("a connection to publish_port is not a Salt minion's", "address", sub.origin.address, "cause", err)
		return
	}
	p.mu.Lock()
	sub.origin.idLength = sub.conn.IdentityLength
	p.mu.Unlock()
	p.awaitTurn(sub)
	for range maxSubscriptions {
		if _, err := sub.readSubscription(); err != nil {
			return
		}
	}
}

func (sub *subscriber) greet() (err error) {
	if err := sub.socket.SetDeadline(time.Now().Add(greetTime)); err != nil {
		return err
	}
	if sub.conn, err = zmtp.Greet(sub.socket, zmtp.Pub, ""); err != nil {
		return err
	}
	if sub.topic, err = sub.readSubscription(); err != nil {
		return err
	}
	return sub.socket.SetDeadline(time.Time{})
}

func (sub *subscriber) readSubscription() (topic []byte, err error) {
	frames, err := sub.conn.ReadMessage(maxSubscriptionBytes)
	if err != nil {
		return nil, err
	}
	const subscribe = 1
	if len(frames) != 1 || len(frames[0]) == 0 || frames[0][0] != subscribe {
		return nil, errors.New("the message is not a subscription")
	}
	return slices.Clone(frames[0][1:]), nil
}

func (p *Publisher) close(sub *subscriber) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(sub)
}

func (p *Publisher) dropAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for sub := range p.unproved {
		p.drop(sub)
	}
	for _, sub := range slices.Concat(slices.Collect(maps.Values(p.proved))...) {
		p.drop(sub)
	}
}

// drop closes a connection and forgets it. The caller holds the lock.
func (p *Publisher) drop(sub *subscriber) {
	if sub.closed {
		return
	}
	sub.closed, sub.queue = true, nil
	_ = sub.socket.Close() // nothing depends on it
	p.stopProbing(sub)
	for _, jid := range sub.probes {
		delete(p.probes, jid)
	}
	if sub.key == nil {
		return
	}
	p.proved[sub.minion] = slices.DeleteFunc(p.proved[sub.minion], func(other *subscriber) bool { return other == sub })
	if len(p.proved[sub.minion]) == 0 {
		delete(p.proved, sub.minion)
	}
	p.history.note(sub.minion)
}
