package bus

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/natronhq/natron/internal/wire"
)

const (
	beatSubject = "natron.beats"
	beatTime    = 500 * time.Millisecond
	// memberTimeout is the time after which a member counts as gone. It is also the lease: a leader that has not heard a
	// majority for so long stops leading.
	memberTimeout = 5 * time.Second
	// leaderlessTimeout is longer than an election. A member that has had no leader for so long, or has been behind, sends
	// its minions elsewhere.
	leaderlessTimeout = 15 * time.Second
)

// Report is how a member's fold stands.
type Report struct {
	// Seq is the last record that it has folded.
	Seq uint64
	// Saved is the log position of its checkpoint.
	Saved uint64
	// LowDisk is set if it would refuse events as leader.
	LowDisk bool
	// Now is the log's time in microseconds, or 0 unless it leads.
	Now int64
	// Age is how long ago the report was heard.
	Age time.Duration `cbor:"-"`
}

// beat is what each member tells the others twice a second, and at once when its role changes.
type beat struct {
	Report
	Member      string
	Counter     uint64
	Connections int
	Role        Role
	// Elected is set if its replica leads the stream, and First and Last are then the bounds of the log.
	Elected     bool
	First, Last uint64
	// Dead are the leaders whose process it has lately found to have ended.
	Dead []string `cbor:",omitempty"`

	heard time.Time
	// died is set once a majority has found that the sender's process has ended.
	died bool
}

// members is one member's view of its cluster. The member whose replica leads the stream is the one to lead.
type members struct {
	*Cluster
	server *Server
	began  time.Time
	wake   chan struct{}
	calls  calls

	mu    sync.Mutex
	beats map[string]beat
	// dead is what this member's beats have as Dead.
	dead []string
	// deaths has for each member a signal that is raised when a majority finds it dead.
	deaths map[string]*signal
	// leader is another member or this one, or "" since leaderLost.
	leader     string
	leaderLost time.Time
	// leaderCtx ends when this member is no longer elected, and is nil while it is not.
	leaderCtx    context.Context
	cancelLeader context.CancelFunc
	// heartbeat is raised by each beat, and leaderChanged when requests that were passed to the leader may have been lost.
	heartbeat, leaderChanged signal
}

func (s *Server) joinMembers(cluster *Cluster) error {
	m := &members{Cluster: cluster, server: s, began: time.Now(), leaderLost: time.Now(), wake: make(chan struct{}, 1), beats: map[string]beat{}}
	m.deaths = deathSignals(cluster)
	s.members = m
	if _, err := s.rpc.Subscribe(beatSubject, m.onHeartbeat); err != nil {
		return err
	}
	s.background.Go(m.sendHeartbeats)
	s.background.Go(m.watchLeader)
	return m.serveCalls()
}

func (m *members) onHeartbeat(msg *nats.Msg) {
	var b beat
	if wire.Decoding.Unmarshal(msg.Data, &b) != nil || m.Members[b.Member] == "" {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// A gap means that the route was down, and so jobs and answers may have been lost with the beats.
	broken := b.Member == m.leader && b.Counter != m.beats[b.Member].Counter+1
	b.heard = time.Now()
	m.beats[b.Member] = b
	m.updateLeader(broken)
	m.heartbeat.raise()
}

// updateLeader settles who leads. A leader that has been cut off may still say that it does, but its successor is
// further on.
func (m *members) updateLeader(broken bool) {
	var leader beat
	for _, b := range m.fresh() {
		if b.Role == Leading && !b.died && b.Seq >= leader.Seq {
			leader = b
		}
	}
	if leader.Member == m.leader && !broken {
		return
	}
	m.leader = leader.Member
	if m.leader == "" {
		m.leaderLost = time.Now()
	} else {
		go m.server.resyncMinions()
	}
	m.leaderChanged.raise()
}

// fresh returns the last beats of the members that are not silent, in the order of their names.
func (m *members) fresh() (beats []beat) {
	for _, name := range m.Names() {
		if b := m.beats[name]; time.Since(b.heard) < memberTimeout {
			beats = append(beats, b)
		}
	}
	return beats
}

// sendHeartbeats follows the stream's elections and sends this member's beats.
func (m *members) sendHeartbeats() {
	ticker := time.NewTicker(beatTime / 10)
	defer ticker.Stop()
	own, sent, served := beat{Member: m.Self, Counter: rand.Uint64()}, time.Time{}, time.Now()
	for {
		select {
		case <-m.server.ctx.Done():
			return
		case <-m.wake:
		case <-ticker.C:
		}
		t := m.server.term.Load()
		elected, role := m.elect(m.server.nats.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, streamName)), t.role()
		m.mu.Lock()
		dead := m.dead
		m.mu.Unlock()
		if elected == own.Elected && role == own.Role && slices.Equal(dead, own.Dead) && time.Since(sent) < beatTime {
			continue
		}
		own.Counter, own.Elected, own.Role, own.Connections, sent = own.Counter+1, elected, role, m.server.Connections(), time.Now()
		if t != nil {
			own.Report = t.gate.Report()
		}
		own.First, own.Last, own.Dead = 0, 0, dead
		if elected {
			if replica, err := m.server.replica(); err == nil && filled(replica) {
				own.First, own.Last = max(replica.State.FirstSeq, 1), replica.State.LastSeq
			}
		}
		if message, err := wire.Encoding.Marshal(own); err == nil {
			_ = m.server.rpc.Publish(beatSubject, message) // it fails only when the server is closing
		}
		if role != Behind {
			served = sent
		}
		if m.cutOff() || sent.Sub(served) > leaderlessTimeout {
			m.server.dropMinions()
		}
	}
}

