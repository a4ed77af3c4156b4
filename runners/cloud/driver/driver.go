// Package driver says what a cloud provider has to do.
package driver

import (
	"context"

	"github.com/natronhq/natron/internal/lang/value"
)

// Driver is one configured provider. It is safe for concurrent use.
type Driver interface {
	// Check refuses options with which no machine can be created. It asks nobody.
	Check(r Request) error
	// Create asks for a machine, which need not have an address yet. It calls sending before each request that may
	// create one, and repeats none that may have: such a failure is an *Unsure.
	Create(ctx context.Context, r Request, sending func() error) (Node, error)
	// Find returns the machines that have a name, or a label if that is not empty.
	Find(ctx context.Context, name, label string) ([]Node, error)
	// List returns all machines.
	List(ctx context.Context) ([]Node, error)
	// Destroy returns once a machine is gone. One that is gone already is no error.
	Destroy(ctx context.Context, id string) error
	// Power starts, stops or reboots a machine. Start and Stop return once it is running or stopped, and one that is so
	// already is no error. Reboot returns once the provider has done or queued it. It repeats no request that may have
	// had its effect: such a failure is an *Unsure.
	Power(ctx context.Context, id string, action Power) error
	// Catalog returns the sizes, images or locations on offer, by name.
	Catalog(ctx context.Context, what Catalog) (*value.Dict, error)
}

// Power is something that is done to a machine that exists.
type Power string

// The actions, by the names that salt-cloud -a has for them.
const (
	Start  Power = "start"
	Stop   Power = "stop"
	Reboot Power = "reboot"
)

// Catalog is a list of what a provider offers.
type Catalog string

// The catalogs.
const (
	Sizes     Catalog = "sizes"
	Images    Catalog = "images"
	Locations Catalog = "locations"
)

// Request describes a machine to create.
type Request struct {
	Name, Label string
	Options     *value.Dict
	// HandOver commits the options by which the new machine is reached. Only a driver of Salt's calls it.
	HandOver func(login *value.Dict) error
}

// Node is a machine as its provider sees it.
type Node struct {
	ID, Name, Image, Size, State string
	// Ready is set once the machine has started and has its addresses.
	Ready                 bool
	PublicIPs, PrivateIPs []string
	Labels                []string
	// KnownByName is set by a driver that cannot give labels.
	KnownByName bool
	// Details is whatever else the provider says.
	Details *value.Dict
}

// Summary returns the fields that Salt lists for every driver.
func (n Node) Summary() *value.Dict {
	var id any = n.ID
	if n.Details.Has("id") {
		id = n.Details.Get("id")
	}
	return value.NewDict("id", id, "name", n.Name, "image", n.Image, "size", n.Size, "state", n.State,
		"private_ips", value.Strings(n.PrivateIPs), "public_ips", value.Strings(n.PublicIPs))
}

// Unsure is the failure of a request that may have had its effect all the same.
type Unsure struct{ Err error }

func (u *Unsure) Error() string { return u.Err.Error() }
func (u *Unsure) Unwrap() error { return u.Err }
