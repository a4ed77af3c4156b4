package bus

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/wire"
)

// MastersOptions configure a minion's connections to a list of masters. What they share with ClientOptions means the same.
type MastersOptions struct {
	Addresses   []string
	Source      net.Addr
	Minion      string
	Key         Key
	RefusedWait time.Duration
	// Failover lets one master at a time send jobs. Another is connected only while it has requests to answer.
	Failover bool
	// Failback, with Failover, is the time between tries to return to the first address. 0 means never.
	Failback time.Duration
	// Trust judges the fingerprint that an address shows.
	Trust  func(address, fingerprint string) error
	OnJobs func(Identity, wire.Backlog)
	// OnState is told nil when a master can send jobs from now on, and the cause when it no longer can.
	OnState func(master Identity, address string, err error)
	// OnFailure is told why an attempt to connect has failed. It and OnState are called by one goroutine.
	OnFailure func(address string, err error)
}

// Masters keeps one connection to each of the masters or clusters at a list of addresses.
type Masters struct {
	options   MastersOptions
	peer      Peer
	name      string // tells this process's replies from those of others with its key
	addresses []*target
	any       *Client
	// single is set for Dial and Keep, which stay with the first master that they meet.
	single      bool
	idleTimeout time.Duration
	woken       chan struct{}
	closed      context.Context
	close       context.CancelFunc

	mu      sync.Mutex
	clients map[Identity]*Client
	waiting map[uint64]chan []byte
	// chosen is the master that any was last connected to.
	chosen Identity
	// first, until Dial has its answer, is where that goes.
	first chan<- error
	// news are the callbacks that are due.
	news []func()
}

// target is one address, and what is known of it.
type target struct {
	address string
	// shows is the master that last answered there. moved is set if another did before.
	shows Identity
	moved bool
	link  *link
	// trying is set during an attempt, which has until headStart before other addresses of its master are tried too.
	trying    bool
	headStart time.Time
	due       time.Time
	pause     time.Duration
	err       error
}

// role is what a connection is for.
type role int

const (
	needless role = iota
	// serving connections bring jobs.
	serving
	// settling ones only carry the requests that are left for a master from which the minion has failed over.
	settling
)

const (
	shortestPause, longestPause = 50 * time.Millisecond, 4 * time.Second
	// An attempt has a head start, and a further one once the master has shown itself: a master that is slow because a
	// whole fleet is signing in is not helped by the same again at its other members.
	firstHeadStart, secondHeadStart = 2 * time.Second, 5 * time.Second
	// settleTime is how long a settling connection outlasts its last request.
	settleTime = 5 * time.Second
	// movedPause is the time between looks at an address that has led to more than one master.
	movedPause = time.Minute
)

var errNeedless = errors.New("another master answers there now")

// NewMasters returns connections that are made once Start is called.
func NewMasters(options MastersOptions) *Masters {
	m := &Masters{
		options: options, peer: Peer{options.Minion, options.Key.public}, name: strconv.FormatUint(rand.Uint64(), 36),
		woken: make(chan struct{}, 1), clients: map[Identity]*Client{}, waiting: map[uint64]chan []byte{},
	}
	for _, address := range options.Addresses {
		m.addresses = append(m.addresses, &target{address: address, pause: shortestPause})
	}
	if len(m.addresses) > 1 {
		m.idleTimeout = silenceTime
	}
	m.any = &Client{masters: m, peer: m.peer, changed: make(chan struct{})}
	m.closed, m.close = context.WithCancel(context.Background())
	return m
}

// Start begins to connect.
func (m *Masters) Start() { go m.run() }

// Any returns a client for requests that every master can answer. It stays with one for as long as that is connected.
func (m *Masters) Any() *Client { return m.any }

// Client returns the client of one master, which need not have been met yet.
func (m *Masters) Client(master Identity) *Client {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.client(master)
}

