package bus

import (
	"encoding/base64"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/natronhq/natron/internal/wire"
)

// Peer is who is at the other end of a connection. The subjects that it may use name it, so a message's subject proves
// its sender. The zero Peer is another member.
type Peer struct {
	// Minion is the minion's id, or empty for a command on the master.
	Minion string
	Key    string
}

// A peer publishes requests on upPrefix+token+"."+connection, and reads replies on the same with downPrefix. A minion
// also reads jobsPrefix+token. NATS reply subjects are never used, because they escape permissions.
const (
	upPrefix   = "natron.up."
	downPrefix = "natron.down."
	jobsPrefix = "natron.jobs."
)

// Caller returns who the peer is to the master's services. Another member is no caller.
func (p Peer) Caller() wire.Caller {
	if p.audience() == Commands {
		return wire.Operator()
	}
	return wire.MinionCaller(p.Minion, p.Key)
}

// token includes the key, so that a new minion under an old id inherits nothing.
func (p Peer) token() string {
	return base64.RawURLEncoding.EncodeToString([]byte(p.Minion)) + "~" + p.Key
}

func (p Peer) permissions() *server.Permissions {
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{upPrefix + p.token() + ".*"}},
		Subscribe: &server.SubjectPermission{Allow: []string{downPrefix + p.token() + ".*", jobsPrefix + p.token()}},
	}
}

func (p Peer) audience() Audience {
	switch {
	case p.Minion != "":
		return Minions
	case p.Key != "":
		return Commands
	}
	return Members
}

func peerOf(token string) Peer {
	encoded, key, _ := strings.Cut(token, "~")
	id, _ := base64.RawURLEncoding.DecodeString(encoded) // permissions admit only what token wrote
	return Peer{Minion: string(id), Key: key}
}

func senderOf(subject string) (peer Peer, replyTo string) {
	rest := strings.TrimPrefix(subject, upPrefix)
	token, _, _ := strings.Cut(rest, ".")
	return peerOf(token), downPrefix + rest
}
