package salt

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/pack"
)

// request is an envelope on its way from a door to the leader, which may be another member.
type request struct {
	Body   []byte         `cbor:"1,keyasint"`
	Remote netip.AddrPort `cbor:"2,keyasint"`
	// PublishPort is that of the member which was asked.
	PublishPort int    `cbor:"3,keyasint"`
	Member      string `cbor:"4,keyasint,omitempty"`
	Abandoned   bool   `cbor:"5,keyasint,omitempty"`
	// envelope is Body decoded, unless the request comes from another member.
	envelope *value.Dict
}

// Origin is how an envelope has come.
type Origin struct {
	Remote netip.AddrPort
	// Member names the member which was asked, and is empty for a lone master. PublishPort is that member's.
	Member      string
	PublishPort int
	// Abandoned is set if the sender left before its request was answered, and this is the second try.
	Abandoned bool
}

const (
	requestMethod   wire.Method[request, []byte] = "salt.request"
	recognizeMethod wire.Method[request, bool]   = "salt.recognize"
)

// retryPause is the time between two tries to find a master that can answer.
const retryPause = 200 * time.Millisecond

// Services are what the doors of all members lead to, on the leader.
type Services struct {
	// Minions returns the body of the reply to an envelope that is not a client's. An error closes the connection. The
	// context ends when the minion leaves.
	Minions func(ctx context.Context, envelope *value.Dict, from Origin) ([]byte, error)
	// Recognizes reports whether a ciphertext begins as one that an accepted minion has made.
	Recognizes func(ctx context.Context, start []byte, remote netip.AddrPort) (bool, error)
}

// Register has a server answer the doors in the term that it begins next.
func Register(server *bus.Server, s Services) {
	bus.Handle(server, requestMethod, bus.Members, func(ctx context.Context, _ bus.Peer, r request) (reply []byte, err error) {
		if r.envelope == nil {
			if r.envelope, err = pack.DecodeMap(r.Body, maxLocalValues); err != nil {
				return nil, err
			}
		}
		reply, err = s.Minions(ctx, r.envelope, Origin{Remote: r.Remote, Member: r.Member, PublishPort: r.PublishPort, Abandoned: r.Abandoned})
		if err != nil && ctx.Err() != nil {
			return nil, wire.ErrRetry
		}
		return reply, err
	})
	bus.Handle(server, recognizeMethod, bus.Members, func(ctx context.Context, _ bus.Peer, r request) (bool, error) {
		return s.Recognizes(ctx, r.Body, r.Remote)
	})
}

// leader is Services as a door reaches them.
type leader interface {
	answer(ctx context.Context, r request) ([]byte, error)
	recognizes(ctx context.Context, start []byte, remote netip.AddrPort) (bool, error)
}

// overBus reaches the leader through the server that runs at the time, which is nil between two.
type overBus func() *bus.Server

func (b overBus) answer(ctx context.Context, r request) ([]byte, error) {
	return ask(ctx, b, requestMethod, r)
}

func (b overBus) recognizes(ctx context.Context, start []byte, remote netip.AddrPort) (bool, error) {
	return ask(ctx, b, recognizeMethod, request{Body: start, Remote: remote})
}

// ask makes a request until a leader has answered it, across terms and servers.
func ask[Request, Reply any](ctx context.Context, current overBus, method wire.Method[Request, Reply], r Request) (reply Reply, err error) {
	for {
		if server := current(); server != nil {
			if reply, err = bus.Request(ctx, server, method, r); !errors.Is(err, bus.ErrUnavailable) {
				break
			}
		}
		if err = clock.Sleep(ctx, retryPause); err != nil {
			break
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no master could answer its request in time")
	}
	return reply, err
}