// beatNow has a change told without waiting for the next look.
func (m *members) beatNow() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// elect creates or cancels leaderCtx, and reports whether this member is elected.
func (m *members) elect(leadsStream bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	elected := leadsStream && len(m.fresh()) >= m.Majority()
	switch {
	case elected && m.leaderCtx == nil:
		m.leaderCtx, m.cancelLeader = context.WithCancel(m.server.ctx)
	case !elected && m.leaderCtx != nil && !m.server.options.Unfenced:
		m.cancelLeader()
		m.leaderCtx = nil
	}
	return m.leaderCtx != nil
}

// minority returns why this member's part of the cluster cannot elect a leader, or nil.
func (m *members) minority() error {
	fresh := m.fresh()
	if len(fresh) >= m.Majority() || time.Since(m.began) < memberTimeout {
		return nil
	}
	silent := slices.DeleteFunc(m.Names(), func(name string) bool {
		return name == m.Self || slices.ContainsFunc(fresh, func(b beat) bool { return b.Member == name })
	})
	return fmt.Errorf("the member %s is in a minority: it cannot reach %s, and a write needs %d of the %d members",
		m.Self, strings.Join(silent, " or "), m.Majority(), len(m.Members))
}

// cutOff reports whether minions would do better at another member.
func (m *members) cutOff() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.minority() != nil || m.leader == "" && time.Since(m.leaderLost) > leaderlessTimeout
}

// find returns the leader, or else why there is none and whether to give up waiting. The channel is closed at a change.
func (m *members) find() (leader string, changed <-chan struct{}, giveUp bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	changed = m.leaderChanged.next()
	if err := m.minority(); err != nil {
		return "", changed, true, err
	}
	if m.leader == "" {
		err = fmt.Errorf("the member %s knows of no leader; a new cluster, or one in which a member has lost its disk, may need all %d to elect one", m.Self, len(m.Members))
	}
	return m.leader, changed, false, err
}

// LeaderContext returns a context that ends when this master may no longer lead, or nil if it may not now. A lone master
// always may.
func (s *Server) LeaderContext() context.Context {
	if s.members == nil {
		return s.ctx
	}
	s.members.mu.Lock()
	defer s.members.mu.Unlock()
	return s.members.leaderCtx
}

// StepDown has another member elected, if this one is.
func (s *Server) StepDown() error {
	return s.nats.JetStreamStepdownStream(server.DEFAULT_GLOBAL_ACCOUNT, streamName)
}

// Reports returns how each member that can be reached stands, this one included. A lone master has none.
func (s *Server) Reports() map[string]Report {
	reports := map[string]Report{}
	if m := s.members; m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, b := range m.fresh() {
			b.Age = time.Since(b.heard)
			reports[b.Member] = b.Report
		}
	}
	return reports
}

// Status describes the cluster as this member sees it. A lone master is a cluster of one that has no name.
func (s *Server) Status() wire.ClusterStatus {
	m, t := s.members, s.term.Load()
	if m == nil {
		own := wire.MemberStatus{Reachable: true, Role: t.role().String(), Connections: s.Connections()}
		if t != nil {
			report := t.gate.Report()
			own.Seq, own.LowDisk = report.Seq, report.LowDisk
		}
		status := wire.ClusterStatus{Members: []wire.MemberStatus{own}}
		if s.options.Refusal != nil {
			status.Problem = s.options.Refusal.Error()
		} else if t.role() != Leading {
			status.Problem = "the master is starting or stopping"
		}
		return status
	}
	leader, _, _, err := m.find()
	status := wire.ClusterStatus{Member: m.Self, Leader: leader}
	if err != nil {
		status.Problem = err.Error()
	} else if t.role() == Behind {
		status.Problem = "the member " + m.Self + " is catching up"
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var furthest uint64
	for _, b := range m.beats {
		furthest = max(furthest, b.Seq)
	}
	for _, name := range m.Names() {
		b := m.beats[name]
		row := wire.MemberStatus{Name: name, Address: m.Members[name], Role: "unreachable", Seq: b.Seq, Lag: furthest - b.Seq}
		if time.Since(b.heard) < memberTimeout && !b.died {
			row.Reachable, row.Role, row.Connections, row.LowDisk = true, b.Role.String(), b.Connections, b.LowDisk
		}
		status.Members = append(status.Members, row)
	}
	return status
}

// signal wakes all who wait for a change. Its zero value is ready.
type signal struct {
	mu sync.Mutex
	c  chan struct{}
}

// next returns a channel that the next raise closes.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.c == nil {
		s.c = make(chan struct{})
	}
	return s.c
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.c != nil {
		close(s.c)
		s.c = nil
	}
}
