package modules

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func hostsFunctions() []*runtime.Func {
	return []*runtime.Func{
		readingHosts("hosts.list_hosts", "Return the hosts file's names and comments, by address.", func(h *Hosts, _ none) any { return h.list() }),
		readingHosts("hosts.get_ip", "Return the first address of a name, or ''.", func(h *Hosts, a struct {
			Host string `arg:"host,required" doc:"The name."`
		}) any {
			return append(h.Addresses(a.Host), "")[0]
		}),
		readingHosts("hosts.get_alias", "Return the names of an address.", func(h *Hosts, a hostsAddressArg) any { return h.Names(a.IP) }),
		readingHosts("hosts.has_pair", "Tell whether an address has names.", func(h *Hosts, a hostsPairArgs) any {
			return !slices.ContainsFunc(a.Alias, func(name string) bool { return !slices.Contains(h.Names(a.IP), name) })
		}),
		changingHosts("hosts.add_host", "Give an address more names.", func(h *Hosts, a hostsPairArgs) error { return h.Add(a.IP, a.Alias...) }),
		changingHosts("hosts.rm_host", "Take names from an address.", func(h *Hosts, a hostsPairArgs) error {
			h.Remove(a.IP, a.Alias...)
			return nil
		}),
		changingHosts("hosts.set_host", "Give an address these names alone.", func(h *Hosts, a struct {
			hostsPairArgs
			Comment string `arg:"comment" doc:"Comment for its line."`
		}) error {
			if err := h.Set(a.IP, a.Alias...); err != nil || a.Comment == "" {
				return err
			}
			_, err := h.Comment(a.IP, a.Comment)
			return err
		}),
		changingHosts("hosts.set_comment", "Set the comment of an address.", func(h *Hosts, a struct {
			hostsAddressArg
			Comment string `arg:"comment,required" doc:"The comment."`
		}) error {
			_, err := h.Comment(a.IP, a.Comment)
			return err
		}),
	}
}

type hostsAddressArg struct {
	IP string `arg:"ip,required" doc:"The address."`
}

type hostsPairArgs struct {
	hostsAddressArg
	Alias []string `arg:"alias,required" doc:"One name or several."`
}

// EditHosts returns the edit that a function makes to the hosts file.
func EditHosts(ctx context.Context, env *runtime.Env, change func(*Hosts) error) (FileEdit, error) {
	options, err := runtime.Settings[runtime.HostsOptions](ctx, env)
	return FileEdit{Path: options.File, Change: byLines(func(lines []string) ([]string, error) {
		h := &Hosts{lines}
		err := change(h)
		return h.lines, err
	})}, err
}

func readingHosts[A any](name, doc string, f func(*Hosts, A) any) *runtime.Func {
	return fn.New(name, doc, func(ctx context.Context, env *runtime.Env, a A) (result any, err error) {
		edit, err := EditHosts(ctx, env, func(h *Hosts) error {
			result = f(h, a)
			return nil
		})
		edit.Create = true
		if err == nil { // a missing file reads as an empty one
			_, err = EditFile(ctx, env, edit, true)
		}
		return result, err
	}, fn.ReadOnly)
}

func changingHosts[A any](name, doc string, f func(*Hosts, A) error) *runtime.Func {
	return fn.New(name, doc, func(ctx context.Context, env *runtime.Env, a A) (bool, error) {
		edit, err := EditHosts(ctx, env, func(h *Hosts) error { return f(h, a) })
		if err == nil {
			_, err = EditFile(ctx, env, edit, false)
		}
		if safefile.Missing(err) {
			return false, nil
		}
		return true, err
	}, fn.Repeatable)
}

// Hosts is a hosts file. Lines that are not changed stay as they are.
type Hosts struct{ lines []string }

type hostsEntry struct {
	ip      string
	names   []string
	comment string
}

