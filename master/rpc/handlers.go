package rpc

import (
	"context"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/intake"
)

// handler is what bus.Handle takes.
type handler[Request, Reply any] = func(context.Context, bus.Peer, Request) (Reply, error)

// withCaller makes a handler of a call that is told who asks.
func withCaller[Request, Reply any](call func(context.Context, wire.Caller, Request) (Reply, error)) handler[Request, Reply] {
	return func(ctx context.Context, peer bus.Peer, request Request) (Reply, error) {
		return call(ctx, peer.Caller(), request)
	}
}

// forAudience makes a handler of a call whose answer is the same for everyone in the method's audience.
func forAudience[Request, Reply any](call func(context.Context, Request) (Reply, error)) handler[Request, Reply] {
	return func(ctx context.Context, _ bus.Peer, request Request) (Reply, error) { return call(ctx, request) }
}

// withoutRequest is forAudience for a call that takes no request.
func withoutRequest[Reply any](call func(context.Context) (Reply, error)) handler[wire.Nothing, Reply] {
	return func(ctx context.Context, _ bus.Peer, _ wire.Nothing) (Reply, error) { return call(ctx) }
}

// constant makes a handler that always gives the same reply.
func constant[Reply any](reply Reply) handler[wire.Nothing, Reply] {
	return func(context.Context, bus.Peer, wire.Nothing) (Reply, error) { return reply, nil }
}

// deliveries makes the handler for webhooks, whose caller is not the peer: the HTTP API of some master passes them on.
func deliveries(service *intake.Service) handler[wire.Delivery, wire.Delivered] {
	return func(ctx context.Context, _ bus.Peer, d wire.Delivery) (wire.Delivered, error) {
		return service.Deliver(ctx, wire.WebhookCaller(d.Credential, d.Signed), d)
	}
}
