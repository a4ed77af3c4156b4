package bus

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/natronhq/natron/internal/wire"
)

const admitMethod wire.Method[Peer, bool] = "admit"

// admitHold is how long a member keeps a new minion waiting for a leader, before it lets it try another member.
const admitHold = time.Second

type authenticator struct{ *Server }

// Check replaces all of the server's own checks, that of the signature too.
func (a authenticator) Check(client server.ClientAuthentication) bool {
	// The caller's goroutine lasts as long as the connection, and would keep the large stack that this needs.
	admitted := make(chan bool)
	go func() { admitted <- a.check(client) }()
	return <-admitted
}

func (a authenticator) check(client server.ClientAuthentication) bool {
	opts := client.GetOpts()
	peer := Peer{Minion: opts.Name, Key: opts.Nkey}
	public, err := nkeys.FromPublicKey(peer.Key)
	signature, _ := base64.RawURLEncoding.DecodeString(opts.Sig)
	if err != nil || client.Kind() != server.CLIENT || public.Verify(client.GetNonce(), signature) != nil {
		return false
	}
	if peer.Key == a.own.public {
		client.RegisterUser(&server.User{Username: "master"})
		return true
	}
	admitted, judged := a.judge(client, peer)
	if admitted {
		a.reportSignIn(client.RemoteAddress())
	}
	if !judged {
		// A connection that just ends is tried again soon, and a refusal would say that the key is not accepted.
		_ = a.nats.DisconnectClientByID(client.GetID())
	}
	return admitted
}

// judge signs in a peer that has proved its key. It is not judged if this master cannot tell now.
func (a authenticator) judge(client server.ClientAuthentication, peer Peer) (admitted, judged bool) {
	if !a.awaitTerm() {
		return false, false
	}
	switch {
	case peer.Minion == "" && peer.Key == a.command:
	case a.Role() == Behind:
		return false, false
	case a.admitListener(client, peer.Key):
		return true, true
	case wire.CheckID(peer.Minion) != nil:
		return false, true
	default:
		// It is noted first, so that a key which is deleted meanwhile ends the connection.
		a.minionConns.add(peer, client.GetID(), func(id uint64) bool { return a.nats.GetClient(id) == nil })
		if admitted, judged = a.askLeader(peer); !admitted {
			a.minionConns.remove(peer, client.GetID())
			return false, judged
		}
	}
	client.RegisterUser(&server.User{Username: peer.token(), Permissions: peer.permissions()})
	return true, true
}

// askLeader is judge for a minion.
func (a authenticator) askLeader(minion Peer) (admitted, judged bool) {
	defer a.signInLimiter.admissions.take(nil)()
	request, _ := encodeRequest(admitMethod, minion) // two strings always encode
	answer := a.answer(context.Background(), Peer{}, request, admitHold)
	if answer == nil {
		return false, false
	}
	admitted, err := decodeReply[bool](answer)
	return admitted, err == nil
}

// awaitTerm holds clients off until the server has something to tell them.
func (s *Server) awaitTerm() bool {
	for {
		advanced := s.advanced.next()
		if s.term.Load() != nil || s.refusing.Load() {
			return true
		}
		select {
		case <-advanced:
		case <-s.ctx.Done():
			return false
		}
	}
}
