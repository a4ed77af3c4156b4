package bus

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/natronhq/natron/internal/wire"
)

const whoami wire.Method[string, string] = "whoami"

// twoMinions is a server with the accepted minions "intruder" and "victim".
type twoMinions struct {
	*Server
	keys map[string]Key
	log  *Log
	// asked holds who made each request, and what it said.
	asked sync.Map
}

func (w *twoMinions) Admit(_ context.Context, p Peer) (bool, error) { return w.Accepted(p), nil }
func (w *twoMinions) Report() Report                                { return Report{} }
func (w *twoMinions) Latest() uint64                                { return 0 }
func (w *twoMinions) Reach(context.Context, uint64) error           { return nil }
func (w *twoMinions) Accepted(p Peer) bool                          { return w.keys[p.Minion].public == p.Key }
func (w *twoMinions) peer(id string) Peer                           { return Peer{Minion: id, Key: w.keys[id].public} }

func fatalIf(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTwoMinions(t *testing.T) *twoMinions {
	s, err := Listen(ServerOptions{Dir: t.TempDir(), Host: "127.0.0.1", Port: server.RANDOM_PORT, Log: slog.New(slog.DiscardHandler)})
	fatalIf(t, err)
	t.Cleanup(s.Close)
	w := &twoMinions{Server: s, keys: map[string]Key{"intruder": NewKey(), "victim": NewKey()}}
	w.log, err = s.OpenLog(t.Context())
	fatalIf(t, err)
	Handle(s, whoami, Minions, func(_ context.Context, p Peer, text string) (string, error) {
		w.asked.Store(text, p.Minion)
		return p.Minion, nil
	})
	Handle(s, wire.Method[string, string]("secret"), Commands, func(context.Context, Peer, string) (string, error) { return "secret", nil })
	s.Serve(t.Context(), w, Leading)
	return w
}

func (w *twoMinions) dial(id string, key Key) (*Client, error) {
	return Dial(ClientOptions{Addresses: []string{w.nats.Addr().String()}, Minion: id, Key: key, Trust: Pin(w.Fingerprint())})
}

// raw signs in with a stock client, which can try what Client never would.
func (w *twoMinions) raw(t *testing.T, id string) *nats.Conn {
	conn, err := nats.Connect("tls://"+w.nats.Addr().String(), nats.Name(id), nats.Nkey(w.keys[id].public, w.keys[id].pair.Sign),
		nats.Secure(pinned(Pin(w.Fingerprint()))), nats.TLSHandshakeFirst(), nats.Timeout(signInTime),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	fatalIf(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// refused reports whether the server turned down what a new connection of the intruder did.
func (w *twoMinions) refused(t *testing.T, try func(*nats.Conn) error) bool {
	conn := w.raw(t, "intruder")
	fatalIf(t, try(conn))
	fatalIf(t, conn.Flush())
	return errors.Is(conn.LastError(), nats.ErrPermissionViolation)
}

func onePart(id byte, text string) []byte {
	body, _ := wire.Encoding.Marshal(text)
	return append(append([]byte{7: id, 11: 1}, whoami+" "...), body...)
}

func TestAMinionCannotReachJetStreamOrAnotherMinion(t *testing.T) {
	w := newTwoMinions(t)
	victim := w.peer("victim").token()
	for name, msg := range map[string]*nats.Msg{
		"publish to the stream, with the acknowledgement sent to the victim": {Subject: logSubject, Reply: jobsPrefix + victim},
		"create a consumer that delivers to the victim": {
			Subject: "$JS.API.CONSUMER.CREATE." + streamName,
			Data:    []byte(`{"stream_name": "LOG", "config": {"deliver_subject": "` + jobsPrefix + victim + `"}}`),
		},
		"take a message id in the stream": {Subject: logSubject, Header: nats.Header{nats.MsgIdHdr: {"victim-1"}}},
		"read the stream":                 {Subject: "$JS.API.DIRECT.GET." + streamName},
		"ask the system account":          {Subject: "$SYS.REQ.SERVER.PING"},
		"push a job":                      {Subject: jobsPrefix + victim},
		"answer the victim's request":     {Subject: downPrefix + victim + ".x"},
		"make a request as the victim":    {Subject: upPrefix + victim + ".x"},
	} {
		if !w.refused(t, func(c *nats.Conn) error { return c.PublishMsg(msg) }) {
			t.Errorf("a minion could %s", name)
		}
	}
	for _, subject := range []string{jobsPrefix + victim, jobsPrefix + "*", downPrefix + ">", upPrefix + ">", logSubject, "_INBOX.>", ">"} {
		if !w.refused(t, func(c *nats.Conn) error { _, err := c.SubscribeSync(subject); return err }) {
			t.Errorf("a minion could subscribe to %s", subject)
		}
	}
	if w.refused(t, func(c *nats.Conn) error { return c.Publish(upPrefix+w.peer("intruder").token()+".x", nil) }) {
		t.Error("a minion could not use its own subject, so the refusals above show nothing")
	}
	if _, last, err := w.log.Bounds(t.Context()); err != nil || last != 0 {
		t.Errorf("the log ends at %d (%v), want it empty", last, err)
	}
}

func TestReplySubjectsAndMessageIDsAreNotHonoured(t *testing.T) {
	w := newTwoMinions(t)
	intruder, victim := w.raw(t, "intruder"), w.raw(t, "victim")
	jobs, err := victim.SubscribeSync(jobsPrefix + w.peer("victim").token())
	fatalIf(t, err)
	// ask makes a request under a message id and a request id that both minions use, and waits for the reply.
	ask := func(conn *nats.Conn, id, text string) {
		replies, err := conn.SubscribeSync(downPrefix + w.peer(id).token() + ".x")
		fatalIf(t, err)
		fatalIf(t, conn.PublishMsg(&nats.Msg{Subject: upPrefix + w.peer(id).token() + ".x", Data: onePart(1, text), Header: nats.Header{nats.MsgIdHdr: {"1"}}}))
		_, err = replies.NextMsgWithContext(t.Context())
		fatalIf(t, err)
	}
	fatalIf(t, victim.Flush())
	fatalIf(t, intruder.PublishRequest(upPrefix+w.peer("intruder").token()+".x", jobs.Subject, onePart(2, "redirected")))
	ask(intruder, "intruder", "first")
	ask(victim, "victim", "second")
	if _, answered := w.asked.Load("redirected"); answered {
		t.Error("a request with another minion's subject to reply to was answered")
	}
	if who, _ := w.asked.Load("second"); who != "victim" {
		t.Errorf("the victim's request came from %v", who)
	}
	if delivered, _, _ := jobs.Pending(); delivered != 0 {
		t.Error("something reached the victim's jobs")
	}
}

func TestIdentityComesFromTheKey(t *testing.T) {
	w := newTwoMinions(t)
	for _, id := range []string{"victim", "", "stranger", "*"} {
		if _, err := w.dial(id, w.keys["intruder"]); !errors.Is(err, ErrRefused) {
			t.Errorf("signing in as %q with another's key gave %v", id, err)
		}
	}
	if _, err := w.dial("victim", Key{pair: w.keys["intruder"].pair, public: w.keys["victim"].public}); !errors.Is(err, ErrRefused) {
		t.Errorf("signing in with a public key alone gave %v", err)
	}
	c, err := w.dial("intruder", w.keys["intruder"])
	fatalIf(t, err)
	defer c.Close()
	if who, err := Call(t.Context(), c, whoami, "victim"); who != "intruder" || err != nil {
		t.Errorf("the master took the caller for %q (%v)", who, err)
	}
	if got, err := Call(t.Context(), c, wire.Method[string, string]("secret"), ""); err == nil {
		t.Errorf("a minion made a command's request, and got %q", got)
	}
}

func TestAnotherMasterIsNotTrusted(t *testing.T) {
	w := newTwoMinions(t)
	_, err := Dial(ClientOptions{
		Addresses: []string{w.nats.Addr().String()}, Minion: "victim", Key: w.keys["victim"], Trust: Pin(Fingerprint(NewKey().public)),
	})
	if err == nil {
		t.Fatal("a master with another fingerprint was trusted")
	}
}
