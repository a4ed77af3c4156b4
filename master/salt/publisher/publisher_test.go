package publisher

import (
	"context"
	"crypto"
	"crypto/rsa"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/connlimit"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/salttest"
	"github.com/natronhq/natron/master/salt/zmtp"
)

var (
	secret = []byte("secret")
	web    = wire.Minion{ID: "web", Key: "-----BEGIN web"}
	db     = wire.Minion{ID: "db", Key: "-----BEGIN db"}
)

const maxStrangers = 8

// discardLog is a store.Log that keeps nothing.
type discardLog struct{ store.Log }

func (discardLog) Append(_ context.Context, after uint64, _ []byte) (uint64, error) {
	return after + 1, nil
}

func (discardLog) Trim(context.Context, uint64) error { return nil }

// site is a publisher with the minions web and db. It notes what the job service is told.
type site struct {
	*Publisher
	t       *testing.T
	telling sync.Mutex
	told    []string
}

func (s *site) Appeared(minion wire.Minion) {
	s.telling.Lock()
	defer s.telling.Unlock()
	s.told = append(s.told, minion.ID+" appeared")
}

func (s *site) Running(minion wire.Minion, jids []string) {
	s.told = append(s.told, minion.ID+" runs "+strings.Join(jids, " "))
}

func (s *site) Unsendable(_ wire.Minion, jid string, _ error) {
	s.told = append(s.told, jid+" unsendable")
}

