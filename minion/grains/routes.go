package grains

import (
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"strconv"
)

// Route is an entry of Linux's routing table.
type Route struct {
	Destination netip.Prefix
	// Gateway is the unspecified address if there is none.
	Gateway   netip.Addr
	Interface string
	// Flags are those of linux/route.h.
	Flags uint64
}

// ParseRoutes reads the texts of /proc/net/route and /proc/net/ipv6_route.
func ParseRoutes(v4, v6 string) (routes []Route) {
	number := func(digits string) uint64 {
		n, _ := strconv.ParseUint(digits, 16, 64)
		return n
	}
	for _, words := range wordsByLine(v4) {
		if len(words) > 7 && hexAddress(words[1]).IsValid() {
			bits, _ := net.IPMask(hexAddress(words[7]).AsSlice()).Size()
			routes = append(routes, Route{netip.PrefixFrom(hexAddress(words[1]), bits), hexAddress(words[2]), words[0], number(words[3])})
		}
	}
	for _, words := range wordsByLine(v6) {
		if len(words) > 9 {
			routes = append(routes, Route{netip.PrefixFrom(hexAddress(words[0]), int(number(words[1]))), hexAddress(words[4]), words[9], number(words[8])})
		}
	}
	return routes
}

func hexAddress(digits string) netip.Addr {
	raw, _ := hex.DecodeString(digits)
	if len(raw) == 4 { // printed as a number of this machine
		binary.NativeEndian.PutUint32(raw, binary.BigEndian.Uint32(raw))
	}
	address, _ := netip.AddrFromSlice(raw)
	return address
}