func (m *Masters) client(master Identity) *Client {
	if m.clients[master] == nil {
		m.clients[master] = &Client{masters: m, peer: m.peer, changed: make(chan struct{})}
	}
	return m.clients[master]
}

// Serving returns the addresses from which jobs can come now.
func (m *Masters) Serving() (addresses []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.addresses {
		if t.link != nil && t.link.role == serving {
			addresses = append(addresses, t.address)
		}
	}
	return addresses
}

// Close ends every connection, and the calls that are waiting.
func (m *Masters) Close() {
	m.close()
	var links []*link
	m.mu.Lock()
	for _, t := range m.addresses {
		if t.link != nil {
			links = append(links, t.link)
		}
	}
	m.mu.Unlock()
	for _, l := range links {
		l.Close()
	}
}

func (m *Masters) wake() {
	select {
	case m.woken <- struct{}{}:
	default:
	}
}

func (m *Masters) run() {
	for m.closed.Err() == nil {
		m.mu.Lock()
		wait, news := m.review(time.Now()), m.news
		m.news = nil
		m.mu.Unlock()
		for _, tell := range news {
			if m.closed.Err() == nil {
				tell()
			}
		}
		select {
		case <-m.woken:
		case <-time.After(wait):
		case <-m.closed.Done():
		}
	}
}

// review starts the attempts that are due, and returns the time until the next may be.
func (m *Masters) review(now time.Time) time.Duration {
	wait := time.Hour
	for _, t := range m.addresses {
		if t.link != nil && t.link.role == settling {
			wait = min(wait, settleTime)
			if !m.owed(t.shows) {
				m.drop(t, nil)
			}
		}
		// An address that has never answered is tried in any case, so that it is pinned as early as the others.
		explore := !m.single && (t.shows == Identity{} || t.moved)
		if t.trying || t.link != nil || m.first != nil && t.err != nil || m.roleOf(t) == needless && !explore {
			continue
		}
		due := t.due
		for _, other := range m.addresses {
			if other.trying && other.headStart.After(due) && m.rivals(t, other) {
				due = other.headStart
			}
		}
		if due.After(now) {
			wait = min(wait, due.Sub(now))
			continue
		}
		t.trying, t.headStart = true, now
		if t.err == nil || t.shows != (Identity{}) {
			t.headStart = now.Add(firstHeadStart)
		}
		go m.attempt(t)
	}
	for master, c := range m.clients {
		gone := !slices.ContainsFunc(m.addresses, func(t *target) bool { return t.shows == master || t.shows == Identity{} })
		if gone != c.gone {
			c.gone = gone
			c.use(c.link)
		}
	}
	return wait
}

// rivals reports whether a connection to one address may make that to the other needless.
func (m *Masters) rivals(a, b *target) bool {
	return m.single || m.options.Failover || a.shows == b.shows || a.shows == Identity{} || b.shows == Identity{}
}

func (m *Masters) owed(master Identity) bool {
	c := m.clients[master]
	return c != nil && (c.calls > 0 || time.Since(c.called) < settleTime)
}

// roleOf returns what a new connection to an address would be for.
func (m *Masters) roleOf(t *target) role {
	linked := slices.ContainsFunc(m.addresses, func(other *target) bool { return other.link != nil && other.shows == t.shows })
	switch {
	case m.any.link == nil:
		return serving
	case m.single:
		return needless
	case m.options.Failover && m.options.Failback > 0 && t == m.addresses[0]:
		return serving
	case linked:
		return needless
	case !m.options.Failover:
		return serving
	case m.owed(t.shows):
		return settling
	}
	return needless
}

// meet notes which master an address shows, and says whether to sign in there.
func (m *Masters) meet(t *target, master Identity) error {
	if err := m.options.Trust(t.address, master.Fingerprint); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.wake()
	t.moved = t.moved || t.shows != Identity{} && t.shows != master
	t.shows, t.headStart = master, time.Now().Add(secondHeadStart)
	if m.roleOf(t) == needless || m.single && len(m.addresses) > 1 && m.chosen != (Identity{}) && m.chosen != master {
		return errNeedless
	}
	return nil
}