func parseHostsLine(line string) hostsEntry {
	entry, comment, _ := strings.Cut(line, "#")
	if fields := strings.Fields(entry); len(fields) > 0 {
		return hostsEntry{fields[0], fields[1:], strings.TrimSpace(comment)}
	}
	return hostsEntry{}
}

// change lets a function change each entry of an address. One that is left without names goes.
func (h *Hosts) change(ip string, f func(*hostsEntry)) {
	for i, line := range h.lines {
		if old, e := parseHostsLine(line), parseHostsLine(line); e.ip == ip && ip != "" {
			f(&e)
			if e.comment == old.comment && slices.Equal(e.names, old.names) {
				continue
			}
			h.lines[i] = ""
			if len(e.names) > 0 {
				h.lines[i] = e.String() + lineEnd(line)
			}
		}
	}
}

func (e hostsEntry) String() string {
	line := e.ip + "\t\t" + strings.Join(e.names, " ")
	if e.comment != "" {
		line += "\t\t# " + e.comment
	}
	return line
}

func (h *Hosts) list() *value.Dict {
	all := value.NewDict()
	for _, line := range h.lines {
		if e := parseHostsLine(line); e.ip != "" {
			if !all.Has(e.ip) {
				all.Set(e.ip, value.NewDict("aliases", value.NewList()))
			}
			aliases := all.Dict(e.ip).Get("aliases").(*value.List)
			aliases.Items = append(aliases.Items, value.Strings(e.names).Items...)
			if e.comment != "" {
				all.Dict(e.ip).Set("comment", e.comment)
			}
		}
	}
	return all
}

// Names returns the names of an address.
func (h *Hosts) Names(ip string) (names []string) {
	h.change(ip, func(e *hostsEntry) { names = append(names, e.names...) })
	return names
}

// Addresses returns the addresses of a name.
func (h *Hosts) Addresses(name string) (ips []string) {
	for _, line := range h.lines {
		if e := parseHostsLine(line); slices.Contains(e.names, name) && !slices.Contains(ips, e.ip) {
			ips = append(ips, e.ip)
		}
	}
	return ips
}

func checkHostsEntry(ip string, names []string) ([]string, error) {
	if _, err := netip.ParseAddr(ip); err != nil {
		return nil, fmt.Errorf("%q is not an IP address", ip)
	}
	all := strings.Join(names, " ")
	if strings.ContainsAny(all, "#\r\n\x00") {
		return nil, fmt.Errorf("%q is not a host's name", all)
	}
	return strings.Fields(all), nil
}

// Add gives an address the names that it lacks.
func (h *Hosts) Add(ip string, names ...string) error {
	names, err := checkHostsEntry(ip, names)
	has := h.Names(ip)
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(has, name) })
	h.change(ip, func(e *hostsEntry) { e.names, names = append(e.names, names...), nil })
	if len(names) > 0 {
		h.lines = append(h.lines, hostsEntry{ip: ip, names: names}.String()+"\n")
	}
	return err
}

// Remove takes names from an address.
func (h *Hosts) Remove(ip string, names ...string) {
	names = strings.Fields(strings.Join(names, " "))
	h.change(ip, func(e *hostsEntry) {
		e.names = slices.DeleteFunc(e.names, func(name string) bool { return slices.Contains(names, name) })
	})
}

// Set gives an address these names alone.
func (h *Hosts) Set(ip string, names ...string) error {
	names, err := checkHostsEntry(ip, names)
	if err != nil || slices.Equal(names, h.Names(ip)) {
		return err
	}
	h.change(ip, func(e *hostsEntry) { e.names, names = names, nil })
	return h.Add(ip, names...)
}

// Comment sets the comment of an address, and reports whether it was another.
func (h *Hosts) Comment(ip, comment string) (changed bool, err error) {
	if strings.ContainsAny(comment, "\r\n") {
		return false, fmt.Errorf("the comment %q has a line break", comment)
	}
	comment = strings.TrimSpace(comment)
	h.change(ip, func(e *hostsEntry) { changed, e.comment = changed || e.comment != comment, comment })
	return changed, nil
}
