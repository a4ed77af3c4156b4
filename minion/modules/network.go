package modules

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/grains"
	"github.com/natronhq/natron/minion/runtime"
)

func networkFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("network.ip_addrs", "Return this machine's IPv4 addresses.", networkAddresses(false), fn.ReadOnly),
		fn.New("network.ipaddrs", "Return this machine's IPv4 addresses.", networkAddresses(false), fn.ReadOnly),
		fn.New("network.ip_addrs6", "Return this machine's IPv6 addresses.", networkAddresses(true), fn.ReadOnly),
		fn.New("network.ipaddrs6", "Return this machine's IPv6 addresses.", networkAddresses(true), fn.ReadOnly),
		fn.New("network.interface", "Describe an interface's IPv4 addresses, or return False if it has none.", networkInterface, fn.ReadOnly),
		fn.New("network.interfaces", "Describe the network interfaces.", networkInterfaces, fn.ReadOnly),
		fn.New("network.interface_ip", "Return an interface's first IPv4 address.", networkInterfaceIP, fn.ReadOnly),
		fn.New("network.hw_addr", "Return an interface's hardware address.", networkHardware, fn.ReadOnly),
		fn.New("network.subnets", "Return the IPv4 subnets that this machine is in.", networkSubnets(false), fn.ReadOnly),
		fn.New("network.subnets6", "Return the IPv6 subnets that this machine is in.", networkSubnets(true), fn.ReadOnly),
		fn.New("network.ip_networks", "Return the IPv4 subnets of some interfaces.", networkNetworks(false), fn.ReadOnly),
		fn.New("network.ip_networks6", "Return the IPv6 subnets of some interfaces.", networkNetworks(true), fn.ReadOnly),
		fn.New("network.ifacestartswith", "Return the interfaces with an IPv4 address that begins with a text.", networkStartsWith, fn.ReadOnly),
		fn.New("network.hwaddr", "The same as network.hw_addr.", networkHardware, fn.ReadOnly),
		fn.New("network.in_subnet", "Report whether this machine has an address in a subnet.", networkInSubnet, fn.ReadOnly),
		fn.New("network.ip_in_subnet", "Report whether an address is in a subnet.", networkIPInSubnet, fn.ReadOnly),
		fn.New("network.connect", "Report whether a TCP port accepts a connection.", networkConnect, fn.ReadOnly),
		fn.New("network.get_hostname", "Return the host's name.", networkName("nodename"), fn.ReadOnly),
		fn.New("network.get_fqdn", "Return the host's full name.", networkName("fqdn"), fn.ReadOnly),
	}
}

// subnetArg is a subnet, or one address.
type subnetArg struct{ netip.Prefix }

func (s *subnetArg) SetArg(e value.Entry) (err error) {
	if address, err := netip.ParseAddr(value.Str(e.Value)); err == nil {
		s.Prefix = netip.PrefixFrom(address, address.BitLen())
		return nil
	}
	if s.Prefix, err = netip.ParsePrefix(value.Str(e.Value)); err != nil {
		return errors.New("want an address, or a subnet such as 192.0.2.0/24")
	}
	return nil
}

type addressesArgs struct {
	Interfaces fn.Names    `arg:"interface" doc:"Globs of the interfaces to look at."`
	Loopback   bool        `arg:"include_loopback" doc:"Include loopback addresses."`
	Subnets    []subnetArg `arg:"cidr" doc:"Only addresses in these subnets."`
	Type       string      `arg:"type" doc:"Only public, or only private, addresses."`
}

func (a addressesArgs) prefixes() []netip.Prefix {
	var found []netip.Prefix
	for _, link := range grains.Interfaces() {
		if a.Interfaces != nil && !slices.ContainsFunc(a.Interfaces, func(pattern string) bool { return glob.Match(pattern, link.Name) }) {
			continue
		}
		for _, prefix := range link.Addresses {
			address := prefix.Addr()
			private := address.IsPrivate() || !address.IsGlobalUnicast()
			inSubnet := a.Subnets == nil || slices.ContainsFunc(a.Subnets, func(s subnetArg) bool { return s.Contains(address) })
			if inSubnet && (a.Loopback || !address.IsLoopback()) && (a.Type == "" || private == (a.Type == "private")) {
				found = append(found, prefix)
			}
		}
	}
	return found
}

func networkAddresses(v6 bool) func(context.Context, *runtime.Env, addressesArgs) ([]string, error) {
	return func(_ context.Context, _ *runtime.Env, a addressesArgs) ([]string, error) {
		if a.Type != "" && a.Type != "public" && a.Type != "private" {
			return nil, fmt.Errorf("\"type\" is %q, want public or private", a.Type)
		}
		var addresses []netip.Addr
		for _, prefix := range a.prefixes() {
			addresses = append(addresses, prefix.Addr())
		}
		return grains.Texts(addresses, v6), nil
	}
}

func networkInterfaces(context.Context, *runtime.Env, none) (*value.Dict, error) {
	all := value.NewDict()
	for _, link := range grains.Interfaces() {
		entry := value.NewDict("up", link.Up, "hwaddr", link.Hardware)
		for _, prefix := range link.Addresses {
			family := "inet6"
			if prefix.Addr().Is4() {
				family = "inet"
			}
			earlier, _ := value.Items(entry.Get(family))
			entry.Set(family, value.NewList(append(earlier, describeAddress(link.Name, prefix))...))
		}
		all.Set(link.Name, entry)
	}
	return all, nil
}

type interfaceArgs struct {
	Name string `arg:"iface,required" doc:"Name of the interface."`
}