func withSite(t *testing.T, f func(*testing.T, *site)) {
	t.Helper()
	identity := &record.SaltIdentity{Secret: secret, PrivateKey: crypt.PrivateText(salttest.Key(0))}
	synctest.Test(t, func(t *testing.T) {
		st, err := store.Open(t.TempDir())
		must(t, err)
		st.Attach(discardLog{})
		stopped := make(chan error)
		go func() { stopped <- st.Lead(t.Context(), store.Leader{}) }()
		t.Cleanup(func() { must(t, errors.Join(<-stopped, st.Close())) })
		must(t, st.Do(func(tx *store.Tx) error {
			tx.Append(record.Cause{}, identity)
			for _, minion := range []wire.Minion{web, db} {
				tx.Append(record.Cause{}, &record.Key{ID: minion.ID, Public: minion.Key, State: record.Accepted})
			}
			return nil
		}))
		s := &site{t: t}
		s.Publisher, err = New(Options{Algorithm: "PKCS1v15-SHA224"}, connlimit.New(maxStrangers, maxStrangers), st, s, tasks.NewGroup(t.Context()), slog.New(slog.DiscardHandler))
		must(t, err)
		f(t, s)
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// client is a SUB socket that claims to be a minion. It has no buffer, so it stalls whenever it is not read.
type client struct {
	*zmtp.Conn
	t      *testing.T
	minion wire.Minion
	// topic and envelope are those of the last message.
	topic    string
	envelope *value.Dict
}

// buffered is a pipe whose writes do not wait, since both ends greet before they read.
type buffered struct {
	net.Conn
	out chan []byte
}

func (d buffered) Write(b []byte) (int, error) {
	d.out <- b
	return len(b), nil
}

// subscribe signs a minion in first, as a real one does when it starts.
func (s *site) subscribe(minion wire.Minion, topic string) *client {
	s.signIn(minion, home)
	return s.connect(minion, topic)
}

func (s *site) signIn(minion wire.Minion, from netip.Addr) {
	s.SignedIn(wire.MinionCaller(minion.ID, minion.Key), from)
}

// home is the address of every connection.
var home = netip.MustParseAddr("192.0.2.1")

type fromHome struct{ net.Conn }

func (fromHome) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(netip.AddrPortFrom(home, 1)) }

func (s *site) connect(minion wire.Minion, topic string) *client {
	ours, theirs := net.Pipe()
	go s.serve(s.admit(fromHome{theirs}))
	socket := buffered{ours, make(chan []byte, 2)}
	go func() {
		for b := range socket.out {
			_, _ = ours.Write(b) // the publisher may have closed it
		}
	}()
	defer close(socket.out)
	conn, err := zmtp.Greet(socket, zmtp.Sub, minion.ID)
	must(s.t, err)
	must(s.t, conn.WriteMessage([]byte("\x01"+topic)))
	return &client{Conn: conn, t: s.t, minion: minion}
}

func (c *client) next() *value.Dict {
	c.t.Helper()
	load := c.nextIfReadable()
	if load == nil {
		c.t.Fatalf("%s cannot decrypt what it was sent", c.minion.ID)
	}
	return load
}

// nextIfReadable returns nil for a message under another key.
func (c *client) nextIfReadable() *value.Dict {
	c.t.Helper()
	frames, err := c.ReadMessage(1 << 20)
	must(c.t, err)
	if len(frames) == 2 {
		c.topic = string(frames[0])
	}
	c.envelope, err = pack.DecodeMap(frames[len(frames)-1], 100)
	must(c.t, err)
	plain, err := crypt.Derive(secret, c.minion.ID, c.minion.Key).AES.Open([]byte(c.envelope.Str("load")))
	if err != nil {
		return nil
	}
	load, err := pack.DecodeMap(plain, 100)
	must(c.t, err)
	return load
}

func (c *client) wantFun(want string) {
	c.t.Helper()
	if got := c.next().Str("fun"); got != want {
		c.t.Fatalf("%s was sent %s, want %s", c.minion.ID, got, want)
	}
}

func (s *site) answer(minion wire.Minion, probe *value.Dict, running ...any) {
	s.t.Helper()
	if !s.Answered(wire.MinionCaller(minion.ID, minion.Key), probe.Str("jid"), value.NewDict("return", value.NewList(running...))) {
		s.t.Fatalf("the return of %s was not taken for a probe's", probe.Str("fun"))
	}
}

func (s *site) join(minion wire.Minion, topic string) *client {
	c := s.subscribe(minion, topic)
	s.answer(minion, c.next())
	return c
}

// push sends a job for each function. An empty name asks about a job.
func (s *site) push(minion wire.Minion, functions ...string) {
	s.t.Helper()
	for _, fun := range functions {
		must(s.t, s.Push(minion, &wire.Backlog{Jobs: []wire.Job{{JID: "1", Call: wire.Call{Fun: fun}}}}))
	}
}

func TestOnlyTheMinionsAnswerProvesAConnection(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		first := s.subscribe(web, "")
		probe := first.next()
		s.answer(db, probe)
		if s.Connected(web) || s.Connected(db) {
			t.Fatal("another minion's answer proved the connection")
		}
		s.answer(web, probe, value.NewDict("jid", "7"))
		if got, want := strings.Join(s.told, ", "), "web runs 7, web appeared"; got != want {
			t.Errorf("the job service was told %q, want %q", got, want)
		}

		second := s.subscribe(web, "")
		probe = second.next()
		s.push(web, "test.first")
		first.wantFun("test.first")
		s.answer(web, probe)
		s.push(web, "test.second")
		second.wantFun("test.second")

		must(t, s.Disconnect(wire.MinionCaller(web.ID, web.Key)))
		if _, err := first.ReadMessage(1 << 20); !errors.Is(err, io.EOF) || s.Connected(web) || len(s.probes) > 0 {
			t.Errorf("after Disconnect: read %v, connected %v, probes %v", err, s.Connected(web), s.probes)
		}
		if s.Answered(wire.MinionCaller(web.ID, web.Key), wire.JID(time.Now()), nil) {
			t.Error("a job's return was taken for a probe's")
		}
	})
}

