// Package connlimit limits the connections of a port, in all and for each address. At a limit, the oldest one that has shown no
// accepted key makes room, so strangers who hold connections open keep nobody out.
package connlimit

import (
	"container/list"
	"errors"
	"net"
	"net/netip"
	"sync"
)

// The limits that a new connection can meet.
var (
	ErrFull        = errors.New("the port has too many connections")
	ErrAddressFull = errors.New("the address has too many connections")
)

// Limiter counts the connections of one port.
type Limiter struct {
	max, maxPerAddress int

	mu        sync.Mutex
	all       group
	byAddress map[netip.Addr]*group
	open      int
	refused   int
}

// group is the connections that one limit applies to.
type group struct {
	// weight is the sum of theirs.
	weight int
	// unverified holds the *Entry of those that have shown no accepted key, the oldest first.
	unverified list.List
}

// Entry is one counted connection.
type Entry struct {
	conn    net.Conn
	address netip.Addr
	local   bool
	// weight is how many connections it counts as, and 0 once it is removed.
	weight int
	// inAll and inAddress are its places among the unverified, or nil.
	inAll, inAddress *list.Element
}

// New returns a limiter. The limit for an address does not apply to this machine's own.
func New(limit, limitPerAddress int) *Limiter {
	return &Limiter{max: limit, maxPerAddress: limitPerAddress, byAddress: map[netip.Addr]*group{}}
}

// Add counts a connection. If a limit is reached it says which, and returns nil if no room could be made. One from this machine
// is always let in, since it may be the operator's.
func (l *Limiter) Add(conn net.Conn) (_ *Entry, reached error) {
	e := &Entry{conn: conn, address: RemoteAddress(conn), local: IsLocal(conn)}
	l.mu.Lock()
	defer l.mu.Unlock()
	fits, reached := l.makeRoom(e, 1)
	if !fits && !e.local {
		l.refused++
		return nil, reached
	}
	from := l.byAddress[e.address]
	if from == nil {
		from = &group{}
		l.byAddress[e.address] = from
	}
	e.inAll = l.all.unverified.PushBack(e)
	e.inAddress = from.unverified.PushBack(e)
	l.open++
	l.addWeight(e, 1)
	return e, reached
}

// Grow has a connection count as so many more. It makes what room it can, and says which limit was reached, if any.
func (l *Limiter) Grow(e *Entry, weight int) (reached error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.weight == 0 {
		return nil
	}
	_, reached = l.makeRoom(e, weight)
	l.addWeight(e, weight)
	return reached
}

// makeRoom closes unverified connections, other than e, until e can have more weight.
func (l *Limiter) makeRoom(e *Entry, weight int) (fits bool, reached error) {
	for {
		var full *group
		if from := l.byAddress[e.address]; !e.local && from != nil && from.weight+weight > l.maxPerAddress {
			full, reached = from, ErrAddressFull
		} else if l.all.weight+weight > l.max {
			full, reached = &l.all, ErrFull
		} else {
			return true, reached
		}
		oldest := full.unverified.Front()
		if oldest != nil && oldest.Value == e {
			oldest = oldest.Next()
		}
		if oldest == nil {
			return false, reached
		}
		stranger := oldest.Value.(*Entry)
		l.removeLocked(stranger)
		l.refused++
		stranger.conn.Close()
	}
}

func (l *Limiter) addWeight(e *Entry, weight int) {
	e.weight += weight
	l.all.weight += weight
	l.byAddress[e.address].weight += weight
}

// Verify keeps a connection from being closed for another.
func (l *Limiter) Verify(e *Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.verifyLocked(e)
}

func (l *Limiter) verifyLocked(e *Entry) {
	if e.inAll == nil {
		return
	}
	l.all.unverified.Remove(e.inAll)
	l.byAddress[e.address].unverified.Remove(e.inAddress)
	e.inAll, e.inAddress = nil, nil
}

// Remove stops counting a connection. It may be called again.
func (l *Limiter) Remove(e *Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.removeLocked(e)
}

func (l *Limiter) removeLocked(e *Entry) {
	if e.weight == 0 {
		return
	}
	l.verifyLocked(e)
	l.open--
	l.addWeight(e, -e.weight)
	if l.byAddress[e.address].weight == 0 {
		delete(l.byAddress, e.address)
	}
}

// Counts is how a limiter stands.
type Counts struct {
	// Open connections include the Unverified.
	Open, Unverified int
	// Refused is all that were ever turned away at a limit, or closed to make room.
	Refused int
}

// Counts returns how the limiter stands now.
func (l *Limiter) Counts() Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Counts{Open: l.open, Unverified: l.all.unverified.Len(), Refused: l.refused}
}

// RemoteAddress returns the IP address that a connection comes from.
func RemoteAddress(conn net.Conn) netip.Addr { return addressOf(conn.RemoteAddr()) }

// IsLocal reports whether a connection comes from this machine.
func IsLocal(conn net.Conn) bool {
	remote := RemoteAddress(conn)
	return remote.IsLoopback() || remote == addressOf(conn.LocalAddr())
}

func addressOf(address net.Addr) netip.Addr {
	tcp, _ := address.(*net.TCPAddr)
	return tcp.AddrPort().Addr().Unmap()
}
