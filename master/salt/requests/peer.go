package requests

import (
	"context"
	"errors"
	"hash/fnv"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// peerOrder reads the request of publish.publish or publish.runner. Its nonce numbers it, so that it starts one job even if
// a member passes it to a second leader.
func (r *request) peerOrder() wire.PeerOrder {
	nonce := fnv.New64a()
	nonce.Write([]byte(r.nonce))
	args, _ := value.Items(r.load.Get("arg"))
	seconds, _ := value.Number(r.load.Get("tmo"))
	return wire.PeerOrder{
		Number: wire.Number{Epoch: nonce.Sum64(), Counter: 1}, Fun: r.load.Str("fun"), Args: value.NewList(args...),
		Target: value.Box{V: r.load.Get("tgt")}, TargetType: r.load.Str("tgt_type"), Returner: r.load.Str("ret"),
		Timeout: time.Duration(min(seconds, wire.DefaultTTL.Seconds()) * float64(time.Second)),
	}
}

// publish starts a job, whose returns the minion then asks for.
func (s *Service) publish(ctx context.Context, r *request) (any, error) {
	started, err := s.services.Peer.Publish(ctx, r.caller, r.peerOrder())
	if err != nil || started.JID == "" {
		return s.answerOr(r, value.NewDict(), value.NewDict(), err)
	}
	return value.NewDict("jid", started.JID, "minions", value.Strings(started.Minions)), nil
}

func (s *Service) publishedReturns(ctx context.Context, r *request) (any, error) {
	returns, err := s.services.Peer.Returns(ctx, r.caller, r.load.Str("jid"))
	return s.answerOr(r, byMinion(returns, true), value.NewDict(), err)
}

func (s *Service) publishAndWait(ctx context.Context, r *request) (any, error) {
	returns, err := s.services.Peer.Run(ctx, r.caller, r.peerOrder())
	return s.answerOr(r, byMinion(returns, r.load.Str("form") == "full"), value.NewDict(), err)
}

func (s *Service) callRunner(ctx context.Context, r *request) (any, error) {
	order := r.peerOrder()
	order.Runner = true
	returns, err := s.services.Peer.Run(ctx, r.caller, order)
	if err != nil || len(returns) == 0 {
		return s.answerOr(r, value.NewDict(), value.NewDict(), errors.Join(err, ctx.Err()))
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
