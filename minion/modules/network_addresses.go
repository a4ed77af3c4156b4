package modules

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// addressFunctions calculate with addresses, and ask the machine nothing.
func addressFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("network.calc_net", "Return the subnet that an address is in.", networkCalcNet, fn.ReadOnly),
		fn.New("network.convert_cidr", "Return a subnet's address, netmask and broadcast address.", networkConvertCIDR, fn.ReadOnly),
		fn.New("network.is_private", "Report whether an address is private.", addressIs("private"), fn.ReadOnly),
		fn.New("network.is_loopback", "Report whether an address is a loopback address.", addressIs("loopback"), fn.ReadOnly),
		fn.New("network.reverse_ip", "Return the name of an address's PTR record.", networkReverseIP, fn.ReadOnly),
		fn.New("network.iphexval", "Return an address in hexadecimal digits.", networkHex, fn.ReadOnly),
	}
}

// addressArg is an address, and the text that it was given as.
type addressArg struct {
	netip.Addr
	given any
}

func (a *addressArg) SetArg(e value.Entry) (err error) {
	a.given = e.Value
	if a.Addr, err = netip.ParseAddr(value.Str(e.Value)); err != nil {
		return errors.New("want an address such as 192.0.2.1")
	}
	return nil
}

type ipArgs struct {
	IP addressArg `arg:"ip,required" doc:"The address."`
}

type ipAddrArgs struct {
	IP addressArg `arg:"ip_addr,required" doc:"The address."`
}

func netmask(subnet netip.Prefix) netip.Addr {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(subnet.Bits(), subnet.Addr().BitLen()))
	return mask
}

func lastAddress(subnet netip.Prefix) netip.Addr {
	bytes := subnet.Addr().AsSlice()
	for i, mask := range netmask(subnet).AsSlice() {
		bytes[i] |= ^mask
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}

// parseSubnet reads an address, which may have the length or the mask of its subnet after a slash.
func parseSubnet(ctx context.Context, text any) (netip.Prefix, error) {
	written, err := jinja.Filter(ctx, "ip_host", text)
	if written == nil || err != nil {
		return netip.Prefix{}, fmt.Errorf("%s is not an address, or a subnet such as 192.0.2.0/24", value.Show(text))
	}
	subnet, err := netip.ParsePrefix(value.Str(written))
	return subnet.Masked(), err
}

type calcNetArgs struct {
	Address fn.Text `arg:"ip_addr,required" doc:"The address, with its subnet's length unless netmask is given."`
	Netmask fn.Text `arg:"netmask" doc:"The subnet's mask or length."`
}

func networkCalcNet(ctx context.Context, _ *runtime.Env, a calcNetArgs) (any, error) {
	text := a.Address.V
	if a.Netmask.V != nil {
		text = value.Concat(text, "/", a.Netmask.V)
	}
	subnet, err := parseSubnet(ctx, text)
	if err != nil {
		return nil, err
	}
	return madeFrom(subnet.String(), text), nil
}

type convertCIDRArgs struct {
	Subnet fn.Text `arg:"cidr,required" doc:"The subnet."`
}

func networkConvertCIDR(ctx context.Context, _ *runtime.Env, a convertCIDRArgs) (*value.Dict, error) {
	subnet, err := parseSubnet(ctx, a.Subnet.V)
	if err != nil {
		return nil, err
	}
	text := func(address netip.Addr) any { return madeFrom(address.String(), a.Subnet.V) }
	return value.NewDict("network", text(subnet.Addr()), "netmask", text(netmask(subnet)), "broadcast", text(lastAddress(subnet))), nil
}

func addressIs(kind string) func(context.Context, *runtime.Env, ipAddrArgs) (any, error) {
	return func(ctx context.Context, _ *runtime.Env, a ipAddrArgs) (any, error) {
		return jinja.Filter(ctx, "is_ip", a.IP.Unmap().String(), kind)
	}
}

func networkReverseIP(_ context.Context, _ *runtime.Env, a ipAddrArgs) (any, error) {
	labels, zone := strings.Split(fmt.Sprintf("%x", a.IP.AsSlice()), ""), ".ip6.arpa"
	if a.IP.Is4() {
		labels, zone = strings.Split(a.IP.String(), "."), ".in-addr.arpa"
	}
	slices.Reverse(labels)
	return madeFrom(strings.Join(labels, ".")+zone, a.IP.given), nil
}

func networkHex(_ context.Context, _ *runtime.Env, a ipArgs) (any, error) {
	return madeFrom(fmt.Sprintf("%X", a.IP.AsSlice()), a.IP.given), nil
}

// describeAddress returns an address of an interface as network.interfaces has it.
func describeAddress(link string, prefix netip.Prefix) *value.Dict {
	address := prefix.Addr()
	if address.Is4() {
		var broadcast any
		if prefix.Bits() < 31 && !address.IsLoopback() {
			broadcast = lastAddress(prefix).String()
		}
		return value.NewDict("address", address.String(), "netmask", netmask(prefix).String(), "broadcast", broadcast, "label", link)
	}
	scope := "global"
	if address.IsLoopback() {
		scope = "host"
	} else if address.IsLinkLocalUnicast() {
		scope = "link"
	}
	return value.NewDict("address", address.String(), "prefixlen", strconv.Itoa(prefix.Bits()), "scope", scope)
}
