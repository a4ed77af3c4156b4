package api_test

import (
	"errors"
	"log/slog"
	"net/netip"
	"strings"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

func call[Request, Reply any](s *site, method wire.Method[Request, Reply], request Request) Reply {
	return must(bus.Call(s.Context(), s.bus.Client, method, request))
}

func TestARequestThatArrivesTwiceActsOnce(t *testing.T) {
	s := startSite(t, usualConfig, nil)
	number := func(epoch uint64) wire.Number { return wire.Number{Epoch: epoch, Counter: 1} }
	grant := wire.Granting{Number: number(1), Credential: wire.Credential{Hash: "hash", Name: "ci", Token: true}}
	order := wire.LimitedOrder{
		Order: wire.Order{Number: number(2), Spec: wire.Spec{Kind: wire.Runner, Call: wire.Call{Fun: "test.arg"}}}, Credential: "hash", Anywhere: true,
	}
	delivery := wire.Delivery{Number: number(3), Credential: "hash", Tag: "salt/netapi/hook", Events: []wire.HookEvent{{Data: value.NewDict()}}}
	jids := map[string]bool{}
	for range 2 {
		call(s, wire.Grant, grant)
		jids[call(s, wire.SubmitAs, order).Started.JID] = true
		if got := call(s, wire.Deliver, delivery); got != (wire.Delivered{}) {
			t.Errorf("the delivery came to %+v", got)
		}
		call(s, wire.Revoke, wire.Revocation{Number: number(4), Token: "ci"})
	}
	events := call(s, wire.Follow, wire.Cursor{Tag: delivery.Tag, NoWait: true}).Events
	if len(jids) != 1 || jids[""] || len(events) != 1 || call(s, wire.Identify, "hash") != nil {
		t.Errorf("there are the jobs %v and %d events, or the token is back", jids, len(events))
	}

	// What passed the gate just before a revocation is refused in its commit.
	order.Order.Number, delivery.Number = number(5), number(6)
	if decision := call(s, wire.SubmitAs, order); !decision.Ended || decision.Started.JID != "" || !call(s, wire.Deliver, delivery).Ended {
		t.Errorf("a revoked token got through: %+v", decision)
	}
}

func TestAMasterThatIsNotReadyIsStillHealthy(t *testing.T) {
	s := startSite(t, usualConfig, nil)
	s.stopMaster()
	stop := must(api.Start(must(api.LoadConfig(s.bus.Config)), api.Process{
		Log: slog.New(slog.DiscardHandler), Ready: func() error { return errors.New("there is no leader") },
	}))
	defer stop()
	s.do("", "GET /healthz", "").is(200)
	s.do("", "GET /readyz", "").is(503, "there is no leader")
}

func TestARefusalByAMasterThatIsNotReadyBlamesNoRequest(t *testing.T) {
	s := startSite(t, usualConfig, nil)
	admin := s.login("admin")
	s.do(admin, "POST /hook/a%0Ab", "").is(400)

	// A second API in front of the same master, which is told that this has lost its leader.
	other := newSite(t, usualConfig, nil)
	cfg := must(api.LoadConfig(s.bus.Config))
	cfg.Port = int(netip.MustParseAddrPort(strings.TrimPrefix(other.url, "http://")).Port())
	defer must(api.Start(cfg, api.Process{Log: slog.New(slog.DiscardHandler), Ready: func() error { return errors.New("there is no leader") }}))()
	other.do(admin, "POST /hook/a%0Ab", "").is(503)
	other.do(admin, "POST /reactions/1/retry", "").is(503)
}