func TestJobAsAMinionReadsIt(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		c := s.subscribe(web, "broadcast")
		probe := c.next()
		s.answer(web, probe)
		must(t, s.Push(web, &wire.Backlog{Jobs: []wire.Job{{
			JID: "1", Call: wire.Call{Fun: "test.arg", Args: value.NewList("a"), Kwargs: value.NewDict("b", 2)}, User: "root",
			Target: value.Box{V: "os:Debian"}, TargetType: "grain", Options: value.NewDict("ret", "syslog", "fun", "cmd.run"),
		}}}))
		load := c.next()
		if load.Get("serial").(int64) <= probe.Get("serial").(int64) {
			t.Errorf("the serial went from %v to %v", probe.Get("serial"), load.Get("serial"))
		}
		load.Set("serial", nil)
		const want = "{'fun': 'test.arg', 'arg': ['a', {'b': 2, '__kwarg__': True}], 'jid': '1', 'ret': 'syslog', 'serial': None, " +
			"'tgt': ['web'], 'tgt_type': 'list', 'user': 'root'}"
		if got := value.Repr(load); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if c.topic != "broadcast" || c.envelope.Get("sig") != nil {
			t.Errorf("it came under the topic %q with the signature %v", c.topic, c.envelope.Get("sig"))
		}
	})
}

func TestJobsAreSignedForAMinionThatIgnoresOthers(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		c := s.subscribe(web, "")
		unsigned := c.next()
		s.answer(web, c.next())
		s.push(web, "test.ping")
		c.wantFun("test.ping")
		digest := crypto.SHA224.New()
		digest.Write([]byte(c.envelope.Str("load")))
		must(t, rsa.VerifyPKCS1v15(&salttest.Key(0).PublicKey, crypto.SHA224, digest.Sum(nil), []byte(c.envelope.Str("sig"))))

		s.answer(web, unsigned)
		s.push(web, "test.ping")
		if c.next(); c.envelope.Get("sig") != nil {
			t.Error("a job was signed for a minion that was only slow")
		}
	})
}

func TestOneProbeAsksAboutAllJobs(t *testing.T) {
	withSite(t, func(_ *testing.T, s *site) {
		c := s.join(web, "")
		s.push(web, "", "", "", "test.ping", "")
		c.wantFun("saltutil.running")
		c.wantFun("test.ping")
		c.wantFun("saltutil.running")
	})
}

func TestStalledMinionIsDroppedAndDelaysNobody(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		s.join(web, "")
		other, began := s.join(db, ""), time.Now()
		s.push(web, "test.ping", "test.ping")
		s.push(db, "test.ping")
		other.wantFun("test.ping")
		if waited := time.Since(began); waited > 0 {
			t.Errorf("the other minion waited for %s", waited)
		}
		time.Sleep(2 * writeTime)
		if s.Connected(web) || !s.Connected(db) {
			t.Errorf("connected: the stalled minion %v, the other %v", s.Connected(web), s.Connected(db))
		}
	})
}

func TestConnectionThatProvesNothingIsClosed(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		for _, minion := range []wire.Minion{web, {ID: "stranger"}} {
			c, began := s.subscribe(minion, ""), time.Now()
			var err error
			for err == nil {
				_, err = c.ReadMessage(1 << 20)
			}
			if took := time.Since(began); !errors.Is(err, io.EOF) || took > proofTime+lastPause {
				t.Errorf("%s: read %v after %s", minion.ID, err, took)
			}
		}
		synctest.Wait()
		if len(s.unproved) > 0 || s.limiter.Counts().Open > 0 || len(s.probes) > 0 {
			t.Errorf("%d connections and %d probes are left", len(s.unproved), len(s.probes))
		}
	})
}

func TestOldestStrangerMakesRoom(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		minion := s.join(web, "")
		var strangers []*client
		for range maxStrangers + 1 {
			strangers = append(strangers, s.subscribe(wire.Minion{ID: "stranger"}, ""))
			synctest.Wait()
		}
		if _, err := strangers[0].ReadMessage(1 << 20); !errors.Is(err, io.EOF) {
			t.Errorf("the oldest stranger read %v", err)
		}
		want := connlimit.Counts{Open: maxStrangers, Unverified: maxStrangers, Refused: 1}
		if got := s.limiter.Counts(); got != want || len(s.unproved) != maxStrangers {
			t.Errorf("got %+v and %d unproved, want %+v", got, len(s.unproved), want)
		}
		s.push(web, "test.ping")
		minion.wantFun("test.ping")
	})
}
