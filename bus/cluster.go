package bus

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Files in the data folder of a cluster's member.
const (
	// ClusterFile is the key with which members prove themselves to each other.
	ClusterFile = "cluster.key"
	// MemberFile holds the member's name, and then those of all members.
	MemberFile = "member"
)

// Cluster is a master's place among several.
type Cluster struct {
	Self string
	// Members maps each name to the host:port of its routes.
	Members map[string]string
}

// Names returns the members in order.
func (c *Cluster) Names() []string { return slices.Sorted(maps.Keys(c.Members)) }

// Majority returns how many members a write needs.
func (c *Cluster) Majority() int { return len(c.Members)/2 + 1 }

// Check refuses a cluster that could not work.
func (c *Cluster) Check() error {
	switch size := len(c.Members); {
	case size == 2:
		return errors.New("a cluster of two cannot survive the loss of either member; have three or five, or one master")
	case size != 3 && size != 5:
		return fmt.Errorf("a cluster has three or five members, not %d", size)
	}
	owners := map[string]string{}
	for _, name := range c.Names() {
		if name == "" || len(name) > 64 || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return fmt.Errorf("a member is named %q, want up to 64 letters, digits, - and _", name)
		}
		address := c.Members[name]
		if _, err := portOf(address); err != nil {
			return fmt.Errorf("the member %s has the address %q, want HOST:PORT", name, address)
		}
		if other, taken := owners[address]; taken {
			return fmt.Errorf("the members %s and %s have the same address, %s", other, name, address)
		}
		owners[address] = name
	}
	if c.Members[c.Self] == "" {
		return fmt.Errorf("%q is not a member; they are %s", c.Self, strings.Join(c.Names(), ", "))
	}
	return nil
}

// Port returns the port on which this member takes routes.
func (c *Cluster) Port() int {
	port, _ := portOf(c.Members[c.Self]) // Check has seen it
	return port
}

func portOf(address string) (int, error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return 0, err
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 || host == "" || net.ParseIP(host).IsUnspecified() {
		return 0, errors.New("no member can be reached there")
	}
	return int(port), nil
}

// Membership returns the content of MemberFile. Addresses are left out, since they may change.
func (c *Cluster) Membership() []byte {
	return fmt.Appendf(nil, "%s of %s\n", c.Self, strings.Join(c.Names(), " "))
}

// HasLog reports whether a data folder holds a log.
func HasLog(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, server.JetStreamStoreDir))
	return err == nil
}

// ErrStandalone is wrapped by the error for a lone master's store that was about to become a member's. JetStream would
// delete its log half a minute later.
var ErrStandalone = errors.New("it holds the store of a lone master, which cannot become a member in place: " +
	"run natron backup, move the folder away, and run natron restore and natron cluster init")

// CheckFolder refuses a data folder that was made for another role. A nil cluster is a lone master.
func (c *Cluster) CheckFolder(dir string) error {
	stored, err := os.ReadFile(filepath.Join(dir, MemberFile))
	missing, was := errors.Is(err, fs.ErrNotExist), strings.TrimSpace(string(stored))
	switch {
	case missing && c == nil:
		return nil
	case missing && HasLog(dir):
		return fmt.Errorf("cannot start a member on %s: %w", dir, ErrStandalone)
	case missing:
		return fmt.Errorf("%s has no credentials for the cluster; run natron cluster join", dir)
	case err != nil:
		return err
	case c == nil:
		return fmt.Errorf("%s belongs to the cluster member %s, and the configuration has no cluster_members; "+
			"to make a lone master of it, run natron backup and natron restore", dir, was)
	case string(stored) != string(c.Membership()):
		return fmt.Errorf("%s belongs to the cluster member %s, and the configuration says %s; "+
			"members change only by natron backup and natron restore", dir, was, strings.TrimSpace(string(c.Membership())))
	}
	return nil
}

// configure makes a server a member. Both ends of a route show a certificate that the cluster's key has signed.
func (c *Cluster) configure(options *server.Options, dir string) error {
	key, err := ReadKey(filepath.Join(dir, ClusterFile))
	if err != nil {
		return err
	}
	certificate, err := key.certificate("", "")
	if err != nil {
		return err
	}
	mutual := pinned(func(fingerprint string) error {
		if fingerprint != Fingerprint(key.public) {
			return errors.New("the other end belongs to another cluster")
		}
		return nil
	})
	mutual.Certificates, mutual.ClientAuth, mutual.SessionTicketsDisabled = []tls.Certificate{certificate}, tls.RequireAnyClientCert, true
	// A member answers its own clients, relays events to its own listeners, and reads runs from its own replica.
	local := &server.SubjectPermission{Deny: []string{upPrefix + ">", downPrefix + ">", "natron.events.>", "$JS.API.DIRECT.>"}}
	options.ServerName = c.Self
	options.Cluster = server.ClusterOpts{
		Name: "natron", Host: options.Host, Port: c.Port(), NoAdvertise: true, PoolSize: -1,
		TLSConfig: mutual, TLSTimeout: memberTimeout.Seconds(), AuthTimeout: memberTimeout.Seconds(),
		Permissions:  &server.RoutePermissions{Import: local, Export: local},
		PingInterval: 2 * time.Second, MaxPingsOut: 3, Compression: server.CompressionOpts{Mode: server.CompressionOff},
	}
	// The list includes this member, since JetStream takes its length for the size of the cluster.
	for _, name := range c.Names() {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: c.Members[name]})
	}
	return nil
}
