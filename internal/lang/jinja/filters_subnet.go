package jinja

import (
	"cmp"
	"encoding/hex"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// subnetFilters calculate with addresses and networks.
func subnetFilters() map[string]filter {
	calculating := func(params string, f func(any, *call) any) filter {
		return filter{params, func(v any, c *call) any { return c.derived(f(v, c), v) }}
	}
	fromNumber := func(bits int) filter {
		return calculating("", func(v any, _ *call) any { return addressAt(asBigInt(v), bits).String() })
	}
	return map[string]filter{
		"ip_to_int":       calculating("", func(v any, _ *call) any { return fromBigInt(addressNumber(asAddress(v).Addr())) }),
		"int_to_ipv4":     fromNumber(32),
		"int_to_ipv6":     fromNumber(128),
		"cidr_merge":      calculating("action", mergeNetworks),
		"network_subnets": calculating("prefix index", nthSubnet),
		"nth_host": calculating("nth", func(v any, c *call) any {
			network := asAddress(v).Masked()
			return subnetAt(network, network.Addr().BitLen(), c.arg(0)).Addr().String()
		}),
		"slaac":            calculating("mac", slaac),
		"mac_str_to_bytes": calculating("", func(v any, _ *call) any { return string(asMAC(v)) }),
		"cidr_to_ipv4_netmask": calculating("", func(v any, _ *call) any {
			if bits, ok := toInt(v, 10); ok && 1 <= bits && bits <= 32 {
				return net.IP(net.CIDRMask(int(bits), 32)).String()
			}
			return ""
		}),
	}
}

func asBigInt(v any) *big.Int {
	text := strings.TrimSpace(value.Str(v))
	if len(text) <= 100 {
		if n, ok := new(big.Int).SetString(text, 10); ok {
			return n
		}
	}
	fail("%s is not an integer", value.Show(v))
	return nil
}

// fromBigInt returns a number, or its digits if it does not fit in 64 bits.
func fromBigInt(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n.String()
}

func addressNumber(ip netip.Addr) *big.Int { return new(big.Int).SetBytes(ip.AsSlice()) }

func addressAt(n *big.Int, bits int) netip.Addr {
	if n.Sign() < 0 || n.BitLen() > bits {
		fail("the number is not that of an address of %d bits", bits)
	}
	ip, _ := netip.AddrFromSlice(n.FillBytes(make([]byte, bits/8)))
	return ip
}

func countSubnets(network netip.Prefix, bits int) *big.Int {
	if bits < network.Bits() || bits > network.Addr().BitLen() {
		fail("a /%d network has no subnets of /%d", network.Bits(), bits)
	}
	return new(big.Int).Lsh(big.NewInt(1), uint(bits-network.Bits()))
}

// subnetAt returns one of a network's subnets of a length. A negative index counts from the end.
func subnetAt(network netip.Prefix, bits int, index any) netip.Prefix {
	count, n, width := countSubnets(network, bits), asBigInt(index), network.Addr().BitLen()
	if n.Sign() < 0 {
		n.Add(n, count)
	}
	if n.Sign() < 0 || n.Cmp(count) >= 0 {
		fail("the index %s is out of range: the network has %s", value.Show(index), count)
	}
	n.Lsh(n, uint(width-bits))
	return netip.PrefixFrom(addressAt(n.Add(n, addressNumber(network.Addr())), width), bits)
}

func nthSubnet(v any, c *call) any {
	network, bits := asAddress(v).Masked(), asInt(toNumber(c.arg(0)))
	if index := c.or(1, nil); index != nil {
		return subnetAt(network, bits, index).String()
	}
	return fromBigInt(countSubnets(network, bits))
}

func mergeNetworks(v any, c *call) any {
	var networks []netip.Prefix
	for _, item := range iterate(v) {
		c.run.spend(8)
		networks = append(networks, asAddress(item).Masked())
	}
	slices.SortFunc(networks, func(a, b netip.Prefix) int { return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits()) })
	if networks == nil || networks[0].Addr().Is4() != networks[len(networks)-1].Addr().Is4() {
		fail("cidr_merge takes one network or more, all of IPv4 or all of IPv6")
	}
	networks = collapseNetworks(networks)
	switch asString(c.or(0, "merge")) {
	case "merge":
		return mapItems(networks, func(network netip.Prefix) any { return network.String() })
	case "span":
		span := networks[0]
		for !span.Contains(networks[len(networks)-1].Addr()) {
			span = supernet(span)
		}
		return span.String()
	}
	fail("the action of cidr_merge is merge or span")
	return nil
}

func supernet(network netip.Prefix) netip.Prefix {
	return netip.PrefixFrom(network.Addr(), network.Bits()-1).Masked()
}

// collapseNetworks returns the fewest networks that have the addresses of some sorted ones.
func collapseNetworks(sorted []netip.Prefix) (kept []netip.Prefix) {
	for _, network := range sorted {
		if len(kept) > 0 && kept[len(kept)-1].Overlaps(network) {
			continue
		}
		for len(kept) > 0 && supernet(kept[len(kept)-1]) == supernet(network) {
			network = supernet(network)
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, network)
	}
	return kept
}

func asMAC(v any) []byte {
	mac, err := hex.DecodeString(strings.NewReplacer(":", "", "-", "", ".", "", " ", "").Replace(value.Str(v)))
	if err != nil || len(mac) != 6 {
		fail("%s is not a MAC address", value.Show(v))
	}
	return mac
}

// slaac returns the address that a machine gives itself in a network, by the EUI-64 form of its MAC address.
func slaac(v any, c *call) any {
	network, mac := asAddress(v).Masked(), asMAC(c.arg(0))
	if !network.Addr().Is6() {
		fail("slaac takes an IPv6 network, and was given %s", value.Show(v))
	}
	id := new(big.Int).SetBytes([]byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})
	return addressAt(id.Or(id, addressNumber(network.Addr())), 128).String()
}
