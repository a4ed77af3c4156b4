package bus

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"syscall"
	"time"
	_ "unsafe" // for go:linkname

	"github.com/nats-io/nats-server/v2/server"
)

// Raft holds an election after 4 to 9 seconds without its leader, since it cannot tell a dead leader from a slow one.
// The members can where the leader's process has ended and its machine has not, and then they have it held at once.
// Only Raft's timer is shortened, so who may win is decided as in any election.

const (
	// watchTime is the time between looks at the routes.
	watchTime = 100 * time.Millisecond
	// campaignTime is the time between tries to have a leader elected. A campaign begins after a random time of up to 800 ms.
	campaignTime = time.Second
)

// lookupRaftNode returns a server's node in a Raft group, or nil. The server exports the node's methods, and no way to get one.
//
//go:linkname lookupRaftNode github.com/nats-io/nats-server/v2/server.(*Server).lookupRaftNode
func lookupRaftNode(s *server.Server, group string) server.RaftNode

// raftGroup is how the log's Raft group, or that of JetStream's metadata, stands on this member.
type raftGroup struct {
	// leader is the name of another member, or "".
	leader     string
	leaderless bool
	term       uint64
}

// raftGroups returns the groups by name.
func (s *Server) raftGroups() map[string]raftGroup {
	groups := map[string]raftGroup{}
	for _, account := range []string{server.DEFAULT_SYSTEM_ACCOUNT, server.DEFAULT_GLOBAL_ACCOUNT} {
		for name, group := range (*s.nats.Raftz(&server.RaftzOptions{AccountFilter: account}))[account] {
			groups[name] = raftGroup{leader: group.Peers[group.Leader].Name, leaderless: group.Leader == "", term: group.Term}
		}
	}
	return groups
}

// routes returns for each member that has a route the id of its server, which is new at each start.
func (s *Server) routes() map[string]string {
	ids := map[string]string{}
	if found, err := s.nats.Routez(nil); err == nil {
		for _, route := range found.Routes {
			ids[route.RemoteName] = route.RemoteID
		}
	}
	return ids
}

// refuses reports whether a machine says that nothing listens at an address. That of a slow or frozen process still accepts.
func refuses(ctx context.Context, address string) bool {
	conn, err := (&net.Dialer{Timeout: beatTime}).DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close() // it has answered
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

// deathWatch finds the Raft leaders whose process has ended. One goroutine uses it.
type deathWatch struct {
	routes  func() map[string]string
	groups  func() map[string]raftGroup
	refuses func(member string) bool

	// seen and deaths are by member, and are kept for memberTimeout. After that it is left to Raft's timer.
	seen   map[string]sighting
	deaths map[string]*death
}

// sighting is when a member last had a route, and the id of its server then.
type sighting struct {
	id string
	at time.Time
}

type death struct {
	found time.Time
	// terms holds the term of each group that the member led.
	terms      map[string]uint64
	confirmed  bool
	campaigned time.Time
}

// look returns the leaders that have died lately: those with a route to a new server, or with none and a port that refuses.
func (w *deathWatch) look(now time.Time) []string {
	maps.DeleteFunc(w.seen, func(_ string, last sighting) bool { return now.Sub(last.at) > memberTimeout })
	maps.DeleteFunc(w.deaths, func(_ string, d *death) bool { return now.Sub(d.found) > memberTimeout })
	routes := w.routes()
	for member, last := range w.seen {
		id, routed := routes[member]
		if id == last.id {
			continue
		}
		if terms := w.ledBy(member); len(terms) > 0 && (routed || w.refuses(member)) {
			w.deaths[member] = &death{found: now, terms: terms}
			delete(w.seen, member)
		}
	}
	for member, id := range routes {
		w.seen[member] = sighting{id, now}
	}
	return slices.Sorted(maps.Keys(w.deaths))
}

func (w *deathWatch) ledBy(member string) map[string]uint64 {
	terms := map[string]uint64{}
	for name, group := range w.groups() {
		if group.leader == member {
			terms[name] = group.term
		}
	}
	return terms
}

// due returns the groups that need a campaign now for a member's death. Those include one whose votes were split.
func (w *deathWatch) due(member string, now time.Time) (names []string) {
	d := w.deaths[member]
	if now.Sub(d.campaigned) < campaignTime {
		return nil
	}
	d.campaigned = now
	for name, group := range w.groups() {
		if term, led := d.terms[name]; led && (group.leaderless || group.term == term) {
			names = append(names, name)
		}
	}
	return names
}

// watchLeader has an election held once a majority has found the leader dead. One member alone may be behind a firewall.
func (m *members) watchLeader() {
	s := m.server
	watch := &deathWatch{
		routes: s.routes, groups: s.raftGroups, refuses: func(member string) bool { return refuses(s.ctx, m.Members[member]) },
		seen: map[string]sighting{}, deaths: map[string]*death{},
	}
	ticker := time.NewTicker(watchTime)
	defer ticker.Stop()
	for {
		dead := watch.look(time.Now())
		m.reportDead(dead)
		var heartbeat <-chan struct{}
		if len(dead) > 0 {
			heartbeat = m.heartbeat.next()
		}
		for _, member := range dead {
			if m.confirmDead(member, watch.deaths[member]) {
				s.campaign(watch.due(member, time.Now()))
			}
		}
		select {
		case <-s.ctx.Done():
			return
		case <-heartbeat:
		case <-ticker.C:
		}
	}
}

// campaign shortens the election timer of some groups. A leader that is heard meanwhile restores it.
func (s *Server) campaign(groups []string) {
	for _, group := range groups {
		// CampaignImmediately is for new groups: it would count the vote of a member that has lost its disk.
		if node := lookupRaftNode(s.nats, group); node != nil {
			_ = node.Campaign() // it fails only if this member has been elected
		}
	}
}

// reportDead has the next beat, which is sent at once, name these members.
func (m *members) reportDead(dead []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Equal(dead, m.dead) {
		m.dead = dead
		m.beatNow()
	}
}

func deathSignals(cluster *Cluster) map[string]*signal {
	signals := map[string]*signal{}
	for name := range cluster.Members {
		signals[name] = &signal{}
	}
	return signals
}

// death returns a channel that is closed once a majority has found a member dead.
func (m *members) death(member string) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.beats[member].died {
		closed := make(chan struct{})
		close(closed)
		return closed
	}
	return m.deaths[member].next()
}

// confirmDead reports whether a majority has found a member dead. If so, calls to it fail before there is a new leader, which
// would else count on it for its Salt minions, and a beat of its own from before no longer makes it the leader.
func (m *members) confirmDead(member string, d *death) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	witnesses := slices.DeleteFunc(m.fresh(), func(b beat) bool { return !slices.Contains(b.Dead, member) })
	if len(witnesses) < m.Majority() {
		return false
	}
	if d.confirmed {
		return true
	}
	d.confirmed = true
	m.deaths[member].raise()
	if last := m.beats[member]; last.Elected && last.heard.Before(d.found) {
		m.server.options.Log.Warn("the leader's process has ended, and another is being elected", "member", member)
		last.died = true
		m.beats[member] = last
		m.updateLeader(false)
	}
	return true
}
