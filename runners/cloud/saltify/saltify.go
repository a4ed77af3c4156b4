// Package saltify is the driver for machines that are there already, and only need a minion.
package saltify

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/runners/cloud/driver"
)

// Name is what providers call this driver.
const Name = "saltify"

// Driver has no service to ask. Its machines are those that the master has taken on.
type Driver struct {
	Known func() ([]driver.Node, error)
}

// Options are those of a machine that this driver reads.
type Options struct {
	Host string      `arg:"ssh_host" doc:"The machine's address. The default is its name."`
	Rest *value.Dict `arg:"**" doc:"Options that do not depend on the driver."`
	_    fn.Lacks    `arg:"wake_on_lan_mac,shutdown_on_destroy"`
}

// NodeAt describes the machine at an address.
func NodeAt(name, host, label string) driver.Node {
	node := driver.Node{ID: name, Name: name, State: "running", Ready: true, Labels: []string{label}}
	if ip, err := netip.ParseAddr(host); err == nil && (ip.IsPrivate() || ip.IsLoopback()) {
		node.PrivateIPs = []string{host}
	} else if host != "" {
		node.PublicIPs = []string{host}
	}
	return node
}

// Check implements driver.Driver.
func (Driver) Check(r driver.Request) error {
	_, err := fn.Bind[Options](fn.Args{Keywords: r.Options})
	return err
}

// Create implements driver.Driver.
func (Driver) Create(_ context.Context, r driver.Request, _ func() error) (driver.Node, error) {
	o, err := fn.Bind[Options](fn.Args{Keywords: r.Options})
	return NodeAt(r.Name, cmp.Or(o.Host, r.Name), r.Label), err
}

// Find implements driver.Driver.
func (d Driver) Find(_ context.Context, name, _ string) ([]driver.Node, error) {
	nodes, err := d.Known()
	return slices.DeleteFunc(nodes, func(n driver.Node) bool { return n.Name != name }), err
}

// List implements driver.Driver.
func (d Driver) List(context.Context) ([]driver.Node, error) { return d.Known() }

// Destroy leaves the machine running.
func (Driver) Destroy(context.Context, string) error { return nil }

// Power refuses, and names the minion's function for the job.
func (Driver) Power(_ context.Context, _ string, action driver.Power) error {
	hint := map[driver.Power]string{driver.Stop: "; run system.poweroff on its minion", driver.Reboot: "; run system.reboot on its minion"}
	return fmt.Errorf("saltify cannot %s a machine%s", action, hint[action])
}

// Catalog is empty: there is nothing to choose from.
func (Driver) Catalog(context.Context, driver.Catalog) (*value.Dict, error) {
	return value.NewDict(), nil
}
