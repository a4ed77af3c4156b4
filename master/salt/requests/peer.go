package requests

import (
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// peerOrder reads the request of publish.publish or publish.runner.
func (r *request) peerOrder(number wire.Number) wire.PeerOrder {
	args, _ := value.Items(r.load.Get("arg"))
	seconds, _ := value.Number(r.load.Get("tmo"))
	return wire.PeerOrder{
		Number: number, Fun: r.load.Str("fun"), Args: value.NewList(args...),
		Target: value.Box{V: r.load.Get("tgt")}, TargetType: r.load.Str("tgt_type"), Returner: r.load.Str("ret"),
		Timeout: time.Duration(min(seconds, wire.DefaultTTL.Seconds()) * float64(time.Second)),
	}
}

// ordering returns the handler of a request that starts a job. All attempts of it make the same order, and so start one.
func ordering(start func(*Service, context.Context, *request, wire.PeerOrder) (any, error)) handler {
	return func(s *Service, ctx context.Context, r *request) (answer any, err error) {
		sent, err := r.resendable()
		if err != nil {
			return nil, err
		}
		sent.Polled = r.load.Str("cmd") == "minion_pub"
		err = s.services.Intake.Numbered(ctx, sent, func(number wire.Number) (err error) {
			answer, err = start(s, ctx, r, r.peerOrder(number))
			return err
		})
		return s.answerOr(r, answer, value.NewDict(), err)
	}
}

// publish starts a job, whose returns the minion then asks for.
func (s *Service) publish(ctx context.Context, r *request, order wire.PeerOrder) (any, error) {
	started, err := s.services.Peer.Publish(ctx, r.caller, order)
	if err != nil || started.JID == "" {
		return value.NewDict(), err
	}
	return value.NewDict("jid", started.JID, "minions", value.Strings(started.Minions)), nil
}

func (s *Service) publishedReturns(ctx context.Context, r *request) (any, error) {
	returns, err := s.services.Peer.Returns(ctx, r.caller, r.load.Str("jid"))
	if err == nil {
		err = s.services.Intake.Polled(r.attempt(), r.load.Str("jid"))
	}
	return s.answerOr(r, byMinion(returns, true), value.NewDict(), err)
}

func (s *Service) publishAndWait(ctx context.Context, r *request, order wire.PeerOrder) (any, error) {
	returns, err := s.services.Peer.Run(ctx, r.caller, order)
	return byMinion(returns, r.load.Str("form") == "full"), err
}

func (s *Service) callRunner(ctx context.Context, r *request, order wire.PeerOrder) (any, error) {
	order.Runner = true
	returns, err := s.services.Peer.Run(ctx, r.caller, order)
	if err != nil || len(returns) == 0 {
		return value.NewDict(), errors.Join(err, ctx.Err())
	}
	return returns[0].Value.V, nil
}

// byMinion returns each minion's result. In full, that is under "ret", beside how it ended.
func byMinion(returns []wire.Return, full bool) *value.Dict {
	results := value.NewDict()
	for _, ret := range returns {
		result := ret.Value.V
		if full {
			result = value.NewDict("ret", result, "retcode", int64(ret.Code), "success", ret.Code == 0)
		}
		results.Set(ret.Minion, result)
	}
	return results
}