func (m *Masters) attempt(t *target) {
	l, err := m.signIn(t.address, func(master Identity) error { return m.meet(t, master) })
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.wake()
	t.trying = false
	if err == nil {
		l.role = m.roleOf(t)
		if l.role == needless || m.closed.Err() != nil {
			err = errNeedless
		} else {
			err = m.listen(l)
		}
		if err == nil {
			m.adopt(t, l)
			return
		}
		go l.cut()
	}
	m.fail(t, err)
}

func (m *Masters) adopt(t *target, l *link) {
	for _, other := range m.addresses {
		if other.link != nil && m.options.Failover && l.role == serving {
			m.drop(other, fmt.Errorf("the master at %s takes the place of that at %s", t.address, other.address))
		}
	}
	t.link, t.err, t.pause = l, nil, shortestPause
	if !m.single {
		m.client(l.master).gone = false
		m.client(l.master).use(l)
	}
	m.choose()
	m.tell(l, nil)
	if m.first != nil {
		m.first <- nil
		m.first = nil
	}
	go func() {
		err := l.awaitEnd(m.idleTimeout)
		m.mu.Lock()
		defer m.mu.Unlock()
		if t.link == l {
			m.lose(t, err)
		}
	}()
}

// choose gives any a link, if it has none.
func (m *Masters) choose() {
	for _, t := range m.addresses {
		if m.any.link == nil && t.link != nil && t.link.role == serving {
			m.any.use(t.link)
			m.chosen = t.link.master
		}
	}
}

func (m *Masters) tell(l *link, err error) {
	if m.options.OnState != nil && l.role == serving {
		m.news = append(m.news, func() { m.options.OnState(l.master, l.address, err) })
	}
}

// relink has the requests that went over one link sent over another, which may be nil or the same.
func (m *Masters) relink(from, to *link) {
	for _, c := range []*Client{m.any, m.clients[from.master]} {
		if c != nil && c.link == from {
			c.use(to)
		}
	}
}

func (m *Masters) drop(t *target, cause error) {
	l := t.link
	t.link = nil
	m.relink(l, nil)
	m.tell(l, cause)
	go l.cut()
}

// lose drops a link that has failed, and has the other addresses tried before its own.
func (m *Masters) lose(t *target, cause error) {
	m.drop(t, cause)
	m.choose()
	for _, other := range m.addresses {
		if other.link != nil && m.any.link == nil {
			m.drop(other, nil) // it is made again, to bring jobs
		}
		if !errors.Is(other.err, ErrRefused) {
			other.due = time.Time{}
		}
	}
	t.due = time.Now().Add(spread(shortestPause))
	m.wake()
}

func spread(wait time.Duration) time.Duration { return wait/2 + rand.N(wait/2) }

func (m *Masters) fail(t *target, err error) {
	t.pause = min(t.pause*3/2, longestPause)
	wait, reported := t.pause, !errors.Is(err, errNeedless)
	switch t.err = err; {
	case errors.Is(err, ErrRefused):
		wait = max(wait, m.options.RefusedWait)
	case !reported && t.moved && !m.single:
		wait = movedPause
	case m.options.Failover && m.options.Failback > 0 && t == m.addresses[0] && m.any.link != nil && !m.owed(t.shows):
		wait = max(m.options.Failback, shortestPause)
	}
	t.due = time.Now().Add(spread(wait))
	if m.single {
		var failures []error
		for _, t := range m.addresses {
			failures = append(failures, t.err)
		}
		// One master has failed only when all of its addresses have.
		err, reported = errors.Join(failures...), m.any.link == nil && !slices.Contains(failures, nil)
	}
	switch {
	case reported && m.first != nil:
		m.first <- err
		m.first = nil
		m.close()
	case reported && m.options.OnFailure != nil:
		m.news = append(m.news, func() { m.options.OnFailure(t.address, err) })
	}
}
