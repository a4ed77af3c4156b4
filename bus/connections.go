package bus

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/natronhq/natron/internal/wire"
)

// Connected reports whether a minion's daemon is listening for jobs, at any member.
func (s *Server) Connected(minion Peer) bool {
	return s.nats.GlobalAccount().SubscriptionInterest(jobsPrefix + minion.token())
}

// Push sends the same jobs to some minions. It does not wait: a minion asks for what it missed.
func (s *Server) Push(minions []Peer, backlog *wire.Backlog) error {
	message, err := wire.Encoding.Marshal(backlog)
	if err != nil {
		return err
	}
	parts := slices.Collect(partsOf(0, message))
	for _, minion := range minions {
		for _, part := range parts {
			err = cmp.Or(err, s.rpc.Publish(jobsPrefix+minion.token(), part))
		}
	}
	return err
}

// Disconnect closes a minion's connections to this member, and not those of another that has the same key.
func (s *Server) Disconnect(minion Peer) error {
	for _, id := range s.minionConns.take(minion) {
		_ = s.nats.DisconnectClientByID(id) // it fails only if the connection has gone already
	}
	return nil
}

// minionConns holds the ids of each minion's connections, since NATS finds those only by looking at all. An id stays after
// its connection's end, until the minion connects again or is disconnected.
type minionConns struct {
	mu  sync.Mutex
	ids map[Peer][]uint64
}

func (c *minionConns) add(minion Peer, id uint64, ended func(id uint64) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ids == nil {
		c.ids = map[Peer][]uint64{}
	}
	c.ids[minion] = append(slices.DeleteFunc(c.ids[minion], ended), id)
}

func (c *minionConns) remove(minion Peer, id uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if left := slices.DeleteFunc(c.ids[minion], func(other uint64) bool { return other == id }); len(left) > 0 {
		c.ids[minion] = left
	} else {
		delete(c.ids, minion)
	}
}

func (c *minionConns) take(minion Peer) []uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := c.ids[minion]
	delete(c.ids, minion)
	return ids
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

// minions returns the connections of this member's minions.
func (s *Server) minions() (map[Peer][]*server.ConnInfo, error) {
	conns, err := s.connections("")
	byMinion := map[Peer][]*server.ConnInfo{}
	for _, conn := range conns {
		if peer := (Peer{Minion: conn.Name, Key: conn.AuthorizedUser}); peer.Minion != "" {
			byMinion[peer] = append(byMinion[peer], conn)
		}
	}
	return byMinion, err
}

// Connections returns how many minions and commands are connected to this member.
func (s *Server) Connections() int { return max(0, s.nats.NumClients()-ownConnections) }

// resyncMinions has this member's minions ask what they missed, and read the leader's clock again.
func (s *Server) resyncMinions() {
	minions, _ := s.minions() // an idle minion also asks by itself
	_ = s.Push(slices.Collect(maps.Keys(minions)), &wire.Backlog{More: true})
}

// dropMinions sends this member's minions to the other members.
func (s *Server) dropMinions() {
	minions, _ := s.minions() // the next beat tries again
	for _, conns := range minions {
		for _, conn := range conns {
			_ = s.nats.DisconnectClientByID(conn.Cid) // it fails only if the connection has gone already
		}
	}
}

const addressesMethod wire.Method[wire.Nothing, []minionAddress] = "addresses"

type minionAddress struct {
	Minion Peer
	IP     string
}

func (s *Server) localAddresses() (all []minionAddress, err error) {
	minions, err := s.minions()
	for minion, conns := range minions {
		all = append(all, minionAddress{minion, conns[0].IP})
	}
	return all, err
}

// Addresses returns the IP address from which each minion is connected, to this member or one that it can reach.
func (s *Server) Addresses() (map[Peer]string, error) {
	all, err := s.localAddresses()
	for member := range s.Reports() {
		if member != s.members.Self {
			ctx, cancel := context.WithTimeout(s.ctx, memberTimeout)
			more, _ := Ask(ctx, s, member, addressesMethod, wire.Nothing{}) // a member that is gone has no minions
			all = append(all, more...)
			cancel()
		}
	}
	addresses := map[Peer]string{}
	for _, seen := range all {
		addresses[seen.Minion] = seen.IP
	}
	return addresses, err
}
