package rpc

import (
	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/wire"
)

// Link is the bus as the services use it to reach minions.
type Link struct {
	*bus.Server
	// Dispatched, if set, is called after each push.
	Dispatched func(*wire.Backlog)
}

// Connected reports whether a minion is connected to some member.
func (l Link) Connected(minion wire.Minion) bool {
	return l.Server.Connected(bus.Peer{Minion: minion.ID, Key: minion.Key})
}

// Push sends the same jobs to some minions.
func (l Link) Push(minions []wire.Minion, backlog *wire.Backlog) error {
	peers := make([]bus.Peer, len(minions))
	for i, minion := range minions {
		peers[i] = bus.Peer{Minion: minion.ID, Key: minion.Key}
	}
	err := l.Server.Push(peers, backlog)
	if l.Dispatched != nil {
		l.Dispatched(backlog)
	}
	return err
}

// Disconnect closes the connections that a minion has made to this master with a key.
func (l Link) Disconnect(minion wire.Caller) error {
	return l.Server.Disconnect(bus.Peer{Minion: minion.Minion(), Key: minion.Key()})
}

// Addresses returns the IP address from which each minion is connected.
func (l Link) Addresses() (map[wire.Caller]string, error) {
	byPeer, err := l.Server.Addresses()
	addresses := make(map[wire.Caller]string, len(byPeer))
	for peer, address := range byPeer {
		addresses[peer.Caller()] = address
	}
	return addresses, err
}