func (a interfaceArgs) field(ctx context.Context, path string) (any, error) {
	all, err := networkInterfaces(ctx, nil, none{})
	if !all.Has(a.Name) {
		return nil, fmt.Errorf("there is no interface %q", a.Name)
	}
	return lookup(all.Dict(a.Name), path, ":", ""), err
}

func networkInterface(ctx context.Context, _ *runtime.Env, a interfaceArgs) (any, error) {
	addresses, err := a.field(ctx, "inet")
	if !value.Truth(addresses) {
		return false, err
	}
	return addresses, err
}

func networkInterfaceIP(ctx context.Context, _ *runtime.Env, a interfaceArgs) (any, error) {
	return a.field(ctx, "inet:0:address")
}

func networkHardware(ctx context.Context, _ *runtime.Env, a interfaceArgs) (any, error) {
	return a.field(ctx, "hwaddr")
}

type subnetsArgs struct {
	Interfaces fn.Names `arg:"interfaces" doc:"Globs of the interfaces to look at."`
}

// subnets returns those of one family in order, each once.
func (a addressesArgs) subnets(v6 bool) (subnets []netip.Prefix) {
	for _, prefix := range a.prefixes() {
		if prefix.Addr().Is6() == v6 {
			subnets = append(subnets, prefix.Masked())
		}
	}
	slices.SortFunc(subnets, netip.Prefix.Compare)
	return slices.Compact(subnets)
}

func networkSubnets(v6 bool) func(context.Context, *runtime.Env, subnetsArgs) (any, error) {
	return func(ctx context.Context, env *runtime.Env, a subnetsArgs) (any, error) {
		return networkNetworks(v6)(ctx, env, networksArgs{Interfaces: a.Interfaces})
	}
}

type networksArgs struct {
	Interfaces fn.Names `arg:"interface" doc:"Globs of the interfaces to look at."`
	Loopback   bool     `arg:"include_loopback" doc:"Include loopback subnets."`
	Verbose    bool     `arg:"verbose" doc:"Return a map that describes each."`
}

func networkNetworks(v6 bool) func(context.Context, *runtime.Env, networksArgs) (any, error) {
	return func(ctx context.Context, _ *runtime.Env, a networksArgs) (any, error) {
		described := value.NewDict()
		for _, subnet := range (addressesArgs{Interfaces: a.Interfaces, Loopback: a.Loopback}).subnets(v6) {
			size, err := jinja.Filter(ctx, "network_subnets", subnet.String(), int64(subnet.Addr().BitLen()))
			if err != nil {
				return nil, err
			}
			described.Set(subnet.String(), value.NewDict("address", subnet.Addr().String(), "netmask", netmask(subnet).String(),
				"num_addresses", size, "prefixlen", subnet.Bits()))
		}
		if a.Verbose {
			return described, nil
		}
		return value.NewList(described.Keys()...), nil
	}
}

type startsWithArgs struct {
	Start fn.Text `arg:"cidr,required" doc:"The beginning of an address, such as 10.0."`
}

func networkStartsWith(_ context.Context, _ *runtime.Env, a startsWithArgs) (*value.List, error) {
	names := value.NewList()
	for _, link := range grains.Interfaces() {
		for _, prefix := range link.Addresses {
			if prefix.Addr().Is4() && strings.HasPrefix(prefix.Addr().String(), a.Start.String()) {
				names.Items = append(names.Items, link.Name)
			}
		}
	}
	return names, nil
}

type inSubnetArgs struct {
	Subnet subnetArg `arg:"cidr,required" doc:"The subnet."`
}

func networkInSubnet(_ context.Context, _ *runtime.Env, a inSubnetArgs) (bool, error) {
	return addressesArgs{Loopback: true, Subnets: []subnetArg{a.Subnet}}.prefixes() != nil, nil
}

type ipInSubnetArgs struct {
	Address subnetArg `arg:"ip_addr,required" doc:"The address."`
	inSubnetArgs
}

func networkIPInSubnet(_ context.Context, _ *runtime.Env, a ipInSubnetArgs) (bool, error) {
	return a.Subnet.Contains(a.Address.Addr()), nil
}

func networkName(grain string) func(context.Context, *runtime.Env, none) (any, error) {
	return func(_ context.Context, env *runtime.Env, _ none) (any, error) {
		return env.Grains.Get().Get(grain), nil
	}
}

type connectArgs struct {
	Host    fn.Text       `arg:"host,required" doc:"A name or an address."`
	Port    fn.Text       `arg:"port,required" doc:"The port."`
	Proto   string        `arg:"proto,keyword" default:"tcp" doc:"Only tcp."`
	Family  string        `arg:"family,keyword" doc:"ipv4 or ipv6. The default is either."`
	Timeout time.Duration `arg:"timeout,keyword" default:"5" doc:"How long to wait."`
}

func networkConnect(ctx context.Context, _ *runtime.Env, a connectArgs) (*value.Dict, error) {
	network, known := map[string]string{"": "tcp", "ipv4": "tcp4", "ipv6": "tcp6"}[a.Family]
	if a.Proto != "tcp" {
		return nil, fmt.Errorf("Natron lacks the proto %q", a.Proto)
	} else if !known {
		return nil, fmt.Errorf("\"family\" is %q, want ipv4 or ipv6", a.Family)
	}
	place := value.Concat(a.Host.V, " on tcp port ", a.Port.V)
	conn, err := (&net.Dialer{Timeout: a.Timeout}).DialContext(ctx, network, net.JoinHostPort(a.Host.String(), a.Port.String()))
	if err != nil {
		return value.NewDict("result", false, "comment", value.Concat("No connection to ", place, ": ", madeFrom(err.Error(), place))), nil
	}
	return value.NewDict("result", true, "comment", value.Concat("Connected to ", place, ".")), conn.Close()
}
