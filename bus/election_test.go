package bus

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/wire"
	"github.com/nats-io/nats-server/v2/server"
)

// watched is a cluster as the member a sees it. At first b leads the log.
type watched struct {
	*deathWatch
	routes  map[string]string
	log     raftGroup
	refused bool
	now     time.Time
}

func newWatched() *watched {
	w := &watched{routes: map[string]string{"b": "b1", "c": "c1"}, log: raftGroup{leader: "b", term: 7}, now: time.Now()}
	w.deathWatch = &deathWatch{
		routes:  func() map[string]string { return w.routes },
		groups:  func() map[string]raftGroup { return map[string]raftGroup{"log": w.log, "meta": {term: 3}} },
		refuses: func(string) bool { return w.refused },
		seen:    map[string]sighting{}, deaths: map[string]*death{},
	}
	w.after(0)
	return w
}

func (w *watched) after(wait time.Duration) []string {
	w.now = w.now.Add(wait)
	return w.look(w.now)
}

func TestOnlyALeaderWhoseProcessHasEndedIsDead(t *testing.T) {
	type look struct {
		b, c    string
		refused bool
	}
	for name, c := range map[string]struct {
		looks []look
		dead  []string
	}{
		"a slow leader":                      {[]look{{"b1", "c1", false}}, nil},
		"a route that flaps":                 {[]look{{"", "c1", false}, {"b1", "c1", false}}, nil},
		"a follower that restarts":           {[]look{{"b1", "", true}, {"b1", "c2", false}}, nil},
		"a leader that is killed":            {[]look{{"", "c1", true}}, []string{"b"}},
		"one whose port outlasts its route":  {[]look{{"", "c1", false}, {"", "c1", true}}, []string{"b"}},
		"one that is started again at once":  {[]look{{"", "c1", false}, {"b2", "c1", false}}, []string{"b"}},
		"one that is back between two looks": {[]look{{"b2", "c1", false}}, []string{"b"}},
	} {
		w := newWatched()
		var dead []string
		for _, l := range c.looks {
			w.routes, w.refused = map[string]string{}, l.refused
			for member, id := range map[string]string{"b": l.b, "c": l.c} {
				if id != "" {
					w.routes[member] = id
				}
			}
			dead = w.after(watchTime)
		}
		if !slices.Equal(dead, c.dead) {
			t.Errorf("%s: %q are dead, want %q", name, dead, c.dead)
		}
		if dead := w.after(2 * memberTimeout); len(dead) > 0 {
			t.Errorf("%s: %q are still reported", name, dead)
		}
	}
}

func TestCampaignsGoOnUntilThereIsALeader(t *testing.T) {
	w := newWatched()
	w.routes, w.refused = map[string]string{"c": "c1"}, true
	for _, c := range []struct {
		name string
		wait time.Duration
		log  raftGroup
		due  []string
	}{
		{"at the death", watchTime, raftGroup{leader: "b", term: 7}, []string{"log"}},
		{"while that campaign may be to come", watchTime, raftGroup{leader: "b", term: 7}, nil},
		{"after a split vote", campaignTime, raftGroup{leaderless: true, term: 8}, []string{"log"}},
		{"once the same member has been elected again", campaignTime, raftGroup{leader: "b", term: 9}, nil},
	} {
		w.log = c.log
		w.after(c.wait)
		if due := w.due("b", w.now); !slices.Equal(due, c.due) {
			t.Errorf("%s: %q are due, want %q", c.name, due, c.due)
		}
	}
}

func TestADeathTakesAMajorityOfWitnesses(t *testing.T) {
	before := time.Now().Add(-time.Millisecond)
	m := &members{
		Cluster: &Cluster{Self: "a", Members: map[string]string{"a": "", "b": "", "c": ""}}, leader: "b",
		server: &Server{options: ServerOptions{Log: slog.New(slog.DiscardHandler)}},
		beats: map[string]beat{
			"a": {Member: "a", Dead: []string{"b"}, heard: before},
			"b": {Member: "b", Role: Leading, Elected: true, heard: before},
			"c": {Member: "c", heard: before},
		},
	}
	m.deaths = deathSignals(m.Cluster)
	found := &death{found: time.Now()}
	if m.confirmDead("b", found) || m.leader != "b" {
		t.Fatal("one member's word was enough")
	}
	m.beats["c"] = beat{Member: "c", Dead: []string{"b"}, heard: before}
	if !m.confirmDead("b", found) || m.leader != "" {
		t.Fatalf("two members' word was not enough, and the leader is %q", m.leader)
	}
}

func TestACallEndsWithTheMembersDeath(t *testing.T) {
	s, _ := loneMember(t)
	m, neverSilent := s.members, time.Now().Add(time.Hour)
	m.mu.Lock()
	m.beats["b"] = beat{Member: "b", Dead: []string{"b"}, Elected: true, heard: neverSilent}
	m.beats["c"] = beat{Member: "c", Dead: []string{"b"}, heard: neverSilent}
	m.mu.Unlock()
	calls, err := s.rpc.SubscribeSync(callPrefix + "b.a")
	fatalIf(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go func() {
		if _, err := calls.NextMsgWithContext(ctx); err == nil {
			m.confirmDead("b", &death{found: neverSilent.Add(time.Second)})
		}
	}()
	for _, when := range []string{"before", "after"} {
		if _, err := Ask(ctx, s, "b", latestMethod, wire.Nothing{}); err == nil || ctx.Err() != nil {
			t.Errorf("a call that began %s the death gave %v, and the wait %v", when, err, ctx.Err())
		}
	}
}

func TestAPortRefusesOnlyOnceNothingListens(t *testing.T) {
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	fatalIf(t, err)
	address := frozen.Addr().String()
	if refuses(t.Context(), address) {
		t.Error("a listener that accepts nothing counts as gone")
	}
	fatalIf(t, frozen.Close())
	port, err := freeport.Reserve()
	fatalIf(t, err)
	if !refuses(t.Context(), fmt.Sprint("127.0.0.1:", port)) {
		t.Error("a closed port does not refuse")
	}
}

// The compiler does not check go:linkname, so this is what notices a release of the server that changes that method.
func TestTheServersRaftNodeIsFound(t *testing.T) {
	s, _ := loneMember(t)
	groups := s.raftGroups()
	if len(groups) != 1 {
		t.Fatalf("the groups are %v, want that of the metadata", groups)
	}
	for name, group := range groups {
		if node := lookupRaftNode(s.nats, name); node == nil || node.Group() != name || node.State() == server.Leader || !group.leaderless {
			t.Errorf("the group %s is %+v, and its node %v", name, group, node)
		}
	}
	if node := lookupRaftNode(s.nats, "none"); node != nil {
		t.Errorf("a group that does not exist has the node %v", node)
	}
}
