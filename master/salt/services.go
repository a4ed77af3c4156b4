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

// request is an envelope on its way from a door to the services, which may be those of another member.
type request struct {
	Body   []byte `cbor:"1,keyasint"`
	Remote string `cbor:"2,keyasint"`
	// PublishPort is that of the member which was asked.
	PublishPort int `cbor:"3,keyasint"`
}

type method = wire.Method[request, []byte]

const (
	minionMethod method = "salt.minion"
	clientMethod method = "salt.client"
)

// retryPause is the time between two tries to find a master that can answer.
const retryPause = 200 * time.Millisecond

// Services are what the door leads to in one term. Each returns the body of its reply, and an error closes the connection.
type Services struct {
	// Minions answers every envelope that is not a client's, on the leader.
	Minions func(ctx context.Context, envelope *value.Dict, remote netip.Addr, publishPort int) ([]byte, error)
	// Clients answers a clear command from the master's own machine, on the member that was asked.
	Clients func(ctx context.Context, load *value.Dict) ([]byte, error)
}

// Register has a server answer the doors of all members in the term that it begins next.
func Register(server *bus.Server, s Services) {
	bus.Handle(server, minionMethod, bus.Members, func(ctx context.Context, _ bus.Peer, r request) ([]byte, error) {
		envelope, err := pack.DecodeMap(r.Body, maxEnvelopeValues)
		if err != nil {
			return nil, err
		}
		remote, err := netip.ParseAddr(r.Remote)
		if err != nil {
			return nil, err
		}
		reply, err := s.Minions(ctx, envelope, remote, r.PublishPort)
		if err != nil && ctx.Err() != nil {
			return nil, wire.ErrRetry
		}
		return reply, err
	})
	bus.Handle(server, clientMethod, bus.Members|bus.Always, func(ctx context.Context, _ bus.Peer, r request) ([]byte, error) {
		envelope, err := pack.DecodeMap(r.Body, maxEnvelopeValues)
		if err != nil {
			return nil, err
		}
		reply, err := s.Clients(ctx, clientLoad(envelope))
		if wire.CutShort(err) {
			// A client's command has no id by which a repeat could be told, so it is not made again.
			return nil, errors.New("a client's command was cut short, and may or may not have taken effect")
		}
		return reply, err
	})
}

// askBus makes a request until a master has answered it, across terms, leaders and servers.
func (d *Door) askBus(ctx context.Context, to method, r request) ([]byte, error) {
	for {
		if server := d.config.Bus(); server != nil {
			reply, err := bus.Request(ctx, server, to, r)
			if !errors.Is(err, bus.ErrUnavailable) {
				return reply, err
			}
		}
		if clock.Sleep(ctx, retryPause) != nil {
			return nil, errors.New("no master could answer its request in time")
		}
	}
}
