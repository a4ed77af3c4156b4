package modules

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/grains"
	"github.com/natronhq/natron/minion/runtime"
)

func routeFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("network.routes", "Return the routing table.", networkRoutes(false), fn.ReadOnly),
		fn.New("network.default_route", "Return the default routes.", networkRoutes(true), fn.ReadOnly),
		fn.New("network.get_route", "Return the gateway, interface and source address by which an address is reached.", networkGetRoute, fn.ReadOnly),
	}
}

// The flags of a route.
const (
	routeUp      = 0x1
	routeGateway = 0x2
	routeHost    = 0x4
	routeReject  = 0x200
)

type routesArgs struct {
	Family string `arg:"family" doc:"inet or inet6. The default is both."`
}

func networkRoutes(onlyDefault bool) func(context.Context, *runtime.Env, routesArgs) (*value.List, error) {
	return func(_ context.Context, _ *runtime.Env, a routesArgs) (*value.List, error) {
		if a.Family != "" && a.Family != "inet" && a.Family != "inet6" {
			return nil, fmt.Errorf("\"family\" is %q, want inet or inet6", a.Family)
		}
		v4, err := os.ReadFile("/proc/net/route")
		if err != nil {
			return nil, fmt.Errorf("Natron reads only Linux's routing table: %w", err)
		}
		v6, err := os.ReadFile("/proc/net/ipv6_route")
		if err != nil && !safefile.Missing(err) {
			return nil, err
		}
		return a.describe(grains.ParseRoutes(string(v4), string(v6)), onlyDefault), nil
	}
}

// describe returns the routes that lead somewhere.
func (a routesArgs) describe(routes []grains.Route, onlyDefault bool) *value.List {
	list := value.NewList()
	for _, route := range routes {
		family, destination, mask := "inet6", route.Destination.String(), ""
		if route.Destination.Addr().Is4() {
			family, destination, mask = "inet", route.Destination.Addr().String(), netmask(route.Destination).String()
		}
		if route.Flags&routeReject != 0 || a.Family != "" && a.Family != family || onlyDefault && route.Destination.Bits() > 0 {
			continue
		}
		flags := ""
		for i, flag := range []uint64{routeUp, routeGateway, routeHost} {
			if route.Flags&flag != 0 {
				flags += "UGH"[i : i+1]
			}
		}
		list.Items = append(list.Items, value.NewDict("addr_family", family, "destination", destination, "gateway", route.Gateway.String(),
			"netmask", mask, "flags", flags, "interface", route.Interface))
	}
	return list
}

func networkGetRoute(ctx context.Context, env *runtime.Env, a ipArgs) (*value.Dict, error) {
	out, err := env.Must(ctx, runtime.Process{Argv: []string{"ip", "route", "get", a.IP.Addr.String()}})
	if err != nil {
		return nil, err
	}
	words := strings.Fields(out)
	after := func(keyword string) any {
		at := slices.Index(words, keyword)
		if at < 0 || at+1 == len(words) {
			return nil
		}
		if _, err := netip.ParseAddr(words[at+1]); keyword == "via" && err != nil && at+2 < len(words) {
			return words[at+2] // "via inet6 ADDRESS"
		}
		return words[at+1]
	}
	return value.NewDict("destination", a.IP.given, "gateway", after("via"), "interface", after("dev"), "source", after("src")), nil
}
