package salt

import (
	"container/list"
	"fmt"
	"io"
	"net/netip"
	"sync"
)

// connections counts the door's connections, in all and for each address. At a limit, the oldest one that has shown no
// accepted key makes room, so strangers who hold connections open keep nobody out.
type connections struct {
	max, maxPerAddress int

	mu        sync.Mutex
	all       group
	byAddress map[netip.Addr]*group
}

// group is the connections that one limit applies to.
type group struct {
	count int
	// unverified holds the *counted that have shown no accepted key, the oldest first.
	unverified list.List
}

// counted is one connection.
type counted struct {
	conn    io.Closer
	address netip.Addr
	removed bool
	// inAll and inAddress are its places among the unverified, or nil.
	inAll, inAddress *list.Element
}

func newConnections(o Options) *connections {
	// The other half of the file descriptors is for publish_port, Natron's minions and the log.
	return &connections{
		max: min(o.MaxConnections, maxOpenFiles()/2), maxPerAddress: o.MaxConnectionsPerAddress, byAddress: map[netip.Addr]*group{},
	}
}

// add counts a connection. If a limit is reached it says which, and returns nil if no room could be made. One from this machine
// is always let in, since it may be the operator's.
func (t *connections) add(conn io.Closer, address netip.Addr, local bool) (c *counted, reached error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var full *group
	if from := t.byAddress[address]; !local && from != nil && from.count >= t.maxPerAddress {
		full, reached = from, fmt.Errorf("the address has %d connections; see salt_max_connections_per_address", from.count)
	} else if t.all.count >= t.max {
		full, reached = &t.all, fmt.Errorf("there are %d connections; see salt_max_connections, and the limit on open files", t.all.count)
	}
	switch {
	case full == nil:
	case full.unverified.Len() > 0:
		oldest := full.unverified.Front().Value.(*counted)
		t.removeLocked(oldest)
		oldest.conn.Close()
	case !local:
		return nil, reached
	}
	from := t.byAddress[address]
	if from == nil {
		from = &group{}
		t.byAddress[address] = from
	}
	c = &counted{conn: conn, address: address}
	c.inAll = t.all.unverified.PushBack(c)
	c.inAddress = from.unverified.PushBack(c)
	t.all.count++
	from.count++
	return c, reached
}

// verify keeps a connection from being closed for another.
func (t *connections) verify(c *counted) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.verifyLocked(c)
}

func (t *connections) verifyLocked(c *counted) {
	if c.inAll == nil {
		return
	}
	t.all.unverified.Remove(c.inAll)
	t.byAddress[c.address].unverified.Remove(c.inAddress)
	c.inAll, c.inAddress = nil, nil
}

// remove stops counting a connection. It may be called again.
func (t *connections) remove(c *counted) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.removeLocked(c)
}

func (t *connections) removeLocked(c *counted) {
	if c.removed {
		return
	}
	t.verifyLocked(c)
	c.removed = true
	from := t.byAddress[c.address]
	t.all.count--
	from.count--
	if from.count == 0 {
		delete(t.byAddress, c.address)
	}
}
