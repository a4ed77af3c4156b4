package grains

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Interface is a network interface and its addresses.
type Interface struct {
	Name, Hardware string
	Up             bool
	Addresses      []netip.Prefix
}

// Interfaces returns this machine's interfaces, or none if the system will not tell.
func Interfaces() []Interface {
	found, _ := net.Interfaces()
	all := make([]Interface, len(found))
	for i, link := range found {
		all[i] = Interface{Name: link.Name, Hardware: link.HardwareAddr.String(), Up: link.Flags&net.FlagUp != 0}
		if link.Flags&net.FlagLoopback != 0 {
			all[i].Hardware = "00:00:00:00:00:00"
		}
		addresses, _ := link.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				all[i].Addresses = append(all[i].Addresses, prefix)
			}
		}
	}
	return all
}

// Texts returns the IPv4 or the IPv6 addresses, sorted and each once.
func Texts(addresses []netip.Addr, v6 bool) []string {
	texts := []string{}
	for _, address := range slices.Compact(slices.SortedFunc(slices.Values(addresses), netip.Addr.Compare)) {
		if address.Is6() == v6 {
			texts = append(texts, address.String())
		}
	}
	return texts
}

func addresses(interfaces []Interface) *value.Dict {
	both, v4, v6, hardware := value.NewDict(), value.NewDict(), value.NewDict(), value.NewDict()
	var all []netip.Addr
	for _, link := range interfaces {
		var own [2][]string // the primary address comes first, so these keep the system's order
		for _, prefix := range link.Addresses {
			family := prefix.Addr().BitLen() / 128
			all, own[family] = append(all, prefix.Addr()), append(own[family], prefix.Addr().String())
		}
		both.Set(link.Name, value.Strings(slices.Concat(own[0], own[1])))
		v4.Set(link.Name, value.Strings(own[0]))
		v6.Set(link.Name, value.Strings(own[1]))
		hardware.Set(link.Name, link.Hardware)
	}
	return value.NewDict("ipv4", Texts(all, false), "ipv6", Texts(all, true),
		"ip_interfaces", both, "ip4_interfaces", v4, "ip6_interfaces", v6, "hwaddr_interfaces", hardware)
}

// names gives the host's names. Its full name is its own if that has a dot, and else its first in the hosts file.
func (m machine) names(nodename string) *value.Dict {
	fqdn := nodename
	var own []netip.Addr
	for _, words := range wordsByLine(m.read("etc/hosts")) {
		if address, err := netip.ParseAddr(words[0]); err == nil && slices.Contains(words[1:], nodename) {
			own = append(own, address)
			if !strings.Contains(fqdn, ".") && strings.HasPrefix(words[1], nodename+".") {
				fqdn = words[1]
			}
		}
	}
	host, domain, _ := strings.Cut(fqdn, ".")
	var servers []netip.Addr
	dns := value.NewDict("nameservers", []string{}, "search", []string{}, "options", []string{}, "domain", "")
	var ordered []string
	for _, words := range wordsByLine(m.read("etc/resolv.conf")) {
		switch address, err := netip.ParseAddr(words[1]); {
		case words[0] == "nameserver" && err == nil:
			servers = append(servers, address)
			ordered = append(ordered, words[1])
		case words[0] == "search" || words[0] == "options":
			dns.Set(words[0], value.Strings(words[1:]))
		case words[0] == "domain":
			dns.Set("domain", words[1])
		}
	}
	dns.Update(value.NewDict("nameservers", ordered, "ip4_nameservers", Texts(servers, false), "ip6_nameservers", Texts(servers, true)))
	return value.NewDict("nodename", nodename, "localhost", nodename, "host", host, "domain", domain, "fqdn", fqdn,
		"fqdn_ip4", Texts(own, false), "fqdn_ip6", Texts(own, true), "fqdns", []string{}, "dns", dns)
}

// wordsByLine returns the lines that have two words or more before any comment.
func wordsByLine(text string) [][]string {
	var lines [][]string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 {
			lines = append(lines, words)
		}
	}
	return lines
}
