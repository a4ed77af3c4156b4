package jinja

import (
	"math/bits"
	"net/netip"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// address is an IP address, which may have been written with the length or the mask of its network.
type address struct {
	netip.Prefix
	hasLength bool
}

func parseAddress(v any) (address, bool) {
	s, _ := value.String(v)
	host, suffix, hasLength := strings.Cut(s, "/")
	ip, err := netip.ParseAddr(host)
	prefix := netip.PrefixFrom(ip, ip.BitLen())
	if mask, notMask := netip.ParseAddr(suffix); notMask == nil && mask.Is4() && ip.Is4() {
		b := mask.As4()
		n := uint32(b[0])<<24 | uint32(b[1])<<16 | uint32(b[2])<<8 | uint32(b[3])
		return address{netip.PrefixFrom(ip, bits.OnesCount32(n)), true}, bits.LeadingZeros32(^n) == bits.OnesCount32(n)
	} else if hasLength {
		prefix, err = netip.ParsePrefix(s)
	}
	return address{prefix, hasLength}, err == nil
}

func asAddress(v any) address {
	a, ok := parseAddress(v)
	if !ok {
		fail("%s is not an IP address", value.Show(v))
	}
	return a
}

func (a address) String() string {
	if a.hasLength {
		return a.Prefix.String()
	}
	return a.Addr().String()
}

func (a address) within(networks string) bool {
	return slices.ContainsFunc(strings.Fields(networks), func(n string) bool { return netip.MustParsePrefix(n).Contains(a.Addr()) })
}

// privateNetworks are those that Python counts as private.
const privateNetworks = `0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31 192.0.2.0/24
	192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
	::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10`

func (a address) is(option string) bool {
	switch strings.ReplaceAll(option, "-", "_") {
	case "private":
		return a.within(privateNetworks)
	case "global", "public":
		return !a.within(privateNetworks)
	case "link_local", "linklocal", "ll":
		return a.Addr().IsLinkLocalUnicast()
	case "loopback", "lo":
		return a.Addr().IsLoopback()
	case "multicast":
		return a.Addr().IsMulticast()
	case "unspecified":
		return a.Addr().IsUnspecified()
	case "site_local", "sl":
		return a.within("fec0::/10")
	case "reserved":
		return a.within("240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9")
	}
	return true
}

// admits reports whether v is an address of a version, or of any if that is 0, with the options of the first argument.
func (c *call) admits(v any, version int) bool {
	a, ok := parseAddress(v)
	options := strings.FieldsFunc(asString(c.or(0, "")), func(r rune) bool { return r == ',' || r == ' ' })
	return ok && (version == 0 || a.Addr().Is4() == (version == 4)) &&
		!slices.ContainsFunc(options, func(option string) bool { return !a.is(option) })
}

// onAddresses makes a filter of one address, which gives None for anything else, or of each address in a list.
func onAddresses(version int, f func(address) any) filter {
	return filter{"options version", func(v any, c *call) any {
		admitted := keepItems(iterate(asSequence(v)), func(item any) bool { return c.admits(item, c.number(1, version)) })
		slices.SortStableFunc(admitted.Items, func(a, b any) int { return asAddress(a).Addr().BitLen() - asAddress(b).Addr().BitLen() })
		results := mapItems(admitted.Items, func(item any) any { return derive(c.run.whole(f(asAddress(item))), item) })
		if isCollection(v) {
			return results
		}
		return append(results.Items, nil)[0]
	}}
}

func addressFilters() map[string]filter {
	checking := func(version int) filter {
		return filter{"options", func(v any, c *call) any { return c.admits(v, version) }}
	}
	written := func(a address) any { return a.String() }
	return map[string]filter{
		"is_ip":              checking(0),
		"is_ipv4":            checking(4),
		"is_ipv6":            checking(6),
		"ipaddr":             onAddresses(0, written),
		"ipv4":               onAddresses(4, written),
		"ipv6":               onAddresses(6, written),
		"ip_host":            onAddresses(0, func(a address) any { return a.Prefix.String() }),
		"network_size":       onAddresses(0, func(a address) any { return a.size() }),
		"network_hosts":      onAddresses(0, address.hosts),
		"ipwrap":             simply(bracketIPv6),
		"filter_by_networks": {"networks", filterByNetworks},
	}
}

func (a address) size() int64 { return integerOp("**", 2, int64(a.Addr().BitLen()-a.Bits())) }

func (a address) hosts() any {
	checkItems(int(a.size()))
	var hosts []string
	for ip := a.Masked().Addr(); a.Contains(ip); ip = ip.Next() {
		hosts = append(hosts, ip.String())
	}
	if len(hosts) > 2 {
		hosts = hosts[1:]
		if a.Addr().Is4() {
			hosts = hosts[:len(hosts)-1]
		}
	}
	return value.Strings(hosts)
}

func bracketIPv6(v any) any {
	if items, ok := value.Items(v); ok {
		return mapItems(items, bracketIPv6)
	}
	if a, ok := parseAddress(v); ok && a.Addr().Is6() {
		parts := partition(v, "/", false).(value.Tuple)
		return derive("["+asString(parts[0])+"]"+asString(parts[1])+asString(parts[2]), v)
	}
	return v
}

func filterByNetworks(v any, c *call) any {
	if c.arg(0) == nil {
		return v
	}
	if byInterface, ok := v.(*value.Dict); ok {
		filtered := value.NewDict()
		for name, addresses := range byInterface.All() {
			filtered.Set(name, filterByNetworks(addresses, c))
		}
		return filtered
	}
	return keepItems(iterate(v), func(ip any) bool {
		c.run.spend(4 * length(c.arg(0)))
		return slices.ContainsFunc(iterate(c.arg(0)), func(network any) bool { return asAddress(network).Contains(asAddress(ip).Addr()) })
	})
}
