package bus

import (
	"context"

	"github.com/natronhq/natron/internal/wire"
)

// Relay carries a request to a master by some other way than the bus. The request and the reply are in CBOR.
type Relay func(ctx context.Context, method string, request []byte) (reply []byte, err error)

// Through returns a client whose requests all go through a relay.
func Through(relay Relay) *Client { return &Client{relay: relay} }

func callThrough[Request, Reply any](ctx context.Context, relay Relay, method wire.Method[Request, Reply], request Request) (reply Reply, err error) {
	message, err := wire.Encoding.Marshal(&request)
	if err != nil {
		return reply, err
	}
	answer, err := relay(ctx, string(method), message)
	if err != nil {
		return reply, err
	}
	err = wire.Decoding.Unmarshal(answer, &reply)
	return reply, err
}
